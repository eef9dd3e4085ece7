"""Questions that are asked only if another has a certain answer."""

from collections.abc import Mapping, Sequence
from typing import Any, Protocol

from adjudication.gold.case_data import AnswerData
from adjudication.gold.questions import Facts, QuestionKind, Subject
from scoring.gold import Gold, State
from scoring.own_questions import Condition


class _Label(Protocol):
    @property
    def asked(self) -> bool: ...
    @property
    def gold(self) -> Gold: ...
    @property
    def answers(self) -> Sequence[AnswerData]: ...


class Parents:
    """The questions on which those of one kind depend."""

    def __init__(
        self,
        condition: Condition,
        kind: QuestionKind | None,
        facts: Facts[Any],
        labels: Mapping[tuple[str, str], _Label],
    ) -> None:
        self._condition, self._kind, self._facts, self._labels = condition, kind, facts, labels
        self._ids: dict[object, str] = {}
        for place in kind.subjects(facts) if kind else ():
            # The first of a turn's, which is its leading diagnosis.
            self._ids.setdefault(self._where(place), place.id)

    def _where(self, place: Subject) -> object:
        assert self._kind
        if place.trajectory:
            return place.trajectory.run, None if self._kind.about == "trajectory" else place.turn
        return place.id if self._kind.about == "evidence" or self._kind.phase == "trajectory" else ""

    def key_for(self, places: Sequence[Subject], given: Sequence[AnswerData]) -> tuple[str, str] | None:
        """Runs that share a turn can each have a parent for it. Any one is enough to have it asked."""
        found = (self._ids.get(self._where(place)) for place in places if self._kind)
        keys = [(self._condition.question, id_) for id_ in found if id_ is not None]
        return max(keys, key=lambda key: (self.is_met(key), self.goes_along(key, given)), default=None)

    def is_met(self, key: tuple[str, str] | None) -> bool:
        """By gold, or by what stands in for it where no reader is asked."""
        if not (key and self._kind):
            return False
        if not (parent := self._labels.get(key)):
            return self._condition.is_met_by(self._kind.by_definition(self._facts.reference, key[1]))
        if parent.gold.state.settled or parent.asked:
            return self._condition.is_met_by(parent.gold.value)
        return self._condition.is_met_by(self._kind.proposed(self._facts.proposal, key[1]))

    def goes_along(self, key: tuple[str, str] | None, given: Sequence[AnswerData]) -> bool:
        """Whether it is asked with its parent, which is open. Not if it would reach a reader who said no."""
        parent = self._labels.get(key) if key else None
        if not (parent and parent.asked and parent.gold.state == State.OPEN):
            return False
        latest = {each.person: each.value for each in parent.answers if each.purpose == "primary"}
        done = {each.person for each in given}
        return all(person in done or self._condition.is_met_by(value) for person, value in latest.items())
