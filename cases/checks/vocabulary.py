"""The word lists under ``data/``."""

from functools import cache, lru_cache
from pathlib import Path

from scoring.spelling import WORD, stem


def lines(name: str) -> list[str]:
    text = (Path(__file__).parent / "data" / f"{name}.txt").read_text(encoding="utf-8")
    return [line for line in text.splitlines() if line.strip() and not line.startswith("#")]


def groups(name: str) -> list[list[str]]:
    return [[entry.strip() for entry in line.split("|")] for line in lines(name)]


@cache
def _equivalents() -> dict[str, str]:
    return {stem(word): stem(group[0]) for group in groups("equivalent_words") for word in group}


@lru_cache(maxsize=65536)
def root(word: str) -> str:
    """What a word is compared by: the same for "kidneys" and "renal"."""
    return _equivalents().get(stem(word), stem(word))


@cache
def roots(*names: str) -> frozenset[str]:
    return frozenset(root(word) for name in names for line in lines(name) for word in WORD.findall(line))


def is_common(word_root: str) -> bool:
    """Whether the word, on its own, gives no diagnosis away."""
    common = roots("anatomy", "qualifiers", "generic", "symptoms", "links")
    return word_root in common or word_root.isdigit() or len(word_root) < 2


def is_known(word_root: str) -> bool:
    """Whether this is a word in its own right, and so not a slip for another."""
    return is_common(word_root) or word_root in roots("synonyms", "equivalent_words", "look_alikes")
