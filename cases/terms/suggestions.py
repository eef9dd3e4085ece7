"""What autocompletion offers for a field of a case."""

from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import NamedTuple

from django.db.models import Q
from django.db.models.functions import Length

from cases.models import Term, Terminology
from cases.terms.icd import icd_entries
from cases.terms.ranking import Entry, matching, ranked
from projects.models import Project
from scoring.judging.sites.hierarchy import OFFERED, WIDESPREAD, Site, hierarchy
from scoring.words import query_words, searchable

FIELDS = ("diagnosis", "region", "substructure")
LIMIT = 20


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


@cache
def built_in_diagnoses() -> list[Entry]:
    coded = icd_entries()
    known = {entry.text.casefold() for entry in coded}
    lines = Path(__file__).with_name("diagnoses.txt").read_text(encoding="utf-8").splitlines()
    named = [
        Entry(line.split("|")[0].strip(), "", "Neuroradiology", searchable(line))
        for line in lines
        if line and not line.startswith("#")
    ]
    return [*coded, *(entry for entry in named if entry.text.casefold() not in known)]


def suggest(project: Project | None, field: str, query: str, within: str = "") -> list[Entry]:
    """The project's own terms come first, but leave room for the built-in ones, which need no project."""
    if field == "diagnosis":
        groups = [built_in_diagnoses()]
    elif field == "region":
        groups = [[region.entry for region in regions()], all_parts()]
    else:
        groups = [parts_within(within), all_parts()]
    # Only now, so that the empty query sent on entering the field has loaded the terms.
    if not query_words(query):
        return _distinct(parts_within(within)) if field == "substructure" else []
    built_in = [entry for group in groups for entry in ranked(matching(group, query), query)]
    of = Terminology.Of.DIAGNOSIS if field == "diagnosis" else Terminology.Of.SITE
    own = ranked(_own_terms(project, of, query), query) if project else []
    share = LIMIT * 3 // 4
    return _distinct([*own[:share], *built_in, *own[share:]])[:LIMIT]


def _own_terms(project: Project, of: str, query: str) -> list[Entry]:
    terms = Term.objects.filter(terminology__project=project, terminology__of=of)
    for forms in query_words(query):
        terms = terms.filter(Q(*(Q(search__contains=f" {form}") for form in forms), _connector=Q.OR))
    rows = terms.order_by(Length("text"), "pk").values_list("text", "code", "terminology__name", "search")
    return [Entry(*row) for row in rows[:400]]


def _distinct(entries: Iterable[Entry]) -> list[Entry]:
    """A datalist gives back only the chosen text, so each text must stand for one code."""
    first: dict[str, Entry] = {}
    for entry in entries:
        first.setdefault(entry.text.casefold(), entry)
    return list(first.values())
