"""The modalities, techniques, regions and phrasing in the data files."""

import re
import tomllib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from typing import Any, Literal, NamedTuple

from scoring.matching.words import words_of


class Term(NamedTuple):
    kind: Literal["modality", "technique", "region", "cue", "word"]
    name: str


@dataclass(frozen=True)
class Modality:
    words: str = ""
    imaging: bool = False
    contrast: bool = False


@dataclass(frozen=True)
class Technique:
    of: Sequence[str]
    kind: Literal["sequence", "special", "detail"]
    words: str = ""
    any: bool = False
    implies: str = ""
    near: Sequence[str] = ()
    region: str = ""
    enhanced: bool = False


def _load(name: str) -> dict[str, Any]:
    return tomllib.loads((files("scoring.matching") / "data" / f"{name}.toml").read_text("utf-8"))


_EXAMINATIONS, _PHRASING = _load("examinations"), _load("phrasing")
REGIONS: dict[str, dict[str, Any]] = _load("regions")["regions"]
MODALITIES = {name: Modality(**entry) for name, entry in _EXAMINATIONS["modalities"].items()}
TECHNIQUES = {name: Technique(**entry) for name, entry in _EXAMINATIONS["techniques"].items()}
# A part of the body that the data files do not have. Only the same words match it.
UNLISTED = "an unlisted region"
REGIONS[UNLISTED] = {}
NUCLEAR = frozenset({"PET", "scintigraphy"})
IMAGING = frozenset(name for name, modality in MODALITIES.items() if modality.imaging)


def _phrases(*lists: str) -> Iterator[tuple[str, ...]]:
    return (tuple(words_of(phrase.strip())) for phrase in ",".join(lists).split(",") if phrase.strip())


@cache
def lexicon() -> dict[tuple[str, ...], tuple[Term, ...]]:
    terms: dict[tuple[str, ...], tuple[Term, ...]] = {}

    def add(name: str, words: str, *meaning: Term) -> None:
        terms.update(dict.fromkeys(_phrases(name, words), meaning))

    for name, words in _PHRASING["cues"].items():
        add(name, words, Term("cue", name))
    for name, entry in REGIONS.items():
        add(name, entry.get("words", ""), *(Term("region", each) for each in entry.get("is", [name])))
    for name, modality in MODALITIES.items():
        add(name, modality.words, Term("modality", name))
    for name, technique in TECHNIQUES.items():
        add(name, technique.words, Term("technique", name))
    for long_form, words in _EXAMINATIONS["shorthand"].items():
        add("", words, *(term for _, term in longest_phrases(words_of(long_form), terms)))
    return terms


def longest_phrases(
    words: Sequence[str], terms: dict[tuple[str, ...], tuple[Term, ...]]
) -> Iterator[tuple[str, Term]]:
    """Each term with the words that named it. A word that names nothing is a term of the kind "word"."""
    start = 0
    while start < len(words):
        phrases = (tuple(words[start:end]) for end in range(min(start + 6, len(words)), start, -1))
        phrase = next((form for each in phrases for form in _forms(each) if form in terms), (words[start],))
        for term in terms.get(phrase, (Term("word", words[start]),)):
            yield " ".join(phrase), term
        start += len(phrase)


def singulars(word: str) -> list[str]:
    if len(word) < 4 or not word.endswith("s"):
        return []
    return [word[:-1], *([word[:-2], f"{word[:-3]}y"] if word.endswith("es") and len(word) > 5 else [])]


def _forms(phrase: tuple[str, ...]) -> list[tuple[str, ...]]:
    return [phrase, *((*phrase[:-1], word) for word in singulars(phrase[-1]))]


@cache
def rewrites() -> list[tuple[re.Pattern[str], str]]:
    return [
        (re.compile(rf"\b(?:{rule['from'].format(**_PHRASING['parts'])})\b"), rule["to"])
        for rule in _PHRASING["rewrites"]
    ]


@cache
def known_words() -> frozenset[str]:
    phrases = (*lexicon(), *_phrases(_PHRASING["spelling"]["ordinary"]))
    return frozenset(word for phrase in phrases for word in phrase) | frozenset(correctable_words())


@cache
def correctable_words() -> list[str]:
    """What a mistyped word may be corrected to."""
    named = {word for phrase, terms in lexicon().items() if terms[0].kind != "cue" for word in phrase}
    return sorted(named | {word for (word,) in _phrases(_PHRASING["spelling"]["also_corrected"])})


@cache
def enclosing(region: str) -> frozenset[str]:
    """The region, and all that hold it."""
    return frozenset([region]).union(*map(enclosing, REGIONS.get(region, {}).get("within", ())))


def without_coarse(regions: Iterable[str]) -> frozenset[str]:
    named = frozenset(regions)
    named = named - {UNLISTED} or named
    above = {outer for region in named for outer in enclosing(region) - {region}}
    return frozenset(each for each in named if not (each in above and REGIONS[each].get("coarse")))
