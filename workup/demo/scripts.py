"""The demo's cases and simulated workups, as typed records of the files under ``data``."""

import tomllib
from functools import cache
from importlib.resources import files
from string import ascii_lowercase
from typing import Any

import numpy as np

from workup.demo.phantoms.atlas import Record
from workup.demo.phantoms.pictures import View, in_picture


class Examination(Record):
    modality: str
    acquisition: str
    contrast: str
    sequences: tuple[str, ...]


class Evidence(Record):
    examination: str
    levels: tuple[str, ...]
    order: int | None = None
    essential: bool = False
    disease: str | None = None  # when it was taken at another stage of the illness
    days_ago: int | None = None  # negative for a later follow-up
    has_series: bool = False
    # The lesion on its first picture: the least x and y, and the greatest, in the phantoms' millimetres.
    lesion: tuple[float, float, float, float] | None = None
    is_picked: bool = False  # by the curator, in place of the protocol's image
    caption: str
    findings: tuple[str, ...]

    @property
    def can_be_requested(self) -> bool:
        return (self.days_ago or 0) >= 0


class Site(Record):
    laterality: str
    region: str
    substructure: str

    def __str__(self) -> str:
        return f"{self.laterality} | {self.region} | {self.substructure}"


class Case(Record):
    id: str
    title: str
    disease: str
    history: str
    diagnosis: str
    differential: tuple[str, ...]
    difficulty: str
    rarity: str
    site: Site
    diagnosis_rubric: dict[str, str]
    location_rubric: dict[str, str]
    evidence: tuple[Evidence, ...]

    @property
    def figures(self) -> dict[int, Evidence]:
        return dict(enumerate(self.evidence, 1))

    @property
    def lesion_figure(self) -> int:
        """The one on whose first picture readers mark the lesion."""
        return next(figure for figure, unit in self.figures.items() if unit.lesion)

    def lesion_box(self) -> dict[str, int]:
        corners = np.array(self.figures[self.lesion_figure].lesion, float).reshape(2, 2)
        (x, y), (right, bottom) = in_picture(corners, self.id, self.disease).round().astype(int).tolist()
        return {"x": x, "y": y, "width": right - x, "height": bottom - y}

    def pictures(self, figure: int) -> dict[str, View]:
        """A figure's pictures by relative path. The paths say nothing of what they show."""
        unit = self.figures[figure]
        views = [
            View(disease=unit.disease or self.disease, level=level, sequence=sequence)
            for level in unit.levels
            for sequence in examinations()[unit.examination].sequences
        ]
        return {
            f"images/{self.id}/f{figure}_{letter}.png": view
            for letter, view in zip(ascii_lowercase, views, strict=False)
        }


class DraftFigure(Record):
    description: str
    sequence: str
    level: str
    caption: str


class Draft(Record):
    disease: str
    history: str
    diagnosis: str
    differential: str
    site: dict[str, str] = {}
    evidence: tuple[DraftFigure, ...]


class Diagnosis(Record):
    text: str
    grade: int


class Turn(Record):
    percent: dict[str, int]  # by key of a diagnosis, the likeliest first
    request: str | None = None
    figure: int | None = None  # what the request was taken to mean, if anything
    ambiguous: bool = False


class Trajectory(Record):
    turns: tuple[Turn, ...]
    location: Site
    location_grade: int
    list_grade: int


class Workups(Record):
    """What each simulated model did with one case."""

    diagnoses: dict[str, Diagnosis]
    trajectories: dict[str, Trajectory]
    failures: dict[str, str] = {}

    def differential(self, turn: Turn) -> dict[str, float]:
        return {self.diagnoses[key].text: percent / 100 for key, percent in turn.percent.items()}


def _read(path: str) -> dict[str, Any]:
    return tomllib.loads(files("workup.demo").joinpath(f"data/{path}.toml").read_text("utf-8"))


@cache
def examinations() -> dict[str, Examination]:
    return {name: Examination.model_validate(entry) for name, entry in _read("examinations").items()}


@cache
def cases() -> tuple[Case, ...]:
    names = sorted(file.name for file in files("workup.demo").joinpath("data/cases").iterdir())
    ids = [name.removesuffix(".toml") for name in names if name.endswith(".toml")]
    return tuple(Case.model_validate({"id": case_id, **_read(f"cases/{case_id}")}) for case_id in ids)


def drafts() -> dict[str, Draft]:
    return {key: Draft.model_validate(entry) for key, entry in _read("drafts").items()}


@cache
def workups(case_id: str) -> Workups:
    return Workups.model_validate(_read(f"runs/{case_id}"))


def model_names() -> list[str]:
    return sorted({name for case in cases() for name in workups(case.id).trajectories})
