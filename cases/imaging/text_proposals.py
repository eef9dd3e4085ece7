"""What a picture is, from its description, caption or file name. No word of those is copied.

Sequences and contrast are found as in DICOM tags, and modalities and regions as in requests. A field about
which the texts disagree stays empty.
"""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from cases.imaging.captions import namings, pieces, wording
from cases.imaging.slices import Proposal
from cases.imaging.vocabulary import (
    DUAL_ECHO,
    NEEDS_CONTRAST,
    PD,
    PLAIN_CT,
    T1,
    T2,
    T2_STAR,
    contrast_in,
    mr_label,
    section,
    shows,
    term_for,
)
from scoring.matching.vocabulary import (
    IMAGING,
    NUCLEAR,
    REGIONS,
    TECHNIQUES,
    UNLISTED,
    Term,
    cue,
    enclosing,
    terms_of,
    without_coarse,
)

# By the matcher's names.
_MODALITIES = {name.casefold(): name for name in section("modalities").values()} | {
    "fundoscopy": "Fundus photograph",
    "fluorescein angiography": "Fluorescein angiography",
    "ecg": "ECG",
    "eeg": "EEG",
}
# Other modalities have these too.
_NOT_ONLY_MR = ("localizer", "MR perfusion", "MR angiography", "MR venography")
# It is the usual window, so it is no name for a series. It only contradicts another.
_SOFT_TISSUE = "soft tissue window"
# Each is a closer name for the others, and no contradiction.
_CLOSER = {
    "ADC map": ("DWI",),
    "DTI": ("DWI",),
    "TOF MR angiography": ("MR angiography",),
    "T1-weighted FLAIR": (T1, "FLAIR"),
    "FLAIR": (T2,),
    "STIR": (T2,),
    DUAL_ECHO: (PD, T2),
    "CISS/FIESTA": (T2,),
    T2_STAR: (T2, "SWI"),
    "CT venography": ("CT angiography", _SOFT_TISSUE),
    **dict.fromkeys(("CT angiography", "arterial phase", "venous phase", "delayed phase"), (_SOFT_TISSUE,)),
    "MR venography": ("MR angiography", "TOF MR angiography"),
}
_DETAILS = ("Doppler", "arterial phase", "venous phase", "delayed phase", "transvaginal", "transrectal")
_LIMBS = {"upper limb", "lower limb"}
# Examined by name, beside the vocabulary's regions. To name any smaller part would say where the lesion is.
_EXAMINED = {"neck", "face", "heart", "thyroid", "internal auditory canals", "sacroiliac joints"}
# What two texts, or two parts of one, disagree about.
_MIXED = "?"


class _Said(NamedTuple):
    """What one text says, before the modality is settled."""

    naming: str
    terms: tuple[Term, ...]

    def names(self, kind: str) -> set[str]:
        return {term.name for term in self.terms if term.kind == kind}

    def has(self, name: str) -> bool:
        return bool(wording(name).search(self.naming))


def describe(*texts: str) -> Proposal:
    """Each text is a description, a caption or a file name, of one picture or series."""
    said = [each for text in texts for each in _read(text)]
    modality = _agreed(map(_modality, said)) or _agreed(map(_likely_modality, said))
    if modality == _MIXED:
        return Proposal(view=_view(said, ""), region=_region(said))
    if modality not in ("", "SPECT", *(_MODALITIES[name.casefold()] for name in IMAGING)):
        is_gross = modality == "Histopathology" and any(each.has("gross") for each in said)
        return Proposal(modality, "gross specimen" * is_gross)
    contrast = _agreed(map(_contrast, said)) if modality in ("CT", "MRI", "") else ""
    technique = _agreed(_technique(each, modality) for each in said)
    if technique in NEEDS_CONTRAST:
        technique, contrast = (_MIXED, _MIXED) if contrast == "NO" else (technique, "YES")
    # In "T2 and post-contrast T1", it is said of one picture alone.
    if technique == _MIXED and modality == "MRI":
        named = (piece for each in said for piece in pieces(each.naming) if _sequence(piece))
        contrast = contrast if all(map(contrast_in, named)) else ""
    technique, contrast = _sure(technique).replace(_SOFT_TISSUE, ""), _sure(contrast)
    if modality == "MRI":
        technique = mr_label(technique, any(shows("fat_saturation", each.naming) for each in said), contrast)
    elif modality == "CT":
        technique = technique or PLAIN_CT.get(contrast, "")
    region = _sided("breast", said) if modality == "Mammography" else _region(said)
    return Proposal(modality, technique, _view(said, modality), region, contrast)


