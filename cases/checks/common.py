"""The checks that need no other case."""

from collections.abc import Callable, Iterator
from typing import Any

from adjudication.benchmarks.explained.checks import weak_explanations
from adjudication.benchmarks.explained.records import ExplainedCase
from adjudication.benchmarks.multiple_choice.checks import missing_keys, repeated_options, unshown_citations
from adjudication.benchmarks.multiple_choice.records import QuestionCase
from adjudication.benchmarks.workup.checks import contradicted_side
from cases.checks.findings import Check, Finding, finding
from cases.checks.leaks import leaks
from cases.checks.passages import KEPT_HISTORY, all_passages
from cases.identifiers.text import DATE, NAME, likely_identifiers
from cases.records import BaseCase, Evidence
from cases.vocabulary import Span, root, roots
from scoring.text import normalise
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


def own_findings(record: BaseCase, budget: int) -> list[Finding]:
    found = [
        *_CHECKS[record.kind](record, budget),
        *(finding(Check.INCOMPLETE, message, id_, place=id_) for id_, message in record.own_lacks().items()),
        *missing_images(record),
        *shifted_headers(record),
        *unchecked_imports(record),
    ]
    if not record.licence.strip():
        message = "No licence is given, so nobody can tell whether the case may be shared. Add it."
        found.append(finding(Check.MISSING_LICENCE, message, record.source, place="licence"))
    return found


# A citation has authors, dates and numbers of its own.
_IN_A_CITATION = (NAME, DATE)
_OF_THINGS = ("site", " rubric", ".options")


def identifiers(record: BaseCase) -> Iterator[Finding]:
    in_history: set[str] = set()
    diseases = normalise(" ".join((record.diagnosis, *record.differential))).replace("-", " ")
    for passage in all_passages(record):
        by_wording: dict[tuple[str, str], list[Span]] = {}
        for each in likely_identifiers(passage.text):
            if each.is_guessed and (passage.id.endswith(_OF_THINGS) or normalise(each.waived_as) in diseases):
                continue
            by_wording.setdefault((each.what, each.waived_as), []).append(each.span)
        for (what, waived_as), spans in by_wording.items():
            wording = max((passage.text[start:end] for start, end in spans), key=len)
            if passage.id == "history":
                in_history.add(wording)
            is_repeat = passage.id == KEPT_HISTORY and wording in in_history
            if is_repeat or (passage.id == "source" and what in _IN_A_CITATION):
                continue
            redactable = passage.id in ("history", KEPT_HISTORY)
            remedy = "Redact it" if redactable else "Remove it"
            yield finding(
                Check.IDENTIFIER,
                f"“{wording}” in {passage.place} looks like {what}, which could identify someone. {remedy}.",
                passage.id,
                normalise(waived_as),
                redactable=redactable,
                spans=tuple(spans) if passage.id == "history" else (),
                place=passage.id,
                quote=wording,
            )
    if record.age is not None and record.age >= 90:
        message = f"The age is {record.age:g}, and an age over 89 could identify someone. Leave it empty."
        yield finding(Check.IDENTIFIER, message, "age", record.age, place="age")


def _of_a_workup(record: BaseCase, budget: int) -> Iterator[Finding]:
    yield from leaks(record)
    yield from identifiers(record)
    yield from essential_units(record, budget)
    yield from indistinguishable_units(record)
    yield from contradicted_side(record)
    yield from no_evidence(record)


def _of_questions(record: QuestionCase, budget: int) -> Iterator[Finding]:
    yield from identifiers(record)
    yield from missing_keys(record)
    yield from repeated_options(record)
    yield from unshown_citations(record)


def _of_explanations(record: ExplainedCase, budget: int) -> Iterator[Finding]:
    yield from identifiers(record)
    yield from weak_explanations(record)


_CHECKS: dict[str, Callable[[Any, int], Iterator[Finding]]] = {
    "workup": _of_a_workup,
    "staged": _of_questions,
    "explained": _of_explanations,
    "tools": _of_questions,
}
