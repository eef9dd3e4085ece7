"""What the room shows of a workup: the first impression, and a model's turns."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

from adjudication.benchmarks.workup.questions.case import ADJUDICATORS_MARK, READERS_MARK, SIDES
from adjudication.benchmarks.workup.records import WorkupCase, WorkupTrajectory
from adjudication.gold.case_data import TrajectoryData
from adjudication.review.panes import (
    Bar,
    FirstLook,
    Mask,
    Panes,
    Passage,
    Timeline,
    TimelineItem,
    belief_bars,
    numbered_timeline,
    unit_titles,
)
from adjudication.trajectories.records import Candidate
from cases.evidence import Evidence
from scoring.text import join_parts


@dataclass(frozen=True)
class ShownUnit:
    unit: Evidence
    pictures: tuple[str, ...]


@dataclass(frozen=True)
class TurnView:
    number: int
    shown: list[ShownUnit]
    # What came with the turns before.
    seen: list[ShownUnit]
    bars: list[Bar]
    request: str | None
    revealed: Evidence | None
    # The rest of its examination.
    along: list[Evidence]


@dataclass(frozen=True)
class TurnTimeline(Timeline):
    list_template = "workup/_timeline.jinja"
    panes_template = "workup/_timeline_panes.jinja"

    turns: list[TurnView]
    location: str
    forced_stop: bool

    def images(self) -> Iterator[str]:
        for shown in (shown for turn in self.turns for shown in turn.shown):
            yield from shown.pictures
            if shown.unit.shown_stack:
                yield shown.unit.shown_stack.sha256

    def until(self, turn: int) -> Self:
        *before, last = self.turns[:turn]
        turns = [*before, replace(last, revealed=None, along=[])]
        return replace(self, turns=turns, location="", forced_stop=False)


def _conversation(record: WorkupTrajectory, mask: Mask) -> Iterator[TimelineItem]:
    """A turn's pane has the turn before it too. The last pane has them all."""
    turns = [[Passage(mask(each.speaker), mask(each.text)) for each in turn] for turn in record.exchanges]
    for at, turn in enumerate(turns):
        before = [each._replace(heading=f"{each.heading} (turn {at})") for each in turns[at - 1] if at]
        lines = [": ".join(filter(None, (each.heading, each.text))) for each in turn]
        yield TimelineItem(f"Turn {at + 1}", lines, [*before, *turn])
    answer = mask(record.final.diagnoses[0]) or "It gave no answer."
    whole = [*(each for turn in turns for each in turn), Passage("Final answer", answer)]
    yield TimelineItem("Whole conversation and answer", [answer], whole)


def _timeline(
    name: str, trajectory: TrajectoryData[WorkupTrajectory], case: WorkupCase, mask: Mask
) -> Timeline:
    if trajectory.record.conversation:
        return numbered_timeline(name, _conversation(trajectory.record, mask))
    units = {unit.id: unit for unit in trajectory.seen.evidence}
    before: Sequence[Candidate] = ()
    turns: list[TurnView] = []
    for number, turn in enumerate(trajectory.record.turns, 1):
        request = turn.request
        turns.append(
            TurnView(
                number=number,
                shown=[ShownUnit(units[shown.evidence], shown.pictures) for shown in turn.shown],
                seen=[shown for earlier_turn in turns for shown in earlier_turn.shown],
                bars=belief_bars(turn.differential, before, mask),
                request=mask(request.text) if request else None,
                revealed=units[request.revealed] if request and request.revealed else None,
                along=[units[unit] for unit in request.along] if request else [],
            )
        )
        before = turn.differential
    place = trajectory.record.location
    location = " · ".join(filter(None, (place.laterality, place.region, place.substructure)))
    return TurnTimeline(name, turns, mask(location), trajectory.record.forced_stop)


def _essentials(case: WorkupCase, trajectory: TrajectoryData[WorkupTrajectory]) -> str:
    """Each with the turn that first showed it."""
    turns = list(enumerate(trajectory.record.turns, 1))
    seen = {each.evidence: f"seen at turn {at}" for at, turn in reversed(turns) for each in turn.shown}
    titles, either = unit_titles(case.evidence), {id_: group for group in case.alternatives for id_ in group}
    essential = [unit.id for unit in case.requestable if unit.need == "essential"]
    needs = [
        " or ".join(f"{titles[id_]} ({seen.get(id_, 'never seen')})" for id_ in essential if id_ in group)
        for group in dict.fromkeys(either.get(id_, (id_,)) for id_ in essential)
    ]
    return f"Essential: {'; '.join(needs)}." if needs else "The reference marks no evidence as essential."


def _blind_evidence(case: WorkupCase, subject: str) -> Sequence[Evidence]:
    return [unit for unit in case.requestable if unit.is_imaging] or case.evidence


def _impression(fields: Mapping[str, str]) -> str:
    diagnosis, side = fields.get("diagnosis", "").strip(), fields.get("side", "")
    return join_parts(diagnosis, side) if diagnosis and side in SIDES else diagnosis


def _unaided(fields: Mapping[str, str]) -> dict[str, str | None]:
    """An empty substructure, or no other site, is an answer unless the reader passes on the rest."""
    typed = {
        "laterality" if name == "side" else name: fields[name].strip().rstrip(".,; ")
        for name in ("diagnosis", "side", "region", "substructure", "other_sites")
        if name in fields
    }
    may_be_empty = ("substructure", "other_sites") if fields.get("unaided") != "passes" else ()
    return {name: text if text or name in may_be_empty else None for name, text in typed.items()}


def _rubrics(case: WorkupCase) -> dict[str, object]:
    return {
        "rubrics": {"Diagnosis rubric": case.rubric("diagnosis"), "Location rubric": case.rubric("location")}
    }


PANES = Panes(
    reference="workup/_reference.html",
    primer="workup/_primer.html",
    beside_trajectory="workup/_evidence_gold.html",
    deciding={"stopping": _essentials},
    context=_rubrics,
    more_keys="workup/_keys.html",
    layout="",
    timeline=_timeline,
    first_look=FirstLook(
        template="workup/first_impression.html",
        evidence=_blind_evidence,
        context=lambda case, subject: {"sides": SIDES},
        answer=_impression,
        unaided_template="workup/unaided.html",
        unaided_answers=_unaided,
    ),
    readers_mark=READERS_MARK,
    adjudicators_mark=ADJUDICATORS_MARK,
    side_question="laterality",
    hangs=True,
)
