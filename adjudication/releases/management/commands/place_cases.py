from typing import Any

from django.core.management.base import CommandParser

from adjudication.releases.placements import PARTS, place
from projects.commands import Report, WorkupCommand
from projects.membership import find_project
from projects.progress import Progress


class Command(WorkupCommand):
    help = "Hold cases out of the next releases, leave them out, or export them again."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("project")
        parser.add_argument("part", choices=list(PARTS))
        parser.add_argument("cases", nargs="*", metavar="ID")
        parser.add_argument(
            "--at-random", type=int, metavar="N", help="Draw the cases, in place of naming them."
        )
        parser.add_argument("--reason", default="", help="Needed to leave cases out.")

    def run(self, progress: Progress, **options: Any) -> Report:
        given = {name: options[name] for name in ("cases", "at_random", "reason")}
        return place(find_project(options["project"]), options["part"], **given)
