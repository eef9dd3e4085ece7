"""Splits a field into runs of words, each with the part that it plays in the sentence."""

import re
from enum import Enum, auto
from typing import NamedTuple

from scoring.judging.sites.words import fold


class Role(Enum):
    MAIN = auto()
    ASIDE = auto()
    SPREAD = auto()
    NEIGHBOUR = auto()
    DENIED = auto()


class Run(NamedTuple):
    words: list[str]
    role: Role


_TOKEN = re.compile(r"[^\W_]+|[,;()/&+|]|\.(?= )")
_JOINS = frozenset([",", "/", "&", "+", "|", "and", "or", "plus", "nor"])
_OPENERS = {
    **dict.fromkeys(["not", "no", "without", "sparing", "spares", "excluding", "except", "neither", "non"], Role.DENIED),
    **dict.fromkeys(["with", "extending", "extends", "extension", "spreading", "invading", "crossing"], Role.SPREAD),
    **dict.fromkeys(
        ["near", "abutting", "adjoining", "compressing", "displacing", "effacing", "encasing"], Role.NEIGHBOUR
    ),
    **dict.fromkeys(["below", "above", "behind", "beneath", "beside", "between", "splaying", "obstructing"], Role.NEIGHBOUR),
    **dict.fromkeys(["causing", "indenting", "contacting", "surrounding"], Role.NEIGHBOUR),
}
_OPENING_PAIRS = {
    **dict.fromkeys(["rather than", "instead of", "other than", "outside of"], Role.DENIED),
    **dict.fromkeys(["effect on", "compression of", "next to", "close to", "adjacent to"], Role.NEIGHBOUR),
    **{
        f"{position} to": Role.NEIGHBOUR
        for position in ["anterior", "posterior", "superior", "inferior", "medial", "lateral", "distal", "proximal", "deep"]
    },
}
_PAIR_STARTS = frozenset(pair.split()[0] for pair in _OPENING_PAIRS)
_DENIES_BACK = frozenset(["spared", "normal", "uninvolved", "unaffected", "unremarkable", "excluded"])
_AFTER_NOT = frozenset(["involved", "affected"])
_REWORDED = {"vs": "or", "versus": "or", "maybe": "or", "perhaps": "or"}
# Wordings that would be misread word by word.
_PLAIN = (
    ("'s", ""),
    ("n/a", ""),
    ("b/l", "bilateral"),
    ("mid-line", "midline"),
    ("l-spine", "lumbar spine"),
    ("soft tissue", "tissue"),
    ("greater than", "than"),
    ("carotid space", "carotid sheath"),
    ("right coronary artery", "rca"),
)


def split_runs(text: str) -> list[Run]:
    """A name never spans two runs. An "or" is a run of its own."""
    text = fold(text)
    for written, plain in _PLAIN:
        text = text.replace(written, plain)
    tokens = [_REWORDED.get(token, token) for token in _TOKEN.findall(text)]
    role = outside = Role.MAIN
    runs = [Run([], role)]
    for token, following in zip(tokens, [*tokens[1:], ""], strict=False):
        opened = _OPENERS.get(token)
        if token in _PAIR_STARTS:
            opened = _OPENING_PAIRS.get(f"{token} {following}")
        if token in _DENIES_BACK or (token == "not" and following in _AFTER_NOT):
            runs[-1] = Run(runs[-1].words, Role.DENIED)
        elif opened:
            role = role if role is Role.DENIED else opened
        elif token == "(":
            outside, role = role, Role.ASIDE if role is Role.MAIN else role
        elif token == ")":
            role = outside
        elif token in (";", ".", "but") or (token == "," and role is Role.DENIED):
            role = Role.MAIN
        elif token == "or":
            runs.append(Run([token], role))
        elif token not in _JOINS:
            if token not in _AFTER_NOT:
                runs[-1].words.append(token)
            continue
        runs.append(Run([], role))
    return [run for run in runs if run.words]
