"""The release of questions for tool-using agents, with their conversations."""

from collections.abc import Iterator
from dataclasses import replace
from typing import cast

from adjudication.benchmarks.multiple_choice import release
from adjudication.benchmarks.tools import questions as kinds
from adjudication.benchmarks.tools.earlier_releases import EARLIER_FORMAT
from adjudication.benchmarks.tools.records import ToolCase, ToolTrajectory
from adjudication.benchmarks.tools.training import TRAINING
from adjudication.gold.case_data import AnswerData, CaseData, TrajectoryData
from adjudication.gold.labels import CaseGold
from adjudication.gold.questions import Facts
from adjudication.releases.contents import public_fields
from adjudication.releases.contents.public_fields import each_with, listed
from adjudication.releases.contents.question_moves import paired, subjects_by_place
from adjudication.releases.contents.schemas import Definition
from adjudication.releases.contents.spec import Prose, PublicFields, ReleaseSpec
from adjudication.releases.contents.tables import EVIDENCE, Column, Row, Table, cases_table, settled_value
from scoring.digests import digest


def _case(case: ToolCase) -> Row:
    return {"answer": case.answer, "categories": case.tags}


def _calls(case: CaseGold) -> Iterator[Row]:
    case_data = case.data
    for trajectory in case_data.trajectories:
        for each in kinds.call_subjects(trajectory, case_data.record, case_data.protocol.measurement_rules):
            yield vars(each.call) | {
                "run_number": trajectory.run,
                "call": each.number,
                "tool": each.call.name,
                "admissible": {True: "yes", False: "no", None: "unclear"}[each.gate.is_admissible]
                if each.gate
                else None,
                "needed": settled_value(case, kinds.CALL_NEEDED.name, each.needed),
                "valid": settled_value(case, kinds.MEASUREMENT_VALID.name, each.valid),
                "used": settled_value(case, kinds.MEASUREMENT_USED.name, each.used),
            }


def _counts(case: CaseGold) -> dict[str, int]:
    calls = list(_calls(case))
    barred = [call for call in calls if call["admissible"] == "no"]
    return release.question_counts(case) | {
        "calls": len(calls),
        "inadmissible": len(barred),
        "overruled": sum(call["valid"] in ("valid", "not_a_measurement") for call in barred),
    }


def _reworded(record: ToolTrajectory, prose: Prose) -> ToolTrajectory:
    messages = (each.model_copy(update={"text": prose(each.text)}) for each in record.messages)
    return record.model_copy(update={"messages": tuple(messages)})


def _unquoted(stored: CaseData, withheld: CaseData) -> CaseData:
    """A call's subject is a hash of the question that was seen, so it moves when that is withheld."""
    if all(each.revision == stored.revision for each in stored.trajectories):
        return withheld
    moved = paired(*(subjects_by_place(Facts(each, each.record)) for each in (stored, withheld)))
    picked = {digest(kind, old): digest(kind, new) for (kind, old), new in moved.items()}

    def following(entries: tuple[AnswerData, ...]) -> tuple[AnswerData, ...]:
        return tuple(e._replace(subject=moved.get((e.kind, e.subject), e.subject)) for e in entries)

    def unquoted(each: TrajectoryData[ToolTrajectory]) -> TrajectoryData[ToolTrajectory]:
        chosen = release.unquoted_choice(each.record.chosen, cast(ToolCase, withheld.record))
        selection = each.selection and each.selection.model_copy(
            update={"answers": tuple(picked.get(old, old) for old in each.selection.answers)}
        )
        return replace(each, record=each.record.model_copy(update={"chosen": chosen}), selection=selection)

    return replace(
        withheld,
        trajectories=tuple(map(unquoted, withheld.trajectories)),
        answers=following(withheld.answers),
        rulings=following(withheld.rulings),
    )


_CALLS = (
    Column("run_number", "The run's number in runs.jsonl.", "number"),
    Column("call", "Its place in the conversation, from 1.", "number"),
    Column("tool", "The tool's name."),
    Column("arguments", "As the model wrote them."),
    Column("result", "What came back. Null if the log has nothing."),
    Column("pictures", "The hashes of the pictures that came back, which name their files.", "texts"),
    Column("admissible", "What the validity rules say: yes, no or unclear. Null if none applies."),
    Column("needed", "Whether its evidence was needed, once that is settled."),
    Column("valid", "Whether the measurement is valid for the image, once that is settled."),
    Column("used", "Whether the answer agrees with it, contradicts it or ignores it, once that is settled."),
)
_PUBLIC_CALL = listed("id name arguments result pictures evidence")
_PUBLIC = PublicFields(
    case=release.PUBLIC_CASE | listed("section answer explanation"),
    trajectory=public_fields.TRAJECTORY
    | listed(
        "answer",
        chosen=listed("letter option"),
        messages=each_with(listed("role", calls=each_with(_PUBLIC_CALL))),
    ),
)
_DEFINITIONS = {
    "cases.record": Definition(
        "ToolCase",
        "It has one stage. If that has no options, ``diagnosis`` holds the answer, where one is known.",
    ),
    "cases.record.stages": Definition("Stage"),
    "trajectories.record": Definition(
        "ToolTrajectory",
        "System prompts name the model too easily, so they are kept in the trajectory's ``extra``.",
    ),
    "trajectories.record.messages": Definition("Message"),
    "trajectories.record.messages.calls": Definition("ToolCall"),
}
RELEASE = ReleaseSpec(
    public=_PUBLIC,
    definitions=_DEFINITIONS,
    training=TRAINING,
    earlier_format=EARLIER_FORMAT,
    tables={
        "cases": cases_table(
            Column("history", "What comes before the question, if anything does."),
            Column("answer", "The reference answer to a question without options."),
            Column("explanation", "The source's explanation, which was written for the proposed key."),
            Column("categories", "What the question tests.", "texts"),
            values=_case,
        ),
        "questions": Table(release.QUESTION_COLUMNS, release.question_rows),
        "evidence": EVIDENCE,
        "calls": Table(_CALLS, _calls),
    },
    earlier_fields=release.earlier_stages,
    hub_tasks=("visual-question-answering",),
    hub_tags=("medical", "benchmark", "agents", "tool-use"),
    counts=_counts,
    reworded=_reworded,
    unquoted=_unquoted,
    unchecked=lambda record: (text for call in record.calls for text in (call.arguments, call.result or "")),
    derived_judges=("rules",),
)
