"""Grades the anatomy of an answer against one site, leaving the side aside."""

from functools import lru_cache
from typing import NamedTuple

from scoring.judging.reference import Judgement, Place
from scoring.judging.sites.hierarchy import (
    EXCLUSIVE,
    SUM,
    VAST,
    WIDESPREAD,
    Site,
    implied_by,
    narrowest,
    opposed_positions,
)
from scoring.judging.sites.reading import REGION, SUBSTRUCTURE, Reading, Role, read_place

CLAIMED = (Role.MAIN, Role.ASIDE)
INVOLVED = (*CLAIMED, Role.SPREAD)
MENTIONED = (*INVOLVED, Role.NEIGHBOUR)


class Target(NamedTuple):
    reading: Reading
    regions: list[Site]
    # What the substructure adds to the region.
    parts: list[Site]
    mentioned: list[Site]
    implied: frozenset[Site]


@lru_cache(maxsize=8192)
def read_target(place: Place) -> Target:
    reading = read_place(place)
    named = reading.sites(Role.MAIN, field=REGION)
    within = implied_by(named)
    regions = narrowest([*named, *sorted(within.difference(*(site.lineage for site in named)), key=repr)])
    parts = [site for site in narrowest(reading.sites(Role.MAIN, field=SUBSTRUCTURE)) if site not in within]
    if not regions and not reading.unknown_words(REGION):
        regions, parts = parts or reading.sites(*MENTIONED), []
    mentioned = reading.sites(*MENTIONED)
    return Target(reading, regions, parts, mentioned, implied_by(reading.sites(*CLAIMED)))


def strays(answer: Reading, known: list[Site]) -> list[Site]:
    """The places claimed that have nothing to do with the known ones."""
    anchors = [site for site in narrowest(known) if WIDESPREAD not in site.signs] or known
    return [
        site
        for site in narrowest(answer.sites(Role.MAIN))
        if WIDESPREAD not in site.signs
        and not any(site in other.lineage for other in known)
        and not any(site.in_line_with(other) for other in anchors)
    ]


def compare(answer: Reading, target: Target) -> Judgement:
    claimed = answer.sites(*CLAIMED)
    implied = _with_summed_parts(claimed, target)
    if not target.regions:
        return _by_words(answer, target, implied)
    found = [site for site in target.regions if site in implied]
    if all(WIDESPREAD in site.signs for site in found) and len(found) < len(target.regions):
        found = found if all(WIDESPREAD in site.signs for site in target.regions) else []
    parts = [site for site in target.parts if site in implied]
    pinned = any(WIDESPREAD not in site.signs for site in parts)
    astray = strays(answer, target.mentioned)
    if rival := _rival_compartment(implied, target):
        if found or _nearness(answer, target).score:
            return Judgement(1, False, f"{rival.name} is the wrong compartment.")
        return _nearness(answer, target)
    if not found and not pinned:
        narrow = [site for site in claimed if VAST not in site.signs and WIDESPREAD not in site.signs]
        if parts and not astray and (narrow or not any(VAST in site.signs for site in claimed)):
            return Judgement(2, False, f"The substructure is right, but it lacks {_names(target.regions)}.")
        return _nearness(answer, target)
    detail = _substructure(answer, target, implied)
    if detail.score == 3 and len(found) < len(target.regions):
        lacking = [site for site in target.regions if site not in found]
        layered = parts and all(
            WIDESPREAD in site.signs and any(site.families & part.families for part in parts)
            for site in lacking
        )
        if not pinned and not layered:
            return Judgement(2, False, f"Only part of the region is named: {_names(found)}.")
        if not found and any(target.regions[0].families & site.families for site in astray):
            inside = any(target.regions[0] in part.lineage for part in parts)
            return Judgement(2 if inside else 1, False, f"Puts the substructure in {_names(astray)}.")
        return Judgement(3, False, "The substructure is right, and places the region.")
    if detail.score == 2 and astray and not pinned and all(VAST in site.signs for site in found):
        near = _nearness(answer, target._replace(regions=target.parts or target.regions))
        if not any(site.touches(part) for site in astray for part in target.parts):
            return Judgement(near.score, False, f"Names {_names(astray)}, another part of {_names(found)}.")
    return detail


