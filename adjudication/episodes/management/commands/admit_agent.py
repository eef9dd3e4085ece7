from typing import Any

from django.conf import settings
from django.core.management.base import CommandParser

from adjudication.episodes.agents import admit_agent, example_line
from adjudication.episodes.player import POINTS_HELP, REVEAL_HELP
from adjudication.trajectories.records import SETTINGS
from projects.commands import Report, WorkupCommand
from projects.membership import find_project
from projects.progress import Progress
from scoring.protocol import REVEAL_RULES


class Command(WorkupCommand):
    help = "Start a run that your own program plays through the API, and print its token."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("project")
        parser.add_argument("--model", required=True, help="What the results call it.")
        parser.add_argument("--name", default="", help="The run's name. By default, the model and setting.")
        parser.add_argument("--setting", choices=SETTINGS, default="official")
        parser.add_argument("--release", default="", metavar="VERSION", help="Use the cases of this release.")
        parser.add_argument("--points", action="store_true", help=POINTS_HELP)
        parser.add_argument("--reveal", choices=list(REVEAL_RULES), default="", help=REVEAL_HELP)
        parser.add_argument("--seed", type=int, default=0, help="For random-order-reveal.")
        parser.add_argument(
            "--case", action="append", default=[], dest="cases", metavar="ID", help="May be repeated."
        )

    def run(self, progress: Progress, **options: Any) -> Report:
        names = ("model", "name", "setting", "seed", "cases", "release", "points", "reveal")
        given = {name: options[name] for name in names}
        play, token = admit_agent(find_project(options["project"]), by=None, **given)
        example = example_line(play, token, settings.WORKUP_URL or "http://127.0.0.1:8000")
        return {
            "run": play.run.number,
            "token": token,
            "example": example,
            "summary": f"Started run {play.run.number}. Its token is shown only now. To play it:\n{example}",
        }
