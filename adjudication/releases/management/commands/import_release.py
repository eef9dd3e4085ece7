from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

from adjudication.releases.importing import import_release
from projects.commands import Report, WorkupCommand
from projects.progress import Progress


class Command(WorkupCommand):
    help = "Verify a release, and import its cases, runs, answers and rulings into a new or empty project."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("project")
        parser.add_argument("path", type=Path, help="The release's folder or zip.")

    def run(self, progress: Progress, **options: Any) -> Report:
        return import_release(options["project"], options["path"], progress=progress)
