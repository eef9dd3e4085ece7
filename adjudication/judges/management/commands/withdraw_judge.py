from typing import Any

from django.core.management.base import CommandParser

from adjudication.judges.withdrawals import withdraw_judge
from projects.commands import Report, WorkupCommand
from projects.membership import find_project
from projects.progress import Progress


class Command(WorkupCommand):
    help = "Take a language-model or imported judge out of results, the jury and later releases."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("project")
        parser.add_argument("judge", help="Such as llm or imported:theirs.")
        parser.add_argument("--reason", required=True, metavar="TEXT", help="Why. It stays on record.")

    def run(self, progress: Progress, **options: Any) -> Report:
        return withdraw_judge(find_project(options["project"]), options["judge"], options["reason"])
