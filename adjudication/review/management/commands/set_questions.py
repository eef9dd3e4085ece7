from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

from adjudication.review.question_lists import set_questions
from projects.commands import Report, WorkupCommand
from projects.membership import find_project
from projects.progress import Progress
from scoring.own_questions import MOST_FILE_BYTES, read_questions


class Command(WorkupCommand):
    help = "Make a version of the protocol with these questions of your own, in place of those that it has."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("project")
        parser.add_argument("file", type=Path, help="A JSON list of questions.")
        parser.add_argument("--reason", required=True, metavar="TEXT", help="Why they change.")
        parser.add_argument(
            "--ask-again",
            action="append",
            default=[],
            metavar="NAME",
            help="This question now asks something else, so its answers no longer count. It can be repeated.",
        )

    def run(self, progress: Progress, **options: Any) -> Report:
        project = find_project(options["project"])
        with options["file"].open("rb") as file:
            questions = read_questions(file.read(MOST_FILE_BYTES + 1))
        change = set_questions(
            project, questions, by=None, reason=options["reason"], ask_again=options["ask_again"]
        )
        warnings = [
            f"If “{each.name}” now asks something else, run this again with --ask-again {each.name}."
            for each in change.effects
            if each.needs_choice
        ]
        return change.report() | {"warnings": warnings}