def _with_summed_parts(claimed: list[Site], target: Target) -> frozenset[Site]:
    """The striatum stands for the caudate and putamen together, but not for either alone."""
    sums = [site for site in claimed if SUM in site.signs and target.implied.issuperset(site.parts)]
    return implied_by([*claimed, *(part for site in sums for part in site.parts)])


def _rival_compartment(implied: frozenset[Site], target: Target) -> Site | None:
    for whole in implied & target.implied:
        if EXCLUSIVE in whole.signs:
            layers = {part for part in whole.parts if WIDESPREAD in part.signs}
            wanted, given = layers & target.implied, layers & implied
            if wanted and given and not wanted & given:
                return min(given, key=repr)
    return None


def _substructure(answer: Reading, target: Target, implied: frozenset[Site]) -> Judgement:
    """The grade once the region is right."""
    reference = target.reading
    reached = implied | implied_by(answer.sites(Role.SPREAD)) if answer.sites(Role.SPREAD) else implied
    said = answer.stems(*INVOLVED)
    missing = [site for site in target.parts if site not in reached]
    if levels := _levels(answer, reference):
        return levels
    asides = [site for site in reference.sites(Role.ASIDE, field=SUBSTRUCTURE) if site not in target.parts]
    in_other_words = not reference.levels and any(
        site in reached and not any(site in other.lineage for other in target.regions + target.parts)
        for site in asides
    )
    if missing and not in_other_words:
        plain = len(missing) == len(target.parts) and not answer.unknown_words()
        vaguer = all(site in target.implied for site in answer.sites(*CLAIMED))
        return Judgement(2, plain and vaguer, f"The region is right, but it lacks {_names(missing)}.")
    if _opposed(answer, reference):
        return Judgement(2, False, "The structure is right, but another part of it is named.")
    wanted = reference.loose_words(SUBSTRUCTURE)
    if len(wanted) > 1 and not wanted & said and not answer.loose_words() and not in_other_words:
        return Judgement(2, False, "The region is right, but the reference is more precise.")
    if target.parts or reference.levels or in_other_words:
        return Judgement(3, wanted <= said and not missing, "Region and substructure are right.")
    if not wanted:
        landmarks = [s for s in reference.sites(*MENTIONED, field=SUBSTRUCTURE) if s not in target.implied]
        if landmarks and implied_by(answer.sites(*MENTIONED)).isdisjoint(landmarks):
            return Judgement(2, False, f"The region is right, but it lacks {_names(landmarks)}.")
        if _names_part_by_other_name(reference, answer):
            return Judgement(2, False, "The region is right, but no substructure is given.")
        return Judgement(3, not reference.unknown_words() - said, "The site is right.")
    unknown = reference.unknown_words(SUBSTRUCTURE)
    if _share(unknown or wanted, said) > 0.5:
        return Judgement(3, not unknown, "The region is right, and the substructure's words agree.")
    bare = not answer.loose_words() and all(site in target.implied for site in answer.sites(*INVOLVED))
    return Judgement(2, bare and not unknown, "The region is right, but the substructure's words differ.")


def _names_part_by_other_name(reference: Reading, answer: Reading) -> bool:
    """Some other names of a site are really parts of it, as the masseter is of the masticator space."""
    region, part = (
        {
            mention.stems
            for mention in reference.mentions
            if mention.field == field and mention.role is Role.MAIN
        }
        for field in (REGION, SUBSTRUCTURE)
    )
    sites = set(reference.sites(Role.MAIN, field=SUBSTRUCTURE)) & set(
        reference.sites(Role.MAIN, field=REGION)
    )
    said = {mention.stems for mention in answer.mentions}
    return bool(sites and part - region - said) and all(
        mention.field == REGION for mention in answer.mentions
    )


