"""The order in which the room hangs a case's series, and which of them belong side by side.

It rests only on what each series is called. The order of the record, the proposed need and the proposed step
could each tell a reader what the curator thinks, so none of them is used.

The head comes before the spine and body, CT before MRI, and axial before coronal and sagittal. Each prior
follows its current series. Follow-ups, pathology and results come last.
"""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from cases.evidence import Evidence

_MODALITIES = (r"\bct", r"\bmr")
_PLANES = ("^(ax|tra)", "^cor", "^sag")
# Whatever is not named here is taken for the head, and comes first.
_OTHER_REGIONS = ("spin(e|al)|cervical|lumbar", "chest|thora|lung|abdom|pelvi")
# By their place on the wall, and listed so that the first to match is right: "T2 FLAIR" is no T2.
_SEQUENCES = {
    r"angiogra|venogra|perfusion|time.of.flight|\b(tof|mr[av]|ct[apv])\b": 6,
    r"dwi|diffusion|\badc|\btrace\b": 3,
    r"\bswi|suscept|t2 ?(\*|star)": 4,
    r"\bt1(?!\d)|mp.?rage|spgr": 0,
    "flair|fluid.attenuated": 2,
    r"\bt2(?!\d)": 1,
}
_ANY_OTHER = 5
_ADC = re.compile(r"\badc|apparent diffusion")
_WITHOUT_CONTRAST = re.compile(r"\b(non|pre|without|no).?(contrast|gad|enhanc)|unenhanced")
_WITH_CONTRAST = re.compile(r"contrast|\bgad|\bgd\b|enhanced|\bpost\b|\+ ?c\b|\bc\+")


class _Place(NamedTuple):
    region: int
    modality: tuple[int, str]
    plane: int
    sequence: int
    # An ADC map after its DWI, and the series with contrast after the one without.
    is_second: bool

    @property
    def family(self) -> tuple[object, ...]:
        return self[:-1]


def hung(units: Sequence[Evidence]) -> list[Evidence]:
    def order(unit: Evidence) -> tuple[object, ...]:
        place, has_images = _place_of(unit), bool(unit.images or unit.shown_stack)
        words = f"{unit.acquisition} {unit.view} {unit.region}".casefold()
        # What can be asked for comes before a follow-up.
        group = (not has_images, not unit.is_imaging, unit.is_follow_up or unit.is_unplaced)
        return (*group, place.family, _age(unit), place.is_second, words, len(unit.key), unit.key, unit.id)

    return sorted(units, key=order)


def partners(units: Sequence[Evidence]) -> dict[str, str]:
    """The unit to compare each with: itself at another time, or else the other half of its pair."""
    placed = [(unit, _place_of(unit)) for unit in units if unit.is_imaging]
    found = {}
    for unit, place in placed:
        family = [(other, its) for other, its in placed if its.family == place.family]
        then = [other for other, its in family if its == place and _age(other) != _age(unit)]
        halves = [other for other, its in family if its != place and _age(other) == _age(unit)]
        # Two series are not the same just because neither is known here.
        if place.sequence >= _ANY_OTHER:
            then = [other for other in then if other.acquisition.casefold() == unit.acquisition.casefold()]
        if partner := next(iter(then + halves), None):
            found[unit.id] = partner.id
    return found


def _age(unit: Evidence) -> float:
    return abs(unit.time_past) if isinstance(unit.time_past, float) else 0


def _place_of(unit: Evidence) -> _Place:
    texts = (unit.region, unit.modality, unit.view, unit.acquisition, unit.contrast)
    return _place(*(text.casefold().replace("_", " ").strip() for text in texts))


@lru_cache(maxsize=1024)
def _place(region: str, modality: str, view: str, acquisition: str, contrast: str) -> _Place:
    sequence = next((n for words, n in _SEQUENCES.items() if re.search(words, acquisition)), _ANY_OTHER)
    is_named_enhanced = _WITH_CONTRAST.search(acquisition) and not _WITHOUT_CONTRAST.search(acquisition)
    known = _first_match(_MODALITIES, modality)
    return _Place(
        region=(_first_match(_OTHER_REGIONS, region) + 1) % (len(_OTHER_REGIONS) + 1),
        modality=(known, "" if known < len(_MODALITIES) else modality),
        plane=_first_match(_PLANES, view),
        sequence=sequence,
        is_second=bool(_ADC.search(acquisition) or contrast == "yes" or is_named_enhanced),
    )


def _first_match(patterns: Sequence[str], text: str) -> int:
    return next((index for index, each in enumerate(patterns) if re.search(each, text)), len(patterns))
