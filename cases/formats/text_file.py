"""The text of a user's file, without what a terminal, a chat or an old program has put around it."""

import re

from cases.formats.decodings import active_decodings
from cases.formats.encoding import decode
from scoring.errors import InputError

_COLOUR_CODE = re.compile(r"\x1b\[[0-9;]*m")
_CODE_FENCE = re.compile(r"\s*+```\w*+ *+(?=[\r\n])(.*[\r\n])```\s*", re.DOTALL)


def decode_text(data: bytes, *, name: str) -> str:
    """The result has no leading mark and no NUL."""
    decodings = active_decodings()
    text, encoding = decode(data, name=name, chosen=decodings.chosen)
    decodings.note(name, encoding, text)
    # Some programs pad a file with NULs, or end it with Ctrl-Z.
    text = text.rstrip("\x00\x1a")
    if (hole := text.find("\x00" * 8)) >= 0:
        line = text.count("\n", 0, hole) + 1
        raise InputError(f"{name}, line {line}: part of the file is blanked out. Copy or export it again.")
    text = _COLOUR_CODE.sub("", text.replace("\x00", ""))
    # Text pasted from a chat. The fence's line stays, empty, so that line numbers hold.
    return fenced[1] if (fenced := _CODE_FENCE.fullmatch(text)) else text
