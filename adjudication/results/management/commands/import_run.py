from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

from adjudication.results.depth_option import add_depth_argument, apply_depth, check_depth, show_costs_of
from adjudication.trajectories.importing import import_runs
from cases.formats.whole_table import column_choices
from projects.commands import Report, WorkupCommand, add_encoding_argument
from projects.membership import find_project
from projects.progress import Progress


class Command(WorkupCommand):
    help = "Import models' runs, in a format of the project's kind of benchmark."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("project")
        parser.add_argument("path", type=Path, help="A run's file, a folder or zip of runs, or a sheet.")
        parser.add_argument("--name", default="", help="By default, the run's model and setting.")
        parser.add_argument(
            "--column",
            action="append",
            default=[],
            metavar="FIELD=HEADER",
            help="A sheet's column for id, model or diagnosis.",
        )
        parser.add_argument(
            "--answers",
            action="append",
            default=[],
            metavar="HEADER",
            help="Import only this model's column. It can be repeated.",
        )
        add_depth_argument(parser)
        add_encoding_argument(parser)

    def run(self, progress: Progress, **options: Any) -> Report:
        project = self._project = find_project(options["project"])
        check_depth(project, options["depth"])
        report = import_runs(
            project,
            options["path"],
            name=options["name"],
            columns=column_choices(options["column"]),
            models=options["answers"],
            encoding=options["encoding"],
            progress=progress,
        )
        self._numbers = apply_depth(project, report["runs"], options["depth"])
        return report

    def show(self, report: Report) -> None:
        super().show(report)
        for name in report["runs"]:
            self.stdout.write(f"  {name}")
        show_costs_of(self, self._project, self._numbers)
