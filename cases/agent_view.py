"""Exactly what a model is given. The editor's preview and the leak check both rest on this."""

from dataclasses import dataclass

from cases.records import BaseCase, Evidence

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
