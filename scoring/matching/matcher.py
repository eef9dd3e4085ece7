"""Deciding which hidden unit a request gets, and saying why."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import lru_cache

from scoring.matching.examinations import Examination, Request, parse_request, parse_unit
from scoring.matching.fit import Fit, Misfit, fit
from scoring.matching.inventory import Match, Unit
from scoring.matching.vocabulary import IMAGING
from scoring.matching.words import words_of

# Runs record it. Raise it with any change, to the code or the vocabularies, that can change a match.
VERSION = "1"


def match(request: str, units: Sequence[Unit], revealed: Collection[str]) -> Match:
    """``units`` are all that can be requested, in the case's own order, which breaks ties."""
    wording = _wording(request)
    if not wording:
        return Match(None, "The request is empty.", "empty")
    parsed = parse_request(request)
    if named := [unit for unit in units if _is_alias(wording, parsed, unit)]:
        return _first_hidden(named, revealed, "The request is an alias.")
    described = _described(units)
    if not parsed.examinations:
        if named := [unit for unit, each in described.items() if _shares_wording(parsed, each)]:
            return _first_hidden(named, revealed, "The request repeats a unit's own description.")
        return Match(None, "The request names no examination that the matcher knows.", "not_an_examination")

    reading = f"Read as {'; or '.join(map(str, parsed.examinations))}."
    fitting = [unit for asked in parsed.examinations for unit in _fitting(asked, described, revealed)]
    if fitting:
        return _first_hidden(list(dict.fromkeys(fitting)), revealed, reading)
    return Match(None, f"{reading} {_nearest_miss(parsed.examinations[0], described)}", "unavailable")


def _wording(text: str) -> list[str]:
    return [word for word in words_of(text) if word.isalnum()]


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
    fewest = min(fits[unit].lacks for unit in best)
    exact = [unit for unit in best if fits[unit].lacks == fewest]
    names_one_series = len(asked.of_kind("sequence", "special")) == 1 or asked.modalities != {"MRI"}
    # Asking again for the axial T2 does not get the sagittal one.
    return exact if names_one_series and all(unit.id in revealed for unit in exact) else best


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
    among = f" best, of {len(hidden)} hidden units that do" if len(hidden) > 1 else ""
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
