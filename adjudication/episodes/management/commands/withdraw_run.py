from typing import Any

from django.core.management.base import CommandParser

from adjudication.episodes.reports import run_report
from adjudication.episodes.withdrawals import number_of, restore, withdraw
from adjudication.trajectories.runs import recorded_runs
from projects.commands import Report, WorkupCommand
from projects.membership import find_project
from projects.progress import Progress
from scoring.errors import InputError


class Command(WorkupCommand):
    help = "Take a run out of the queue, results and later releases, and free its name. Or restore it."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("project")
        parser.add_argument("run", help="Its name or number.")
        parser.add_argument("--reason", default="", metavar="TEXT", help="Why. A withdrawal needs one.")
        parser.add_argument("--restore", action="store_true", help="Bring a withdrawn run back.")
        parser.add_argument("--name", default="", help="With --restore, a new name for it.")

    def run(self, progress: Progress, **options: Any) -> Report:
        project = find_project(options["project"])
        number = number_of(project, options["run"], restoring=options["restore"])
        if options["restore"]:
            summary = restore(project, number, reason=options["reason"], name=options["name"], by=None)
        elif options["name"]:
            raise InputError("--name goes with --restore. Withdraw the run first.")
        else:
            summary = withdraw(project, number, reason=options["reason"], by=None)
        return run_report(recorded_runs(project).get(number=number)) | {"summary": summary}
