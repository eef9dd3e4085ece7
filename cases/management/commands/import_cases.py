from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

from cases.importing import import_cases
from projects.commands import Report, WorkupCommand
from projects.progress import Progress


class Command(WorkupCommand):
    help = "Import cases in DDx-TRACE's format, and create the project if need be."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("project")
        parser.add_argument("path", type=Path, help="A JSON file, or a folder or zip that holds one.")
        parser.add_argument("--images", type=Path, metavar="DIR", help="By default, the file's folder.")

    def run(self, progress: Progress, **options: Any) -> Report:
        return import_cases(options["project"], options["path"], images=options["images"], progress=progress)
