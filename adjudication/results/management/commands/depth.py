from typing import Any

from django.core.management.base import CommandParser

from adjudication.results.costs import run_costs
from adjudication.results.depth_option import show_costs
from adjudication.results.plans import check_has_run, set_depth
from projects.commands import Report, WorkupCommand
from projects.membership import find_project
from projects.progress import Progress
from scoring.protocol import DEPTHS

_PROTOCOL = "protocol"


class Command(WorkupCommand):
    help = "Show what reading a run at each depth would cost, or choose its depth."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("project")
        parser.add_argument("run", type=int, help="The run's number.")
        parser.add_argument(
            "depth", nargs="?", choices=(*DEPTHS, _PROTOCOL), help="How deeply physicians read it."
        )

    def run(self, progress: Progress, **options: Any) -> Report:
        project, number = find_project(options["project"]), options["run"]
        check_has_run(project, number)
        if depth := options["depth"]:
            set_depth(project, number, "" if depth == _PROTOCOL else depth)
        return run_costs(project, number)

    def show(self, report: Report) -> None:
        show_costs(self, report)
