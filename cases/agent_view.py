"""Exactly what a model, and the matcher of its requests, is given. The preview and leak check rest on it."""

from dataclasses import dataclass

from cases.evidence import Evidence
from cases.records import BaseCase
from scoring.matching.examinations import Unit

_CONTRAST = {"YES": "with contrast", "NO": "without contrast", "MIXED": "with and without contrast"}


@dataclass(frozen=True)
class Opening:
    history: str
    budget: int
    hidden_units: int
    priors: tuple[str, ...]


@dataclass(frozen=True)
class Reveal:
    description: str
    text: str
    # Hashes, since a file's name can give the diagnosis away.
    pictures: tuple[str, ...]


def opening(case: BaseCase, budget: int) -> Opening:
    units = case.requestable
    return Opening(case.history, budget, len(units), tuple(describe(u) for u in units if u.is_prior))


def reveal(unit: Evidence) -> Reveal:
    return Reveal(describe(unit), unit.text, tuple(picture.sha256 for picture in unit.images))


def describe(unit: Evidence) -> str:
    contrast = _CONTRAST.get(unit.contrast, unit.contrast)
    when = "prior examination" if unit.is_prior else "current"
    return ", ".join(filter(None, (unit.modality, unit.acquisition, unit.region, contrast, when)))


def inventory(case: BaseCase) -> list[Unit]:
    """In the case's own order. An order by need or tier would give the gold away."""
    return [as_unit(evidence) for evidence in case.requestable]


def as_unit(evidence: Evidence) -> Unit:
    return Unit(
        id=evidence.id,
        modality=evidence.modality,
        acquisition=evidence.acquisition,
        view=evidence.view,
        region=evidence.region,
        contrast=evidence.contrast,
        is_prior=evidence.is_prior,
        aliases=evidence.aliases,
    )
