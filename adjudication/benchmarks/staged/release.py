"""The release of staged questions."""

from collections.abc import Iterator
from dataclasses import replace
from typing import cast

from adjudication.benchmarks.multiple_choice import release
from adjudication.benchmarks.staged.questions import GIVES_AWAY
from adjudication.benchmarks.staged.records import StagedCase, StagedTrajectory
from adjudication.gold.case_data import CaseData, TrajectoryData
from adjudication.gold.labels import CaseGold
from adjudication.releases.contents import public_fields
from adjudication.releases.contents.public_fields import each_with, listed
from adjudication.releases.contents.schemas import Definition
from adjudication.releases.contents.spec import EarlierFormat, Prose, PublicFields, ReleaseSpec
from adjudication.releases.contents.tables import EVIDENCE, Column, Row, Table, cases_table, settled_value


def _case(case: StagedCase) -> Row:
    return {
        "scenario": case.history,
        "section": case.icd_chapter,
        "evidence": [unit.key for unit in case.opening_units],
    }


def _question_rows(case: CaseGold) -> Iterator[Row]:
    for row in release.question_rows(case):
        yield row | {"gives_away": settled_value(case, GIVES_AWAY.name, row["subject"])}


def _counts(case: CaseGold) -> dict[str, int]:
    giving_away = sum(row["gives_away"] == "later" for row in _question_rows(case))
    return release.question_counts(case) | {"giving_away": giving_away}


def _reworded(record: StagedTrajectory, prose: Prose) -> StagedTrajectory:
    """A reply with an error is wrong, so it keeps one."""
    replies = (
        each.model_copy(
            update={
                "response": prose(each.response),
                "error": each.error and (prose(each.error) or "Failed."),
            }
        )
        for each in record.replies
    )
    return record.model_copy(update={"replies": tuple(replies)})


def _unquoted(stored: CaseData, withheld: CaseData) -> CaseData:
    def unquoted(each: TrajectoryData[StagedTrajectory]) -> TrajectoryData[StagedTrajectory]:
        current = cast(StagedCase, withheld.record)
        replies = tuple(release.unquoted_choice(reply, current) for reply in each.record.replies)
        return replace(each, record=each.record.model_copy(update={"replies": replies}))

    return replace(withheld, trajectories=tuple(map(unquoted, withheld.trajectories)))


_QUESTIONS = (
    Column("position", "Q1 for the first question of its case."),
    Column("stage", "The stage of care that it belongs to."),
    *release.QUESTION_COLUMNS,
    Column("gives_away", "Whether it gives away a later or an earlier question, once that is settled."),
    Column("evidence", "The keys of the evidence that comes with it.", "texts"),
)
RELEASE = ReleaseSpec(
    public=PublicFields(
        case=release.PUBLIC_CASE | listed("icd_chapter rarity diagnosis diagnosis_code"),
        trajectory=public_fields.TRAJECTORY | {"replies": each_with(listed("stage letter option error"))},
    ),
    definitions={
        "cases.record": Definition(
            "StagedCase",
            "``history`` is the scenario, ``section`` the ICD-10 chapter and ``diagnosis_code`` the code.",
        ),
        "cases.record.stages": Definition("Stage"),
        "trajectories.record": Definition("StagedTrajectory"),
        "trajectories.record.replies": Definition("StageReply"),
    },
    earlier_format=EarlierFormat(version=2, failures_were_wrong=True),
    tables={
        "cases": cases_table(
            Column("scenario", "What a model starts with."),
            Column("evidence", "The keys of the evidence that comes with the scenario.", "texts"),
            Column("section", "The ICD-10 chapter."),
            Column("diagnosis_code", "The ICD-10 code."),
            Column("rarity", "How rare the diagnosis is."),
            values=_case,
        ),
        "questions": Table(_QUESTIONS, _question_rows),
        "evidence": EVIDENCE,
    },
    earlier_fields=release.earlier_stages,
    hub_tasks=("multiple-choice", "question-answering"),
    counts=_counts,
    reworded=_reworded,
    unquoted=_unquoted,
)
