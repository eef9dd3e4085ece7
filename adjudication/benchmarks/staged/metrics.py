"""Scoring staged questions against the key as it stands. No judge is needed."""

import re
from collections import Counter
from collections.abc import Collection
from functools import cache, lru_cache
from pathlib import Path
from typing import cast

from adjudication.benchmarks.multiple_choice.metrics import Keyed, keyed_questions
from adjudication.benchmarks.multiple_choice.questions import ANSWERABLE
from adjudication.benchmarks.multiple_choice.records import QuestionCase
from adjudication.benchmarks.staged.records import StagedTrajectory
from adjudication.gold.case_data import TrajectoryData
from adjudication.gold.labels import CaseGold
from adjudication.judges.verdicts import weakest
from adjudication.results.counts import ERRORS, Counted, CountedMetrics
from adjudication.results.metrics import CASE_FACETS, Facets, Tally, Term, in_order
from scoring.gold import Provenance
from scoring.terms.tables import read_lines, split_bars
from scoring.text import normalise

# The group of a stage whose label has none of the words in stage_groups.txt.
_OTHER = "other"


def letters_chosen(case: CaseGold, trajectory: TrajectoryData[StagedTrajectory]) -> dict[str, str]:
    """Today's letter by stage, or none. A stage that was added since was never asked, and is absent."""
    replies = {reply.stage: reply for reply in trajectory.record.replies if not reply.error}
    asked = {stage.id for stage in cast(QuestionCase, trajectory.seen).stages}
    return {
        stage.id: replies[stage.id].letter_in(stage) if stage.id in replies else ""
        for stage in cast(QuestionCase, case.reference).stages
        if stage.id in asked
    }


def _count(case: CaseGold, trajectory: TrajectoryData[StagedTrajectory], judge: str) -> Counted:
    seen, today = (_asked(cast(QuestionCase, each)) for each in (trajectory.seen, case.reference))
    errors = {reply.stage for reply in trajectory.record.replies if reply.error}
    return _marked(case, letters_chosen(case, trajectory), errors, outdated=seen != today)


def _count_failure(case: CaseGold) -> Counted:
    return _marked(case, {stage.id: "" for stage in cast(QuestionCase, case.reference).stages})


def _marked(
    case: CaseGold, letters: dict[str, str], errors: Collection[str] = (), *, outdated: bool = False
) -> Counted:
    tallies = [
        Tally("question_accuracy", int(letter == each.stage.key), 1, each.source, _facets(case, each))
        for each in keyed_questions(case)
        if (letter := letters.get(each.stage.id)) is not None
    ]
    mix = Counter([Provenance.BY_DEFINITION.value] * len(tallies))
    if source := weakest(tally.source for tally in tallies):
        tallies.append(Tally("case_accuracy", int(all(tally.count for tally in tallies)), 1, source))
    if errors:
        failed = (each for each in keyed_questions(case) if each.stage.id in errors)
        tallies += (Tally(ERRORS, 1, 1, "", _facets(case, each)) for each in failed)
    return Counted(tallies, mix, outdated=outdated)


def _asked(case: QuestionCase) -> list[object]:
    """The order of the options is no part of it."""
    return [(normalise(each.question), sorted(map(normalise, each.options.values()))) for each in case.stages]


def _facets(case: CaseGold, question: Keyed) -> Facets:
    stage = question.stage
    units = cast(QuestionCase, case.reference).units_of(stage)
    # A figure of several panels lists their modalities.
    modalities = [part.strip() for unit in units if not unit.text for part in unit.modality.split(";")]
    modalities += ["table" for unit in units if unit.text]
    values: dict[str, list[str]] = {
        "position": [f"Q{question.position}"],
        "stage_group": [stage_group(stage.label) if stage.label else ""],
        "stage": [normalise(stage.label)],
        "modality": modalities if units else ["text only"],
        "answerable": [case.labels[ANSWERABLE.name, question.subject].gold.value or ""],
    }
    return {name: tuple(dict.fromkeys(filter(None, found))) for name, found in values.items()}


@cache
def _group_words() -> list[list[str]]:
    return list(map(split_bars, read_lines(Path(__file__).with_name("stage_groups.txt"))))


def _stage_groups() -> list[str]:
    """In the order of a patient's course."""
    return [*dict.fromkeys(line[0] for line in _group_words()), _OTHER]


@lru_cache(maxsize=4096)
def stage_group(label: str) -> str:
    """The latest group that one of its words marks, so that "Initial treatment" is treatment."""
    words = " " + " ".join(re.findall(r"[^\W_]+", normalise(label)))
    marked = (
        group for group, *starts in reversed(_group_words()) if any(f" {each}" in words for each in starts)
    )
    return next(marked, _OTHER)


_QUESTION_FACETS = {
    "position": "Position",
    "stage_group": "Stage group",
    "stage": "Stage",
    "modality": "Modality",
    "answerable": "Answerable",
}
METRICS = CountedMetrics(
    terms=(
        Term("case_accuracy", "Case accuracy", "The share of cases with every question right"),
        Term("question_accuracy", "Question accuracy", "The share of questions that were answered rightly"),
    ),
    facets=_QUESTION_FACETS | {"rarity": "Rarity"} | CASE_FACETS | {"section": "ICD-10 chapter"},
    facet_order={
        # So that Q10 comes after Q9.
        "position": len,
        "stage_group": in_order(*_stage_groups()),
        "answerable": in_order("yes", "no"),
        "rarity": in_order("common", "rare", "extreme_rare"),
    },
    question_facets=tuple(_QUESTION_FACETS),
    question_metrics=("question_accuracy",),
    count=_count,
    count_failure=_count_failure,
    has_errors=True,
    reading="Answers are marked against the key as it stands, so a corrected key rescores every run. "
    "An unreadable answer is wrong, and so is a question for which a results file gives an error. "
    "A question to which no option is right is left out.",
)
