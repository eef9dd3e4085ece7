"""Parsing a request, or a unit's description, into modality, technique, region, contrast, plane and time."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Literal

from scoring.matching.clauses import Asked, asked_in, is_examination
from scoring.matching.levels import describe
from scoring.matching.vocabulary import (
    IMAGING,
    MODALITIES,
    NUCLEAR,
    PLANES,
    TECHNIQUES,
    UNLISTED,
    Term,
    cue,
    terms_of,
    without_coarse,
)

Refusal = Literal["", "empty", "not_an_examination", "unavailable", "already_revealed"]

Contrast = Literal["", "with", "without", "with and without"]
Time = Literal["current", "prior", "either", "repeat", "follow-up", "later"]

THIN_SPIN_ECHO = "3D fast spin echo"
_JOINS = {cue(name) for name in (".", ",", "(", ")", "then", "and", "with", "including")}
_CONTRAST_FIELD: dict[str, Contrast] = {"YES": "with", "NO": "without", "MIXED": "with and without"}
_MOST_EXAMINATIONS = 12


# What the matcher is given and what it answers. A unit has no caption or findings here, so none can leak.


@dataclass(frozen=True)
class Unit:
    id: str
    modality: str = ""
    acquisition: str = ""
    view: str = ""
    region: str = ""
    # YES, NO, MIXED or nothing.
    contrast: str = ""
    is_prior: bool = False
    # Wordings that a curator has said ask for this unit.
    aliases: tuple[str, ...] = ()


@dataclass(frozen=True)
class Match:
    unit: str | None
    # For curators. It can name hidden units, so an agent never gets it.
    reason: str
    refusal: Refusal = ""
    # Every hidden unit that would have been a fair answer, the best first.
    acceptable: tuple[str, ...] = ()


@dataclass(frozen=True)
class Examination:
    modalities: frozenset[str] = frozenset()
    techniques: frozenset[str] = frozenset()
    regions: frozenset[str] = frozenset()
    levels: frozenset[int] = frozenset()
    side: str = ""
    contrast: Contrast = ""
    planes: frozenset[str] = frozenset()
    time: Time = "current"
    unwanted: frozenset[str] = frozenset()
    # What it says that the vocabulary does not know.
    words: frozenset[str] = frozenset()

    def of_kind(self, *kinds: str) -> frozenset[str]:
        return frozenset(name for name in self.techniques if TECHNIQUES[name].kind in kinds)

    def __str__(self) -> str:
        parts = (
            "any imaging" if self.modalities == IMAGING else " or ".join(sorted(self.modalities)),
            " or ".join(sorted(self.techniques)),
            " ".join(filter(None, (self.side, " and ".join(sorted(self.regions))))),
            describe(self.levels),
            self.contrast and f"{self.contrast} contrast",
            " or ".join(sorted(self.planes)),
            "" if self.time in ("current", "either") else self.time,
        )
        return ", ".join(filter(None, parts))


@dataclass(frozen=True)
class Request:
    # In the order of preference.
    examinations: tuple[Examination, ...]
    # What is asked, without courtesies, reasons or word order. Two wordings with one gist ask the same.
    gist: frozenset[Term]


def parse_request(text: str) -> Request:
    asked = asked_in(terms_of(text))
    groups = _groups(asked.terms)[:_MOST_EXAMINATIONS]
    parsed = [_requested(group) for group in groups]
    taken_back = [_requested(terms) for terms in asked.taken_back]
    examinations: list[Examination] = []
    for index, (group, examination) in enumerate(zip(groups, parsed, strict=True)):
        examination = _completed(examination, parsed[index + 1 :] + parsed[:index][::-1], asked)
        if examination.modalities and not any(_is_same(each, examination) for each in taken_back):
            examinations += [examination, *_whole_examination(examination, group)]
    # "MRI brain with MRA" is after the MRA above all.
    if len({each.modalities for each in examinations}) == 1 and examinations[0].modalities == {"MRI"}:
        examinations.sort(key=lambda each: not each.techniques)
    gist = {term for term in asked.terms if term not in _JOINS and term.name not in ("request", "imaging")}
    gist |= set(asked.hinted_regions)
    gist |= {Term("word", f"not {term.name}") for term in asked.unwanted}
    return Request(tuple(dict.fromkeys(examinations)), frozenset(gist))


def _is_same(again: Examination, first: Examination) -> bool:
    """An examination that is named again need not repeat its region or its contrast."""
    place = {
        name: getattr(again, name) or getattr(first, name)
        for name in ("regions", "levels", "side", "contrast")
    }
    return replace(again, **place, words=first.words, unwanted=first.unwanted) == first


@lru_cache(maxsize=4096)
def parse_unit(unit: Unit) -> Examination:
    named, how, view, where = (
        terms_of(text[:300]) for text in (unit.modality, unit.acquisition, unit.view, unit.region)
    )
    found = _examination([*named, *how, *view, *(term for term in where if term.kind != "modality")])
    if "CISS" in found.techniques and "T2" in _sequences(named + how):
        # It answers a request for a T2 as well.
        found = replace(found, techniques=found.techniques | {"T2"})
    modalities = _names(named, "modality")
    if not modalities or (modalities == {"laboratory"} and _names(how + where, "modality") - IMAGING):
        modalities = _names(how + where, "modality") or _implied(found.techniques, for_a_unit=True)
    modalities = _by_tracer(replace(found, modalities=modalities)) or modalities
    if "PET" in _names(how, "modality") or modalities & NUCLEAR:
        modalities = (modalities | _names(how, "modality")) & NUCLEAR
    if modalities & {"fluoroscopy", "radiography"} and found.techniques & {"angiography", "venography"}:
        modalities = frozenset({"DSA"})
    if modalities == {"DSA"}:
        # The artery that was injected is as much its subject as the region.
        regions = found.regions
    else:
        regions = without_coarse(_names(where, "region")) or found.regions
    if not regions and modalities & IMAGING and _names(where, "word"):
        regions = frozenset({UNLISTED})
    stated = _CONTRAST_FIELD.get(unit.contrast.strip().upper()) or _contrast(terms_of(unit.contrast[:100]))
    return replace(
        found,
        modalities=modalities,
        techniques=frozenset(each for each in found.techniques if modalities & set(TECHNIQUES[each].of)),
        regions=regions or _usual_regions(found.techniques),
        side=_side(where + how + named),
        contrast=stated or found.contrast,
        time="prior" if unit.is_prior else "later" if cue("later") in how else "current",
        words=_names(named + how + where, "word"),
    )


def _groups(terms: list[Term]) -> list[list[Term]]:
    """The terms of each examination in a compound request."""
    groups: list[list[Term]] = [[]]
    for part in _parts(terms):
        so_far = groups[-1]
        if _starts_another(part, so_far):
            groups.append([])
        groups[-1] += part
    return groups


def _parts(terms: list[Term]) -> Iterator[list[Term]]:
    part: list[Term] = []
    for term in terms:
        is_second = term.kind == "modality" and term not in part and bool(_names(part, "modality"))
        if part and (term in _JOINS or is_second):
            yield part
            part = []
        part.append(term)
    yield part


def _starts_another(part: list[Term], so_far: list[Term]) -> bool:
    if not (any(map(is_examination, so_far)) and any(map(is_examination, part))):
        return False
    before, named = _names(so_far, "modality"), _names(part, "modality")
    possible = before or {of for name in _names(so_far, "technique") for of in TECHNIQUES[name].of}
    if named:
        restates = part[0] in (cue("("), cue(")")) or not before
        return not (restates and named <= possible)
    techniques = _names(part, "technique")
    if any(possible.isdisjoint(TECHNIQUES[name].of) for name in techniques):
        return True
    return part[0] == cue("and") and "angiography" in techniques and cue("catheter") in part


def _requested(terms: list[Term]) -> Examination:
    found = _examination(terms)
    modalities = _by_tracer(found) or found.modalities or _implied(found.techniques)
    techniques = found.techniques
    if not found.modalities and cue("catheter") in terms and "DSA" in modalities:
        modalities = frozenset({"DSA"})
    if modalities == {"ultrasound"} and found.contrast == "with":
        techniques |= {"contrast ultrasound"}
    if modalities == {"radiography"} and "angiography" in techniques:
        modalities = frozenset({"DSA"})
    time = _time(terms)
    if time == "later" and modalities == {"scintigraphy"} and cue("follow up") not in terms:
        time = "current"
    is_vague = cue("imaging") in terms or (bool(found.contrast) and not found.words)
    says_which = found.regions or found.contrast or time == "prior"
    if not modalities and is_vague and says_which:
        modalities = frozenset({"CT", "MRI"}) if found.contrast else IMAGING
    return replace(found, modalities=modalities, techniques=techniques, time=time)


def _completed(examination: Examination, others: list[Examination], asked: Asked) -> Examination:
    """In "MRI and MRA of the neck", the region and the time belong to both."""
    regions, side = examination.regions or _usual_regions(examination.techniques), examination.side
    levels = examination.levels
    if not regions and examination.modalities <= IMAGING:
        donor = next((other for other in others if other.regions and other.modalities <= IMAGING), None)
        regions = donor.regions if donor else without_coarse(_names(asked.hinted_regions, "region"))
        levels = donor.levels if donor else levels
        side = side or (donor.side if donor else "")
    time = examination.time
    if time == "current" and not examination.regions:
        time = next((other.time for other in others if other.time in ("prior", "later")), time)
    return replace(
        examination,
        regions=regions,
        levels=levels | _levels(asked.hinted_regions),
        side=side,
        time=time,
        unwanted=_names(asked.unwanted, "technique"),
    )


def _whole_examination(examination: Examination, terms: list[Term]) -> Iterator[Examination]:
    """Requests such as "MRI including DWI" and "enhanced MRI with DWI" ask for more than one sequence."""
    first = next((n for n, term in enumerate(terms) if term.kind == "technique"), None)
    if (
        first is None
        or not examination.of_kind("sequence", "special")
        or not examination.modalities <= IMAGING
    ):
        return
    joins = [n for n, term in enumerate(terms[:first]) if term in _JOINS]
    before = terms[: joins[-1]] if joins else []
    names_the_whole = bool(_names(before, "modality"))
    whole = replace(examination, techniques=frozenset())
    # One scan gives an ultrasound and its extras, whereas each part of a CT or an MRI is ordered by name.
    adds_extras = examination.modalities == {"ultrasound"} and examination.contrast != "with"
    if names_the_whole and (adds_extras or cue("including") in terms[:first]):
        yield whole
    elif "T1" not in examination.techniques and examination.modalities == {"MRI"}:
        adds_contrast = any(
            part[0] == cue("and") and _contrast(part) and not _names(part, "technique")
            for part in _parts(terms)
        )
        if adds_contrast or (names_the_whole and _contrast(before) in ("with", "with and without")):
            yield whole


def _examination(terms: list[Term]) -> Examination:
    techniques = _techniques(terms)
    implied = {TECHNIQUES[name].implies for name in techniques} - {""}
    if "venography" in techniques:
        implied -= {"angiography"}
    enhanced = any(TECHNIQUES[name].enhanced for name in techniques)
    contrast = _contrast([*terms, cue("enhanced")] if enhanced else terms)
    return Examination(
        modalities=_names(terms, "modality"),
        techniques=techniques | implied,
        regions=without_coarse(_names(terms, "region")),
        levels=_levels(terms),
        side=_side(terms),
        contrast=contrast,
        planes=_names(terms, "cue") & PLANES,
        words=_names(terms, "word"),
    )


def _techniques(terms: list[Term]) -> frozenset[str]:
    """A thin T2 is of a kind with CISS. In a list of sequences, "thin" is said of the one beside it."""
    found: set[str] = set()
    for part in _parts(terms) if len(_sequences(terms)) > 1 else [terms]:
        named, sequences = _names(part, "technique"), _sequences(part)
        if sequences == {"T2"} and named & {"high resolution", THIN_SPIN_ECHO}:
            named = named - {"T2", "high resolution", THIN_SPIN_ECHO} | {"CISS"}
        elif THIN_SPIN_ECHO in named and not sequences:
            named |= {"CISS"}
        elif THIN_SPIN_ECHO in named and sequences & {"FLAIR", "STIR"}:
            named -= {"T2"}
        found |= named
    return frozenset(found)


def _sequences(terms: list[Term]) -> set[str]:
    return {name for name in _names(terms, "technique") if TECHNIQUES[name].kind != "detail"}


def _names(terms: Iterable[Term], kind: str) -> frozenset[str]:
    return frozenset(term.name for term in terms if term.kind == kind)


def _levels(terms: Iterable[Term]) -> frozenset[int]:
    return frozenset(level for term in terms for level in term.levels)


def _implied(techniques: frozenset[str], for_a_unit: bool = False) -> frozenset[str]:
    """The modalities that the techniques point to, where none is named."""
    entries = [TECHNIQUES[name] for name in sorted(techniques)]
    entries = [each for each in entries if each.kind != "detail" or each.implies or not each.any]
    if not entries:
        return frozenset()
    shared = [name for name in entries[0].of if all(name in each.of for each in entries)]
    if "vascular imaging" in techniques or (all(each.any for each in entries) and not for_a_unit):
        return frozenset(shared)
    return frozenset(shared[:1] or entries[0].of[:1])


def _by_tracer(found: Examination) -> frozenset[str]:
    """In "amyloid PET/CT" the tracer says what the examination is, and the CT only comes with it."""
    tracers = frozenset(name for name in found.techniques if set(TECHNIQUES[name].of) <= NUCLEAR)
    return _implied(tracers) if found.modalities <= {"CT", "MRI"} else frozenset()


def _usual_regions(techniques: Iterable[str]) -> frozenset[str]:
    return frozenset(TECHNIQUES[name].region for name in techniques) - {""}


def _side(terms: list[Term]) -> str:
    sides = _names(terms, "cue") & {"left", "right", "both"}
    return next(iter(sides)) if len(sides) == 1 and "both" not in sides else ""


def _contrast(terms: list[Term]) -> Contrast:
    said = _names(terms, "cue")
    if "both phases" in said or {"enhanced", "unenhanced"} <= said:
        return "with and without"
    return "with" if "enhanced" in said else "without" if "unenhanced" in said else ""


def _time(terms: list[Term]) -> Time:
    said = _names(terms, "cue")
    if said & {"prior", "ago", "comparison"}:
        return "prior"
    if "later" in said:
        return "later"
    if "early" in said or Term("region", "fetus") in terms:
        return "either"
    return "follow-up" if "follow up" in said else "repeat" if "repeat" in said else "current"


def takes_contrast(examination: Examination) -> bool:
    return any(MODALITIES[name].contrast for name in examination.modalities)
