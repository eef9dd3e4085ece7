"""What every `workup` command shares: errors, progress bars and --json."""

import json
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from django.core.management.base import BaseCommand, CommandError, CommandParser
from rich import progress as bars
from rich.console import Console

from projects.progress import Progress
from projects.terminal_tables import table_text
from scoring.errors import InputError

Report = dict[str, Any]
_SECONDS_BETWEEN_DRAWS = 0.1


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

    def handle(self, *args: Any, **options: Any) -> None:
        try:
            with terminal_progress() as progress:
                report = self.run(progress, **options)
        except InputError as error:
            raise CommandError(str(error)) from None
        except OSError as error:
            place = f"{error.filename}: " if error.filename else ""
            raise CommandError(f"{place}{error.strerror or error}. Put that right, and try again.") from None
        if options["json"]:
            self.stdout.write(json.dumps(report, indent=2, allow_nan=False))
            return
        for warning in report.get("warnings", ()):
            self.warn(warning)
        self.show(report)

    def warn(self, warning: str) -> None:
        # A progress bar may be on the line.
        start = "\r\x1b[K" if self.stderr.isatty() else ""
        self.stderr.write(f"{start}Warning: {warning}", style_func=self.style.WARNING)

    def table(self, header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
        console = Console(markup=False, emoji=False, width=None if self.stdout.isatty() else 240)
        self.stdout.write(table_text(console, header, rows))


def add_encoding_argument(parser: CommandParser) -> None:
    parser.add_argument(
        "--encoding", default="", metavar="NAME", help="Such as windows-1250. By default, it is detected."
    )


@contextmanager
def terminal_progress() -> Iterator[Progress]:
    console = Console(stderr=True)
    columns = (bars.TextColumn("{task.description}"), bars.BarColumn(), bars.MofNCompleteColumn())
    # Without a thread that redraws it, since a process with threads cannot fork.
    with bars.Progress(
        *columns,
        console=console,
        auto_refresh=False,
        transient=True,
        redirect_stdout=False,
        disable=not console.is_terminal,
    ) as display:
        stages: dict[str, bars.TaskID] = {}
        drawn_at = 0.0

        def report(stage: str, done: int, total: int) -> None:
            nonlocal drawn_at
            if stage not in stages:
                stages[stage] = display.add_task(stage, completed=done, total=total)
            if is_due := done == total or time.monotonic() - drawn_at > _SECONDS_BETWEEN_DRAWS:
                drawn_at = time.monotonic()
            display.update(stages[stage], completed=done, total=total, refresh=is_due)

        yield report
