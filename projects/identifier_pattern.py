"""Finding one piece of text however it is written, and replacing it in texts and in JSON."""

import re
import unicodedata
from collections.abc import Callable, Container, Iterable, Iterator
from functools import lru_cache
from itertools import combinations, count, product
from typing import Any

from projects.append_only import REMOVED
from projects.garbled_text import JSON_ESCAPES, Reading, Span, readings
from scoring.errors import InputError
from scoring.given_names import given_names

# Scripts that put no spaces between words, or none before a suffix, have no word boundaries to keep to.
_LETTER = r"[^\W_\u0e00-\u0eff\u1100-\u11ff\u2e80-\u9fff]"
# A model's raw reply is JSON inside JSON, so its line breaks are spelled out.
_BREAK = r"\\[nrt]"
_GAP = r"[\s_^-]"
_PLAIN = str.maketrans("\u2010\u2012\u2013\u2014\u2212\u2018\u2019\u02bc", "-----'''")
_UNSEEN = re.compile("[\u0300-\u036f\u00ad\u200b-\u200d\ufeff]")
# Whole words, and single other characters. An identifier begins and ends where one of these does.
_PIECE = re.compile(rf"{_LETTER}+|.", re.S)
_ALPHA = rf"(?:(?!\d){_LETTER})"
# "Doe2" and "MRN1234567" have two parts each. A word with many is a hash, which has short names by chance.
_PART = re.compile(rf"\d+|{_ALPHA}+")
_MOST_PARTS = 4
_HEX = re.compile("[0-9a-f]{12,}")
_NAME_WORD = rf"{_ALPHA}+(?:'{_ALPHA}+)?"
_NAME = re.compile(rf"({_NAME_WORD})(,? |,)((?:{_NAME_WORD}\.? ){{0,2}})({_NAME_WORD})")
# Letter case cannot tell a middle name from another word, since subjects are stored without it.
_NO_MIDDLE_NAME = (
    "(?:and|or|but|nor|the|of|in|on|at|to|by|for|from|with|as|is|was|are|were|has|had|not|no|then|than|that"
    f"|this|who|his|her|their)(?!{_LETTER})"
)
_SPACE = rf"(?:{_GAP}|{_BREAK})"
_MIDDLE_NAME = rf"""(?:(?!{_NO_MIDDLE_NAME}){_NAME_WORD}|\({_ALPHA}+\)|"{_ALPHA}+")"""
_PARTICLE = "(?:van|von|de|den|der|del|la|da|dos|bin|al|el)"
_BETWEEN_NAMES = (
    rf"(?:(?:,?{_SPACE}+|[,.])(?:{_ALPHA}\.{_SPACE}*|{_MIDDLE_NAME}(?:{_SPACE}+|\.(?={_ALPHA}))){{1,2}}?"
    rf"(?:{_PARTICLE}{_SPACE}+){{0,2}}?)"
)
# In pieces, the furthest that the two ends of a name lie apart.
_NAME_REACH = 16
# What a name may be run together with. Letter case cannot show the join, for the same reason.
_TITLES = ("", "mr", "mrs", "ms", "miss", "mx", "dr", "prof", "pt", "patient", "baby", "herr", "frau", "mme")
_LONGEST_WORD = 40
# A name of this length is no part of another word by chance, unless the word is made from it: parkinsonism.
_LONG_NAME = 8
_DERIVED = re.compile("(?:i?an|is[mt]|oid|ella|osis|iasis|itis|oma|ia|ic|al|ing|ed|son|sen|ton)[a-z]{0,2}")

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
    text = Reading(text).then(JSON_ESCAPES).text
    return text.lower() if text.isascii() else text.translate(_FOLDING)


def _folded_readings(text: str) -> Iterator[str]:
    return (_folded(reading.text) for reading in readings(text))


def _pieces(folded: str) -> list[str]:
    return _PIECE.findall(re.sub(f"{_GAP}+", " ", folded))


@lru_cache(maxsize=4096)
def _names_in(word: str) -> frozenset[Span]:
    """Where a name may lie in a word: beside a title or a given name or, if it is long, beside anything."""
    size, given = len(word), given_names()
    if size > _LONGEST_WORD:
        return frozenset({(0, size)})
    titled = {len(title) for title in _TITLES if word.startswith(title)}
    starts = titled | {end for start in titled for end in range(start + 3, size) if word[start:end] in given}
    ends = {size} | {start for start in range(1, size - 2) if word[start:] in given}
    found = {(start, end) for start, end in product(starts, ends) if start < end}
    found |= {(start, size) for start in range(3, size - _LONG_NAME + 1)}
    found |= {(0, end) for end in range(_LONG_NAME, size - 2) if not _DERIVED.fullmatch(word, end)}
    return frozenset(found)


