"""The rules of an episode, and all that a player is told. Plain Python, without Django."""

import random
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from typing import Any, cast

from adjudication.episodes.player import hidden_evidence_of
from adjudication.episodes.replies import Reply
from adjudication.gold.labels import CaseGold
from adjudication.gold.questions import evidence_digest
from adjudication.trajectories.points import PictureOfUnit
from adjudication.trajectories.records import EpisodeTrajectory, ExamRequest, RunSettings, Shown, Turn
from cases import agent_view
from cases.agent_view import as_unit, inventory
from cases.evidence import Evidence
from cases.record_base import Record
from cases.records import BaseCase
from scoring.matching.examinations import Match
from scoring.matching.matcher import as_ordered, match
from scoring.protocol import RevealRule


class PlayedTurn(Record):
    reply: Reply
    request: ExamRequest | None = None
    # The rest is never sent to a player. This is the matcher's explanation, and its version.
    decision: dict[str, str] = {}
    # What the way in wants kept, such as a model's raw reply and its tokens.
    details: dict[str, Any] = {}


@dataclass(frozen=True)
class Granted:
    description: str
    text: str
    # Only in the oracle-findings setting.
    findings: tuple[str, ...]
    # Numbers for `Position.pictures`, counted from 1 through the episode.
    images: tuple[int, ...]


@dataclass(frozen=True)
class Observation:
    """All that a player may know at the start of a turn. Nothing else of a case goes to one."""

    turn: int
    setting: str
    history: str
    budget: int
    requests_left: int
    hidden_units: int
    priors: tuple[str, ...]
    # Whether the request of the turn before revealed anything. Why not is never said, since that is a hint.
    matched: bool | None
    # What is new in this turn.
    evidence: tuple[Granted, ...]
    may_request: bool
    # Whether the episode ends with this turn, whatever the player does.
    is_last: bool

    def redacted(self, redact: Callable[[str], str]) -> "Observation":
        evidence = tuple(
            Granted(
                redact(each.description), redact(each.text), tuple(map(redact, each.findings)), each.images
            )
            for each in self.evidence
        )
        priors = tuple(map(redact, self.priors))
        return replace(self, history=redact(self.history), priors=priors, evidence=evidence)


def schedule_for(reference: BaseCase, settings: RunSettings, seed: str) -> list[list[str]]:
    """What a passive setting shows in each turn. ``reference`` has gold's need and order."""
    units = reference.requestable
    match settings.setting:
        case "history-only":
            return [[]]
        case "all-images-at-once":
            return [[unit.id for unit in units]]
        case "gold-order-reveal":
            units.sort(key=lambda unit: (unit.rank is None, unit.rank, unit.need != "essential"))
        case "random-order-reveal":
            units.sort(key=lambda unit: unit.id)
            random.Random(seed).shuffle(units)
        case _:
            return []
    return [[], *([unit.id] for unit in units[: settings.budget])]


@dataclass(frozen=True)
class Position:
    """An episode after some turns."""

    case: BaseCase
    settings: RunSettings
    schedule: Sequence[Sequence[str]]
    turns: tuple[PlayedTurn, ...]

    @property
    def turn(self) -> int:
        """The one to be played next."""
        return len(self.turns) + 1

    @property
    def is_over(self) -> bool:
        if self.settings.is_passive:
            return len(self.turns) >= len(self.schedule)
        return bool(self.turns) and self.turns[-1].request is None

    @property
    def revealed(self) -> list[str]:
        return [unit for turn in self.turns if turn.request for unit in turn.request.units]

    @property
    def pictures(self) -> list[str]:
        """The hashes of those granted so far, in order."""
        return [each.sha256 for each in self.pictures_by(self.turn - self.is_over)]

    def pictures_by(self, turn: int) -> list[PictureOfUnit]:
        units = (unit for each in range(1, turn + 1) for unit in self.shown(each))
        return [PictureOfUnit(unit.id, picture.sha256) for unit in units for picture in unit.images]

    def shown(self, turn: int) -> list[Evidence]:
        units = {unit.id: unit for unit in self.case.evidence}
        if self.settings.is_passive:
            return [units[unit] for unit in self.schedule[turn - 1]]
        request = self.turns[turn - 2].request if turn > 1 else None
        return [units[unit] for unit in request.units] if request else []

    def observation(self, turn: int) -> Observation:
        """For a turn that has been played, or for the next."""
        settings, opening = self.settings, agent_view.opening(self.case, self.settings.budget)
        left = 0 if settings.is_passive else settings.budget - (turn - 1)
        pictures = sum(len(unit.images) for earlier in range(1, turn) for unit in self.shown(earlier))
        evidence = []
        for unit in self.shown(turn):
            reveal = agent_view.reveal(unit)
            findings = unit.findings if settings.setting == "oracle-findings" else ()
            numbers = tuple(range(pictures + 1, (pictures := pictures + len(reveal.pictures)) + 1))
            evidence.append(Granted(reveal.description, reveal.text, findings, numbers))
        return Observation(
            turn=turn,
            setting=settings.setting,
            history=opening.history,
            budget=opening.budget,
            requests_left=left,
            hidden_units=opening.hidden_units,
            priors=() if settings.is_passive else opening.priors,
            matched=None if settings.is_passive or turn == 1 else bool(evidence),
            evidence=tuple(evidence),
            may_request=left > 0,
            is_last=turn == len(self.schedule) if settings.is_passive else left <= 0,
        )

    def as_trajectory(self) -> EpisodeTrajectory:
        pool = self.case.requestable
        record = cast(type[EpisodeTrajectory], self.case.benchmark.trajectory_record)
        return record(
            kind=self.case.kind,
            turns=[
                Turn(
                    shown=[
                        Shown(evidence=unit.id, pictures=[picture.sha256 for picture in unit.images])
                        for unit in self.shown(number)
                    ],
                    differential=turn.reply.differential,
                    request=turn.request,
                )
                for number, turn in enumerate(self.turns, 1)
            ],
            location=self.turns[-1].reply.location,
            point=self.turns[-1].reply.point,
            forced_stop=not self.settings.is_passive and len(self.turns) > self.settings.budget,
            pool=[unit.id for unit in pool],
            route=[unit.id for unit in pool if unit.is_imaging],
        )


def comes_along(
    case: BaseCase, rule: RevealRule, request: str, matched: str | None, revealed: Collection[str]
) -> tuple[str, ...]:
    """What a request reveals besides the unit that it matched, in the case's own order."""
    if rule == "series" or matched is None:
        return ()
    unit = next(each for each in case.evidence if each.id == matched)
    hidden = [as_unit(each) for each in case.taken_with(matched) if each.id not in revealed]
    return tuple(each.id for each in as_ordered(request, as_unit(unit), hidden))


def resolve(gold: CaseGold, request: str, revealed: Collection[str], seen: BaseCase | None = None) -> Match:
    """What it reveals: the physicians' settled answer if there is one, and otherwise the matcher's.

    ``seen`` is the revision in play, if that may not be the current one.
    """
    case = seen or gold.data.record
    hidden = hidden_evidence_of(case.benchmark)
    label = hidden.request_label(gold, request, revealed) if hidden else None
    # An answer about other evidence says nothing of this.
    if not (label and label.gold.state.settled) or evidence_digest(case) != evidence_digest(gold.data.record):
        return match(request, inventory(case), revealed)
    for unit in case.requestable:
        if unit.id == label.gold.value and unit.id not in revealed:
            return Match(
                unit.id, f"Its readers settled that this request gets {unit.key}.", acceptable=(unit.id,)
            )
    return Match(None, "Its readers settled that this request reveals nothing new.", "unavailable")
