"""When two spellings in a sheet name the same model."""

import re
from collections import Counter
from collections.abc import Iterable

from scoring.text import normalise


def model_key(name: str) -> str:
    """Other punctuation stays, since it tells 4.1 from 41, and R+ from R."""
    return re.sub(r"[\s_-]+", " ", normalise(name)).rstrip(" .,;:") or name


def usual_spellings(names: Iterable[str]) -> dict[str, str]:
    """For each name, the commonest spelling of its model, or the first of equally common ones."""
    usual: dict[str, str] = {}
    return {name: usual.setdefault(model_key(name), name) for name, _ in Counter(names).most_common()}
