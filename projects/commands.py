"""What every `workup` command shares: errors, progress bars and --json.

Rich is imported late, since a script that asks for JSON draws nothing.
"""

import json
import sys
from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any

from django.core.management.base import BaseCommand, CommandError, CommandParser

from projects.progress import Progress, silent
from scoring.errors import InputError

Report = dict[str, Any]


class WorkupCommand(BaseCommand):
    requires_system_checks: list[str] = []

    def create_parser(self, prog_name: str, subcommand: str, **kwargs: Any) -> CommandParser:
        parser = super().create_parser(prog_name, subcommand, **kwargs)
        parser.add_argument("--json", action="store_true", help="Print one JSON document.")
        return parser

    def run(self, progress: Progress, **options: Any) -> Report:
        raise NotImplementedError

    def show(self, report: Report) -> None:
        self.stdout.write(report["summary"])

    def as_json(self, report: Report) -> str:
        return json.dumps(report, indent=2, allow_nan=False)

    def handle(self, *args: Any, **options: Any) -> None:
        try:
            with terminal_progress() as progress:
                report = self.run(progress, **options)
        except InputError as error:
            raise CommandError(str(error)) from None
        except OSError as error:
            place = f"{error.filename}: " if error.filename else ""
            raise CommandError(f"{place}{error.strerror or error}. Fix that, and try again.") from None
        if options["json"]:
            self.stdout.write(self.as_json(report))
            return
        for warning in report.get("warnings", ()):
            self.warn(warning)
        self.show(report)

    def warn(self, warning: str) -> None:
        # A progress bar may be on the line.
        start = "\r\x1b[K" if self.stderr.isatty() else ""
        self.stderr.write(f"{start}Warning: {warning}", style_func=self.style.WARNING)

    def table(self, header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
        from rich.console import Console

        from projects.terminal_tables import table_text

        console = Console(markup=False, emoji=False, width=None if self.stdout.isatty() else 240)
        self.stdout.write(table_text(console, header, rows))


def add_encoding_argument(parser: CommandParser) -> None:
    parser.add_argument(
        "--encoding", default="", metavar="NAME", help="Such as windows-1250. By default, it is detected."
    )


def terminal_progress() -> AbstractContextManager[Progress]:
    if not sys.stderr.isatty():
        return nullcontext(silent)
    from projects.progress_bars import progress_bars

    return progress_bars()
