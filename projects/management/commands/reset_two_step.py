from typing import Any

from django.core.management.base import CommandParser

from projects.authentication.second_factor import turn_off
from projects.authentication.usernames import account_named
from projects.commands import Report, WorkupCommand
from projects.progress import Progress
from scoring.errors import InputError


class Command(WorkupCommand):
    help = "Turn two-step sign-in off for someone who has lost their phone and their recovery codes."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("username", help="As the Team page shows it.")

    def run(self, progress: Progress, **options: Any) -> Report:
        user = account_named(options["username"])
        if not user or not user.has_second_factor:
            raise InputError(f"Nobody named “{options['username']}” has two-step sign-in. See the Team page.")
        turn_off(user, by_command=True)
        return {"summary": f"Two-step sign-in is off for {user}, and their sessions have ended."}
