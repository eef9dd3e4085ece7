"""What the room shows of one kind of benchmark. A kind overrides only the defaults that do not suit it."""

import json
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, NamedTuple, Self

from adjudication.gold.case_data import TrajectoryData
from adjudication.review.hanging import hung, partners
from adjudication.trajectories.records import BaseTrajectory, Candidate
from cases.benchmark_types import BenchmarkType
from cases.evidence import Evidence
from cases.records import BaseCase
from scoring.text import is_padding, normalise

# Hides the names of models. Everything that a model wrote goes through it.
Mask = Callable[[str], str]
_DETAILS: tuple[Callable[[Evidence], str], ...] = (lambda u: u.region, lambda u: u.view, lambda u: u.key)


@dataclass(frozen=True)
class Timeline(ABC):
    """A list beside the viewer, and a pane of the viewer for each of its items."""

    # Both are fragments.
    list_template: ClassVar[str]
    panes_template: ClassVar[str]

    # A trajectory's letter. The parts of a case have none.
    name: str

    @abstractmethod
    def images(self) -> Iterator[str]:
        """The hashes of all the pictures and stacks that it shows. Its reader is allowed just these."""

    @abstractmethod
    def until(self, turn: int) -> Self:
        """Without anything that came after that turn's request."""


class Passage(NamedTuple):
    heading: str
    text: str
    is_code: bool = False


@dataclass(frozen=True)
class TimelineItem:
    title: str
    # What the list shows of it, in short.
    lines: Sequence[str] = ()
    passages: Sequence[Passage] = ()
    units: Sequence[Evidence] = ()
    # The hashes of pictures that are not the case's own.
    pictures: Sequence[str] = ()
    hint: str = ""
    pane: str = ""


@dataclass(frozen=True)
class PlainTimeline(Timeline):
    list_template = "review/_timeline.jinja"
    panes_template = "review/_timeline_panes.jinja"

    items: Sequence[TimelineItem]

    def images(self) -> Iterator[str]:
        for item in self.items:
            yield from item.pictures
            held = (each for unit in item.units for each in (*unit.images, unit.shown_stack))
            yield from (each.sha256 for each in held if each)

    def until(self, turn: int) -> Self:
        return replace(self, items=self.items[:turn])


def numbered_timeline(name: str, items: Iterable[TimelineItem]) -> PlainTimeline:
    """Its panes are numbered as the turns of the questions' subjects are."""
    return PlainTimeline(name, [replace(item, pane=f"{name}{turn}") for turn, item in enumerate(items, 1)])


def _whole_record(name: str, trajectory: TrajectoryData[Any], case: BaseCase, mask: Mask) -> Timeline:
    fields = trajectory.record.model_dump(mode="json", exclude=set(BaseTrajectory.model_fields))
    passages = [
        Passage(field.replace("_", " ").capitalize(), mask(value))
        if isinstance(value, str)
        else Passage(field.replace("_", " ").capitalize(), _as_code(value, mask), is_code=True)
        for field, value in fields.items()
    ]
    return numbered_timeline(
        name, [TimelineItem("Answer", passages=passages, units=trajectory.seen.evidence)]
    )


def _as_code(value: object, mask: Mask) -> str:
    # JSON's escapes would join a model's name to the letter before it, and so hide it from the mask.
    return mask(json.dumps(value, indent=2, ensure_ascii=False).replace("\\n", " ").replace("\\t", " "))


@dataclass(frozen=True, kw_only=True)
class FirstLook:
    """The page of a blind question. Each function takes the case and the question's subject."""

    template: str = "review/first_look.html"
    evidence: Callable[[Any, str], Sequence[Evidence]] = lambda case, subject: case.evidence
    # More for the template. It must hold nothing of the proposal.
    context: Callable[[Any, str], Mapping[str, Any]] = lambda case, subject: {}
    # The answer as text, from the fields of the template's form.
    answer: Callable[[Mapping[str, str]], str] = lambda fields: fields.get("q", "")
    # Where the protocol hides the proposal: the page, and each answer in its fields. None is "cannot judge".
    unaided_template: str = ""
    unaided_answers: Callable[[Mapping[str, str]], Mapping[str, str | None]] = lambda fields: {}


