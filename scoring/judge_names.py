"""What automatic judges are called. Four names are fixed, and a team gives the others."""

import re

from scoring.errors import InputError

# In the order in which `best` draws on them. A team's own judges join it only as the protocol's fallback.
AUTOMATIC_JUDGES = ("llm", "imported:llm", "rules", "imported:rule")
JURY = "jury"
# Wider than what may be typed, since a purge may have replaced part of a name.
NAMED = r"jury|(?:llm|imported):[A-Za-z0-9._\[\]-]{1,80}"
_TYPED = re.compile(r"[A-Za-z0-9][A-Za-z0-9._-]{0,39}")


def is_named(judge: str) -> bool:
    """Whether it is one of a team's own: `llm:NAME`, `imported:NAME` or the jury."""
    return judge not in AUTOMATIC_JUDGES and re.fullmatch(NAMED, judge) is not None


def is_automatic(judge: str) -> bool:
    return judge in AUTOMATIC_JUDGES or is_named(judge)


def says_if_sure(judge: str) -> bool:
    return not judge.startswith("imported:")


def checked_name(source: str, typed: str) -> str:
    """What follows the colon. It may be typed with or without what goes before."""
    name = typed.strip().removeprefix(f"{source}:")
    if not _TYPED.fullmatch(name):
        raise InputError(
            "Name the judge in up to 40 letters (a to z), digits, dots and dashes, such as “strict-2”."
        )
    if (fixed := f"{source}:{name.lower()}") in AUTOMATIC_JUDGES:
        raise InputError(f"{fixed} stands for the grades that come in a run's file. Choose another name.")
    return name
