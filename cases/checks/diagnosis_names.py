"""The ways in which a text could name a diagnosis, whatever its spelling, hyphens and word order."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, lru_cache
from itertools import pairwise

from cases.vocabulary import Span, groups, is_common, is_known, root, roots, wider_names
from scoring.words import WORD, is_slip, spell

_CLAUSE_END = re.compile(r"[;!?\[\]]|\.\s|\n\s*\n")
_JOINER = re.compile(r"[ \-\u2010-\u2014]?")

_BRACKETED = re.compile(r"\(([^()]*)\)")
_JOINT = re.compile(
    r"((?<![\w-])(?:due to|secondary to|caused by|consistent with|associated with|complicated by|"
    r"(?:presenting|manifesting) (?:as|with)|causing|mimicking|simulating|without|with|in(?! situ)|from|"
    r"after|following|and|or|versus)(?![\w-])|[(),;:/]|\s[-–—]\s|\.\s)",
    re.IGNORECASE,
)
# What follows these is the setting, which a fair history may well give: "toxoplasmosis in AIDS".
_SETTING = {"in", "from", "after", "following", "mimicking", "simulating", "without"}
_CAUSE = {"due to", "secondary to", "caused by", "consistent with", ":"}
_DISEASE = re.compile(
    r"...(om(a|as|ata)|itis|osis|iasis|celes?|pathy|plasia|cefaly|malacia|ectasia|schisis)$"
)
# What stands before one of these names the disease alone: "methanol poisoning", "Fahr's disease".
_CARRIERS = ("disease", "poisoning", "infection", "malformation", "anomaly", "encephalopathy", "deformity")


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


@lru_cache(maxsize=4096)
def names_of(diagnosis: str) -> tuple[Name, ...]:
    diagnosis = _not_in_capitals(diagnosis)
    names = [Name.of(diagnosis)]
    for part, is_main in _parts(diagnosis):
        names += _cores(part, is_main)
        names += _synonyms(part)
    names += _synonyms(diagnosis, whole=True)
    if (broader := re.sub("(?i)adeno(?=carcinoma)", "", diagnosis)) != diagnosis:
        names += names_of(broader)
    return tuple(dict.fromkeys(name for name in names if name.words))


@lru_cache(maxsize=4096)
def whole_names_of(diagnosis: str) -> tuple[Name, ...]:
    """Those that say all of it: with or without what it has in brackets, its acronym, and its synonyms."""
    diagnosis = _not_in_capitals(diagnosis)
    bare = _BRACKETED.sub(" ", diagnosis)
    wordings = (diagnosis, bare, *filter(is_acronym, _BRACKETED.findall(diagnosis)))
    names = (*map(Name.of, wordings), *_synonyms(bare, whole=True))
    return tuple(dict.fromkeys(name for name in names if name.words))


def _not_in_capitals(diagnosis: str) -> str:
    """In capitals throughout, every word would pass for an acronym."""
    is_shouted = diagnosis.isupper() and (" " in diagnosis.strip() or len(diagnosis) > 8)
    return diagnosis.lower() if is_shouted else diagnosis


def _parts(diagnosis: str) -> Iterator[tuple[str, bool]]:
    """The clauses of a long diagnosis, and whether each is the disease itself or its cause."""
    first, *rest = _JOINT.split(diagnosis)
    yield first, True
    in_setting = False
    for joint, part in zip(rest[::2], rest[1::2], strict=True):
        is_cause = joint.lower() in _CAUSE
        in_setting = not is_cause and (in_setting or joint.lower() in _SETTING)
        if not in_setting:
            yield part, is_cause


def _cores(part: str, is_main: bool) -> Iterator[Name]:
    written = Name.of(part).words
    words = tuple(word for word, following in pairwise((*written, "")) if not _qualifies(word, following))
    entity = tuple(word for word in words if root(word) not in roots("anatomy"))
    is_specific = not all(is_common(root(word)) for word in words)
    is_complaint = not is_specific and any(root(word) in roots("symptoms") for word in words)
    if is_main and entity and not is_complaint and (is_specific or len(words) > 1):
        yield Name(words)
        yield from _initials(written)
        yield from _initials(words)
    if is_specific and (is_main or len(entity) > 1):
        yield Name(entity)
    # English puts the disease last: "neurogenic heterotopic ossification".
    if is_main and len(entity) > 2 and not all(is_common(root(word)) for word in entity[-2:]):
        yield Name(entity[-2:])
    for word in entity:
        if not is_common(root(word)) and (_DISEASE.search(spell(word)) or is_acronym(word)):
            yield Name((word,))
    if len(words) > 1 and root(words[-1]) in map(root, _CARRIERS):
        yield from _named_after(words[:-1])


def _qualifies(word: str, following: str) -> bool:
    # In "giant cell tumour", the size belongs to the name.
    return root(following) != root("cell") and (root(word) in roots("qualifiers") or root(word).isdigit())


def _named_after(words: tuple[str, ...]) -> Iterator[Name]:
    if not all(is_common(root(word)) for word in words):
        yield Name(words)


def _initials(words: tuple[str, ...]) -> Iterator[Name]:
    letters = "".join(word[0] for word in words).upper()
    if len(letters) >= 3 and letters.isalpha() and not is_common(root(letters)):
        yield Name((letters,))


def _synonyms(part: str, whole: bool = False) -> Iterator[Name]:
    """The other names of each listed disease that this mentions, or with ``whole``, that it is."""
    text = Text(part)
    found = [
        (span, group)
        for word in text.places
        for name, group in _listed().get(word, ())
        if not whole or name.roots == Name.of(part).roots
        for span in text.find(name)
    ]
    for span, group in found:
        # The longest name wins: a "cavernous haemangioma" is not every kind of haemangioma.
        if not any(is_inside(span, other) for other, _ in found):
            yield from group


@cache
def _listed() -> dict[str, list[tuple[Name, tuple[Name, ...]]]]:
    """Each listed name with its group, under the root of its longest word."""
    index: dict[str, list[tuple[Name, tuple[Name, ...]]]] = {}
    for entries in groups("synonyms"):
        group = tuple(map(Name.of, entries))
        wider = tuple(map(Name.of, wider_names(entries[0])))
        for name in group:
            index.setdefault(root(max(name.words, key=len)), []).append((name, group + wider))
    return index