def _with_names_in(words: Iterable[str]) -> set[str]:
    return {word[start:end] for word in words for start, end in _names_in(word)}


def _within(piece: str) -> set[str]:
    """The piece, and all in it that an identifier can be."""
    # A spelled-out line break may add a part.
    parts = [piece] if piece.isalpha() else _PART.findall(piece)
    if len(parts) > _MOST_PARTS + 1:
        return {piece}
    joined = ("".join(parts[start:end]) for start, end in combinations(range(len(parts) + 1), 2))
    return {piece, *joined, *_with_names_in(filter(str.isalpha, parts))}


def wordings_around(text: str, clues: set[str], length: int) -> Iterator[str]:
    """Whatever in a text may be an identifier of that many pieces, one of which is a clue."""
    folded = set(_folded_readings(text))
    # A backslash may spell a line break, or part two folders.
    for pieces in map(_pieces, folded | {re.sub(_BREAK, " ", each) for each in folded}):
        for place, piece in enumerate(pieces):
            if not clues.isdisjoint(_within(piece)):
                for start in range(max(0, place - length + 1), place + 1):
                    first, *rest = pieces[start : start + length]
                    ends = _within(rest.pop()) if rest else {""}
                    yield from (a + "".join(rest) + b for a, b in product(_within(first), ends))
                yield from _two_words(pieces[max(0, place - _NAME_REACH) : place + _NAME_REACH + 1], clues)


def _two_words(pieces: list[str], clues: set[str]) -> Iterator[str]:
    """The ends of a name, whatever stands between them."""
    text = "".join(pieces)
    words = _with_names_in({*re.findall(_NAME_WORD, text), *re.findall(f"{_ALPHA}+", text)})
    for word in words:
        if not clues.isdisjoint(word.split("'")):
            yield from (f"{word} {other}" for other in words)
            yield from (f"{other} {word}" for other in words)


def readings_of_bytes(data: bytes) -> list[str]:
    texts = [data.decode(encoding, "replace") for encoding in ("utf-8", "latin-1")]
    texts += [data[shift:].decode("utf-16-le", "replace") for shift in (0, 1)]
    # What cannot be decoded here is binary, and no lost letter.
    return [text.replace("\ufffd", "\0") for text in texts]


def distinct_pieces(words: Iterable[str]) -> set[str]:
    """Those of every reading of a text that is split at its spaces. It may be JSON, still encoded."""
    folded = " ".join(_folded_readings(" ".join(words)))
    if "\\" in folded:
        folded += " " + re.sub(r"\\[nrtbf]", " ", folded)
    return {each for piece in set(_PIECE.findall(folded)) for each in _within(piece)}


def _ends_of_name(words: list[str]) -> list[tuple[str, str]]:
    """The given name and the surname, in both orders, if the words may be a name."""
    if not (name := _NAME.fullmatch(" ".join(words).removesuffix("."))):
        return []
    first, between, middle, last = name.groups()
    if "," in between and middle:
        last = middle.split()[0]
    if any(len(each.strip(".")) < 2 or re.match(_NO_MIDDLE_NAME, each) for each in (first, last)) and middle:
        return []
    return [(first, last), (last, first)] if min(len(first), len(last)) > 1 else []


def _wordings(words: list[str], ends: list[tuple[str, str]]) -> list[list[str]]:
    """A name is also written surname first, as in a mail address, and run together."""
    found = [words]
    for a, b in ends:
        # Two short names may spell a word.
        found += [[a, b], [f"{a},", b], [f"{a},{b}"], [f"{a}.{b}"], *[[a + b]] * (len(a + b) > 6)]
    return [each for place, each in enumerate(found) if each not in found[:place]]


def _edge(sign: str, look: str) -> str:
    """No letter may adjoin a letter, and no digit a digit."""
    if not re.match(_LETTER, sign):
        return ""
    return f"(?{look}!\\d)" if sign.isdecimal() else f"(?{look}!{_ALPHA})"


def _cuts_a_code(text: str, place: int) -> bool:
    before = re.search(rf"{_LETTER}*\Z", re.sub(_BREAK, " ", text[max(0, place - 40) : place]))
    after = re.match(f"{_LETTER}*", text[place : place + 40])
    if not (before and after and before[0] and after[0]):
        return False
    word = before[0] + after[0]
    return len(_PART.findall(word)) > _MOST_PARTS or _HEX.fullmatch(word) is not None


