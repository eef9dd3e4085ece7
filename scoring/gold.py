"""One question's gold label, from its answers, its rulings and the protocol."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import StrEnum
from operator import attrgetter
from typing import Literal, NamedTuple, Protocol, TypeVar

from scoring.values import DEFAULT_OVERLAP, Value, ValueType


class State(StrEnum):
    OPEN = "open"
    AGREED = "agreed"
    DISPUTED = "disputed"
    RULED = "ruled"

    @property
    def settled(self) -> bool:
        return self in _SETTLED


_SETTLED = (State.AGREED, State.RULED)


class Provenance(StrEnum):
    """Where a value comes from. Only the first may be called physician-adjudicated."""

    PHYSICIANS = "physicians"
    IMPORTED = "imported"
    SIMULATED = "simulated"
    BY_DEFINITION = "by_definition"
    ACCEPTED = "accepted"
    PROPOSED = "proposed"


_WEAKEST_FIRST = (Provenance.SIMULATED, Provenance.IMPORTED, Provenance.PHYSICIANS)


@dataclass(frozen=True)
class Rule:
    """The part of one protocol version that decides consensus."""

    version: int = 1
    readers: int = 2
    consensus: Literal["unanimous", "majority"] = "unanimous"
    least_overlap: float = DEFAULT_OVERLAP

    def quorum(self, answers: int) -> int:
        return answers if self.consensus == "unanimous" else answers // 2 + 1


class Given(Protocol):
    """An answer or a ruling. Ids rise with time, and a value of None means "cannot judge"."""

    @property
    def id(self) -> int: ...
    @property
    def person(self) -> str: ...
    @property
    def value(self) -> Value | None: ...
    @property
    def source(self) -> Provenance: ...
    @property
    def protocol(self) -> int: ...


class Opinion(NamedTuple):
    """No more than ``Given`` asks for."""

    id: int
    person: str
    value: Value | None
    source: Provenance = Provenance.PHYSICIANS
    protocol: int = 1


AnyGiven = TypeVar("AnyGiven", bound=Given)
_ID = attrgetter("id")


class Gold(NamedTuple):
    state: State
    rule: Rule
    value: Value | None = None
    provenance: Provenance | None = None
    answers: tuple[Given, ...] = ()
    ruling: Given | None = None
    # Why answers that agree go to the adjudicator all the same.
    objection: str = ""


def counting_answers(answers: Iterable[AnyGiven]) -> tuple[AnyGiven, ...]:
    """Each reader's latest answer, unless that says "cannot judge"."""
    latest = {answer.person: answer for answer in sorted(answers, key=_ID)}
    return tuple([answer for _, answer in sorted(latest.items()) if answer.value is not None])


def settle(
    value_type: ValueType,
    answers: Sequence[Given],
    rulings: Sequence[Given] = (),
    rules: Sequence[Rule] = (Rule(),),
    proposal: Value | None = None,
) -> Gold:
    """Derive gold. ``rules`` is the protocol's history, oldest first.

    A question keeps the first version under which it settled, so a later change of protocol
    does not unsettle finished work.
    """
    if not answers and not rulings:
        return Gold(State.OPEN, rules[-1])
    for rule in rules[:-1]:
        answers_then = [answer for answer in answers if answer.protocol <= rule.version]
        rulings_then = [ruling for ruling in rulings if ruling.protocol <= rule.version]
        if _settle_under(rule, value_type, answers_then, rulings_then, proposal).state.settled:
            return _settle_under(rule, value_type, answers, rulings, proposal)
    return _settle_under(rules[-1], value_type, answers, rulings, proposal)


def _settle_under(
    rule: Rule,
    value_type: ValueType,
    answers: Sequence[Given],
    rulings: Sequence[Given],
    proposal: Value | None,
) -> Gold:
    counted = counting_answers(answers)
    if rulings:
        ruling = max(rulings, key=_ID)
        value = value_type.spelling([ruling.value], proposal)
        return Gold(State.RULED, rule, value, ruling.source, counted, ruling)
    if len(counted) < rule.readers:
        return Gold(State.OPEN, rule, answers=counted)
    values = [answer.value for answer in counted]
    compared = value_type.under(rule.version).requiring(rule.least_overlap)
    value = compared.consensus(values, rule.quorum(len(values)), proposal)
    if value is None:
        return Gold(State.DISPUTED, rule, answers=counted)
    return Gold(State.AGREED, rule, value, _weakest_source(counted), counted)


def _weakest_source(answers: Sequence[Given]) -> Provenance:
    """One simulated or imported answer is enough to deny a label the physicians' name."""
    return min([answer.source for answer in answers], key=_WEAKEST_FIRST.index)
