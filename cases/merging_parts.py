"""Merging the lists that only some kinds of case have: stages, and explained diagnoses."""

from collections.abc import Callable, Hashable, Mapping
from itertools import count
from typing import Any, TypeVar

from cases.benchmarks.explained import ExplainedCase, Explanation
from cases.benchmarks.staged import QuestionCase, Stage
from cases.edits import last_number
from cases.records import CaseRecord, Record
from scoring.text import normalise

Id = TypeVar("Id", bound=Hashable)
Item = TypeVar("Item", bound=Record)


def with_parts_merged(
    merged: CaseRecord, base: CaseRecord, mine: CaseRecord, theirs: CaseRecord
) -> CaseRecord:
    merger = _MERGERS.get(merged.kind)
    return merger(merged, base, mine, theirs) if merger else merged


def _surviving(base: Mapping[Id, Any], mine: Mapping[Id, Any], theirs: Mapping[Id, Any]) -> list[Id]:
    """What neither removed, in my order if I changed it, and else in theirs."""
    kept = [id_ for id_ in mine if id_ in base]
    i_moved = list(mine)[: len(kept)] != [id_ for id_ in base if id_ in mine]
    order = dict.fromkeys([*mine, *theirs] if i_moved else [*theirs, *mine])
    return [id_ for id_ in order if id_ not in base or (id_ in mine and id_ in theirs)]


def _by_field(base: Item, mine: Item, theirs: Item) -> Item:
    return theirs.model_copy(update={name: value for name, value in mine if value != getattr(base, name)})


def _stages(merged: QuestionCase, base: QuestionCase, mine: QuestionCase, theirs: QuestionCase) -> CaseRecord:
    before, my, their = ({stage.id: stage for stage in case.stages} for case in (base, mine, theirs))
    # Two stages that were added apart can have got the same id.
    numbers = count(last_number([base, mine, theirs]) + 1)
    fresh = {
        id_: f"s{next(numbers)}" for id_ in my if id_ not in before and their.get(id_, my[id_]) != my[id_]
    }
    my = {fresh.get(id_, id_): s.model_copy(update={"id": fresh.get(id_, id_)}) for id_, s in my.items()}
    stages = [
        _stage(before[id_], my[id_], their[id_]) if id_ in before else (their | my)[id_]
        for id_ in _surviving(before, my, their)
    ]
    return _with_units_placed(merged.model_copy(update={"stages": tuple(stages)}), before, my, their)


def _stage(base: Stage, mine: Stage, theirs: Stage) -> Stage:
    """A key means an option, so it follows that option if the other side gave it a new letter."""
    stage = _by_field(base, mine, theirs)
    keyed = mine if mine.key != base.key else theirs
    meant = keyed.options.get(keyed.key)
    if keyed.key == base.key or stage.options.get(stage.key) == meant:
        return stage
    key = next((letter for letter, text in stage.options.items() if text == meant), stage.key)
    return stage.model_copy(update={"key": key})


def _with_units_placed(
    case: QuestionCase, base: Mapping[str, Stage], mine: Mapping[str, Stage], theirs: Mapping[str, Stage]
) -> QuestionCase:
    """Where a unit comes is one value, or two moves would put it in two stages."""

    def places(unit: str) -> list[str]:
        before, my, their = (
            sorted(id_ for id_, stage in stages.items() if unit in stage.evidence)
            for stages in (base, mine, theirs)
        )
        wished = (their, my) if my == before else (my, their)
        # One side may have removed the stage that the other put it in.
        return next((ids for ids in wished if set(ids) <= set(case.own_ids())), case.own_ids()[-1:])

    placed = {unit: places(unit) for unit in case.keys}
    for stage in case.stages:
        units = (
            unit for unit in dict.fromkeys([*stage.evidence, *placed]) if stage.id in placed.get(unit, ())
        )
        case = case.with_stage(stage.model_copy(update={"evidence": tuple(units)}))
    return case


def _explanations(
    merged: ExplainedCase, base: ExplainedCase, mine: ExplainedCase, theirs: ExplainedCase
) -> CaseRecord:
    before, my, their = (_identified(case, base) for case in (base, mine, theirs))
    explanations = tuple(
        _by_field(before[id_], my[id_], their[id_]) if id_ in before else (their | my)[id_]
        for id_ in _surviving(before, my, their)
    )
    return merged.model_copy(update={"explanations": explanations}).with_history(merged.history)


def _identified(case: ExplainedCase, base: ExplainedCase) -> dict[Hashable, Explanation]:
    """Diagnoses have no ids. Each gets its place in the base, known by its name, findings or position."""
    # As they would be in the base's note, so that a finding which only moved is no change.
    listed = case.with_history(base.history).explanations
    signs: tuple[Callable[[int, Explanation], object], ...] = (
        lambda place, each: normalise(each.diagnosis),
        lambda place, each: [finding.text or finding.evidence for finding in each.findings] or None,
        lambda place, each: place,
    )
    found: dict[int, int] = {}
    for sign in signs:
        for place, each in enumerate(listed):
            free = (old for old in enumerate(base.explanations) if old[0] not in found.values())
            if place not in found and (mark := sign(place, each)) is not None:
                found |= next(({place: old[0]} for old in free if sign(*old) == mark), {})
    identified: dict[Hashable, Explanation] = {}
    for place, each in enumerate(listed):
        name = normalise(each.diagnosis)
        identified[found.get(place, (name, place) if name in identified else name)] = each
    return identified


_MERGERS: dict[str, Callable[[Any, Any, Any, Any], CaseRecord]] = {
    "staged": _stages,
    "tools": _stages,
    "explained": _explanations,
}
