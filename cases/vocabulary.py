"""The word lists under ``word_lists/``, and those shared with the rule judge."""

from functools import cache, lru_cache
from pathlib import Path

from scoring.terms import tables
from scoring.words import WORD, stem


def lines(name: str) -> list[str]:
    match name:
        case "anatomy":
            return [" ".join(names + parts) for names, parts in tables.organ_words()]
        case "synonyms":
            return [" | ".join(entry.names) for entry in _diseases().values()] + lines("giveaways")
    return tables.read_lines(Path(__file__).parent / "word_lists" / f"{name}.txt")


def groups(name: str) -> list[list[str]]:
    return [tables.split_bars(line) for line in lines(name)]


@cache
def _diseases() -> dict[str, tables.DiseaseEntry]:
    # Families and general processes, such as "infarct", give nothing away.
    return {entry.names[0]: entry for entry in tables.disease_entries() if not entry.mark}


def wider_names(disease: str) -> list[str]:
    """The names of the disease that this is a form of, which give it away too."""
    families = _diseases()[disease].families if disease in _diseases() else []
    return [name for family in families if family in _diseases() for name in _diseases()[family].names]


@lru_cache(maxsize=65536)
def root(word: str) -> str:
    """What a word is compared by: the same for "kidneys" and "renal"."""
    return tables.equivalent_stems().get(stem(word), stem(word))


@cache
def roots(*names: str) -> frozenset[str]:
    return frozenset(root(word) for name in names for line in lines(name) for word in WORD.findall(line))


def is_common(word_root: str) -> bool:
    """Whether the word, on its own, gives no diagnosis away."""
    common = roots("anatomy", "qualifiers", "generic", "symptoms", "links")
    return word_root in common or word_root.isdigit() or len(word_root) < 2


def is_known(word_root: str) -> bool:
    """Whether this is a word in its own right, and so not a slip for another."""
    return is_common(word_root) or word_root in _listed_roots()


@cache
def _listed_roots() -> frozenset[str]:
    return roots("synonyms").union(tables.equivalent_stems().values(), map(root, tables.look_alikes()))


Span = tuple[int, int]
