"""Whether a model could get the evidence that a workup needs, and whether its side fits the findings."""

import re
from collections.abc import Iterator
from dataclasses import replace

from adjudication.benchmarks.workup.records import WorkupCase
from adjudication.benchmarks.workup.rubrics.check import RUBRIC
from cases.checks.common import MISSING_IMAGES, missing_images
from cases.checks.findings import Check, Finding
from cases.checks.leaks import LEAK, leaks
from cases.evidence import Evidence
from cases.vocabulary import root, roots
from scoring.protocol import RevealRule
from scoring.text import normalise
from scoring.wording import some_of
from scoring.words import WORD

_SIDE = re.compile(r"\b(left|right|bilateral|both)(?:ly)?\b")
_CLAUSE_END = re.compile(r"[.;,\n]|\bbut\b|\bwhereas\b")
# A side that is normal, a direction of shift, or a place on the page, is not the lesion's.
_NORMAL = re.compile(r"\b(normal|unremarkable|spared|intact|preserved|patent|for comparison)\b")
_NOT_THE_LESION = re.compile(
    r"\b(no|without)\b.*|\b(left|right)[ -]to[ -](left|right)\b|\((left|right)\)"
    r"|\b(shift|deviat|displac|push)\w*( [\w-]+){0,8} (to|towards?) the (left|right)\b"
    r"|\b(left|right)([ -]hand)? (image|panel|picture|figure|arrow)"
    r"|\b(image|panel|picture) on the (left|right)"
    r"|\bboth (?=t[12]|sequences|images|phases|ct\b|mr)"
)


def _no_essential(record: WorkupCase) -> Iterator[Finding]:
    if not _essential(record):
        message = "Nothing is essential, so no workup can miss anything. Mark what the diagnosis rests on."
        place = f"{record.evidence[0].id}.need" if record.evidence else ""
        yield NO_ESSENTIAL.finding(message, sorted(record.keys), place=place)


def _unrequestable(record: WorkupCase) -> Iterator[Finding]:
    for unit in _essential(record):
        if not (unit.can_be_requested or unit.is_unplaced):
            why, remedy = (
                ("is a later follow-up", "Change its time point")
                if unit.is_follow_up
                else ("has neither images nor text", "Add them")
            )
            message = (
                f"{unit.key} is essential but {why}, so it cannot be requested. "
                f"{remedy}, or make it optional."
            )
            yield UNREQUESTABLE.finding(message, unit.id, unit.is_follow_up, place=f"{unit.id}.need")


def _over_budget(record: WorkupCase, budget: int, reveal: RevealRule) -> Iterator[Finding]:
    essential = _essential(record)
    needed = {unit.id for unit in essential if unit.can_be_requested}
    requests = 0
    for group in record.alternatives:
        requests += bool(needed.intersection(group))
        needed -= set(group)
    rest = [unit for unit in essential if unit.id in needed]
    requests += len(record.by_examination(rest) if reveal == "examination" else rest)
    if requests > budget:
        message = (
            f"The essential evidence takes {requests} requests, and the budget is {budget}. "
            "Make some optional, or raise the budget in the protocol."
        )
        yield OVER_BUDGET.finding(message, sorted(unit.id for unit in essential), requests, budget)


def ungrouped(record: WorkupCase, reveal: RevealRule) -> Iterator[Finding]:
    if reveal == "series" or any(unit.examination for unit in record.evidence):
        return
    if units := [unit for unit in record.requestable if record.taken_with(unit.id)]:
        message = (
            "No series are grouped, so Workup groups these by modality, region and time: "
            f"{some_of([unit.key for unit in units])}. "
            "To check that, press “Group into examinations” in the editor."
        )
        yield UNGROUPED.finding(message, [unit.id for unit in units], place=f"{units[0].id}.examination")


def _essential(record: WorkupCase) -> list[Evidence]:
    return [unit for unit in record.evidence if unit.need == "essential"]


