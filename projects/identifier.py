"""Finding one piece of text however it is written, and replacing it in texts and in JSON."""

import re
import unicodedata
from collections.abc import Callable, Container, Iterable, Iterator
from itertools import count
from typing import Any

from projects.append_only import REMOVED
from scoring.errors import InputError

# Scripts that put no spaces between words, or none before a suffix, have no word boundaries to keep to.
_LETTER = r"[^\W_\u0e00-\u0eff\u1100-\u11ff\u2e80-\u9fff]"
# A model's raw reply is JSON inside JSON, so its line breaks and accents are spelled out.
_BREAK = r"\\[nrt]"
_ESCAPE = r"\\+u([0-9a-fA-F]{4})"
_GAP = r"[\s_^-]"
_PLAIN = str.maketrans("\u2010\u2012\u2013\u2014\u2212\u2018\u2019\u02bc", "-----'''")
_UNSEEN = re.compile("[\u0300-\u036f\u00ad\u200b-\u200d\ufeff]")
# Whole words, and single other characters. An identifier begins and ends where one of these does.
_PIECE = re.compile(rf"{_LETTER}+|.", re.S)
_TWO_WORDS = re.compile(rf"((?:(?!\d){_LETTER}){{2,}})(?:,? |,)((?:(?!\d){_LETTER}){{2,}})")

# Under these names a source's own fields are kept, or texts serve as keys.
FREE_FORM = frozenset({"extra", "step_extra", "failures", "own_failures", "grades", "labels", "left_out"})
_AS_IT_CAME = ("extra", "step_extra")
_FIELD_NAME = re.compile("[a-z0-9_]+")
_HASH = re.compile("[0-9a-f]{32}|[0-9a-f]{64}")


class _Folding(dict[int, str]):
    def __missing__(self, code: int) -> str:
        folded = unicodedata.normalize("NFKD", unicodedata.normalize("NFKD", chr(code)).casefold())
        return self.setdefault(code, _UNSEEN.sub("", folded).translate(_PLAIN))


_FOLDING = _Folding()


def _folded(text: str) -> str:
    """Without case or accents. Subjects are stored normalised, and must match as their sources do."""
    text = re.sub(_ESCAPE, lambda escape: chr(int(escape[1], 16)), text)
    return text.lower() if text.isascii() else text.translate(_FOLDING)


def _pieces(folded: str) -> list[str]:
    return _PIECE.findall(re.sub(f"{_GAP}+", " ", folded))


def readings_of(text: str) -> list[list[str]]:
    """Its pieces, as an identifier's are cut. A backslash may spell a line break, or part two folders."""
    folded = _folded(text)
    return [_pieces(each) for each in {folded, re.sub(_BREAK, " ", folded)}]


def readings_of_bytes(data: bytes) -> list[str]:
    readings = [data.decode(encoding, "replace") for encoding in ("utf-8", "latin-1")]
    return readings + [data[shift:].decode("utf-16-le", "replace") for shift in (0, 1)]


def distinct_pieces(words: Iterable[str]) -> set[str]:
    """Those of every reading of a text that is split at its white space. It may be JSON, still encoded."""
    folded = _folded(" ".join(words))
    if "\\" in folded:
        folded += " " + re.sub(r"\\[nrtbf]", " ", folded)
    return set(_PIECE.findall(folded))


def _wordings(words: list[str]) -> list[list[str]]:
    """A name of two words is also written surname first, and as in a mail address."""
    if not (name := _TWO_WORDS.fullmatch(" ".join(words))):
        return [words]
    return [
        wording
        for a, b in (name.groups(), name.groups()[::-1])
        for wording in ([a, b], [f"{a},", b], [f"{a},{b}"], [f"{a}.{b}"])
    ]


