from pathlib import Path
from textwrap import shorten
from typing import Any

from django.core.management.base import CommandParser

from adjudication.episodes.matching import match_requests
from adjudication.episodes.player import REVEAL_HELP
from cases.formats.json_file import load_entries
from projects.commands import Report, WorkupCommand
from projects.membership import find_project
from projects.progress import Progress
from scoring.protocol import REVEAL_RULES


def _revealed(result: Report) -> str:
    return ", ".join([result["evidence"] or "nothing", *result.get("along", ())])


class Command(WorkupCommand):
    help = "Say which series, image or result each request would reveal. It stores nothing."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("project")
        parser.add_argument("file", type=Path, help="JSON Lines of case_id, request and revealed.")
        parser.add_argument("--reveal", choices=list(REVEAL_RULES), default="", help=REVEAL_HELP)

    def run(self, progress: Progress, **options: Any) -> Report:
        project = find_project(options["project"])
        return match_requests(project, load_entries(options["file"]), rule=options["reveal"])

    def show(self, report: Report) -> None:
        self.stdout.write(f"Matcher version {report['matcher_version']}")
        rows = (
            (each["case_id"], shorten(each["request"], 200), _revealed(each), each["reason"])
            for each in report["results"]
        )
        self.table(("case", "request", "reveals", "reason"), rows)
