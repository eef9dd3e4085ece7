from typing import Any

from django.core.management.base import CommandParser

from adjudication.judges.panel import set_jury
from projects.commands import Report, WorkupCommand
from projects.membership import find_project
from projects.progress import Progress


class Command(WorkupCommand):
    help = "Choose the judges whose majority is the judge `jury`."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("project")
        parser.add_argument("judges", nargs="*", help="Such as llm:a imported:b. By default, every llm:NAME.")

    def run(self, progress: Progress, **options: Any) -> Report:
        panel = set_jury(find_project(options["project"]), options["judges"])
        members = ", ".join(panel["jury"]["members"])
        summary = (
            f"The jury is {members}." if members else "There is no jury until two different judges are named."
        )
        return panel | {"summary": summary}
