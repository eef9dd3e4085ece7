"""How a grade quotes the synonyms that it rests on. A release holds those, and no other word of a list."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from scoring.terms.synonyms import Thesaurus

_SWAP = re.compile("“([^“”]+)” as “([^“”]+)”")
_ENDING = re.compile(r"”, by version \d+ of the project's terms( for sites)?\.$")


class Swap(NamedTuple):
    said: str
    meant: str


def quoting(swaps: Iterable[Swap], thesaurus: Thesaurus, *, of_sites: bool = False) -> str:
    read = ", and ".join(f"“{said}” as “{meant}”" for said, meant in dict.fromkeys(swaps))
    return f"Reads {read}, by version {thesaurus.number} of the project's terms{' for sites' * of_sites}."


def quoted_in(reason: str) -> Iterator[tuple[bool, Swap]]:
    """Each with whether it names a site."""
    if ending := _ENDING.search(reason):
        for said, meant in _SWAP.findall(reason, reason.rfind("Reads “")):
            yield bool(ending[1]), Swap(said, meant)