def _levels(answer: Reading, reference: Reading) -> Judgement | None:
    given, wanted = answer.levels, reference.levels
    if not wanted:
        return None
    if not given:
        return Judgement(2, False, "The region is right, but the level is not given.")
    if 2 * len(given & wanted) >= len(given | wanted):
        return None
    if min(abs(one - other) for one in given for other in wanted) <= 1:
        return Judgement(2, False, "The level is close, but not the same.")
    return Judgement(1, False, "The level is wrong.")


def _opposed(answer: Reading, reference: Reading) -> bool:
    wanted, given = reference.loose_words(), answer.loose_words()
    said = answer.stems(*INVOLVED) if wanted and given else set()
    return any(wanted & axis and given & axis and not wanted & axis & said for axis in opposed_positions())


def _nearness(answer: Reading, target: Target) -> Judgement:
    """The grade once the region is not right: 1 or 0."""
    claimed = narrowest(answer.sites(*CLAIMED))
    places = [site for site in claimed if WIDESPREAD not in site.signs] or claimed
    wanted = target.regions + target.parts
    anchors = [site for site in wanted if WIDESPREAD not in site.signs] or wanted
    known = not answer.unknown_words() and not target.reading.unknown_words(REGION)
    if not implied_by(answer.sites(Role.DENIED)).isdisjoint(target.regions):
        return Judgement(0, False, "The reference site is denied.")
    for site in places:
        if site in target.implied:
            return Judgement(1, known, f"Only broadly right: {site.name}.")
    for site in places:
        kin = {family for other in anchors for family in site.families & other.families}
        if _other_tissue(claimed, target):
            kin = {family for family in kin if VAST not in family.signs}
        if kin or any(map(site.touches, anchors)):
            return Judgement(1, False, f"{site.name} is only near {_names(anchors)}.")
    if not implied_by(answer.sites(Role.SPREAD, Role.NEIGHBOUR)).isdisjoint(anchors):
        return Judgement(1, False, "The reference site is named only as a neighbour or an extension.")
    if any(site.in_line_with(other) for site in places for other in narrowest(target.mentioned)):
        return Judgement(1, False, "Names only a structure that the reference mentions in passing.")
    if answer.unknown_words() & target.reading.unknown_words():
        return Judgement(1, False, "Only some words agree.")
    if not places:
        return Judgement(0, not answer.unknown_words(), "No known site is named.")
    return Judgement(0, known, f"Names {_names(places)}, not {_names(anchors)}.")


def _other_tissue(claimed: list[Site], target: Target) -> bool:
    """A lumbar disc is not near the cervical cord, although the lumbar canal is near the cervical one."""
    given = {site for site in implied_by(claimed) if WIDESPREAD in site.signs}
    wanted = {site for site in target.implied if WIDESPREAD in site.signs}
    return bool(given and wanted) and given.isdisjoint(wanted)


def _by_words(answer: Reading, target: Target, implied: frozenset[Site]) -> Judgement:
    """For a region outside the hierarchy."""
    said = answer.stems(*INVOLVED)
    region = _share(target.reading.unknown_words(REGION), said)
    if region > 0.5 or any(site in implied and WIDESPREAD not in site.signs for site in target.parts):
        detail = _substructure(answer, target, implied)
        return Judgement(detail.score, False, f"{detail.reason} The region is not in the vocabulary.")
    if region or target.reading.unknown_words() & said or (target.parts and _nearness(answer, target).score):
        return Judgement(1, False, "Only some words agree, and the region is not in the vocabulary.")
    return Judgement(0, False, "No words agree, and the region is not in the vocabulary.")


def _share(wanted: set[str], said: set[str]) -> float:
    return len(wanted & said) / len(wanted) if wanted else 0


def _names(sites: list[Site]) -> str:
    return " and ".join(f"“{site.name}”" for site in sites)
