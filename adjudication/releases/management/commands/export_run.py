from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

from adjudication.releases.exporting import export_run, run_format_of
from adjudication.trajectories.runs import find_run
from projects.commands import Report, WorkupCommand
from projects.membership import find_project
from projects.progress import Progress
from scoring.errors import InputError
from scoring.wording import count_of


class Command(WorkupCommand):
    help = "Write a run, imported or played here, in its kind's own format."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("project")
        parser.add_argument("run", help="Its name or number.")
        parser.add_argument(
            "--out", type=Path, required=True, metavar="PATH", help="A new .json file, or a folder for it."
        )

    def run(self, progress: Progress, **options: Any) -> Report:
        run, out = find_run(find_project(options["project"]), options["run"]), options["out"]
        name = run_format_of(run.project).file_name
        file = out if out.suffix.lower() == Path(name).suffix and not out.is_dir() else out / name
        if file.exists():
            raise InputError(f"{file} exists already. Remove it, or give another path.")
        data, count, warnings = export_run(run)
        file.parent.mkdir(parents=True, exist_ok=True)
        try:
            file.write_bytes(data)
        except OSError:
            file.unlink(missing_ok=True)
            raise
        trajectories = count_of(count, "trajectory", "trajectories")
        return {
            "run": run.name,
            "trajectories": count,
            "path": str(file),
            "warnings": warnings,
            "summary": f"Wrote run {run.number}, with {trajectories}, to {file}.",
        }
