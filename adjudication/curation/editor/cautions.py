"""Advice that only the editor gives: on a new id, undescribed units, and rubrics that were left behind."""

from collections.abc import Iterator
from dataclasses import dataclass

from cases.checks.leaks import gives_away
from cases.edits import with_new_rubric
from cases.identifiers.text import identifier_spans
from cases.models import Draft
from cases.records import BaseCase
from scoring.text import normalise


@dataclass(frozen=True)
class Caution:
    place: str
    message: str
    # The rubric that the template could replace.
    rubric: str = ""


def cautions(draft: Draft) -> list[Caution]:
    found = [] if draft.case else list(_of_the_id(draft.key, draft.record))
    if draft.record.kind == "workup":
        found += _of_the_units(draft.record)
        found += _of_the_rubrics(draft.record, draft.based_on.record if draft.based_on else None)
    return found


def _of_the_id(key: str, record: BaseCase) -> Iterator[Caution]:
    words = key.replace("_", " ")
    if gives_away(words, record):
        yield Caution(
            "key", "The case id gives the diagnosis away, and readers see it. Choose a neutral one."
        )
    for what, _ in identifier_spans(words)[:1]:
        yield Caution("key", f"The case id looks like {what}, and cannot be changed once the case is open.")


def _of_the_units(record: BaseCase) -> Iterator[Caution]:
    for unit in record.requestable:
        if not (unit.modality or unit.acquisition or unit.aliases):
            message = f"{unit.key} has no modality or sequence. Say what a model must ask for to get it."
            yield Caution(f"{unit.id}.modality", message)


def _of_the_rubrics(record: BaseCase, before: BaseCase | None) -> Iterator[Caution]:
    for of, answer in (("diagnosis", "diagnosis"), ("location", "site")):
        fresh = with_new_rubric(record, of)
        wanted = getattr(fresh, f"{of}_examples").get("3", ())
        prose, examples = (getattr(record, f"{of}_{part}").get("3", "") for part in ("rubric", "examples"))
        if before:
            # A rubric may have been fitted to gold, and then rightly differs from the proposal.
            is_suspect = getattr(before, answer) != getattr(record, answer) and bool(prose or examples)
        else:
            is_suspect = bool(examples)
        written = normalise(" ".join([prose, *examples]))
        if is_suspect and wanted and normalise(wanted[0]) not in written:
            message = f"Grade 3 of the {of} rubric does not name “{wanted[0]}”. See that it still fits."
            yield Caution(f"{of}_3", message, rubric=of)
