from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

from adjudication.judges.grade_sheets import check_size, import_grades
from projects.commands import Report, WorkupCommand, add_encoding_argument
from projects.membership import find_project
from projects.progress import Progress
from scoring.errors import InputError


class Command(WorkupCommand):
    help = "Import the grades of a judge that ran elsewhere."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("project")
        parser.add_argument("sheet", type=Path, help="Columns case_id, diagnosis or location, and grade.")
        parser.add_argument("--judge", required=True, metavar="NAME", help="It is scored as imported:NAME.")
        parser.add_argument(
            "--regraded", action="store_true", help="The judge has run again, against today's reference."
        )
        add_encoding_argument(parser)

    def run(self, progress: Progress, **options: Any) -> Report:
        project, path = find_project(options["project"]), options["sheet"]
        if not path.is_file():
            raise InputError(f"{path} is not a file. Give a CSV, TSV or xlsx file.")
        check_size(path.stat().st_size, path.name)
        return import_grades(
            project,
            path.read_bytes(),
            path.name,
            options["judge"],
            encoding=options["encoding"],
            regraded=options["regraded"],
        )
