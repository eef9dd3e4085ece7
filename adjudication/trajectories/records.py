"""The typed records that runs and trajectories store."""

from collections.abc import Callable, Mapping, Sequence, Set
from typing import Any, ClassVar, Literal, Self

from pydantic import Field

from cases.benchmark_types import DEFAULT_KIND, REGISTRY, BenchmarkType, benchmark_type
from cases.record_base import Record
from scoring.protocol import DEFAULT_BUDGET, DEFAULT_THRESHOLD, RevealRule
from scoring.text import join_parts, normalise

# What a judge takes a diagnosis for: the reference, acceptable, or neither.
DiagnosisLabel = Literal["E", "A", "U"]
PASSIVE_SETTINGS = ("history-only", "all-images-at-once", "random-order-reveal", "gold-order-reveal")
SETTINGS = ("official", "oracle-findings", *PASSIVE_SETTINGS)
# A spreadsheet's answers: one diagnosis, with no list, location or route.
FINAL_ANSWER = "final-answer"
# Ends the default name of a run whose requests reveal whole examinations.
WHOLE_EXAMINATIONS = " / whole examinations"


class RunSettings(Record):
    model: str
    setting: str = "official"
    budget: int = DEFAULT_BUDGET
    horizon: int = DEFAULT_BUDGET + 2
    threshold: float = DEFAULT_THRESHOLD
    judge_model: str = ""
    # Who played it here: "agent", "model" or "doctor". Empty for an imported run.
    player: str = ""
    # The version of the release whose cases it was played on. Empty for the cases as they stood.
    release: str = ""
    # Whether it was asked to point. Left out if not, so that earlier runs are written as they were.
    points: bool = Field(default=False, exclude_if=lambda points: not points)
    # What one request revealed. Left out at its default, likewise.
    reveal: RevealRule = Field(default="series", exclude_if=lambda rule: rule == "series")

    @property
    def stated_rule(self) -> dict[str, str]:
        """For a document about the run, which is as it always was under the default rule."""
        return self.model_dump(include={"reveal"})

    @property
    def is_passive(self) -> bool:
        return self.setting in PASSIVE_SETTINGS or self.is_final_answer

    @property
    def is_final_answer(self) -> bool:
        return self.setting == FINAL_ANSWER


class Candidate(Record):
    diagnosis: str
    probability: float | None = None


class Location(Record):
    laterality: str = ""
    region: str = ""
    substructure: str = ""

    @property
    def line(self) -> str:
        return join_parts(self.laterality, self.region, self.substructure)


class LesionPoint(Record):
    """Where a player puts the lesion on a picture that it was shown, as shares of its width and height."""

    evidence: str
    sha256: str
    x: float = Field(ge=0, le=1)
    y: float = Field(ge=0, le=1)
    # The picture's width and height in pixels, so that no score needs the picture itself.
    size: tuple[int, int]


class ExamRequest(Record):
    text: str
    # The id of the unit that came back, if any did.
    revealed: str | None = None
    refusal: str = ""
    # Our matcher, when the run was imported, would have answered otherwise.
    doubtful: bool = False
    # The rest of that unit's examination, as the case was grouped then. Left out where nothing else came.
    along: tuple[str, ...] = Field(default=(), exclude_if=lambda units: not units)

    @property
    def units(self) -> tuple[str, ...]:
        """All that came back."""
        return (self.revealed, *self.along) if self.revealed else ()


class Shown(Record):
    """A unit that came with a turn, and the hashes of the pictures that the model was given."""

    evidence: str
    pictures: tuple[str, ...] = ()


class Turn(Record):
    shown: tuple[Shown, ...] = ()
    differential: tuple[Candidate, ...]
    request: ExamRequest | None = None

    @property
    def diagnoses(self) -> list[str]:
        return [candidate.diagnosis for candidate in self.differential]


class Said(Record):
    speaker: str
    text: str


