"""Splits a field into runs of words, each with the part that it plays in the sentence."""

import re
from enum import Enum, auto
from functools import cache, lru_cache
from typing import NamedTuple

from scoring.judging.sites.words import fold, lines_of_kind, words_of_kind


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
_AFTER_NOT = frozenset(["involved", "affected"])
# Neither "non-enhancing" nor the "third" of "posterior third" is about a site.
_IGNORED = re.compile(
    r"\bnon[- ]\w+|(?<=ior|dle|tal|mal|per|wer) (?:two.)?(?:thirds?|half)\b(?! (?:ventric|nerve|cranial))"
)


@cache
def _openers() -> dict[str, Role]:
    roles = {"denial": Role.DENIED, "spread": Role.SPREAD, "neighbour": Role.NEIGHBOUR}
    return {word: role for kind, role in roles.items() for word in words_of_kind(kind)}


@cache
def _rewordings() -> tuple[re.Pattern[str], dict[str, str]]:
    plain = {
        form.replace("_", " "): line[0].replace("_", " ")
        for line in lines_of_kind("read")
        for form in line[1:]
    }
    return re.compile(rf"\b(?:{'|'.join(plain)})\b"), plain


def _tokens(text: str) -> list[str]:
    pattern, plain = _rewordings()
    text = _IGNORED.sub("", fold(text).replace("'s", ""))
    return _TOKEN.findall(pattern.sub(lambda match: plain[match[0]], text))


@lru_cache(maxsize=8192)
def split_runs(text: str) -> list[Run]:
    """A name never spans two runs. An "or" is a run of its own."""
    tokens, openers, denies_back = _tokens(text), _openers(), words_of_kind("denial after")
    role = outside = Role.MAIN
    runs = [Run([], role)]
    for token, following in zip(tokens, [*tokens[1:], ""], strict=False):
        opened = openers.get(token) or openers.get(f"{token}_{following}")
        if token in denies_back or (token == "not" and following in _AFTER_NOT):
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
