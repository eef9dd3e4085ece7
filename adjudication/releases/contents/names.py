"""Finding the names and addresses of a team's physicians in text."""

import re
import unicodedata
from collections.abc import Iterable

REPLACEMENT = "[a team member]"
_TITLES = "dr prof professor doctor mr mrs ms"
# Degrees, and the words of accounts that are named for a role, name nobody.
_NO_NAME = f"""{_TITLES} md phd mbbs mbchb frcr msc mph the first second third demo team admin
lead curator reader rater adjudicator radiologist agent""".split()
_TITLE = rf"(?:{'|'.join(_TITLES.split())})\.?\s+"
_BETWEEN = r"[\s_,.^-]+"
_NO_EPONYM = r"(?!(?:['’]s)?\s+(?:disease|syndrome|sign|tumou?r|cyst|malformation|fracture|grade|criteria))"
# Chinese, Japanese and Korean names have no spaces in or around them.
_UNSPACED = re.compile(r"[\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]")


class Names:
    def __init__(self, names: Iterable[str]) -> None:
        sure: list[str] = []
        singles: set[str] = set()
        self._signs: set[str] = set()
        for name in {_composed(name.strip()) for name in names}:
            words = [name] if "@" in name else re.findall(r"[^\W\d_]+", name)
            if "@" in name or (_UNSPACED.match(name) and len(name) > 1):
                sure.append(r"\s*".join(map(re.escape, words)))
            elif words := [word for word in words if len(word) > 1 and word.casefold() not in _NO_NAME]:
                sure += map(_whole, _with_certainty(words))
                singles |= {word for word in words if len(word) > 2}
            self._signs |= {word.casefold() for word in words}
        # The longest first, so that a full name is not taken out in part.
        sure.sort(key=lambda pattern: (-len(pattern), pattern))
        likely = [_whole(f"(?-i:{word}){_NO_EPONYM}") for word in sorted(singles)]
        self._sure, self._likely = _any_of(sure), _any_of(sure + likely)

    def may_be_in(self, text: str) -> bool:
        """Far quicker than ``are_in``."""
        folded = _composed(text).casefold()
        return any(sign in folded for sign in self._signs)

    def are_in(self, text: str) -> bool:
        """One word alone may as well be a disease's eponym, so it counts only after a title."""
        return self.may_be_in(text) and self._sure.search(_composed(text)) is not None

    def removed_from(self, text: str) -> str:
        """Not by a pseudonym, which the words around it could give away."""
        return self._likely.sub(REPLACEMENT, _composed(text))


def _with_certainty(words: list[str]) -> list[str]:
    titled = [_TITLE + word for word in words]
    if len(words) == 1:
        return titled
    first, *middle, last = words
    gap = rf"{_BETWEEN}(?:(?:{'|'.join([*middle, '[a-z]'])}){_BETWEEN})*"
    return [f"(?:{_TITLE})?{a}{gap}{b}" for a, b in ((first, last), (last, first))] + titled


def _composed(text: str) -> str:
    return unicodedata.normalize("NFC", text)


def _whole(pattern: str) -> str:
    return rf"(?<![^\W\d_]){pattern}(?![^\W\d_])"


def _any_of(patterns: list[str]) -> re.Pattern[str]:
    return re.compile("|".join(patterns) or "(?!)", re.IGNORECASE)