class BaseTrajectory(Record):
    """What one run did on one case. Every hook has a default."""

    # Whether `pictures` can have any. If not, its rows are never searched for one.
    holds_pictures: ClassVar[bool] = False

    kind: str
    version: Literal[1] = 1

    @property
    def benchmark(self) -> BenchmarkType:
        return benchmark_type(self.kind)

    @property
    def pictures(self) -> Sequence[str]:
        """The hashes of the pictures that it holds itself, and does not merely name as evidence."""
        return ()

    def pictures_apart_from(self, units: Set[str]) -> Sequence[str]:
        """Those, except for any that are known to be made from these units of evidence alone."""
        return self.pictures

    def sifted(self, sift: Callable[[str, str], str]) -> Self:
        """With its texts that no check of the case saw passed through ``sift``, each with its place."""
        return self

    def said_by_turn(self, pixels: Mapping[str, str]) -> Sequence[object]:
        """An entry for each item of its timeline, with nothing of who played it or how it was imported.

        ``pixels`` has the case's pictures by their hashes. Stored answers rest on this, so it never changes.
        """
        return [self.as_read().model_dump(mode="json", exclude_defaults=True)]

    def as_read(self) -> Self:
        """Without what its import added, so that it can be compared with its file."""
        return self


def load_trajectory(data: Mapping[str, Any]) -> BaseTrajectory:
    """Data of an unknown kind, or that is no object at all, gets the default kind's, which refuses it."""
    kind = str(data.get("kind")) if isinstance(data, Mapping) else ""
    return benchmark_type(kind if kind in REGISTRY else DEFAULT_KIND).trajectory_record.model_validate(data)


class EpisodeTrajectory(BaseTrajectory):
    """Turns of requesting hidden evidence, as the episode engine plays them."""

    turns: tuple[Turn, ...]
    location: Location = Location()
    # Left out where there is none, so that earlier trajectories are written as they were.
    point: LesionPoint | None = Field(default=None, exclude_if=lambda point: point is None)
    forced_stop: bool = False
    # The ids of the units that could be requested in this run, and of the imaging among them.
    pool: tuple[str, ...] = ()
    route: tuple[str, ...] = ()
    # What led to a final answer, in a run without requests. Left out where there is none.
    conversation: tuple[Said, ...] = Field(default=(), exclude_if=lambda said: not said)

    @property
    def exchanges(self) -> list[list[Said]]:
        """The conversation's turns, which come before ``turns``. Each starts when its opener speaks again."""
        opener = next((each.speaker for each in self.conversation if each.speaker), "")
        exchanges: list[list[Said]] = []
        for said in self.conversation:
            if not exchanges or (said.speaker == opener and exchanges[-1][-1].speaker not in (opener, "")):
                exchanges.append([])
            exchanges[-1].append(said)
        return exchanges

    def sifted(self, sift: Callable[[str, str], str]) -> Self:
        """The final answer may be quoted from the conversation."""
        if not self.conversation:
            return self
        said = (
            Said(speaker=sift(each.speaker, "messages"), text=sift(each.text, "messages"))
            for each in self.conversation
        )
        answers = (Candidate(diagnosis=sift(each, "messages")) for each in self.final.diagnoses)
        return self.model_copy(
            update={"conversation": tuple(said), "turns": (Turn(differential=tuple(answers)),)}
        )

    @property
    def final(self) -> Turn:
        return self.turns[-1]

    def said_by_turn(self, pixels: Mapping[str, str]) -> Sequence[object]:
        turns: list[list[object]] = [
            [
                [[shown.evidence, [pixels[sha256] for sha256 in shown.pictures]] for shown in turn.shown],
                [[normalise(entry.diagnosis), entry.probability] for entry in turn.differential],
                turn.request and normalise(turn.request.text),
            ]
            for turn in self.turns
        ]
        talk = ([[each.speaker, normalise(each.text)] for each in turn] for turn in self.exchanges)
        return [*talk, *turns[:-1], [turns[-1:], normalise(self.location.line), self.forced_stop]]


class Remark(Record):
    """What one of Workup's own judges says of one answer. The kind and subject are a question's."""

    kind: str
    subject: str
    score: int
    sure: bool
    reason: str


class VerdictRecord(Record):
    """An automatic judge's grades for one trajectory, as it gave them. Texts are normalised."""

    diagnosis: int | None = None
    location: int | None = None
    differential: int | None = None
    grades: dict[str, int] = {}
    labels: dict[str, DiagnosisLabel] = {}
    # Workup's own judges give these two, and none of the above.
    version: str = ""
    remarks: tuple[Remark, ...] = ()
