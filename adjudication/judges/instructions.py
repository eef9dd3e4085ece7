"""A lead's own instructions to a language-model judge. They leave the server, and go into releases."""

from cases.identifiers.text import likely_identifiers
from projects.models import Project
from projects.purged_text import purged_texts
from scoring.errors import InputError
from scoring.text import UNSTORABLE

LONGEST = 20_000
_LEAD_IN = (
    "The study's lead adds the instructions below. Where they mark otherwise than the guidance above, "
    "follow them. The form of the reply stays as it is."
)


def checked_instructions(project: Project, text: str) -> str:
    """The same words give the same text, whether they come from a browser or a file."""
    text = "\n".join(UNSTORABLE.sub("", text).splitlines()).strip()
    if len(text) > LONGEST:
        raise InputError(f"The instructions have {len(text):,} characters. Shorten them to {LONGEST:,}.")
    if purged_texts(project).found_in(text):
        raise InputError("The instructions hold a text that was purged from this project. Take it out.")
    for found in likely_identifiers(text):
        line = text.count("\n", 0, found.span[0]) + 1
        raise InputError(
            f"Line {line} of the instructions may identify a patient ({found.what}), so nothing was sent. "
            "Take that out, or word it otherwise."
        )
    return text


def with_instructions(prompt: str, instructions: str) -> str:
    return f"{prompt}\n\n{_LEAD_IN}\n\n{instructions}" if instructions else prompt
