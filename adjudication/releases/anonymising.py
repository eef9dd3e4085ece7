"""Keeping likely identifiers out of a release's copy of a case, without changing a label."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any, TypeVar

from adjudication.gold.case_data import AnswerData, CaseData, Decision, TrajectoryData
from adjudication.gold.labels import CaseGold, derive
from adjudication.gold.questions import USABLE
from adjudication.releases.contents.question_moves import QuestionMoves, label_states
from adjudication.releases.contents.remarks import fixed_answers, is_remark, with_remarks
from adjudication.trajectories.records import BaseTrajectory, VerdictRecord
from cases.anonymising import CaseAnonymiser
from cases.identifiers.text import REDACTED
from projects.identifier_pattern import with_texts_cleaned
from scoring.digests import digest
from scoring.errors import InputError
from scoring.highlights import Highlights, anchored

Played = TypeVar("Played", bound=BaseTrajectory)
_HASHES = ("basis", "rubrics")


def anonymised_trajectory(record: Played, anonymiser: CaseAnonymiser) -> Played:
    return anonymiser.cleaned(anonymiser.whole.for_runs.conversation(record.sifted))


def sifted(case_data: CaseData, anonymiser: CaseAnonymiser) -> CaseData:
    """Changes only what no question rests on."""
    spec, record = case_data.record.benchmark.release, anonymiser.sifted(case_data.record)
    earlier = {
        each.revision: each.seen for each in case_data.trajectories if each.revision != case_data.revision
    }
    seen = {number: anonymiser.as_seen(each) for number, each in earlier.items()} | {
        case_data.revision: record
    }

    def prose(text: str) -> str:
        return anonymiser.whole.prose(anonymiser.unquoted(text), "messages")

    def entry(each: AnswerData) -> AnswerData:
        if not each.reason:
            return each
        reason = anonymiser.whole.prose(anonymiser.unquoted(each.reason), "reasons", is_strict=True)
        return each._replace(reason=reason)

    trajectories = tuple(
        replace(each, record=spec.reworded(each.record, prose), seen=seen[each.revision])
        for each in case_data.trajectories
    )
    answers, rulings = tuple(map(entry, case_data.answers)), tuple(map(entry, case_data.rulings))
    return with_remarks(
        replace(case_data, record=record, trajectories=trajectories, answers=answers, rulings=rulings),
        lambda text: anonymiser.whole.prose(anonymiser.unquoted(text), "remarks", is_strict=True),
    )


def redacted(case: CaseGold, anonymiser: CaseAnonymiser) -> CaseGold:
    """Changes what questions rest on, so the answers move along, as they do in a purge."""
    before = case.data
    records = {each.revision: each.seen for each in before.trajectories} | {before.revision: before.record}
    records = {number: anonymiser.redacted(each) for number, each in records.items()}
    record, fixed = records[before.revision], fixed_answers(before)
    highlighted = {
        kind.name for kind in record.benchmark.questions if isinstance(kind.value_type, Highlights)
    }

    def trajectory(each: TrajectoryData[Any]) -> TrajectoryData[Any]:
        verdicts = {judge: anonymiser.cleaned(one) for judge, one in each.verdicts.items()}
        return replace(
            each,
            record=anonymised_trajectory(each.record, anonymiser),
            seen=records[each.revision],
            verdicts=verdicts,
        )

    def entry(each: AnswerData) -> AnswerData:
        # An option is the protocol's word, and must stay one of its options.
        if not anonymiser.identifiers or (each.kind in fixed and not is_remark(each, fixed)):
            return each
        value = with_texts_cleaned(each.value, anonymiser.text)
        if each.kind in highlighted and value and REDACTED in record.history:
            value = [anchored(item, record.history) for item in value]
        return each._replace(value=value)

    after = replace(
        before,
        record=record,
        trajectories=tuple(map(trajectory, before.trajectories)),
        answers=tuple(map(entry, before.answers)),
        rulings=tuple(map(entry, before.rulings)),
    )
    if after == before:
        return case
    anonymiser.whole.redacted_cases.add(before.case_id)
    moved = derive(_following(before, after, anonymiser.text))
    if label_states(moved) != label_states(case):
        raise InputError(
            f"Case {before.case_id} seems to hold an identifier, and redacting it in the release would "
            "change a label. Fix or waive the finding under Checks, purge it, or leave the case out."
        )
    return moved


def _following(before: CaseData, after: CaseData, cleaned: Callable[[str], str]) -> CaseData:
    moves = QuestionMoves(cleaned)
    moves.learn(before, after)
    picked = {digest(kind, old): digest(kind, new) for (kind, old), new in moves.subjects.items()}

    def entries(given: Iterable[AnswerData]) -> tuple[AnswerData, ...]:
        return tuple(each._replace(**moves.key(each.question)._asdict()) for each in given)

    def decision(each: Decision) -> Decision:
        confirmed = {name: moves.confirmed.get(getattr(each, name), getattr(each, name)) for name in _HASHES}
        kept = {"basis": moves.basis(USABLE.name, each.basis)} if each.kind == "kept" else {}
        return each.model_copy(update=confirmed | kept)

    def verdict(each: VerdictRecord) -> VerdictRecord:
        remarks = (
            one.model_copy(update={"subject": moves.subjects.get((one.kind, one.subject), one.subject)})
            for one in each.remarks
        )
        return each.model_copy(update={"remarks": tuple(remarks)})

    def trajectory(each: TrajectoryData[Any]) -> TrajectoryData[Any]:
        selection = each.selection and each.selection.model_copy(
            update={"answers": tuple(picked.get(old, old) for old in each.selection.answers)}
        )
        verdicts = {judge: verdict(one) for judge, one in each.verdicts.items()}
        return replace(each, selection=selection, verdicts=verdicts)

    return replace(
        after,
        answers=entries(after.answers),
        rulings=entries(after.rulings),
        decisions=tuple(map(decision, after.decisions)),
        trajectories=tuple(map(trajectory, after.trajectories)),
    )
