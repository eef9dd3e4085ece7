from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

from adjudication.review.reads_import import import_reads
from projects.commands import Report, WorkupCommand, add_encoding_argument
from projects.membership import find_project
from projects.progress import Progress


class Command(WorkupCommand):
    help = "Import answers and rulings from a spreadsheet."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("project")
        parser.add_argument("path", type=Path, help="A CSV, TSV or xlsx file.")
        add_encoding_argument(parser)

    def run(self, progress: Progress, **options: Any) -> Report:
        project = find_project(options["project"])
        return import_reads(project, options["path"], encoding=options["encoding"], progress=progress)
