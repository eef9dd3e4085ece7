"""What a text may have said before it was escaped, or read in the wrong encoding.

Nothing here decides that a text is garbled, or mends it. A reading is only searched.
"""

import html
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import cache
from typing import NamedTuple
from urllib.parse import unquote_plus

from scoring.text import normalise

Span = tuple[int, int]


class _Step(NamedTuple):
    pattern: re.Pattern[str]
    decode: Callable[[re.Match[str]], str]


class Reading(NamedTuple):
    text: str
    steps: tuple[_Step, ...] = ()

    def then(self, step: _Step) -> "Reading":
        text = step.pattern.sub(step.decode, self.text)
        return self if text == self.text else Reading(text, (*self.steps, step))

    def origins(self, text: str) -> list[Span]:
        """For each character, where it came from in the text that was read."""
        spans = [(place, place + 1) for place in range(len(text))]
        for pattern, decode in self.steps:
            before, spans, reached = spans, [], 0
            for match in pattern.finditer(text):
                spans += before[reached : match.start()]
                reached = match.end()
                spans += [(before[match.start()][0], before[reached - 1][1])] * len(decode(match))
            spans += before[reached:]
            text = pattern.sub(decode, text)
        return spans


# A model's raw reply is JSON inside JSON, so its accents are spelled out.
JSON_ESCAPES = _Step(re.compile(r"\\+u([0-9a-fA-F]{4})"), lambda match: chr(int(match[1], 16)))
_ENTITIES = _Step(
    re.compile(r"&(?:amp;){0,3}(#\d{1,7};?|#[xX][0-9a-fA-F]{1,6};?|[A-Za-z][A-Za-z0-9]{1,31};)"),
    lambda match: html.unescape(f"&{match[1]}"),
)
_PERCENT_LETTERS = _Step(
    re.compile(r"%[c-fC-F][0-9a-fA-F](?:%[89abAB][0-9a-fA-F]){1,3}"), lambda match: unquote_plus(match[0])
)
# What is left: ASCII, Latin-1, and whatever was escaped twice.
_PERCENTS = _Step(
    re.compile(r"%(?:25){0,3}([0-9a-fA-F]{2})|\+(?<=\w\w\+)(?=[^\W\d_]{2}|%)"),
    lambda match: unquote_plus(f"%{match[1]}" if match[1] else "+", "latin-1"),
)
# A letter beyond ASCII that was lost. It is tried as each letter that is written with an accent.
_LOST = re.compile(
    r"\ufffd(?:(?<=[A-Za-z]{3}.)\ufffd?|\ufffd?(?=[A-Za-z]{3})|(?<=[A-Za-z]{2}.)\ufffd?(?=[A-Za-z]))"
    r"|\?(?<=[A-Za-z]\?)\??(?=[A-Za-z]{1,20}(?![\w=]))"
)
_ACCENTED = "acdegilnorstuyzłøđßæı"


def _put(letter: str) -> _Step:
    return _Step(_LOST, lambda _: letter)


def _as_read(codec: str, codes: Iterable[int]) -> dict[str, int]:
    """The byte behind each sign. Subjects are stored normalised, and must match as their sources do."""
    signs = {bytes([code]).decode(codec, "ignore") or chr(code): code for code in codes}
    return {normalise(sign): code for sign, code in signs.items() if normalise(sign)} | signs


def _one_of(signs: Iterable[str]) -> str:
    return "|".join(map(re.escape, sorted(signs, key=len, reverse=True)))


def _utf8_read_as(*codecs: str) -> _Step:
    """``codecs`` agree on every sign that they share."""
    of_two, of_three, following = (
        {sign: code for codec in codecs for sign, code in _as_read(codec, codes).items()}
        for codes in (range(0xC2, 0xDC), range(0xE0, 0xF0), range(0x80, 0xC0))
    )
    leads = "".join(re.escape(sign) for sign in of_two | of_three if len(sign) == 1 and not sign.isascii())
    rest = _one_of(sign for sign in following if not sign.isascii())
    three = "".join(re.escape(sign) for sign in of_three if len(sign) == 1)

    def decode(match: re.Match[str]) -> str:
        first, *others = filter(None, match.groups())
        with suppress(KeyError, UnicodeDecodeError):
            lead = (of_three if others[1:] else of_two)[first]
            return bytes([lead, *map(following.__getitem__, others)]).decode()
        return match[0]

    return _Step(re.compile(f"([{leads}])(?:(?<=[{three}])({rest})({rest})|({_one_of(following)}))"), decode)


def _read_as_western(codec: str, signs: str) -> _Step:
    return _Step(
        re.compile(signs), lambda match: match[0].encode("cp1252", "ignore").decode(codec, "replace") or " "
    )


@cache
def _wrong_encodings() -> list[_Step]:
    return [
        _utf8_read_as("latin-1", "cp1252"),
        *map(_utf8_read_as, ("cp1250", "cp1251", "mac_roman")),
        _read_as_western("cp1250", "[ŒœŸ£¥ª¯³¹º¼¾¿À-ÿ]"),
        _read_as_western("cp1254", "[ÐÝÞðýþ]"),
        _read_as_western("cp1251", "[À-ÿ¨¸](?:(?<=[À-ÿ¨¸].)|(?=[À-ÿ¨¸]))"),
    ]


def readings(text: str) -> Iterator[Reading]:
    """The text as it stands comes first, and is mostly all."""
    yield (written := Reading(text).then(JSON_ESCAPES))
    plain = written.then(_PERCENT_LETTERS).then(_PERCENTS).then(_ENTITIES)
    if plain is not written:
        yield plain
    for step in () if plain.text.isascii() else _wrong_encodings():
        if (once := plain.then(step)) is not plain:
            yield once
            # It was garbled twice, or was garbled and then escaped.
            if step is _wrong_encodings()[0] and (twice := once.then(step)) is not once:
                yield twice
    if _LOST.search(plain.text):
        yield from (plain.then(_put(letter)) for letter in _ACCENTED)
