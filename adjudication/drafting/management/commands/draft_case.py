from contextlib import ExitStack
from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

from adjudication.drafting.model_drafts import Drafter, improve, report_on
from adjudication.drafting.pasting import LONGEST_REPORT, paste, pasted_pictures
from adjudication.episodes.chat.options import add_chat_arguments
from cases.formats.encodings import decode_text, decoding
from projects.commands import Report, WorkupCommand, add_encoding_argument
from projects.membership import find_project
from projects.progress import Progress
from scoring.errors import InputError


class Command(WorkupCommand):
    help = "Draft a case from a case report and its figures, by rules or with a model."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("project")
        parser.add_argument("report", type=Path, help="A text file, with the captions.")
        parser.add_argument(
            "pictures", nargs="*", type=Path, help="Named as in figure-2b.png, or in the captions' order."
        )
        parser.add_argument("--redact", action="store_true", help="Redact likely identifiers, and go on.")
        parser.add_argument(
            "--keep", action="append", default=[], metavar="WORDS", help="Flagged words that identify nobody."
        )
        parser.add_argument("--endpoint", default="", metavar="NAME", help="Not needed if there is only one.")
        parser.add_argument("--model", default="", help="Without one, rules alone make the draft.")
        parser.add_argument("--send-pictures", action="store_true", help="The model gets the pictures too.")
        add_chat_arguments(parser)
        add_encoding_argument(parser)

    def run(self, progress: Progress, **options: Any) -> Report:
        project, path = find_project(options["project"]), options["report"]
        drafter = Drafter.taken_from(project, options)
        # A character takes at most four bytes.
        if not path.is_file() or path.stat().st_size > 4 * LONGEST_REPORT + 4:
            raise InputError(f"{path} is not a text file of up to {LONGEST_REPORT:,} characters.")
        with decoding(options["encoding"]) as decodings:
            text = decode_text(path.read_bytes(), name=path.name)
        with ExitStack() as stack:
            pictures = pasted_pictures([stack.enter_context(each.open("rb")) for each in options["pictures"]])
        pasted = paste(project, text, pictures, redact=options["redact"], keep=options["keep"], by=None)
        pasted.warnings.extend(decodings.notes([]))
        if drafter and pasted.draft:
            return improve(project, pasted, drafter, by=None, progress=progress)
        return report_on(project, pasted)
