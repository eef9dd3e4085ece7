"""Finding the names and addresses of a team's physicians in text, whatever their case, accents and order."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import permutations

from cases.identifiers.name_words import EPONYM, PARTICLES, is_ordinary
from cases.vocabulary import Span
from scoring.words import folded

REPLACEMENT = "[a team member]"
_TITLES = frozenset({"dr", "prof", "professor", "doctor", "mr", "mrs", "ms"})
# Degrees, and the words of accounts that are named for a role, name nobody.
_ROLES = """md phd mbbs mbchb frcr msc mph the first second third demo team admin
lead curator reader rater adjudicator radiologist agent"""
_NO_NAME = _TITLES.union(_ROLES.split(), PARTICLES)
_WORD = re.compile(r"[^\W\d_]+(?:['’](?![sS]\b)[^\W\d_]+)?")
_BETWEEN = re.compile(r"[\s_,.^-]{1,4}")
# Chinese, Japanese and Korean names have no spaces in or around them.
_UNSPACED = re.compile(r"[\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]")
# As in "Mark the lesion" and "Long segment".
_GOES_ON = re.compile(r" (?!(?:and|or|is|was|has|had|will|can|\w+ed|\w+s|said|thought|read)\b)([a-z]+)")
_IN_CAPITALS = re.compile(r" [A-Z]{2}")
_MOST_WORDS = 5
_folded = lru_cache(maxsize=65536)(folded)


class MemberNames:
    def __init__(self, names: Iterable[str]) -> None:
        literal: list[str] = []
        self._people: list[frozenset[str]] = []
        # As in "janesmith" and "jsmith".
        self._joined: set[str] = set()
        for name in {_composed(name.strip()) for name in names}:
            written = _WORD.findall(name)
            if "@" in name:
                literal.append(re.escape(name))
            elif _UNSPACED.match(name) and len(name) > 1:
                literal.append(r"\s*".join(map(re.escape, written)))
            elif words := _telling(written):
                self._people.append(frozenset(words))
                self._joined |= _joined(words[:_MOST_WORDS])
        self._words = frozenset().union(*self._people)
        # The longest first, so that an address is not taken out in part.
        self._literal = re.compile("|".join(sorted(literal, key=len, reverse=True)) or "(?!)", re.IGNORECASE)

    def may_be_in(self, text: str) -> bool:
        """Far quicker than ``are_in``."""
        text = _composed(text)
        words = set(map(_folded, set(_WORD.findall(text))))
        is_known = not (words.isdisjoint(self._words) and words.isdisjoint(self._joined))
        return is_known or (("@" in text or not text.isascii()) and self._literal.search(text) is not None)

    def are_in(self, text: str) -> bool:
        """One word alone may as well be a disease's eponym, so it counts only after a title or an initial."""
        return self.may_be_in(text) and any(is_sure for _, is_sure in self._mentions(_composed(text)))

    def removed_from(self, text: str) -> str:
        """Not by a pseudonym, which the words around it could give away."""
        text = _composed(text)
        if not self.may_be_in(text):
            return text
        text = self._literal.sub("\0", text)
        for (start, end), _ in reversed(list(self._mentions(text))):
            text = f"{text[:start]}\0{text[end:]}"
        return text.replace("\0", REPLACEMENT)

    def _mentions(self, text: str) -> Iterator[tuple[Span, bool]]:
        """Each with whether it is surely a member's name."""
        yield from ((match.span(), True) for match in self._literal.finditer(text))
        words, place = list(_WORD.finditer(text)), 0
        while place < len(words):
            word = _folded(words[place][0])
            if word in self._words:
                row = max((_row(words, place, each, text) for each in self._people if word in each), key=len)
                lead = _leading(words, place, text)
                if (is_sure := _judged(lead, row, text)) is not None:
                    yield ((lead or row)[0].start(), row[-1].end()), is_sure
                place += len(row)
                continue
            if word in self._joined and not is_ordinary(words[place][0]):
                yield words[place].span(), True
            place += 1


def _telling(written: list[str]) -> list[str]:
    named = [word for word in written if len(word) > 1 and word.casefold() not in _NO_NAME]
    # A particle may be a name of its own, as Ben and Le are.
    ends = [word for word in (written[:1] + written[-1:]) if word.istitle() and word.lower() in PARTICLES]
    return [_folded(word) for word in written if word in named or (named and word in ends)]


def _joined(words: list[str]) -> set[str]:
    forms = {a + b for a, b in permutations(words, 2)}
    if len(words) > 1:
        forms |= {"".join(words), words[0][0] + words[-1]}
    return {form for form in forms if len(form) > 5}


def _adjoin(first: re.Match[str], second: re.Match[str], text: str) -> bool:
    return _BETWEEN.fullmatch(text, first.end(), second.start()) is not None


def _row(words: list[re.Match[str]], start: int, person: frozenset[str], text: str) -> list[re.Match[str]]:
    """The words of one person's name from here on, with any initials and particles between them."""
    last = start
    for place in range(start + 1, min(len(words), start + 2 * _MOST_WORDS)):
        word = words[place][0]
        is_own = _folded(word) in person
        if not (_adjoin(words[place - 1], words[place], text) and (is_own or _is_filler(word))):
            break
        last = place if is_own else last
    return words[start : last + 1]


def _is_filler(word: str) -> bool:
    return len(word) == 1 or word.lower() in PARTICLES


def _leading(words: list[re.Match[str]], start: int, text: str) -> list[re.Match[str]]:
    """The title and initials before a name."""
    first = start
    while first and start - first < _MOST_WORDS and _adjoin(words[first - 1], words[first], text):
        word = words[first - 1]
        is_initial = len(word[0]) == 1 and word[0].isupper() and text.startswith(".", word.end())
        if not (is_initial or word[0].lower() in _TITLES):
            break
        first -= 1
    return words[first:start]


def _judged(lead: list[re.Match[str]], row: list[re.Match[str]], text: str) -> bool | None:
    """True for a sure mention, False for a likely one, and None for an ordinary word or an eponym."""
    written = [each[0] for each in row if len(each[0]) > 1]
    are_ordinary = all(map(is_ordinary, written))
    if len(set(map(_folded, written))) > 1:
        # "White, long" and "will mark" are no names, but "mark white" is.
        is_prose = (
            are_ordinary and not written[-1][0].isupper() and "," in text[row[0].end() : row[-1].start()]
        )
        return None if is_prose else True
    word, before = written[0], text[max(0, row[0].start() - 3) : row[0].start()].rstrip(" ")
    if EPONYM.match(text, row[-1].end()) and not any(each[0].lower() in ("dr", "prof") for each in lead):
        return None
    if lead and not (
        are_ordinary and lead[0][0].lower() in ("mr", "mrs", "ms", "doctor") and not word.istitle()
    ):
        return True
    if not are_ordinary:
        return False if len(word) > 2 or word.istitle() else None
    following = _GOES_ON.match(text, row[-1].end())
    opens_a_sentence = before[-1:] in ".!?:\n" and following and is_ordinary(following[1])
    is_shouted = word.isupper() and _IN_CAPITALS.match(text, row[-1].end())
    return None if word.islower() or opens_a_sentence or is_shouted else False


def _composed(text: str) -> str:
    return unicodedata.normalize("NFC", text)
