from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

from adjudication.releases.exporting import export_cases
from adjudication.releases.stored import check_target
from projects.commands import Report, WorkupCommand
from projects.membership import find_project
from projects.progress import Progress


class Command(WorkupCommand):
    help = "Write the cases in their kind's own format, with settled gold and images."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("project")
        parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="A new or empty folder.")

    def run(self, progress: Progress, **options: Any) -> Report:
        check_target(options["out"])
        bundle = export_cases(find_project(options["project"]), progress=progress)
        bundle.write(options["out"], progress)
        return bundle.report | {"path": str(options["out"])}