def _run_together(folded: str, start: int, end: int) -> Span | None:
    """The whole words of a match, if all else in them is what a name may be run together with."""
    name = folded[start:end]
    before = re.findall(rf"{_ALPHA}*\Z", folded[max(0, start - _LONGEST_WORD) : start])[0]
    after = re.findall(f"^{_ALPHA}*", folded[end : end + _LONGEST_WORD])[0]
    if before and re.fullmatch(_BREAK, folded[max(0, start - len(before) - 1) : start - len(before) + 1]):
        before = before[1:]
    if not (before or after) or (len(name) < 4 and (after or before not in ("mr", "mrs"))):
        return None
    whole = before + re.sub(_BREAK, "  ", name) + after
    for word in re.finditer(f"{_ALPHA}+", whole):
        first, last = max(word.start(), len(before)), min(word.end(), len(whole) - len(after))
        if (first - word.start(), last - word.start()) not in _names_in(word[0]):
            return None
    return start - len(before), end + len(after)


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
        ends = _ends_of_name(words)
        wordings = _wordings(words, ends)
        # Each is the same in any case or accents, and whatever its gaps.
        self.wordings = [_pieces(" ".join(each)) for each in wordings]
        start = rf"(?:{_edge(words[0][0], '<')}|(?<={_BREAK}))"
        written = {f"{_SPACE}+".join(map(re.escape, each)): _edge(each[-1][-1], "") for each in wordings}
        if not any(re.match(_NO_MIDDLE_NAME, word) for word, _ in ends):
            written |= {f"{a}{_BETWEEN_NAMES}{b}": f"(?!{_ALPHA})" for a, b in ends}
        self._pattern = re.compile(f"{start}(?:{'|'.join(map(''.join, written.items()))})")
        is_a_name = ends or re.fullmatch(rf"{_NAME_WORD}(?: {_NAME_WORD})*", " ".join(words))
        # A match that is turned down must not hide another that overlaps it.
        self._in_a_word = [re.compile(f"(?=({each}))") for each in written if is_a_name]
        self._anywhere = re.compile(f"{_GAP}*".join(map(re.escape, words)))
        # The part that JSON would not escape, and so a quick test of a document that is still encoded.
        longest = max(re.findall(r"\w+", " ".join(ends[0] if ends else words)), key=len)
        self._clue = max(re.findall("[\0-\uffff]*", longest), key=len)

    def may_be_in(self, encoded: str) -> bool:
        return any(self._clue in folded for folded in _folded_readings(encoded))

    def is_in(self, text: str) -> bool:
        return any(any(self._matches(folded)) for folded in _folded_readings(text))

    def is_within(self, text: str) -> bool:
        """Even as part of a longer word, as Lee is of Leeds."""
        return self._anywhere.search(_folded(text)) is not None

    def is_in_bytes(self, data: bytes) -> bool:
        return any(map(self.is_in, readings_of_bytes(data)))

    def removed_from(self, text: str) -> str:
        if self.is_in(text):
            for start, end in reversed(self._spans(text)):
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

    def _matches(self, folded: str) -> Iterator[Span]:
        if self._clue not in folded:
            return
        spans: list[Span | None] = [found.span() for found in self._pattern.finditer(folded)]
        for pattern in self._in_a_word:
            spans += [_run_together(folded, *found.span(1)) for found in pattern.finditer(folded)]
        for span in filter(None, spans):
            if not any(_cuts_a_code(folded, place) for place in span):
                yield span

    def _spans(self, text: str) -> list[Span]:
        """In order. Several readings may find the same place."""
        spans: list[Span] = []
        for start, end in sorted(span for each in readings(text) for span in self._spans_in(each, text)):
            if spans and start < spans[-1][1]:
                spans[-1] = spans[-1][0], max(end, spans[-1][1])
            else:
                spans.append((start, end))
        return spans

    def _spans_in(self, reading: Reading, text: str) -> Iterator[Span]:
        if not (found := list(self._matches(reading.text.translate(_FOLDING)))):
            return
        signs = zip(reading.origins(text), reading.text, strict=True)
        # For each folded character, the place that it came from.
        origins = [span for span, sign in signs for _ in _FOLDING[ord(sign)]] + [(len(text), len(text))]
        for start, end in found:
            # Up to the next character, so that an accent on the last letter goes too.
            yield origins[start][0], max(origins[end - 1][1], origins[end][0])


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
