"""Whether a word may be part of a name. No list has every name, so the lists say mostly what is not one."""

import re
from functools import cache, lru_cache

from cases.checks.vocabulary import groups, lines
from scoring.terms import tables
from scoring.words import plain

_PARTICLES = "van von de den der del della di da do dos das du la le el al bin bint ibn ben ter ten y zu"
PARTICLES = _PARTICLES.split()
# After one of these words, a name is that of a disease, a thing or a place.
EPONYM = re.compile(
    r"(?:['’]s?)?(?:[ _]+|-)(?:disease|syndrome|sign|tumou?r|cyst|malformation|fracture|grade|criteria"
    r"|sequence|lymphoma|sarcoma|ulcer|hernia|node|nodule|pupil|murmur|protein|virus|test|score|scale"
    r"|stag(?:e|ing)|classification|procedure|operation|repair|shunt|catheter|tube|drain|stain|cell"
    r"|bod(?:y|ie)|triad|phenomenon|lesion|deformity|anomaly|man(?:oeuvre|euver)|view|position|ligament"
    r"|duct|gland|space|matter|type|hospital|clinic|university|institute|college|school|cent(?:re|er)"
    r"|medical|memorial|foundation|palsy|reflex|county|island|river|valley|lake|et al)s?\b",
    re.IGNORECASE,
)
_WORD_ENDING = re.compile(
    r".{3}(?:itis|osis|iasis|omas?|pathy|graphy|grams?|scopy|tomy|plasty|logy|plasia|trophy|[ae]emia|algia|uria"
    r"|tions?|sions?|ments?|ness|ity|ities|ology|ous|ive|ical|ular|ial|eal|nal|ral|tal|ary|ory|able|ible|ence|ance"
    r"|[^v]ic|ing|[^m]ed|[^l]ly|ally|ful|less|ism|ist|ure|mab|nib|olol|pril|sartan|statin|azole|cillin|mycin"
    r"|oxacin|ipine|epam|amide|parin)$"
)
_INFLECTION = re.compile(r"(?:e?s|e?d|ing|ly)$")


def _words(*lists: str) -> frozenset[str]:
    return frozenset(plain(word) for name in lists for line in lines(name) for word in line.split())


@cache
def _given_names() -> frozenset[str]:
    return _words("given_names")


@cache
def _names() -> frozenset[str]:
    return _given_names() | _words("surnames")


@cache
def _ordinary() -> frozenset[str]:
    # The eponyms among the diseases have a capital.
    diseases = (word for entry in tables.disease_entries() for name in entry.names for word in name.split())
    listed = _words("ordinary", "generic", "qualifiers", "symptoms", "anatomy", "filler")
    return listed.union(plain(word) for word in diseases if word.islower())


@cache
def _not_people() -> re.Pattern[str]:
    return re.compile(rf"\b(?:{'|'.join(name for line in groups('not_people') for name in line)})s?\b")


def is_given_name(word: str) -> bool:
    return plain(word).partition("-")[0] in _given_names()


def is_listed_name(word: str) -> bool:
    return plain(word) in _names() or is_given_name(word)


@lru_cache(maxsize=65536)
def is_ordinary(word: str) -> bool:
    """It may be a name as well, as White is."""
    word, known = plain(word), _ordinary()
    if word in known or word in _names():
        return word in known
    if "-" in word:
        return all(len(part) < 2 or is_ordinary(part) for part in word.split("-"))
    base = _INFLECTION.sub("", word)
    american = (word.replace("em", "aem"), word.replace("ed", "oed"), re.sub("or$", "our", word))
    return not known.isdisjoint(american) or (len(base) > 3 and (base in known or f"{base}e" in known))


@lru_cache(maxsize=65536)
def looks_ordinary(word: str) -> bool:
    """By its ending too, which some surnames share."""
    return is_ordinary(word) or (not is_listed_name(word) and _WORD_ENDING.search(plain(word)) is not None)


def is_no_person(words: str) -> bool:
    return _not_people().search(plain(words).replace("-", " ")) is not None
