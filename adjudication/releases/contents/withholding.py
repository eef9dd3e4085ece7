"""What stays on the server, whoever a release is for. None of it bears on gold or a score."""

from dataclasses import replace
from typing import Any

from adjudication.gold.case_data import AnswerData, CaseData, TrajectoryData
from adjudication.gold.labels import derive
from adjudication.gold.questions import presentation_digest, withheld_history
from adjudication.releases.contents.member_names import MemberNames
from adjudication.releases.contents.question_moves import label_states
from adjudication.releases.contents.remarks import with_remarks
from adjudication.releases.contents.spec import Prose
from cases.checks.redaction import without_kept_history
from cases.records import BaseCase
from scoring.errors import InputError
from scoring.protocol import ProtocolSettings

WITHHELD = "[Withheld]"


def withhold_protocols(protocols: dict[int, ProtocolSettings], prose: Prose) -> dict[int, ProtocolSettings]:
    def withheld(settings: ProtocolSettings) -> ProtocolSettings:
        questions = tuple(
            each.model_copy(update={"prompt": prose(each.prompt), "help": prose(each.help)})
            for each in settings.questions
        )
        return settings.model_copy(
            update={"instructions": prose(settings.instructions), "questions": questions}
        )

    return {version: withheld(settings) for version, settings in protocols.items()}


def withhold(case_data: CaseData, names: MemberNames) -> CaseData:
    """Without unredacted histories, and without the team's names in what the team has written."""

    def unnamed(entries: tuple[AnswerData, ...]) -> tuple[AnswerData, ...]:
        return tuple(
            each._replace(reason=names.removed_from(each.reason)) if each.reason else each for each in entries
        )

    record = without_kept_history(case_data.record)
    earlier = {
        each.revision: each.seen for each in case_data.trajectories if each.revision != case_data.revision
    }
    records = {number: _earlier(seen, record) for number, seen in earlier.items()} | {
        case_data.revision: record
    }
    spec = record.benchmark.release
    reworded = {number for number, seen in earlier.items() if _wording(seen) != _wording(record)}

    def without_names(text: str) -> str:
        return names.removed_from(text) if names.may_be_in(text) else text

    def trajectory(each: TrajectoryData[Any]) -> TrajectoryData[Any]:
        """Prompts and raw replies quote the case as it then was."""
        prose = (lambda text: text and WITHHELD) if each.revision in reworded else without_names
        return replace(each, record=spec.reworded(each.record, prose), seen=records[each.revision])

    withheld = replace(
        case_data,
        record=record,
        trajectories=tuple(map(trajectory, case_data.trajectories)),
        answers=unnamed(case_data.answers),
        rulings=unnamed(case_data.rulings),
    )
    if (
        earlier
        and not spec.earlier_fields
        and label_states(derive(withheld)) != label_states(derive(case_data))
    ):
        raise InputError(
            f"A label of case {case_data.case_id} rests on an earlier revision, which a release withholds. "
            "Leave the case out, or withdraw the run that saw that revision."
        )
    return with_remarks(spec.unquoted(case_data, withheld), names.removed_from)


def _wording(case: BaseCase) -> list[object]:
    return [presentation_digest(case), case.posed(), [(unit.key, unit.caption) for unit in case.evidence]]


def _earlier(seen: BaseCase, current: BaseCase) -> BaseCase:
    """Only what derivation asks of a revision that a run saw. A curator took the rest out for a reason."""
    is_alike = presentation_digest(seen) == presentation_digest(current)
    texts = {unit.id: unit.text for unit in current.evidence}
    unsaid: dict[str, Any] = {"caption": "", "findings": (), "aliases": (), "extra": {}, "step_extra": {}}
    unsaid["examination"] = ""
    return type(seen)(
        history=current.history if is_alike else withheld_history(seen),
        **(seen.benchmark.release.earlier_fields or _current_fields)(seen, current),
        evidence=tuple(
            unit.model_copy(update=unsaid | {"text": unit.text and (texts.get(unit.id) or WITHHELD)})
            for unit in seen.evidence
        ),
    )


def _current_fields(seen: BaseCase, current: BaseCase) -> dict[str, Any]:
    """The kind's own, and any other that its record cannot do without."""
    return {
        name: getattr(current, name)
        for name, field in type(current).model_fields.items()
        if name != "history" and (field.is_required() or name not in BaseCase.model_fields)
    }
