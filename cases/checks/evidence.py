"""Whether a model could get the evidence that a case needs."""

from collections.abc import Iterator

from cases.checks.findings import Check, Finding, finding
from cases.checks.vocabulary import root, roots
from cases.records import BaseCase, Evidence
from scoring.text_tables import has_short_header
from scoring.wording import count_of, some_of
from scoring.words import WORD


def essential_units(record: BaseCase, budget: int) -> Iterator[Finding]:
    essential = [unit for unit in record.evidence if unit.need == "essential"]
    if not essential:
        message = "No unit is essential, so no workup can miss anything. Mark what the diagnosis rests on."
        place = f"{record.evidence[0].id}.need" if record.evidence else ""
        yield finding(Check.NO_ESSENTIAL, message, sorted(record.keys), place=place)
    for unit in essential:
        if not unit.can_be_requested:
            why, remedy = (
                ("is a later follow-up", "Change its time point")
                if unit.is_follow_up
                else ("has neither images nor text", "Add them")
            )
            message = (
                f"{unit.key} is essential but {why}, so it cannot be requested. "
                f"{remedy}, or make it optional."
            )
            yield finding(Check.UNREQUESTABLE, message, unit.id, unit.is_follow_up, place=f"{unit.id}.need")
    needed = {unit.id for unit in essential if unit.can_be_requested}
    requests = 0
    for group in record.alternatives:
        requests += bool(needed.intersection(group))
        needed -= set(group)
    if (requests := requests + len(needed)) > budget:
        message = (
            f"The essential units take {requests} requests, and the budget is {budget}. "
            "Make some optional, or raise the budget in the protocol."
        )
        yield finding(Check.OVER_BUDGET, message, sorted(unit.id for unit in essential), requests, budget)


def indistinguishable_units(record: BaseCase) -> Iterator[Finding]:
    alike: dict[tuple[object, ...], list[Evidence]] = {}
    for unit in record.requestable:
        alike.setdefault(_asked_for_as(unit), []).append(unit)
    for description, units in alike.items():
        if len(units) > 1:
            message = (
                f"No request could tell these apart: {some_of([unit.key for unit in units])}. "
                "Give each its own sequence, plane, region, contrast or time point, or merge them."
            )
            yield finding(
                Check.INDISTINGUISHABLE,
                message,
                sorted(unit.id for unit in units),
                description,
                place=units[-1].id,
            )


def no_evidence(record: BaseCase) -> Iterator[Finding]:
    if not record.evidence:
        yield finding(Check.MISSING_IMAGES, "The case has no evidence. Add a unit with images or text.")


def missing_images(record: BaseCase) -> Iterator[Finding]:
    for unit in record.evidence:
        if absent := [picture.name for picture in unit.pictures if not picture.sha256]:
            message = f"{unit.key} lacks {count_of(len(absent), 'image')}: {some_of(absent)}. Add the files."
            yield finding(Check.MISSING_IMAGES, message, unit.id, absent, place=unit.id)
        elif unit.shown_stack and not unit.pictures:
            message = f"{unit.key} has no key image, so a model would get nothing. Open it, and pick one."
            yield finding(Check.MISSING_IMAGES, message, unit.id, place=unit.id)
        elif not (unit.pictures or unit.stack or unit.text.strip()):
            message = f"{unit.key} has neither images nor text. Add them, or remove the unit."
            yield finding(Check.MISSING_IMAGES, message, unit.id, place=unit.id)


def shifted_headers(record: BaseCase) -> Iterator[Finding]:
    for unit in record.evidence:
        if has_short_header(unit.text):
            message = (
                f"The first row of {unit.key} has fewer cells than the others, so its headers may stand over "
                "the wrong columns. Paste the table again, or give each column a header."
            )
            yield finding(Check.SHORT_HEADER, message, unit.id, unit.text, place=f"{unit.id}.text")


def unchecked_imports(record: BaseCase) -> Iterator[Finding]:
    for unit in record.evidence:
        if unit.stack and unit.unconfirmed:
            message = (
                f"{unit.key} may show an identifier, because {unit.unconfirmed}. "
                "Open it in the editor, black out any text that identifies, and confirm it."
            )
            yield finding(Check.UNCONFIRMED, message, unit.id, unit.stack.pixels, place=unit.id)
    if proposed := [unit for unit in record.evidence if unit.proposed]:
        message = (
            f"Described from the files’ tags: {some_of([u.key for u in proposed])}. Confirm or correct that."
        )
        yield finding(
            Check.PROPOSED,
            message,
            [(unit.id, unit.description()) for unit in proposed],
            place=proposed[0].id,
        )
    if unpicked := [unit for unit in record.evidence if unit.awaits_key_image]:
        message = (
            f"A model would get just the middle frame of {some_of([unit.key for unit in unpicked])}. "
            "Open the stack, and pick the key images."
        )
        yield finding(Check.PROPOSED, message, [unit.all_pixels for unit in unpicked], place=unpicked[0].id)


def _asked_for_as(unit: Evidence) -> tuple[object, ...]:
    """What a request can name. It cannot name what the unit shows, and its word order is free."""
    described = " ".join((unit.modality, unit.acquisition, unit.view, unit.region))
    words = {root(word) for word in WORD.findall(described)} - roots("links", "filler")
    contrast = unit.contrast.casefold().strip()
    when = unit.time_past if unit.is_prior else None
    return " ".join(sorted(words)), "" if contrast == "no" else contrast, when
