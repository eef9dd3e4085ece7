from typing import Any

from django.conf import settings
from django.core.management.base import CommandParser

from projects.authentication import resets
from projects.commands import Report, WorkupCommand
from projects.progress import Progress


class Command(WorkupCommand):
    help = "Print a link with which someone sets a new password. It works once, for 24 hours."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("username", help="As the Team page shows it.")

    def run(self, progress: Progress, **options: Any) -> Report:
        link = (settings.WORKUP_URL or "http://127.0.0.1:8000") + resets.issue_by_command(options["username"])
        summary = f"Give this link to {options['username']} alone. It works once, for 24 hours.\n{link}"
        guessed = [] if settings.WORKUP_URL else ["If the site runs on another port, change it in the link."]
        return {"link": link, "warnings": guessed, "summary": summary}
