"""What a picture is, from its description, caption or file name. No word of those is copied."""

from collections.abc import Iterable
from dataclasses import asdict

from cases.imaging.proposals import _contrast_in, _term_for
from cases.imaging.slices import Proposal
from cases.records import Evidence


def describe(*texts: str) -> Proposal:
    """The most trusted text comes first."""
    mr, ct = _term_for("mr", *texts), _term_for("ct", *texts)
    contrast = next(filter(None, map(_contrast_in, texts)), "")
    modality = "MRI" if mr else ""
    return Proposal(modality, mr or ct, _term_for("planes", *texts), _term_for("regions", *texts), contrast)


def described(unit: Evidence, *texts: str) -> Evidence:
    """The unit with its empty fields proposed: from the texts, its caption and its pictures' names."""
    found = describe(*texts, unit.caption, *(picture.name for picture in unit.pictures))
    changes = {name: value for name, value in asdict(found).items() if value and not getattr(unit, name)}
    return unit.model_copy(update=changes | {"proposed": True}) if changes else unit


def group_pictures(pictures: Iterable[tuple[Evidence, str]]) -> list[Evidence]:
    """Series, from a unit for each loose picture and the source's description of it.

    They are numbered from "u1" and "Figure 1", in the order of their first pictures.
    """
    groups: dict[object, list[Evidence]] = {}
    for index, (unit, description) in enumerate(pictures):
        unit = described(unit, description)
        groups.setdefault(repr(unit.description()) if unit.acquisition else index, []).append(unit)
    return [
        units[0].model_copy(
            update={
                "id": f"u{number}",
                "key": f"Figure {number}",
                "pictures": tuple(picture for unit in units for picture in unit.pictures),
                "caption": "\n".join(dict.fromkeys(unit.caption for unit in units if unit.caption)),
            }
        )
        for number, units in enumerate(groups.values(), 1)
    ]
