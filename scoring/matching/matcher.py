"""Deciding which hidden unit a request gets, and saying why.

A unit must have the modality, the region or a part of it, the side, an overlapping spinal level, one of any
named sequences, and the contrast and time point that were asked for. "Angiography" alone means by catheter.
A compound request gets its first available examination. If the closest units are revealed, nothing is.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import chain

from scoring.matching.examinations import (
    THIN_SPIN_ECHO,
    Examination,
    Match,
    Request,
    Unit,
    parse_request,
    parse_unit,
    takes_contrast,
)
from scoring.matching.levels import SEGMENTS
from scoring.matching.vocabulary import (
    IMAGING,
    LONGEST_REQUEST,
    NUCLEAR,
    REGIONS,
    TECHNIQUES,
    UNLISTED,
    enclosing,
    words_of,
)

_X_RAY = {"radiography", "fluoroscopy"}
_VASCULAR = {"angiography", "venography"}
# Their pictures differ with contrast. A request for another sequence "with contrast" is content without.
_SHOW_ENHANCEMENT = {"T1", "vessel wall imaging"}

# Runs record it. Raise it with any change, to the code or the vocabularies, that can change a match.
VERSION = "5"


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
        ("it is of another spinal level", _level),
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
        "CISS" in unit.techniques - asked.techniques and "T2" in asked.techniques,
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


def _level(asked: Examination, unit: Examination) -> int | None:
    if not (asked.levels and unit.levels and unit.modalities <= IMAGING):
        return 0
    shares_more = any("spine" not in enclosing(region) for region in asked.regions & unit.regions)
    return 0 if shares_more or _vertebrae(asked) & _vertebrae(unit) else None


def _vertebrae(examination: Examination) -> frozenset[int]:
    """In "cervical spine and T4", the cervical spine is meant whole."""
    named = (SEGMENTS[region] for region in examination.regions & SEGMENTS.keys())
    return examination.levels.union(*filter(examination.levels.isdisjoint, named))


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
    # "SPACE" alone is content with any weighting of it.
    if "CISS" in wanted and THIN_SPIN_ECHO in asked.techniques & unit.techniques:
        return 1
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


def match(request: str, units: Sequence[Unit], revealed: Collection[str]) -> Match:
    """``units`` are all that can be requested, in the case's own order, which breaks ties."""
    if len(request) > LONGEST_REQUEST:
        # A part that is not read may take back what the rest asks for.
        why = f"The request is too long to read: it has over {LONGEST_REQUEST:,} characters."
        return Match(None, why, "not_an_examination")
    wording = _wording(request)
    if not wording:
        return Match(None, "The request is empty.", "empty")
    parsed = parse_request(request)
    if named := [unit for unit in units if _is_alias(wording, parsed, unit)]:
        return _first_hidden(named, revealed, "The request is an alias.")
    described = _described(units)
    if not parsed.examinations:
        if named := [unit for unit, each in described.items() if _shares_wording(parsed, each)]:
            return _first_hidden(
                named, revealed, "The request repeats the description of a series or result."
            )
        return Match(None, "The request names no examination that the matcher knows.", "not_an_examination")

    reading = f"Read as {'; or '.join(map(str, parsed.examinations))}."
    fitting = [unit for asked in parsed.examinations for unit in _fitting(asked, described, revealed)]
    if [asked.of_kind("sequence", "special") for asked in parsed.examinations] == [{"DWI"}]:
        fitting.sort(key=lambda unit: _is_adc_alone(unit.acquisition) != _is_adc_alone(request))
    if fitting:
        return _first_hidden(list(dict.fromkeys(fitting)), revealed, reading)
    return Match(None, f"{reading} {_nearest_miss(parsed.examinations[0], described)}", "unavailable")


def _wording(text: str) -> list[str]:
    return [word for word in words_of(text) if word.isalnum()]


def _is_adc_alone(text: str) -> bool:
    """The map counts as DWI, but a case may hold the two as separate series."""
    words = set(" ".join(_wording(text)).replace("apparent diffusion", "adc").split())
    return "adc" in words and words.isdisjoint(("dwi", "dw", "diffusion"))


@lru_cache(maxsize=4096)
def _parsed_alias(alias: str) -> tuple[list[str], Request]:
    return _wording(alias), parse_request(alias)


def _is_alias(wording: list[str], request: Request, unit: Unit) -> bool:
    return any(
        wording == words or (request.gist and request == alias)
        for words, alias in map(_parsed_alias, unit.aliases)
    )


def _shares_wording(request: Request, unit: Examination) -> bool:
    """For tests that the vocabulary does not know."""
    words = {term.name for term in request.gist if term.kind == "word"}
    shared = {word for word in words & unit.words if len(word) > 2}
    is_enough = 2 * len(shared) > min(len(words), len(unit.words))
    return is_enough and not unit.modalities & IMAGING and unit.time != "prior"


