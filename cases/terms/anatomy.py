"""The regions and substructures in neuroanatomy.toml."""

import tomllib
from functools import cache
from pathlib import Path
from typing import NamedTuple

from cases.terms.ranking import Entry, matching, ranked
from cases.terms.words import searchable


class Region(NamedTuple):
    entry: Entry
    parts: list[Entry]


@cache
def regions() -> list[Region]:
    systems = tomllib.loads(Path(__file__).with_name("neuroanatomy.toml").read_text(encoding="utf-8"))
    found = []
    for system, members in systems.items():
        for names, parts in members.items():
            region = _entry(names, system)
            found.append(Region(region, [_entry(part, region.text) for part in parts]))
    return found


def all_parts() -> list[Entry]:
    return [part for region in regions() for part in region.parts]


def parts_within(written: str) -> list[Entry]:
    """The parts of the regions that free text names, as "left temporal lobe" or "temporal" does."""
    words = set(searchable(written).split())
    named = [region.entry for region in regions() if set(searchable(region.entry.text).split()) <= words]
    if words and not named:
        named = ranked(matching([region.entry for region in regions()], written), written)[:1]
    return [part for region in regions() if region.entry in named for part in region.parts]


def _entry(names: str, source: str) -> Entry:
    return Entry(names.split("|")[0].strip(), "", source, searchable(names))
