from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

from adjudication.releases.verification import verify_release
from projects.commands import Report, WorkupCommand
from projects.progress import Progress


class Command(WorkupCommand):
    help = "Check a release's sums, and recompute its gold and scores. It needs no database."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("folder", type=Path, metavar="PATH", help="The release's folder or zip.")

    def run(self, progress: Progress, **options: Any) -> Report:
        return verify_release(options["folder"])
