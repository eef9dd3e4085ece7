"""How each of a trajectory's answers was marked against the key, as its page shows it."""

from collections.abc import Iterator

from adjudication.benchmarks.multiple_choice.metrics import keyed_questions
from adjudication.benchmarks.multiple_choice.questions import ANSWER_KEY
from adjudication.benchmarks.staged.metrics import letters_chosen
from adjudication.benchmarks.staged.records import StagedCase, StagedTrajectory
from adjudication.gold.case_data import TrajectoryData
from adjudication.gold.labels import CaseGold
from adjudication.judges.markings import Marking, MarkingLine, settled_line


def markings(case: CaseGold[StagedCase], trajectory: TrajectoryData[StagedTrajectory]) -> Iterator[Marking]:
    letters, keyed = letters_chosen(case, trajectory), {each.stage.id: each for each in keyed_questions(case)}
    for name, stage in case.reference.numbered.items():
        letter, question = letters.get(stage.id), keyed.get(stage.id)
        if letter is None or not question:
            yield Marking(
                name, "Left out", [MarkingLine("It was added later." if question else "It has no key.")]
            )
        else:
            words = f"{f'It chose {letter}' if letter else 'No answer'}. The key is {stage.key}"
            line = settled_line(case, ANSWER_KEY, question.subject, words, question.source)
            yield Marking(name, "Right" if letter == stage.key else "Wrong", [line])
