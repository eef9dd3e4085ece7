"""The typed record that a revision stores."""

import re
from collections.abc import Mapping
from typing import Any, ClassVar, Literal, NamedTuple, Self

from pydantic import BaseModel, ConfigDict, Field

from cases.benchmark_types import DEFAULT_KIND, REGISTRY, BenchmarkType, benchmark_type
from scoring.text import normalise

Side = Literal["left", "right", "bilateral", "midline", "not_applicable"]
Need = Literal["essential", "optional", "unnecessary"]
Sex = Literal["", "female", "male", "other"]
Proof = Literal["", "imaging", "histology", "surgery", "laboratory", "follow_up"]

_NOT_IMAGING = re.compile("patholog(y|ic)|microscop|photo(?!n)|clinical|illustration|drawing|diagram")


class Record(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class Window(Record):
    """Values from half the width below the level to half above it span black to white."""

    level: float = Field(allow_inf_nan=False)
    width: float = Field(gt=0, allow_inf_nan=False)


class KeyImage(Record):
    """How a picture was rendered from its unit's stack."""

    frame: int = Field(ge=0)
    window: Window
    # The middle frame, taken so that the unit can be requested before anyone has picked one.
    automatic: bool = False


class StackRef(Record):
    """The full series behind a unit's key images. Readers can open it, and models never get it."""

    sha256: str
    pixels: str
    frames: int


class Picture(Record):
    """An image of a case. Its hashes are empty when the file was not supplied."""

    name: str
    sha256: str = ""
    # A hash of the decoded pixels, which survives saving the file again.
    pixels: str = ""
    key: KeyImage | None = None


class Figure(Record):
    """A captioned picture from the source's own list of figures."""

    name: str = ""
    caption: str = ""
    picture: Picture | None = None
    extra: dict[str, Any] = {}


class Evidence(Record):
    id: str
    key: str
    modality: str = ""
    acquisition: str = ""
    view: str = ""
    region: str = ""
    contrast: str = ""
    # Wordings of a request that get this unit. No question rests on them, and no agent sees them.
    aliases: tuple[str, ...] = ()
    # Positive for a prior examination, negative for a later follow-up; text when it is neither.
    time_past: float | str | None = None
    # Evidence that is text, such as a laboratory table with tabs or bars between its columns.
    text: str = ""
    caption: str = ""
    findings: tuple[str, ...] = ()
    pictures: tuple[Picture, ...] = ()
    stack: StackRef | None = None
    # Why the stack may show an identifier. Nobody but a curator sees it until one has cleared this.
    unconfirmed: str = ""
    # Its description and key image came from the files, and no curator has looked at them.
    proposed: bool = False
    # A keyed hash of the series or picture as it was imported, by which it is known even after a blackout.
    origin: str = ""
    cost: float | None = None
    need: Need = "optional"
    rank: float | None = None
    extra: dict[str, Any] = {}
    step_extra: dict[str, Any] = {}

    @property
    def images(self) -> list[Picture]:
        return [picture for picture in self.pictures if picture.sha256]

    @property
    def shown_stack(self) -> StackRef | None:
        return None if self.unconfirmed else self.stack

    @property
    def awaits_key_image(self) -> bool:
        has_a_choice = self.stack is not None and self.stack.frames > 1
        return has_a_choice and any(picture.key and picture.key.automatic for picture in self.pictures)

    @property
    def all_pixels(self) -> list[str]:
        return sorted(each.pixels for each in (*self.images, self.shown_stack) if each)

    @property
    def is_prior(self) -> bool:
        return isinstance(self.time_past, float) and self.time_past > 0

    @property
    def is_follow_up(self) -> bool:
        return isinstance(self.time_past, float) and self.time_past < 0

    @property
    def can_be_requested(self) -> bool:
        return bool(self.images or self.text) and not self.is_follow_up

    @property
    def is_imaging(self) -> bool:
        return _NOT_IMAGING.search(normalise(f"{self.modality} {self.acquisition}")) is None

    @property
    def title(self) -> str:
        return " · ".join(filter(None, (self.modality, self.acquisition))) or self.key

    def description(self) -> list[object]:
        """What the unit is, without what it shows."""
        words = (self.modality, self.acquisition, self.view, self.region, self.contrast)
        return [*map(normalise, words), self.time_past, *filter(None, [normalise(self.text)])]


class Site(Record):
    side: Side | None = None
    side_wording: str = ""
    region: str = ""
    substructure: str = ""


class Part(NamedTuple):
    """A text that only one kind of case has, and what a curator calls it."""

    label: str
    text: str
    # False where the text only says how things are arranged.
    is_written: bool = True


class BaseCase(Record):
    """What the cases of every kind of benchmark have."""

    # Whether its text names evidence by key, as in "see Figure 2".
    cites_keys: ClassVar[bool] = False
    # The fields that may never be empty, and what a curator calls them.
    required: ClassVar[dict[str, str]] = {"history": "a history", "diagnosis": "a diagnosis"}
    # Whether it is usual for several cases to have the same images and history.
    shares_material: ClassVar[bool] = False

    kind: str
    version: Literal[1] = 1
    title: str = ""
    history: str
    section: str = ""
    area: str = ""
    difficulty: str = ""
    rarity: str = ""
    age: float | None = None
    sex: Sex = ""
    source: str = ""
    licence: str = ""
    # An ISO date, or just its year, or its year and month.
    published: str = ""
    tags: tuple[str, ...] = ()
    diagnosis: str
    diagnosis_code: str = ""
    proof: Proof = ""
    site: Site = Site()
    other_sites: tuple[str, ...] = ()
    differential: tuple[str, ...] = ()
    # The letters of the differential's entries, where the source gave them.
    option_letters: tuple[str, ...] = ()
    # Prose under "0" to "3".
    diagnosis_rubric: dict[str, str] = {}
    location_rubric: dict[str, str] = {}
    # Answers that earn each grade.
    diagnosis_examples: dict[str, tuple[str, ...]] = {}
    location_examples: dict[str, tuple[str, ...]] = {}
    evidence: tuple[Evidence, ...] = ()
    alternatives: tuple[tuple[str, ...], ...] = ()
    figures: tuple[Figure, ...] = ()
    # Fields of the source that Workup does not interpret. They are written back on export.
    extra: dict[str, Any] = {}

    @property
    def benchmark(self) -> BenchmarkType:
        return benchmark_type(self.kind)

    @property
    def is_proved(self) -> bool:
        return self.proof not in ("", "imaging")

    @property
    def keys(self) -> dict[str, str]:
        return {unit.id: unit.key for unit in self.evidence}

    @property
    def requestable(self) -> list[Evidence]:
        return [unit for unit in self.evidence if unit.can_be_requested]

    def rubric(self, of: Literal["diagnosis", "location"]) -> dict[str, str]:
        """Each grade's prose followed by its examples, as a reader sees it."""
        prose, examples = getattr(self, f"{of}_rubric"), getattr(self, f"{of}_examples")
        such_as = {grade: f"For example: {'; '.join(texts)}." for grade, texts in examples.items() if texts}
        lines = {grade: f"{prose.get(grade, '')} {such_as.get(grade, '')}".strip() for grade in "3210"}
        return {grade: line for grade, line in lines.items() if line}

    def all_pictures(self) -> list[Picture]:
        listed = [figure.picture for figure in self.figures if figure.picture]
        return [picture for unit in self.evidence for picture in unit.pictures] + listed

    @property
    def headline(self) -> str:
        """What a list of cases calls it. It may give the answer away."""
        return self.diagnosis

    def own_texts(self) -> list[str]:
        """The texts that only this kind of case has, for searching and checking."""
        return []

    def own_counts(self) -> dict[str, int]:
        """How many parts it has, by their plural name, for an import's report."""
        return {}

    def posed(self) -> list[object]:
        """What it asks or claims besides its history and evidence. Whether it is usable rests on this."""
        return []

    def asked(self) -> list[object]:
        """The part of that which a model is shown."""
        return []

    @property
    def lead_in(self) -> str:
        """The first words that a blind reader gets."""
        return self.history

    def own_parts(self) -> dict[str, Part]:
        """For diffs and checks, each under an id that stays when the part moves."""
        return {}

    def own_lacks(self) -> dict[str, str]:
        """What keeps it from being read, each under an id that stays until that is put right."""
        return {}

    def own_ids(self) -> list[str]:
        """The ids of its parts, other than its evidence."""
        return []

    def with_references(self, new_id: Mapping[str, str]) -> Self:
        """With its own parts pointing at these ids of evidence, and no longer at any that is not listed."""
        return self

    def with_follow_up(self, unit_id: str) -> Self:
        """With a unit that has just been added as a follow-up put where it gives least away."""
        return self

    def with_history(self, history: str) -> Self:
        return self.model_copy(update={"history": history})


def load_case(data: Mapping[str, Any]) -> BaseCase:
    """Data of an unknown kind, or that is no object at all, fails as a workup."""
    kind = data.get("kind") if isinstance(data, Mapping) else None
    return benchmark_type(str(kind) if str(kind) in REGISTRY else DEFAULT_KIND).case_record.model_validate(
        data
    )
