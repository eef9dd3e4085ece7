"""The ways in which a text could name a diagnosis."""

import re
from collections.abc import Iterator
from functools import cache, lru_cache
from itertools import pairwise

from cases.checks.phrases import Name, Text, is_acronym, is_inside
from cases.checks.vocabulary import groups, is_common, root, roots, wider_names
from scoring.words import spell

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


@lru_cache(maxsize=4096)
def names_of(diagnosis: str) -> tuple[Name, ...]:
    # In capitals throughout, every word would pass for an acronym.
    if diagnosis.isupper() and (" " in diagnosis.strip() or len(diagnosis) > 8):
        diagnosis = diagnosis.lower()
    names = [Name.of(diagnosis)]
    for part, is_main in _parts(diagnosis):
        names += _cores(part, is_main)
        names += _synonyms(part)
    names += _synonyms(diagnosis, whole=True)
    if (broader := re.sub("(?i)adeno(?=carcinoma)", "", diagnosis)) != diagnosis:
        names += names_of(broader)
    return tuple(dict.fromkeys(name for name in names if name.words))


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
