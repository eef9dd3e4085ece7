"""Which questions make up a sitting, and in what order they come."""

from dataclasses import dataclass
from itertools import count, groupby
from operator import attrgetter
from string import ascii_uppercase

from adjudication.gold.case_data import Selection, TrajectoryData
from adjudication.gold.labels import CaseGold, Label
from adjudication.gold.questions import USABLE, Subject
from adjudication.review.models import Phase, Question
from scoring.digests import digest

# A sitting takes whole trajectories until it has this many questions.
SITTING_SIZE = 40
_NOTHING = Selection()


@dataclass(frozen=True)
class PlacedQuestion:
    question: Question
    label: Label
    subject: Subject
    letter: str = ""


def _label_of(case: CaseGold, question: Question) -> Label:
    return case.labels[question.kind, question.subject]


def one_sitting(questions: list[Question]) -> list[Question]:
    if questions[0].phase == Phase.CASE:
        return questions
    chosen: list[Question] = []
    rank_of = attrgetter("sitting_rank")
    for _, of_one_trajectory in groupby(sorted(questions, key=rank_of), key=rank_of):
        if len(chosen) >= SITTING_SIZE:
            break
        chosen += of_one_trajectory
    return chosen


def sitting_ranks(case: CaseGold) -> dict[int, str]:
    """Texts that sort the case's trajectories, by run. A new run leaves the others' as they are."""
    return {each.run: _rank(each, case.data.case_id) for each in case.data.trajectories}


def arrange(
    case: CaseGold, questions: list[Question], seed: str
) -> tuple[list[PlacedQuestion], dict[str, TrajectoryData]]:
    """The questions in order, and the trajectories that they need, by letter.

    Pooled questions come first, shuffled, because style gives a model away. ``seed`` is secret
    to the read, so neither that order nor the letters say anything about the runs.
    """
    derived_order = {key: index for index, key in enumerate(case.labels)}
    pending = sorted(questions, key=lambda question: derived_order[question.kind, question.subject])
    if all(question.phase == Phase.CASE for question in pending):
        # Part by part, where a case is posed in parts.
        alone = (_alone(case, question) for question in pending)
        return sorted(alone, key=lambda each: each.subject.turn or 0), {}

    pooled = [question for question in pending if _label_of(case, question).kind.pooled]
    pending = [question for question in pending if not _label_of(case, question).kind.pooled]
    placed = [_alone(case, question) for question in sorted(pooled, key=lambda q: digest(seed, q.subject))]
    letters = (letter * repeat for repeat in count(1) for letter in ascii_uppercase)
    trajectories = {}
    for trajectory in _shuffled(case, seed, pending):
        own = [
            (question, place)
            for question in pending
            if (place := _place(_label_of(case, question), trajectory))
        ]
        if own:
            trajectories[letter := next(letters)] = trajectory
            own.sort(key=lambda pair: (_turn_asked(case, *pair), list(case.bases).index(pair[0].kind)))
            placed += [
                PlacedQuestion(question, _label_of(case, question), place, letter) for question, place in own
            ]
            taken = {question.pk for question, _ in own}
            pending = [question for question in pending if question.pk not in taken]
    return placed + [_alone(case, question) for question in pending], trajectories


def usable_after_looking(placed: list[PlacedQuestion]) -> list[PlacedQuestion]:
    """A reader says whether a case is usable once they have been through it, and before drawing on it."""
    looked = max(
        (at for at, each in enumerate(placed, 1) if not (each.label.kind.own or each.label.kind.is_drawn)),
        default=0,
    )
    return sorted(placed[:looked], key=lambda each: each.label.kind is USABLE) + placed[looked:]


def _turn_asked(case: CaseGold, question: Question, place: Subject) -> int:
    """A follow-up about a turn waits for its parent, which may be about the whole trajectory."""
    turn, label = place.turn or 0, _label_of(case, question)
    while place.trajectory and label.parent in case.labels and label.parent:
        label = case.labels[label.parent]
        if label.kind.about == "trajectory" and (whole := _place(label, place.trajectory)):
            turn = max(turn, whole.turn or 0)
    return turn


def _alone(case: CaseGold, question: Question) -> PlacedQuestion:
    label = _label_of(case, question)
    return PlacedQuestion(question, label, label.subject)


def _shuffled(case: CaseGold, seed: str, questions: list[Question]) -> list[TrajectoryData]:
    """Those of other sittings come last. Shown for a shared answer, they would give their requests away."""
    ranks, here = sitting_ranks(case), {question.sitting_rank for question in questions}
    return sorted(case.data.trajectories, key=lambda each: (ranks[each.run] not in here, _rank(each, seed)))


def _rank(trajectory: TrajectoryData, seed: str) -> str:
    """Those that no plan selects come last, so that none is shown for an answer that it merely shares."""
    return f"{int(trajectory.selection == _NOTHING)}{digest(seed, trajectory.run)[:12]}"


def _place(label: Label, trajectory: TrajectoryData) -> Subject | None:
    return next((subject for subject in label.subjects if subject.trajectory is trajectory), None)
