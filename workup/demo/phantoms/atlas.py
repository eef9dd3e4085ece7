"""The phantoms' data files, as typed records: tissues, sequences, slice levels and patients."""

import tomllib
from functools import cache
from importlib.resources import files
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict

Point = tuple[float, float]
# Planes that say what a pixel is made of, so that disease can keep to white matter or to a vessel.
Trait = Literal["brain", "cortex", "white", "sulcus", "artery", "cavity"]


def _split_points(text: str) -> list[list[str]]:
    return [pair.split(",") for pair in text.split()]


Curve = Annotated[tuple[Point, ...], BeforeValidator(_split_points)]


class Record(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class Shape(Record):
    """A patch of one tissue. Lengths are in millimetres, and a curve is written ``"x,y x,y ..."``."""

    tissue: str = "csf"
    outline: Curve = ()
    half: Curve = ()  # from midline to midline, closed by its mirror image
    line: Curve = ()
    width: float = 1
    ellipse: tuple[float, float, float, float, float] | None = None  # x, y, two radii, degrees clockwise
    grow: float = 0  # moves a closed edge outwards
    rough: float = 0  # how far the edge wanders; shapes on the same curve wander together
    soft: float = 0
    opacity: float = 1
    patchy: tuple[float, float] | None = None  # size of the patches, and the noise level that they exceed
    folia: Point | None = None  # keeps only thin arcs around this centre
    within: Trait | None = None
    sprout: float = 0  # depth of the sulci that leave a fissure


class Level(Record):
    """The patient's left half of one axial slice, in painting order."""

    vault: Curve
    temporalis: float = 0
    skull_base: tuple[Shape, ...] = ()
    cerebrum: Curve = ()  # where it does not fill the vault
    sulcal_depth: float
    fissures: tuple[Shape, ...] = ()
    structures: tuple[Shape, ...]


class Push(Record):
    """Mass effect: tissue moves by up to ``mm``, away from ``at`` or else along ``towards``."""

    at: Point
    reach: Point
    mm: float
    towards: Point | None = None
    from_skull: bool = False  # an extra-axial mass lifts the brain off the bone


class Disease(Record):
    """One slice's disease: changes in the tissue, then mass effect, then the masses that cause it."""

    changes: tuple[Shape, ...] = ()
    pushes: tuple[Push, ...] = ()
    masses: tuple[Shape, ...] = ()


class Sequence(Record):
    signal: str
    window: Point  # the values shown as black and as white
    blur: float
    noise: float
    grain: float
    texture: float
    magnetic: bool = True


class Tissues(Record):
    signals: tuple[str, ...]
    values: dict[str, tuple[float, ...]]
    traits: dict[Trait, tuple[str, ...]]


def _read(*path: str) -> dict[str, Any]:
    return tomllib.loads(files("workup.demo").joinpath("/".join(("data/phantoms", *path))).read_text("utf-8"))


@cache
def tissues() -> Tissues:
    return Tissues.model_validate(_read("tissues.toml"))


@cache
def sequences() -> dict[str, Sequence]:
    return {name: Sequence.model_validate(entry) for name, entry in _read("sequences.toml").items()}


@cache
def level(name: str) -> Level:
    return Level.model_validate(_read("levels", f"{name}.toml"))


@cache
def diseases() -> dict[str, dict[str, Disease]]:
    """By disease, then by level. A level that is left out is normal."""
    return {
        name: {level_name: Disease.model_validate(entry) for level_name, entry in levels.items()}
        for name, levels in _read("diseases.toml").items()
    }
