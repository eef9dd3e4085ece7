"""How well one unit answers one requested examination."""

from dataclasses import dataclass

from scoring.matching.examinations import Examination, takes_contrast
from scoring.matching.vocabulary import IMAGING, NUCLEAR, REGIONS, TECHNIQUES, UNLISTED, enclosing

_X_RAY = {"radiography", "fluoroscopy"}
_VASCULAR = {"angiography", "venography"}
# Their pictures differ with contrast. A request for another sequence "with contrast" is content without.
_SHOW_ENHANCEMENT = {"T1", "vessel wall imaging"}


@dataclass(frozen=True)
class Fit:
    """Lower is better throughout."""

    # Above zero it is a stand-in, which is given only if the case has nothing closer, revealed or not.
    distance: int
    # Planes and details that were asked for and that it lacks.
    lacks: int
    preference: tuple[int, ...]


@dataclass(frozen=True)
class Misfit:
    # How many of the checks it passed, which tells the nearest miss.
    passed: int
    why: str


def fit(asked: Examination, unit: Examination) -> Fit | Misfit:
    checks = (
        ("it is another modality", _modality),
        ("it is of another region", _region),
        ("it is of the other side", _side),
        ("it is another sequence or technique", _technique),
        ("its contrast differs", _contrast),
        ("it is from another time", _time),
    )
    distance = 0
    for passed, (why, check) in enumerate(checks):
        if (step := check(asked, unit)) is None:
            return Misfit(passed, why)
        distance += step
    lacks = len(asked.of_kind("detail") - unit.techniques) + bool(
        asked.planes and not asked.planes & unit.planes
    )
    preference = (
        -len(asked.of_kind("sequence", "special") & unit.techniques),
        bool(unit.of_kind("special") - asked.techniques),
        lacks,
        -max((len(enclosing(region)) for region in asked.regions & unit.regions), default=0),
        not asked.contrast and unit.contrast == "with",
    )
    return Fit(distance, lacks, preference)


def _modality(asked: Examination, unit: Examination) -> int | None:
    if asked.modalities & unit.modalities:
        return 0
    # Contrast studies are filed under either name.
    if asked.modalities & _X_RAY and unit.modalities & _X_RAY and asked.of_kind("special") & unit.techniques:
        return 0
    if asked.modalities == {"radiography"} and "mammography" in unit.modalities and "breast" in asked.regions:
        return 0
    return None


def _region(asked: Examination, unit: Examination) -> int | None:
    if not asked.regions or not (unit.modalities <= IMAGING or unit.regions):
        return 0
    if not unit.regions:
        return 1
    if UNLISTED in asked.regions | unit.regions:
        return 1 if asked.words & unit.words or "whole body" in unit.regions else None
    around_unit = frozenset().union(*map(enclosing, unit.regions))
    around_asked = frozenset().union(*map(enclosing, asked.regions))
    if asked.regions & around_unit:
        return 0
    if holding := unit.regions & around_asked:
        if "Doppler" in asked.techniques - unit.techniques and "neck vessels" in asked.regions:
            return None
        return 0 if "spine" in holding else 1
    if "whole body" in unit.regions:
        return None if "radiography" in unit.modalities else 1
    if "whole body" in asked.regions and (unit.modalities & NUCLEAR or asked.of_kind("special")):
        return 1
    if "DSA" in unit.modalities and all(
        each & {"brain", "neck", "face"} for each in (around_asked, around_unit)
    ):
        return 2
    near = {each for region in asked.regions for each in REGIONS[region].get("near", ())}
    return 2 if near & unit.regions else None


def _side(asked: Examination, unit: Examination) -> int | None:
    return None if asked.side and unit.side and asked.side != unit.side else 0


def _technique(asked: Examination, unit: Examination) -> int | None:
    wanted, has = asked.of_kind("sequence", "special"), unit.of_kind("sequence", "special")
    if has and has <= asked.unwanted:
        return None
    if "DSA" in unit.modalities:
        wanted -= {"angiography"}
        has -= {"angiography"}
    if not wanted:
        # Any sequence is part of "an MRI", but an angiogram is not what "a CT" or "an enhanced MRI" means.
        is_broad = unit.modalities & {"MRI", *NUCLEAR} and asked.contrast != "with"
        is_special = has and has <= unit.of_kind("special")
        if "guidance" in has:
            return 2
        return 1 if is_special and not is_broad else 0
    if wanted & has:
        return 0
    if any(near in unit.techniques for name in wanted for near in TECHNIQUES[name].near):
        return 2
    if "perfusion" in wanted and "dynamic" in unit.techniques and "dynamic" in asked.techniques:
        return 2
    # A unit that does not say how it was made may hold any routine sequence.
    is_routine = asked.of_kind("sequence") or unit.modalities & {"DSA", "fluoroscopy", "scintigraphy"}
    is_named_otherwise = unit.words and not unit.modalities <= IMAGING and "CSF" not in unit.modalities
    if "CSF" in unit.modalities or (is_routine and not has and not is_named_otherwise):
        return 2
    return None


def _contrast(asked: Examination, unit: Examination) -> int | None:
    if not takes_contrast(unit) or asked.contrast in ("", "with and without"):
        return 0
    if unit.contrast in (asked.contrast, "with and without"):
        return 0
    if not unit.contrast:
        is_enhanced = "CT" in unit.modalities and unit.techniques & {*_VASCULAR, "perfusion"}
        if is_enhanced:
            return 0 if asked.contrast == "with" else None
        return 1
    shared = asked.of_kind("sequence", "special") & unit.techniques
    if "MRI" in unit.modalities and asked.contrast == "with" and shared - _SHOW_ENHANCEMENT:
        return 1 if asked.of_kind("sequence", "special") == shared else 0
    return None


def _time(asked: Examination, unit: Examination) -> int | None:
    if asked.time in ("prior", "later"):
        return 0 if unit.time == asked.time else None
    if unit.time == "prior":
        return 1 if asked.time == "either" else None
    return 0