def _described(units: Sequence[Unit]) -> dict[Unit, Examination]:
    """Imaging without a region is taken to be of the regions in the rest of the case."""
    described = {unit: parse_unit(unit) for unit in units}
    regions = frozenset().union(*(each.regions for each in described.values()))
    return {
        unit: replace(each, regions=regions)
        if each.modalities & {"CT", "MRI"} and not each.regions and not unit.region.strip()
        else each
        for unit, each in described.items()
    }


def _fitting(asked: Examination, described: dict[Unit, Examination], revealed: Collection[str]) -> list[Unit]:
    """The units that answer it, revealed or not, the best first."""
    fits = {unit: found for unit, each in described.items() if isinstance(found := fit(asked, each), Fit)}
    if not fits or _is_a_second_look(asked, described, revealed):
        return []
    closest = min(found.distance for found in fits.values())
    best = sorted((unit for unit in fits if fits[unit].distance == closest), key=lambda u: fits[u].preference)
    phases = [best]
    if asked.contrast == "with and without":
        phases = _by_phase(best, described, revealed)
        # A named sequence still comes first, and an angiogram that was not asked for last.
        best = sorted(chain(*phases), key=lambda unit: fits[unit].preference[:2])
    fewest = {unit: min(fits[each].lacks for each in phase) for phase in phases for unit in phase}
    exact = [unit for unit in best if fits[unit].lacks == fewest[unit]]
    names_one_series = len(asked.of_kind("sequence", "special")) == 1 or asked.modalities != {"MRI"}
    # Asking again for the axial T2 does not get the sagittal one.
    return exact if names_one_series and all(unit.id in revealed for unit in exact) else best


def _by_phase(
    units: list[Unit], described: dict[Unit, Examination], revealed: Collection[str]
) -> list[list[Unit]]:
    """For "with and without": an enhanced series first, and then the one that it is read against."""
    units = sorted(units, key=lambda unit: not _shows_enhancement(described[unit]))
    enhanced = [unit for unit in units if described[unit].contrast in ("with", "with and without")]
    plain = [unit for unit in units if unit not in enhanced]
    is_half_done = any(unit.id in revealed for unit in enhanced) and plain and plain[0].id not in revealed
    return [plain, enhanced] if is_half_done else [enhanced, plain]


def _shows_enhancement(unit: Examination) -> bool:
    return "MRI" not in unit.modalities or bool(unit.techniques & _SHOW_ENHANCEMENT)


def as_ordered(request: str, matched: Unit, others: Sequence[Unit]) -> list[Unit]:
    """Those of the rest of its examination that come with it. An order without contrast gets none with it."""
    found, asked = parse_unit(matched), parse_request(request).examinations
    orders = [each for each in asked if _modality(each, found) is not None]
    if not orders or any(each.contrast != "without" or _contrast(each, found) is None for each in orders):
        return list(others)
    return [unit for unit in others if _contrast(orders[0], parse_unit(unit)) is not None]


def _is_a_second_look(
    asked: Examination, described: dict[Unit, Examination], revealed: Collection[str]
) -> bool:
    """An undated "follow-up MRI" can mean the next step. It is a later one if it repeats something."""
    if asked.time not in ("follow-up", "repeat"):
        return False
    if asked.time == "follow-up" and not revealed:
        return True
    seen = (each for unit, each in described.items() if unit.id in revealed)
    return any(isinstance(fit(asked, each), Fit) for each in seen)


def _first_hidden(fitting: list[Unit], revealed: Collection[str], reading: str) -> Match:
    hidden = [unit for unit in fitting if unit.id not in revealed]
    if not hidden:
        why = f"{_title(fitting[0])} fits, but has been revealed already."
        return Match(None, f"{reading} {why}", "already_revealed")
    among = f" best, of {len(hidden)} that fit and are still hidden" if len(hidden) > 1 else ""
    why = f"{_title(hidden[0])} fits{among}."
    return Match(hidden[0].id, f"{reading} {why}", acceptable=tuple(unit.id for unit in hidden))


def _nearest_miss(asked: Examination, described: dict[Unit, Examination]) -> str:
    if asked.time in ("later", "follow-up", "repeat"):
        return "A later examination is never revealed."
    misses = {unit: miss for unit, each in described.items() if isinstance(miss := fit(asked, each), Misfit)}
    nearest = max(misses, key=lambda unit: misses[unit].passed, default=None)
    if nearest is None or not misses[nearest].passed:
        return "The case has no such examination."
    return f"The nearest is {_title(nearest)}, but {misses[nearest].why}."


def _title(unit: Unit) -> str:
    parts = (unit.modality, unit.acquisition, unit.region, "prior" if unit.is_prior else "")
    return f"“{', '.join(filter(None, parts)) or 'A unit without a description'}”"
