"""Finding a name in a text, whatever its spelling, hyphens and word order."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

from cases.checks.findings import Span
from cases.checks.vocabulary import is_common, is_known, root, roots
from scoring.words import WORD, is_slip, spell

_CLAUSE_END = re.compile(r"[;!?\[\]]|\.\s|\n\s*\n")
_JOINER = re.compile(r"[ \-\u2010-\u2014]?")


@dataclass(frozen=True)
class Name:
    """Words that name a diagnosis when they stand together."""

    words: tuple[str, ...]

    @classmethod
    def of(cls, text: str) -> "Name":
        words = WORD.findall(text)
        # A letter that ends a name, as in "hepatitis A", is no article.
        return cls(tuple(w for w in words if root(w) not in roots("links") or (w == words[-1] == "A")))

    @property
    def roots(self) -> frozenset[str]:
        return frozenset(map(root, self.words))


def is_acronym(word: str) -> bool:
    return word.isalnum() and sum(map(str.isupper, word)) >= 2 and sum(map(str.islower, word)) <= 2


def is_inside(span: Span, longer: Span) -> bool:
    return span != longer and longer[0] <= span[0] and span[1] <= longer[1]


class Text:
    """A text, indexed by the roots of its words."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.words = list(WORD.finditer(text))
        # The first and last word of each occurrence. Two words may be one, as in "arterio-venous".
        self.places: dict[str, list[Span]] = {}
        for index, word in enumerate(self.words):
            self.places.setdefault(root(word[0]), []).append((index, index))
        for index, (first, second) in enumerate(pairwise(self.words)):
            if root(first[0]) not in roots("links") and _JOINER.fullmatch(text, first.end(), second.start()):
                self.places.setdefault(root(first[0] + second[0]), []).append((index, index + 1))
        self.unknown = [(i, spell(w[0])) for i, w in enumerate(self.words) if _may_be_slip(w[0])]
        self._found: dict[str, list[Span]] = {}

    def find(self, name: Name) -> Iterator[Span]:
        words = name.words
        joined = [(*words[:i], words[i] + words[i + 1], *words[i + 2 :]) for i in range(len(words) - 1)]
        for variant in (words, *joined):
            if variant and all(self._occurrences(word) for word in variant):
                yield from self._together(variant)

    def _together(self, words: tuple[str, ...]) -> Iterator[Span]:
        occurrences = [self._occurrences(word) for word in words]
        # "Multiple areas of sclerosis" is not multiple sclerosis, so everyday words must touch.
        slack = 0 if all(is_common(root(word)) for word in words) else 1
        for anchor, _ in min(occurrences, key=len):
            chosen = [min(each, key=lambda place: abs(place[0] - anchor)) for each in occurrences]
            used = {index for first, last in chosen for index in range(first, last + 1)}
            first, last = min(used), max(used)
            if last - first > 3 * len(used) + 3:
                continue
            between = [root(self.words[index][0]) for index in range(first, last) if index not in used]
            strangers = [word for word in between if word not in roots("links", "qualifiers")]
            start, end = self.words[first].start(), self.words[last].end()
            in_order = chosen == sorted(chosen) and not between
            if not in_order and not slack and re.search(r",|\b(and|or|with)\b", self.text[start:end]):
                continue
            if len(strangers) <= slack and (in_order or not _CLAUSE_END.search(self.text, start, end)):
                yield start, end

    def _occurrences(self, word: str) -> list[Span]:
        if word not in self._found:
            self._found[word] = self._look_up(word)
        return self._found[word]

    def _look_up(self, word: str) -> list[Span]:
        places = self.places.get(root(word), [])
        if is_acronym(word) and (len(word) < 5 or is_common(root(word))):
            forms = {word, word.upper(), f"{word}s"}
            return [
                place for place in places + self.places.get(root(f"{word}s"), []) if self._is(place, forms)
            ]
        spelling = spell(word)
        if len(spelling) < 7 or is_acronym(word):
            return places
        return places + [(index, index) for index, other in self.unknown if is_slip(other, spelling)]

    def _is(self, place: Span, forms: set[str]) -> bool:
        written = self.text[self.words[place[0]].start() : self.words[place[1]].end()]
        return re.sub(r"['’]s$|\W", "", written) in forms


def _may_be_slip(word: str) -> bool:
    return len(word) >= 6 and not is_known(root(word))