def describe_file(path: str) -> Proposal:
    """By its name, or else by that of its folder."""
    names = path.replace("\\", "/").split("/")[:-3:-1]
    return next((found for name in names if (found := describe(name)) != Proposal()), Proposal())


@lru_cache(maxsize=1024)
def _read(text: str) -> tuple[_Said, ...]:
    return tuple(_said(naming) for naming in namings(text))


def _said(naming: str) -> _Said:
    # The matcher reads "3dtof" as one word, and "T2" in a spine's name as a level.
    return _Said(naming, tuple(terms_of(re.sub(r"(?<=\d)(?=[a-z]{2})|(?<=[a-z]{2})(?=\d)", " ", naming))))


def _agreed(values: Iterable[str]) -> str:
    stated = set(values) - {""}
    stated -= {vaguer for value in stated for vaguer in _CLOSER.get(value, ())}
    return _MIXED if len(stated) > 1 else next(iter(stated), "")


def _only(values: Iterable[str]) -> str:
    stated = set(values) - {""}
    return _MIXED if len(stated) > 1 else next(iter(stated), "")


def _sure(value: str) -> str:
    return "" if value == _MIXED else value


def _modality(said: _Said) -> str:
    if said.has("drawing"):
        return "Drawing"
    named, techniques = said.names("modality"), said.names("technique")
    if said.has("mr_echo"):
        named -= {"ultrasound"}
    if named & NUCLEAR:
        is_spect = re.search(r"\bspect\b|single photon", said.naming)
        return "PET" if "PET" in named else "SPECT" if is_spect else "Scintigraphy"
    if named & {"radiography", "fluoroscopy"} and ("DSA" in named or "angiography" in techniques):
        return "DSA"
    imaging = named & IMAGING
    # In "CT of T1" it is a vertebra.
    if imaging != {"CT"} or len(pieces(said.naming)) > 1 or said.has("never_ct"):
        sequence = term_for("mr", re.sub(r"\bt[12]\b(?! ?w)", "", said.naming) if imaging else said.naming)
        if sequence and sequence not in _NOT_ONLY_MR:
            imaging |= {"MRI"}
    if not imaging and ("histopathology" in named or said.has("gross") or said.has("tissue")):
        return "Histopathology"
    if imaging == {"radiography", "fluoroscopy"} or imaging == {"radiography", "mammography"}:
        imaging -= {"radiography"}
    if named & {"fundoscopy", "endoscopy"}:
        named -= {"photograph"}
    return _only(_MODALITIES.get(name.casefold(), "") for name in imaging or named)


def _likely_modality(said: _Said) -> str:
    """Where no text names one: the only modality that has such a technique, or such a word on its console."""
    if said.has("ct_scanner"):
        return "CT"
    if said.has("mr_scanner") or said.has("gradient_echo"):
        return "MRI"
    if said.has("radiograph") and said.names("region") and term_for("projections", said.naming):
        return "Radiography"
    if said.has("nuclear"):
        return "Scintigraphy"
    if said.has("angiogram") and not shows("maximum_projection", said.naming):
        return "DSA"
    techniques = [TECHNIQUES[name] for name in said.names("technique")]
    sure = (each for each in techniques if len(each.of) == 1 or set(each.of) <= NUCLEAR)
    found = _only(_MODALITIES.get(each.of[0].casefold(), "") for each in sure)
    return found or ("MRI" if re.search(r"\bgad|\bgd\b", said.naming) else "")


