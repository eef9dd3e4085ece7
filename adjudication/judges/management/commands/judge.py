from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

from adjudication.episodes.chat.options import ChatOptions, add_chat_arguments
from adjudication.judges.instructions import LONGEST
from adjudication.judges.llm import judge_project
from cases.formats.encodings import decode_text
from projects.commands import Report, WorkupCommand
from projects.membership import find_project
from projects.progress import Progress
from scoring.errors import InputError


def _text_of(path: Path) -> str:
    # A character takes at most four bytes.
    if not path.is_file() or path.stat().st_size > 4 * LONGEST + 4:
        raise InputError(f"{path} is not a text file of up to {LONGEST:,} characters.")
    return decode_text(path.read_bytes(), name=path.name)


class Command(WorkupCommand):
    help = "Ask a language model for the grades that it has not given yet."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("project")
        parser.add_argument("--endpoint", default="", metavar="NAME", help="Not needed if there is only one.")
        parser.add_argument("--model", required=True, help="As the endpoint names it.")
        parser.add_argument("--name", default="", help="Makes it the judge llm:NAME, and not the plain llm.")
        parser.add_argument(
            "--instructions",
            type=Path,
            metavar="FILE",
            help="Your instructions, as text. By default, the judge's last.",
        )
        add_chat_arguments(parser)

    def run(self, progress: Progress, **options: Any) -> Report:
        project = find_project(options["project"])
        return judge_project(
            project,
            endpoint=options["endpoint"],
            model=options["model"],
            options=ChatOptions.taken_from(options),
            name=options["name"],
            instructions=options["instructions"] and _text_of(options["instructions"]),
            progress=progress,
            warn=self.warn,
        )