class Identifier:
    """No message, and no `repr`, holds the text."""

    def __init__(self, text: str) -> None:
        words = [word for word in re.split(_GAP, _folded(text)) if word]
        signs = [sign for sign in "".join(words) if sign.isalnum()]
        fewest = 4 if "".join(signs).isdigit() else 3 if re.search(_LETTER, "".join(signs)) else 2
        if len(signs) < fewest:
            raise InputError(
                "That text is too short to purge safely. Give at least three letters or four digits, "
                "with the word beside it if need be."
            )
        wordings = _wordings(words)
        # Each is the same in any case or accents, and whatever its gaps.
        self.wordings = [_pieces(" ".join(each)) for each in wordings]
        start = rf"(?:(?<!{_LETTER})|(?<={_BREAK}))" if re.match(_LETTER, words[0][0]) else ""
        end = rf"(?!{_LETTER})" if re.match(_LETTER, words[-1][-1]) else ""
        written = "|".join(rf"(?:{_GAP}|{_BREAK})+".join(map(re.escape, each)) for each in wordings)
        self._pattern = re.compile(f"{start}(?:{written}){end}")
        self._anywhere = re.compile(f"{_GAP}*".join(map(re.escape, words)))
        # The part that JSON would not escape, and so a quick test of a document that is still encoded.
        self._clue = max(
            re.findall("[\0-\uffff]*", max(re.findall(r"\w+", " ".join(words)), key=len)), key=len
        )

    def may_be_in(self, encoded: str) -> bool:
        return self._clue in _folded(encoded)

    def is_in(self, text: str) -> bool:
        folded = _folded(text)
        return self._clue in folded and self._pattern.search(folded) is not None

    def is_within(self, text: str) -> bool:
        """Even as part of a longer word, as in MRN1234567."""
        return self._anywhere.search(_folded(text)) is not None

    def is_in_bytes(self, data: bytes) -> bool:
        return any(map(self.is_in, readings_of_bytes(data)))

    def removed_from(self, text: str) -> str:
        if self.is_in(text):
            for start, end in reversed(list(self._spans(text))):
                text = text[:start] + REMOVED + text[end:]
        return text

    def moved(self, text: str, start: int, end: int) -> tuple[int, int]:
        """Where a passage lies after the removal. One that cuts into the identifier takes it in."""
        before = within = 0
        for first, last in self._spans(text) if self.is_in(text) else ():
            growth = len(REMOVED) - (last - first)
            if last <= start:
                before += growth
            elif first < end:
                start, end, within = min(start, first), max(end, last), within + growth
        return start + before, end + before + within

    def moved_passage(self, item: Any, note: str) -> Any:
        """A finding or a highlight as it lies in the cleaned note. A draft's may be anything at all."""
        match item:
            case {"text": str(text), "start": int(start)} if self.is_in(note):
                first, last = self.moved(note, start, start + len(text))
                words, cleaned = self.removed_from(note)[first:last], self.removed_from(text)
                # A source's finding may differ from the note in letter case.
                if words.casefold() == cleaned.casefold():
                    return item | {"text": cleaned, "start": first}
                if note[start : start + len(text)].casefold() != text.casefold():
                    return item | {"text": cleaned, "start": None}
                return item | {"text": words, "start": first}
        return item

    def _spans(self, text: str) -> Iterator[tuple[int, int]]:
        pieces = [(each.span(), _folded(each[0])) for each in re.finditer(rf"{_ESCAPE}|.", text, re.S)]
        # For each folded character, the place that it came from.
        origins = [span for span, folded in pieces for _ in folded] + [(len(text), len(text))]
        for found in self._pattern.finditer("".join(folded for _, folded in pieces)):
            # Up to the next character, so that an accent on the last letter goes too.
            yield origins[found.start()][0], max(origins[found.end() - 1][1], origins[found.end()][0])


def with_texts_cleaned(value: Any, cleaned: Callable[[str], str], within: str = "") -> Any:
    """``within`` is the name of the field, or of the free-form part that the value lies in."""
    if isinstance(value, dict):
        result: dict[str, Any] = {}
        for key, each in value.items():
            is_free = within in FREE_FORM
            name = key if not is_free and _FIELD_NAME.fullmatch(key) else cleaned(key)
            if name != key:
                name = unused(name, value.keys() | result.keys())
            result[name] = with_texts_cleaned(each, cleaned, within if is_free else key)
        return result
    if isinstance(value, list):
        return [with_texts_cleaned(each, cleaned, within) for each in value]
    if isinstance(value, str):
        return value if within not in FREE_FORM and _HASH.fullmatch(value) else cleaned(value)
    # A source may give a patient's number as a number. Everywhere else a number is an id or a measure.
    if within in _AS_IT_CAME and type(value) in (int, float) and value % 1 == 0:
        return value if (text := cleaned(str(int(value)))) == str(int(value)) else text
    return value


def unused(name: str, taken: Container[str], longest: int | None = None) -> str:
    endings = (f"-{number}" if number > 1 else "" for number in count(1))
    names = (name[: longest and longest - len(ending)] + ending for ending in endings)
    return next(each for each in names if each not in taken)
