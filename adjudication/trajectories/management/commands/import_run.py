from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

from adjudication.trajectories.importing import import_runs
from projects.commands import Report, WorkupCommand
from projects.membership import find_project
from projects.progress import Progress


class Command(WorkupCommand):
    help = "Import runs in DDx-TRACE's format."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("project")
        parser.add_argument("path", type=Path, help="benchmark_full.json, or a folder or zip of runs.")
        parser.add_argument("--name", default="", help="By default, the run's model and setting.")

    def run(self, progress: Progress, **options: Any) -> Report:
        return import_runs(
            find_project(options["project"]), options["path"], name=options["name"], progress=progress
        )

    def show(self, report: Report) -> None:
        super().show(report)
        for name in report["runs"]:
            self.stdout.write(f"  {name}")
