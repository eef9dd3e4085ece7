from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

from adjudication.releases.stored import check_target
from adjudication.releases.training import Weights
from adjudication.releases.training_export import REWARD_JUDGES, export_training
from projects.commands import Report, WorkupCommand
from projects.membership import find_project
from projects.progress import Progress


class Command(WorkupCommand):
    help = "Write the sound trajectories as conversations, and the reward of every trajectory."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("project")
        parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="A new or empty folder.")
        for flag, default in (
            ("--consistency-weight", Weights.consistency),
            ("--call-weight", Weights.calls),
        ):
            parser.add_argument(flag, type=float, default=default, metavar="W", help=f"{default} by default.")
        parser.add_argument(
            "--judge",
            choices=REWARD_JUDGES,
            default="best",
            help="It gives the rewards. Only readers say what is sound.",
        )

    def run(self, progress: Progress, **options: Any) -> Report:
        project = find_project(options["project"])
        weights = Weights(options["consistency_weight"], options["call_weight"])
        check_target(options["out"])
        bundle = export_training(project, weights, options["judge"], progress=progress)
        bundle.write(options["out"], progress)
        return bundle.report | {"path": str(options["out"])}