def _indistinguishable(record: WorkupCase) -> Iterator[Finding]:
    alike: dict[tuple[object, ...], list[Evidence]] = {}
    for unit in record.requestable:
        alike.setdefault(_asked_for_as(unit), []).append(unit)
    for description, units in alike.items():
        if len(units) > 1:
            message = (
                f"No request could tell these apart: {some_of([unit.key for unit in units])}. "
                "Give each its own sequence, plane, region, contrast or time point, or merge them."
            )
            yield INDISTINGUISHABLE.finding(
                message,
                sorted(unit.id for unit in units),
                description,
                place=units[-1].id,
            )


def _asked_for_as(unit: Evidence) -> tuple[object, ...]:
    """What a request can name. It cannot name what the unit shows, and its word order is free."""
    described = " ".join((unit.modality, unit.acquisition, unit.view, unit.region))
    words = {root(word) for word in WORD.findall(described)} - roots("links", "filler")
    contrast = unit.contrast.casefold().strip()
    when = unit.time_past if unit.is_prior else None
    return " ".join(sorted(words)), "" if contrast == "no" else contrast, when


def _missing_evidence(record: WorkupCase) -> Iterator[Finding]:
    if not record.evidence:
        yield MISSING_IMAGES.finding("The case has no evidence. Add images or text.")
    yield from missing_images(record)


def _contradicted_side(record: WorkupCase) -> Iterator[Finding]:
    stated = record.site.side
    if stated not in ("left", "right", "bilateral"):
        return
    places = {unit.key: _sides("\n".join((unit.caption, *unit.findings))) for unit in record.evidence}
    named = set().union(*places.values())
    opposite = {"left": {"right"}, "right": {"left"}}.get(stated)
    own = _sides(record.diagnosis)
    if own in ({"left"}, {"right"}, {"bilateral"}) and own != {stated}:
        message = f"The side is {stated}, but the diagnosis says {min(own)}. Correct one of them."
        yield SIDE.finding(message, stated, normalise(record.diagnosis), place="side")
    keys = [key for key, sides in places.items() if sides]
    # Bilateral disease is often described one side at a time, so a passing mention is not enough.
    described = sum(bool(unit.caption or unit.findings) for unit in record.evidence)
    is_one_sided = named in ({"left"}, {"right"}) and 2 * len(keys) > described
    if named == opposite or (stated == "bilateral" and is_one_sided):
        message = (
            f"The side is {stated}, but the findings of {some_of(keys)} name only the {min(named)}. "
            "Check the images, and correct the side or the findings."
        )
        texts = sorted([unit.caption, *unit.findings] for unit in record.evidence if places[unit.key])
        yield SIDE.finding(message, stated, texts, place="side")


def _sides(text: str) -> set[str]:
    clauses = [clause for clause in _CLAUSE_END.split(text.casefold()) if not _NORMAL.search(clause)]
    return {side for clause in clauses for side in _SIDE.findall(_NOT_THE_LESION.sub("", clause))}


NO_ESSENTIAL = Check("no_essential", "No essential evidence", _no_essential)
UNREQUESTABLE = Check("unrequestable", "Essential evidence cannot be requested", _unrequestable)
OVER_BUDGET = Check("over_budget", "Over the budget", _over_budget, settings=("budget", "reveal"))
UNGROUPED = Check("ungrouped", "Series not grouped", ungrouped, settings=("reveal",))
INDISTINGUISHABLE = Check("indistinguishable", "Evidence with the same description", _indistinguishable)
SIDE = Check("side", "Side contradicted", _contradicted_side)

CHECKS = (
    # With one diagnosis to find, even a denial or a relative's illness is a hint.
    replace(LEAK, find=leaks),
    *(NO_ESSENTIAL, UNREQUESTABLE, OVER_BUDGET, UNGROUPED, INDISTINGUISHABLE, SIDE, RUBRIC),
    replace(MISSING_IMAGES, find=_missing_evidence),
)
