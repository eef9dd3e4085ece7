"""Reads the side of a site, and compares two sides."""

import re
from enum import Enum, auto

LEFT, RIGHT, BILATERAL, MIDLINE, EITHER = "left", "right", "bilateral", "midline", "either side"
Side = frozenset[str]

_LATERAL = frozenset({LEFT, RIGHT})
# These say nothing more, and are taken out of the text.
SIDE_WORDS = {
    **dict.fromkeys(("left", "lt", "l", "leftward", "sinister", "sinistra", "lhs"), LEFT),
    **dict.fromkeys(("right", "rt", "r", "rightward", "dexter", "dextra", "rhs"), RIGHT),
    **dict.fromkeys(("bilateral", "bilaterally", "bilat", "bl"), BILATERAL),
    "midline": MIDLINE,
    "unilateral": EITHER,
}
_SIDED_NAMES = {
    **dict.fromkeys(("lul", "lll", "luq", "llq", "lif", "lv", "laa"), LEFT),
    **dict.fromkeys(("rul", "rml", "rll", "ruq", "rlq", "rif", "rv"), RIGHT),
    **dict.fromkeys(("both", "bifrontal", "bitemporal", "biparietal", "bioccipital"), BILATERAL),
    **dict.fromkeys(("bithalamic", "bihemispheric", "bibasal", "bibasilar"), BILATERAL),
}
# In the other fields these describe a part, as in "central pons" and "median nerve".
_ONLY_AS_LATERALITY = {
    **dict.fromkeys(("central", "centre", "center", "median", "middle", "mid", "midsagittal"), MIDLINE),
    **dict.fromkeys(("symmetric", "symmetrical", "diffuse", "b", "bi"), BILATERAL),
    "either": EITHER,
}
_ANYWHERE = SIDE_WORDS | _SIDED_NAMES
_AS_LATERALITY = _ANYWHERE | _ONLY_AS_LATERALITY
LATERALITY_WORDS = frozenset(_AS_LATERALITY)
_WRONG_SIDE = (
    r"(wrong|incorrect|opposite|other) (side|laterality)|contralateral|(side|laterality) (is )?wrong"
)


class Agreement(Enum):
    SAME = auto()
    # Midline for bilateral or the reverse, which only an unpaired structure allows.
    SYMMETRIC = auto()
    MISSING = auto()
    WRONG = auto()


def read_side(laterality: list[str], elsewhere: list[str]) -> Side:
    """Both are lists of words, less what is negated. Two sides remain for "midline, slightly left"."""
    stated, written = _named(laterality, _AS_LATERALITY), _named(elsewhere, _ANYWHERE)
    if stated & _LATERAL and written & _LATERAL - stated:
        return frozenset({EITHER})
    if stated - {MIDLINE, EITHER}:
        return stated
    return written | (stated - {EITHER}) or stated


def _named(words: list[str], meanings: dict[str, str]) -> Side:
    found = {meanings[word] for word in words if word in meanings}
    if found >= _LATERAL and BILATERAL not in found:
        return frozenset({EITHER if "or" in words else BILATERAL})
    if BILATERAL in found and "or" in words and found & _LATERAL:
        return frozenset({EITHER})
    if found & _LATERAL and (BILATERAL not in found or ("diffuse" in words and "bilateral" not in words)):
        return frozenset(found - {EITHER, BILATERAL})
    return frozenset(found - _LATERAL)


def compare_sides(given: Side, wanted: Side) -> Agreement:
    if not wanted or given == wanted:
        return Agreement.SAME
    if wanted == {EITHER}:
        return Agreement.WRONG if BILATERAL in given else Agreement.SAME
    if given & _LATERAL and wanted & _LATERAL:
        return Agreement.SAME if given & wanted & _LATERAL else Agreement.WRONG
    if given & wanted:
        return Agreement.MISSING if wanted & _LATERAL and given == {MIDLINE} else Agreement.SAME
    if not given:
        return Agreement.SAME if wanted == {MIDLINE} else Agreement.MISSING
    return Agreement.SYMMETRIC if given | wanted == {MIDLINE, BILATERAL} else Agreement.WRONG


def speaks_of_wrong_side(prose: str) -> bool:
    return bool(prose) and re.search(_WRONG_SIDE, prose.lower()) is not None