@dataclass(frozen=True, kw_only=True)
class Panes:
    # Templates. The reference's gets `record`, and `in_room` where the room shows its parts elsewhere.
    reference: str = "review/_plain_reference.html"
    history: str = "review/_history.html"
    # Rows for the list of keys, and points for a new reader's home page.
    more_keys: str = ""
    primer: str = "review/_primer.html"
    # Ends the sentence "It is usable unless".
    unusable_if: str = (
        "the history gives the answer away, the images are poor or mislabelled, "
        "or the differential or rubric is wrong"
    )
    # More for a curator's page of one trajectory.
    beside_trajectory: str = ""
    # By kind of question: what decides a dispute about a trajectory, from the reference and that trajectory.
    deciding: Mapping[str, Callable[[Any, TrajectoryData[Any]], str]] = field(default_factory=dict)
    # More for the room's templates, from the case as it is shown.
    context: Callable[[Any], Mapping[str, Any]] = lambda case: {}
    # Words that room.css knows: "wide" gives text more of the screen, "split" shares the left side evenly
    # with the timeline, and "prose" gives a case without evidence the viewer's place.
    layout: str = "wide prose"
    # It takes the trajectory's letter, and the case as it stands.
    timeline: Callable[[str, TrajectoryData[Any, Any], Any, Mask], Timeline] = _whole_record
    # For a case that is posed in parts. A read without trajectories shows this.
    case_timeline: Callable[[Any], Timeline] | None = None
    first_look: FirstLook = FirstLook()
    # The questions that marks on the images can go with. A read's go with the first of these that it holds.
    readers_mark: Sequence[str] = ()
    adjudicators_mark: Sequence[str] = ()
    # The question whose answer is a side of the patient. The room warns of a mark on the other.
    side_question: str = ""
    # Whether the room orders the evidence as a radiologist hangs it, and not as the case lists it.
    hangs: bool = False

    def hanging(self, units: Sequence[Evidence]) -> dict[str, Any]:
        """For the viewer's template."""
        units = hung(units) if self.hangs else units
        return {"units": units, "partners": partners(units) if self.hangs else {}}

    def timelines(
        self, case: BaseCase, trajectories: Mapping[str, TrajectoryData[Any]], mask: Mask
    ) -> list[Timeline]:
        """Of trajectories, by their letters."""
        return [self.timeline(name, trajectory, case, mask) for name, trajectory in trajectories.items()]


def panes_of(benchmark: BenchmarkType) -> Panes:
    return benchmark.pages.panes or Panes()


def unit_titles(units: Sequence[Evidence]) -> dict[str, str]:
    """Each unit's title by id, with as much more detail as it takes to make it unique."""
    titles = {
        unit.id: unit.title
        + (" (prior)" if unit.is_prior else " (follow-up)" if unit.is_follow_up else "")
        + " (time point unknown)" * unit.is_unplaced
        for unit in units
    }
    for detail in _DETAILS:
        before = Counter(titles.values())
        after = Counter((titles[unit.id], detail(unit)) for unit in units)
        for unit in units:
            if detail(unit) and after[titles[unit.id], detail(unit)] < before[titles[unit.id]]:
                titles[unit.id] += f", {detail(unit)}"
    return titles


def titles_in(case: BaseCase) -> dict[str, str]:
    """Where the case's text says "see Figure 2", that is what the unit is called."""
    if not case.cites_keys:
        return unit_titles(case.evidence)
    return {
        unit.id: " · ".join(dict.fromkeys(filter(None, (unit.key, unit.title, unit.view))))
        for unit in case.evidence
    }


@dataclass(frozen=True)
class Bar:
    """One entry of a differential, for review/_bars.jinja."""

    diagnosis: str
    percent: int | None
    # In points since the turn before; None for a diagnosis that was not there.
    change: int | None
    is_new: bool


def belief_bars(now: Sequence[Candidate], before: Sequence[Candidate], mask: Mask = str) -> list[Bar]:
    was = {normalise(text): percent for text, percent in _percents(before).items()}
    bars = []
    for text, percent in _percents(now).items():
        earlier = was.get(normalise(text))
        change = None if percent is None or earlier is None else percent - earlier
        if not is_padding(text):
            bars.append(Bar(mask(text), percent, change, is_new=bool(was) and normalise(text) not in was))
    return bars


def _percents(differential: Sequence[Candidate]) -> dict[str, int | None]:
    return {e.diagnosis: None if e.probability is None else round(e.probability * 100) for e in differential}
