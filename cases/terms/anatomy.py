"""The regions and substructures to suggest, from the hierarchy that the location judge uses."""

from functools import cache
from typing import NamedTuple

from cases.terms.ranking import Entry, matching, ranked
from cases.terms.words import searchable
from scoring.judging.sites.hierarchy import OFFERED, WIDESPREAD, Site, hierarchy


class Region(NamedTuple):
    entry: Entry
    parts: list[Entry]


@cache
def regions() -> list[Region]:
    return [
        Region(_entry(site), [_entry(part) for part in _parts_of(site)])
        for site in hierarchy().sites.values()
        if OFFERED in site.signs
    ]


@cache
def all_parts() -> list[Entry]:
    return [_entry(site) for site in hierarchy().sites.values()]


def parts_within(written: str) -> list[Entry]:
    """The parts of the regions that free text names, as "left temporal lobe" or "temporal" does."""
    words = set(searchable(written).split())
    named = [region.entry for region in regions() if set(searchable(region.entry.text).split()) <= words]
    if words and not named:
        named = ranked(matching([region.entry for region in regions()], written), written)[:1]
    return [part for region in regions() if region.entry in named for part in region.parts]


def _parts_of(region: Site) -> list[Site]:
    """Its own parts, the tissues that cross it, and then the parts of its parts."""
    crossing = [site for site in region.borders if WIDESPREAD in site.signs]
    deeper = [site for site in hierarchy().sites.values() if site is not region and region in site.lineage]
    return list(dict.fromkeys([*region.parts, *crossing, *deeper]))


@cache
def _entry(site: Site) -> Entry:
    return Entry(site.name, "", site.parents[0].name if site.parents else "Anatomy", searchable(*site.names))
