"""Whether the stated side agrees with the findings."""

import re
from collections.abc import Iterator

from adjudication.benchmarks.workup.records import WorkupCase
from cases.checks.findings import Check, Finding, finding
from scoring.text import normalise
from scoring.wording import some_of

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


def contradicted_side(record: WorkupCase) -> Iterator[Finding]:
    stated = record.site.side
    if stated not in ("left", "right", "bilateral"):
        return
    places = {unit.key: _sides("\n".join((unit.caption, *unit.findings))) for unit in record.evidence}
    named = set().union(*places.values())
    opposite = {"left": {"right"}, "right": {"left"}}.get(stated)
    own = _sides(record.diagnosis)
    if own in ({"left"}, {"right"}, {"bilateral"}) and own != {stated}:
        message = f"The side is {stated}, but the diagnosis says {min(own)}. Correct one of them."
        yield finding(Check.SIDE, message, stated, normalise(record.diagnosis), place="side")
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
        yield finding(Check.SIDE, message, stated, texts, place="side")


def _sides(text: str) -> set[str]:
    clauses = [clause for clause in _CLAUSE_END.split(text.casefold()) if not _NORMAL.search(clause)]
    return {side for clause in clauses for side in _SIDE.findall(_NOT_THE_LESION.sub("", clause))}