def _contrast(said: _Said) -> str:
    if shows("both_phases", said.naming.replace("(a)", "")):
        return _MIXED
    found = [_only(map(contrast_in, piece.split(":"))) for piece in pieces(said.naming)]
    return _only(found)


def _technique(said: _Said, modality: str) -> str:
    if modality == "MRI":
        found = set(map(_sequence, pieces(said.naming))) - {""}
        # The map is calculated from the diffusion images, and is asked for with them.
        return "DWI" if found == {"DWI", "ADC map"} else _only(found) or _special(said, modality)
    if modality == "CT":
        named = _only(term_for("ct", wording("not_a_kernel").sub("", each)) for each in pieces(said.naming))
        return _agreed([named or _special(said, modality), _SOFT_TISSUE * said.has("soft_window")])
    return _special(said, modality) if modality not in ("", "DSA") else ""


def _sequence(piece: str) -> str:
    # A list of names for one sequence, or its name and then its kind, as in "T2, FLAIR".
    parts = [term_for("mr", part) for part in re.split(r",|/(?=[a-z]{2})", piece)]
    found = term_for("mr", piece)
    found = _MIXED if "," in piece and _agreed([found, *parts]) == _MIXED else found
    if {"MR angiography", "MR venography"} <= set(parts) or {T2_STAR, "SWI"} <= set(parts):
        return next(filter(None, parts))
    return found or T2_STAR * bool(wording("gradient_echo").search(piece))


def _special(said: _Said, modality: str) -> str:
    """A technique that only the matcher's vocabulary has."""
    of = {"SPECT": "scintigraphy"}.get(modality, modality).casefold()
    found = {
        name
        for name in said.names("technique")
        if of in map(str.casefold, TECHNIQUES[name].of) and name != "guidance"
        if TECHNIQUES[name].kind != "detail" or name in _DETAILS
    }
    return _only({name for name in found if name not in _DETAILS} or found)


def _view(said: Sequence[_Said], modality: str) -> str:
    views = {"Radiography": "projections", "DSA": "projections", "Mammography": "breast_views"}
    name = views.get(modality, "planes")
    view = _sure(_only(term_for(name, piece) for each in said for piece in pieces(each.naming)))
    if name == "planes" and any(shows("volume_rendering", each.naming) for each in said):
        return "3D"
    is_projected = name == "planes" and any(
        shows("maximum_projection", each.naming) or "maximum intensity" in each.naming for each in said
    )
    return f"{view} MIP".strip() if is_projected else view


def _region(said: Sequence[_Said]) -> str:
    regions = without_coarse(region for each in said for region in _regions(each))
    regions -= {outer for region in regions for outer in enclosing(region) - {region}}
    regions -= {"face"} if {"brain", "neck"} <= regions else set()
    if len(regions) > 1:
        together = ({"brain", "neck"}, {"abdomen", "pelvis"}, {"chest", "abdomen", "pelvis"})
        names = ("head and neck", "abdomen and pelvis", "chest, abdomen and pelvis")
        return next((name for name, parts in zip(names, together, strict=True) if regions == parts), "")
    region = next(iter(regions), "")
    return _sided(region, said) if region == "breast" or enclosing(region) & _LIMBS else region


def _sided(region: str, said: Sequence[_Said]) -> str:
    side = _sure(_only(side for each in said for side in each.names("cue") & {"left", "right"}))
    return f"{side} {region}".strip()


def _regions(said: _Said) -> Iterable[str]:
    naming = wording("not_a_region").sub(" ", said.naming)
    terms = (cue("."), *_said(naming).terms)
    named = [(term.name, before == cue("hint")) for before, term in pairwise(terms) if term.kind == "region"]
    found = [_examined(name, is_lesion) for name, is_lesion in named if name != UNLISTED]
    return found or filter(None, [term_for("regions", naming)])


def _examined(region: str, is_lesion: bool) -> str:
    within = REGIONS[region].get("within")
    is_usual = region in section("regions") or region in _EXAMINED or enclosing(region) & _LIMBS
    return region if not within or (is_usual and not is_lesion) else _examined(within[0], is_lesion)
