"""Carrying the ids of evidence and stages over from a case's earlier revisions to a newly imported one."""

from collections.abc import Callable, Sequence
from functools import singledispatch
from typing import TypeVar

from adjudication.benchmarks.explained.records import ExplainedCase, Finding
from adjudication.benchmarks.multiple_choice.records import QuestionCase, Stage
from adjudication.benchmarks.workup.records import WorkupCase
from cases.records import BaseCase, Evidence
from scoring.text import normalise


def _options(stage: Stage) -> list[str]:
    return sorted(map(normalise, stage.options.values()))


def _pixels(unit: Evidence) -> object:
    return sorted(picture.pixels for picture in unit.images) or None


# From the surest sign to the weakest. Keys come late, because figure numbers shift.
_SIGNS: tuple[Callable[[Evidence], object], ...] = (
    lambda unit: (unit.key, unit.description(), _pixels(unit)),
    lambda unit: (unit.description(), _pixels(unit)),
    lambda unit: (unit.key, _pixels(unit)) if unit.images else None,
    _pixels,
    lambda unit: (unit.key, unit.description()),
    lambda unit: unit.description(),
    lambda unit: (unit.key, unit.modality),
)
# A stage whose question and options have both changed is another, to which no model has replied.
_STAGE_SIGNS: tuple[Callable[[Stage], object], ...] = (
    lambda stage: (stage.label, stage.posed()),
    lambda stage: (normalise(stage.question), _options(stage)),
    lambda stage: (normalise(stage.question), normalise(stage.label)),
    lambda stage: normalise(stage.question),
    lambda stage: (normalise(stage.label), _options(stage)) if stage.options else None,
)
_Part = TypeVar("_Part", Evidence, Stage)


def keep_evidence_ids(record: BaseCase, earlier: Sequence[BaseCase]) -> BaseCase:
    """Give each unit and stage the id that it had before, or one that the case has never used.

    ``earlier`` is newest first. Looking beyond the latest lets a unit that was removed and then
    restored bring its answers back with it.
    """
    known = [unit for revision in earlier for unit in revision.evidence]
    new_id = _ids(record.evidence, known, _SIGNS, "u")
    evidence = tuple(unit.model_copy(update={"id": new_id[unit.id]}) for unit in record.evidence)
    own_parts = _own_parts(record, new_id, earlier)
    return record.model_copy(update={"evidence": evidence, **own_parts})


def _ids(
    parts: Sequence[_Part], known: Sequence[_Part], signs: Sequence[Callable[[_Part], object]], letter: str
) -> dict[str, str]:
    new_id: dict[str, str] = {}
    for sign in signs:
        for part in parts:
            if part.id in new_id or (mark := sign(part)) is None:
                continue
            taken = set(new_id.values())
            if same := next((old for old in known if old.id not in taken and sign(old) == mark), None):
                new_id[part.id] = same.id

    last = max((int(old.id[1:]) for old in known if old.id[1:].isdecimal()), default=0)
    fresh = [part.id for part in parts if part.id not in new_id]
    return new_id | {id_: f"{letter}{number}" for number, id_ in enumerate(fresh, last + 1)}


@singledispatch
def _own_parts(record: BaseCase, new_id: dict[str, str], earlier: Sequence[BaseCase]) -> dict[str, object]:
    """The fields of its own kind that name units, with the units' new ids."""
    return {}


@_own_parts.register
def _alternatives(
    record: WorkupCase, new_id: dict[str, str], earlier: Sequence[BaseCase]
) -> dict[str, object]:
    groups = sorted(tuple(sorted(new_id[unit] for unit in group)) for group in record.alternatives)
    return {"alternatives": tuple(groups)}


@_own_parts.register
def _stages(record: QuestionCase, new_id: dict[str, str], earlier: Sequence[BaseCase]) -> dict[str, object]:
    stages = [
        stage.model_copy(update={"evidence": tuple(new_id[unit] for unit in stage.evidence)})
        for stage in record.stages
    ]
    known = [stage for revision in earlier if isinstance(revision, QuestionCase) for stage in revision.stages]
    ids = _ids(stages, known, _STAGE_SIGNS, "s")
    return {"stages": tuple(stage.model_copy(update={"id": ids[stage.id]}) for stage in stages)}


@_own_parts.register
def _findings(
    record: ExplainedCase, new_id: dict[str, str], earlier: Sequence[BaseCase]
) -> dict[str, object]:
    def moved(findings: Sequence[Finding]) -> tuple[Finding, ...]:
        return tuple(each.model_copy(update={"evidence": new_id.get(each.evidence, "")}) for each in findings)

    explanations = (
        each.model_copy(update={"findings": moved(each.findings)}) for each in record.explanations
    )
    return {"explanations": tuple(explanations)}


def keep_stacks(record: BaseCase, current: BaseCase) -> BaseCase:
    """A case file has key images but no stacks. A unit that still shows them keeps the stack behind them."""
    before = {unit.id: unit for unit in current.evidence}
    units = tuple(
        _as_before(unit, before[unit.id]) if unit.id in before else unit for unit in record.evidence
    )
    return record.model_copy(update={"evidence": units})


def _as_before(unit: Evidence, old: Evidence) -> Evidence:
    keys = {picture.pixels: picture.key for picture in old.images}
    if not (keys.keys() & {picture.pixels for picture in unit.images} or not (keys or unit.pictures)):
        return unit
    pictures = tuple(
        picture.model_copy(update={"key": keys.get(picture.pixels)}) for picture in unit.pictures
    )
    kept = {name: getattr(old, name) for name in ("stack", "unconfirmed", "origin")}
    proposed = old.proposed and unit.description() == old.description()
    return unit.model_copy(update={**kept, "pictures": pictures, "proposed": proposed})
