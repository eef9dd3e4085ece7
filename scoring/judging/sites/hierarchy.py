"""The sites in anatomy.txt, and how they lie to each other. The file's header explains its signs."""

from collections.abc import Iterable
from functools import cache, cached_property
from pathlib import Path
from typing import NamedTuple

from scoring.judging.sites.words import fold, stem

VAST, OFFERED, FAMILY, EXCLUSIVE, WIDESPREAD, UNPAIRED, MEETING, SUM, BORDERS = _SIGNS = "^*+!%=&:~"

# Stems in alphabetical order, so that "neck of the femur" is "femoral neck".
Phrase = tuple[str, ...]


class Site:
    def __init__(self, name: str) -> None:
        self.name = name
        self.names: list[str] = []
        self.signs = ""
        self.parents: list[Site] = []
        self.parts: list[Site] = []
        self.borders: list[Site] = []

    def __repr__(self) -> str:
        return self.name

    @cached_property
    def lineage(self) -> frozenset["Site"]:
        """This site and everything that contains it."""
        return frozenset({self}).union(*(parent.lineage for parent in self.parents))

    @cached_property
    def families(self) -> frozenset["Site"]:
        return frozenset(site for site in self.lineage if FAMILY in site.signs)

    @cached_property
    def conditions(self) -> frozenset["Site"]:
        """What must meet for this site to be meant."""
        return frozenset(site for site in self.lineage if MEETING not in site.signs)

    def in_line_with(self, other: "Site") -> bool:
        return self in other.lineage or other in self.lineage

    def touches(self, other: "Site") -> bool:
        pairs = ((self, other), (other, self))
        return any(edge in b.lineage and WIDESPREAD not in edge.signs for a, b in pairs for edge in a.borders)


class Hierarchy(NamedTuple):
    sites: dict[str, Site]
    phrases: dict[Phrase, list[Site]]
    stems: frozenset[str]
    meetings: list[Site]


@cache
def hierarchy() -> Hierarchy:
    sites = _read_outline(Path(__file__).with_name("anatomy.txt").read_text(encoding="utf-8"))
    phrases: dict[Phrase, list[Site]] = {}
    for site in sites.values():
        for name in site.names:
            phrase = tuple(sorted(filter(None, map(stem, fold(name).replace("-", " ").split()))))
            senses = phrases.setdefault(phrase, [])
            if site not in senses:
                senses.append(site)
    stems = frozenset(word for phrase in phrases for word in phrase)
    return Hierarchy(sites, phrases, stems, [site for site in sites.values() if MEETING in site.signs])


def implied_by(sites: Iterable[Site]) -> frozenset[Site]:
    """Everything that contains the sites. The cervical spine and the cord imply the cervical cord."""
    implied: frozenset[Site] = frozenset().union(*[site.lineage for site in sites])
    return implied.union([site for site in hierarchy().meetings if site.conditions <= implied])


def narrowest(sites: Iterable[Site]) -> list[Site]:
    distinct = list(dict.fromkeys(sites))
    if len(distinct) < 2:
        return distinct
    wider = {above for site in distinct for parent in site.parents for above in parent.lineage}
    return [site for site in distinct if site not in wider]


def _read_outline(text: str) -> dict[str, Site]:
    sites: dict[str, Site] = {}
    path: list[Site] = []
    for line in text.splitlines():
        if line.startswith("#"):
            continue
        signed = line.lstrip()
        unsigned = signed.lstrip(_SIGNS)
        names = unsigned.split(" | ")
        site = sites.get(names[0]) or sites.setdefault(names[0], Site(names[0]))
        del path[len(line) - len(signed) :]
        if signed.startswith(BORDERS):
            path[-1].borders.append(site)
            continue
        site.signs += signed[: len(signed) - len(unsigned)]
        site.names += names[1:] if site.names else names
        if path:
            site.parents.append(path[-1])
            path[-1].parts.append(site)
        path.append(site)
    return sites
