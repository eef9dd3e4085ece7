"""The questions of a case that answers can be marked against."""

from collections.abc import Iterator
from typing import NamedTuple, cast

from adjudication.benchmarks.multiple_choice.questions import ANSWER_KEY, stage_subjects
from adjudication.benchmarks.multiple_choice.records import QuestionCase, Stage
from adjudication.gold.labels import CaseGold


class Keyed(NamedTuple):
    """A question that has a key."""

    position: int
    stage: Stage
    subject: str
    # Where the key comes from.
    source: str


def keyed_questions(case: CaseGold) -> Iterator[Keyed]:
    reference = cast(QuestionCase, case.reference)
    pairs = zip(reference.stages, stage_subjects(reference), strict=True)
    for position, (stage, subject) in enumerate(pairs, 1):
        if stage.key in stage.options:
            yield Keyed(position, stage, subject.id, case.reference_sources[ANSWER_KEY.name, subject.id])
