"""Describing evidence that came with words and no tags, and grouping loose pictures into series."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import asdict
from typing import Any

from cases.evidence import Evidence
from cases.imaging.captions import time_past
from cases.imaging.doubts import without_doubts
from cases.imaging.slices import Proposal
from cases.imaging.text_proposals import describe
from scoring.text import normalise

__all__ = ["describe", "described", "group_pictures", "with_current"]

_CONTRASTS = {"yes": "with contrast", "no": "without contrast"}


def described(unit: Evidence, *descriptions: str) -> Evidence:
    """The unit with its empty fields proposed, from the descriptions, its caption and its files' names."""
    if unit.text and not unit.pictures:
        return unit
    found: dict[str, Any] = asdict(_proposal(unit, descriptions))
    # A stack's dates have placed it, and what the source asks for is no follow-up.
    if not unit.stack and unit.need != "essential" and unit.rank is None:
        found["time_past"] = _time_past(unit, descriptions)
    changes = {name: value for name, value in found.items() if value and getattr(unit, name) in ("", None)}
    return unit.model_copy(update=changes | {"proposed": True}) if changes else unit


def _proposal(unit: Evidence, descriptions: Sequence[str]) -> Proposal:
    contrast = _CONTRASTS.get(unit.contrast.strip().casefold(), unit.contrast)
    lines = [line for text in descriptions for line in text.splitlines()[:20]]
    texts = [unit.modality, unit.acquisition, unit.view, unit.region, contrast, *lines, unit.caption]
    found = describe(*texts)
    # A file's name may add to the rest, and is not trusted to gainsay it.
    names = [picture.name for picture in unit.pictures[:50] if not picture.is_from_stack]
    fuller = describe(*texts, *names)
    is_fuller = all(getattr(fuller, name) for name, value in asdict(found).items() if value)
    found = fuller if is_fuller else found
    return found if unit.stack else without_doubts(found, unit.caption, [*lines, *names])


def _time_past(unit: Evidence, descriptions: Sequence[str]) -> float | None:
    names = (picture.name for picture in unit.pictures[:1])
    return next(filter(None, map(time_past, (unit.caption, *descriptions, *names))), None)


def with_current(units: Sequence[Evidence], given: Sequence[Evidence]) -> list[Evidence]:
    """A case needs imaging of its own time. If captions leave it none, the nearest takes that place.

    ``given`` is the evidence as the source had it. Its own time points stand.
    """
    imaging = [unit for unit in units if unit.is_imaging and unit.pictures]
    times = [unit.time_past for unit in imaging if isinstance(unit.time_past, float)]
    if not times or len(times) < len(imaging) or any(unit.time_past for unit in given):
        return list(units)
    later = [time for time in times if time < 0]
    nearest = max(later) if later else min(times)
    return [
        unit.model_copy(update={"time_past": None}) if unit.time_past == nearest else unit for unit in units
    ]


def group_pictures(pictures: Iterable[tuple[Evidence, str]]) -> list[Evidence]:
    """Series, from a unit for each loose picture and the source's description of it.

    They are numbered from "u1" and "Figure 1", in the order of their first pictures.
    """
    given = list(pictures)
    units = [(described(unit, description), description) for unit, description in given]
    kinds = [_kind(unit, description) or index for index, (unit, description) in enumerate(units)]
    regions: dict[Hashable, set[str]] = {}
    for kind, (unit, _) in zip(kinds, units, strict=True):
        regions.setdefault(kind, set()).update(filter(None, [normalise(unit.region)]))
    groups: dict[Hashable, list[Evidence]] = {}
    for kind, (unit, _) in zip(kinds, units, strict=True):
        # A series' region is often named in only one of its captions.
        groups.setdefault((kind, len(regions[kind]) > 1 and normalise(unit.region)), []).append(unit)
    series = [_joined(group, number) for number, group in enumerate(groups.values(), 1)]
    return with_current(series, [unit for unit, _ in given])


def _kind(unit: Evidence, description: str) -> Hashable:
    """What the pictures of one series share. None where too little is known to join it to another."""
    if unit.stack or unit.text:
        return None
    is_mr = describe(unit.modality).modality == "MRI"
    is_known = unit.modality and (unit.acquisition or (unit.view and not is_mr))
    # The source's own name for a series holds its pictures together, unless it is only a modality.
    name = normalise(description)
    is_named = any(len(line.split()) > 1 for line in description.splitlines()) or not unit.modality
    if not (is_known or (name and is_named)):
        return None
    view = describe(unit.view).view or unit.view
    fields = map(normalise, (unit.modality, unit.acquisition, view, unit.contrast, unit.examination))
    is_misfiled = not unit.region and any(describe(line).region for line in description.splitlines()[:20])
    return *fields, unit.time_past, is_misfiled, "" if is_known else name


def _joined(units: Sequence[Evidence], number: int) -> Evidence:
    """Each field is the first that a picture has. Lists and captions are put together."""
    first = {
        name: getattr(unit, name) for unit in units[::-1] for name in unit.model_dump(exclude_defaults=True)
    }
    together = {
        "id": f"u{number}",
        "key": f"Figure {number}",
        "pictures": tuple(picture for unit in units for picture in unit.pictures),
        "caption": "\n".join(dict.fromkeys(unit.caption for unit in units if unit.caption)),
        "findings": tuple(dict.fromkeys(finding for unit in units for finding in unit.findings)),
        "aliases": tuple(dict.fromkeys(alias for unit in units for alias in unit.aliases)),
        "extra": _extras(units),
    }
    if any(unit.need == "essential" for unit in units):
        together["need"] = "essential"
    return units[0].model_copy(update=first | together)


def _extras(units: Sequence[Evidence]) -> dict[str, Any]:
    """A field in which the pictures differ becomes a list, with a value for each."""
    names = dict.fromkeys(name for unit in units for name in unit.extra)
    values = {name: [unit.extra.get(name) for unit in units] for name in names}
    return {name: each[0] if each.count(each[0]) == len(each) else each for name, each in values.items()}
