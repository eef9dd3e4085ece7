from typing import Any

from django.core.management.base import CommandParser

from adjudication.episodes.chat.options import ChatOptions, add_chat_arguments
from adjudication.judges.llm import judge_project
from projects.commands import Report, WorkupCommand
from projects.membership import find_project
from projects.progress import Progress


class Command(WorkupCommand):
    help = "Ask a language model for the grades that it has not given yet. They make the `llm` judge."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("project")
        parser.add_argument("--endpoint", default="", metavar="NAME", help="Not needed if there is only one.")
        parser.add_argument("--model", required=True, help="As the endpoint names it.")
        add_chat_arguments(parser)

    def run(self, progress: Progress, **options: Any) -> Report:
        project = find_project(options["project"])
        return judge_project(
            project,
            endpoint=options["endpoint"],
            model=options["model"],
            options=ChatOptions.taken_from(options),
            progress=progress,
            warn=self.warn,
        )
