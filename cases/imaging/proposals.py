"""What a series seems to be, from its tags. Every word comes from the vocabulary, and none from the file."""

import math

import numpy as np
from pydicom import Dataset

from cases.imaging import vocabulary
from cases.imaging.dicom_tags import items_of, number_of, text_of
from cases.imaging.manifest import Vector
from cases.imaging.slices import Proposal
from cases.imaging.vocabulary import contrast_in, mr_label, section, shows, term_for

# Routine brain and disc planes are tilted by up to 30 degrees, and still go by their plain names.
_MOST_TILT = math.radians(35)
_HIGHEST_B_VALUE = 20_000
_FUNCTIONAL_GROUPS = (
    "MRTimingAndRelatedParametersSequence",
    "MREchoSequence",
    "MRModifierSequence",
    "MRImageFrameTypeSequence",
    "CTImageFrameTypeSequence",
    "CTReconstructionSequence",
    "FrameAnatomySequence",
    "ContrastBolusUsageSequence",
)
_ENHANCED_CONTRASTS = {
    "T1": vocabulary.T1,
    "T2": vocabulary.T2,
    "PROTON_DENSITY": vocabulary.PD,
    "T2_STAR": vocabulary.T2_STAR,
    "FLUID_ATTENUATED": "FLAIR",
    "STIR": "STIR",
    "DIFFUSION": "DWI",
    "PERFUSION": "MR perfusion",
    "TOF": "TOF MR angiography",
}
_MAPS = ("ADC map", "exponential ADC map", "fractional anisotropy map", "field map")
_PARTS = {
    "brain": ("pituitary", "orbits", "temporal bones", "paranasal sinuses"),
    "spine": ("whole spine", "cervical spine", "thoracic spine", "lumbar spine"),
}


class _Tags:
    """A classic file's attributes, or those of an enhanced file's first frame."""

    def __init__(self, dataset: Dataset) -> None:
        groups = items_of(dataset, "PerFrameFunctionalGroupsSequence")[:1]
        groups += items_of(dataset, "SharedFunctionalGroupsSequence")
        nested = [item for group in groups for name in _FUNCTIONAL_GROUPS for item in items_of(group, name)]
        self.places = [*nested, dataset]
        self.description = self.text("SeriesDescription")
        self.protocol = self.text("ProtocolName")
        self.image_type = self.text("FrameType") or self.text("ImageType")

    def text(self, *keywords: str) -> str:
        return next(filter(None, (text_of(place, *keywords) for place in self.places)), "")

    def number(self, *keywords: str) -> float:
        numbers = (number_of(place, keyword) for place in self.places for keyword in keywords)
        return next(filter(None, numbers), 0)

    def items(self, keyword: str) -> list[Dataset]:
        return [item for place in self.places for item in items_of(place, keyword)]


def propose(
    dataset: Dataset, *, across: Vector | None, down: Vector | None, b_value: float | None = None
) -> Proposal:
    tags = _Tags(dataset)
    modality = section("modalities").get(tags.text("Modality").upper(), "")
    contrast = _contrast(tags) if modality in ("CT", "MRI") else ""
    acquisition = ""
    if modality == "MRI":
        acquisition = _mr_acquisition(tags, b_value, contrast)
    elif modality == "CT":
        acquisition = _ct_acquisition(tags, contrast)
        contrast = contrast or ("YES" if acquisition in vocabulary.NEEDS_CONTRAST else "")
    elif modality == "Scintigraphy" and "TOMO" in tags.image_type:
        modality = "SPECT"
    elif modality == "Mammography":
        return _mammogram(tags)
    return Proposal(modality, acquisition, _view(tags, modality, across, down), _region(tags), contrast)


def plane_of(across: Vector | None, down: Vector | None) -> str:
    if across is None or down is None:
        return ""
    normal = np.abs(np.cross(across, down))
    length = float(np.linalg.norm(normal))
    if not 0 < length < math.inf:
        return ""
    if normal.max() / length < math.cos(_MOST_TILT):
        return "oblique"
    return ("sagittal", "coronal", "axial")[int(normal.argmax())]


def breast_side(dataset: Dataset) -> str:
    return _breast_side(_Tags(dataset))


def _breast_side(tags: _Tags) -> str:
    letter = tags.text("ImageLaterality") or tags.text("FrameLaterality") or tags.text("Laterality")
    return {"R": "right", "L": "left"}.get(letter.upper(), "")


def _mammogram(tags: _Tags) -> Proposal:
    coded = " ".join(text_of(item, "CodeMeaning") for item in tags.items("ViewCodeSequence"))
    view = term_for("breast_views", coded, tags.text("ViewPosition"), tags.description, tags.protocol)
    kind = (
        "synthetic 2D" if "GENERATED_2D" in tags.image_type else "tomosynthesis" * ("TOMO" in tags.image_type)
    )
    return Proposal("Mammography", kind, view, f"{_breast_side(tags)} breast".strip())


def _view(tags: _Tags, modality: str, across: Vector | None, down: Vector | None) -> str:
    if modality == "Radiography":
        return term_for("projections", tags.text("ViewPosition"), tags.description)
    text = f"{tags.description} {tags.image_type}"
    if shows("volume_rendering", text):
        return "3D"
    plane = plane_of(across, down) or term_for("planes", tags.description)
    # Siemens writes a minimum projection as "mIP".
    return f"{plane} MIP".strip() if shows("maximum_projection", text.replace("mIP", "")) else plane


def _region(tags: _Tags) -> str:
    coded = " ".join(text_of(item, "CodeMeaning") for item in tags.items("AnatomicRegionSequence"))
    texts = (
        tags.description,
        tags.text("BodyPartExamined"),
        coded,
        tags.protocol,
        tags.text("StudyDescription"),
    )
    # Of "brain and orbits", only the series' own name can say that it is the orbits.
    found = [term_for("regions", tags.description)]
    found += ["brain" if shows("brain_and_more", text) else term_for("regions", text) for text in texts[1:]]
    regions = [region for region in found if region]
    if not regions:
        coil = term_for("regions", tags.text("ReceiveCoilName", "TransmitCoilName"))
        return coil if coil == "brain" else ""
    return next((region for region in regions if region in _PARTS.get(regions[0], ())), regions[0])


def _contrast(tags: _Tags) -> str:
    # The series' own name comes first: scanners copy the agent to the series that precede the injection.
    if said := contrast_in(tags.description):
        return said
    if (given := tags.text("ContrastBolusAgentAdministered")) in ("YES", "NO"):
        return "YES" if given == "YES" else "NO"
    agent = tags.text("ContrastBolusAgent")
    if shows("no_agent", agent) or contrast_in(agent) == "NO":
        return "NO"
    route = f"{agent} {tags.text('ContrastBolusRoute')}"
    if shows("not_an_agent", route) and not shows("intravenous", route):
        return ""
    if any(map(str.isalnum, agent)) or tags.number("ContrastBolusVolume") > 0:
        return "YES"
    if tags.items("ContrastBolusAgentSequence"):
        return "YES"
    # A CT protocol names the whole examination, which may have phases with and without.
    return contrast_in(tags.protocol) if tags.text("Modality") == "MR" or not tags.description else ""


def _ct_acquisition(tags: _Tags, contrast: str) -> str:
    if "LOCALIZER" in tags.image_type:
        return "localizer"
    named = term_for("ct", tags.description or tags.protocol)
    if contrast == "NO" and named in vocabulary.NEEDS_CONTRAST:
        named = ""
    kernel = term_for("ct_kernels", tags.text("ConvolutionKernel", "ConvolutionKernelGroup"))
    return named or kernel or vocabulary.PLAIN_CT.get(contrast, "")


def _mr_acquisition(tags: _Tags, b_value: float | None, contrast: str) -> str:
    if b_value is not None and not 0 <= b_value <= _HIGHEST_B_VALUE:
        b_value = None
    sequence = _mr_sequence(tags, b_value)
    if sequence in ("DWI", "DTI") and b_value is not None:
        return f"{sequence} b={round(b_value)}"
    return mr_label(sequence, shows("fat_saturation", tags.description) or _saturates_fat(tags), contrast)


def _saturates_fat(tags: _Tags) -> bool:
    options = tags.text("ScanOptions", "SpectrallySelectedSuppression").split()
    return not {"FS", "SFS", "FAT"}.isdisjoint(options)


def _mr_sequence(tags: _Tags, b_value: float | None) -> str:
    typed = term_for("mr", tags.image_type)
    # A map keeps the name of the series that it was calculated from.
    if typed in _MAPS:
        return typed
    named, timed = term_for("mr", tags.description, tags.protocol), _weighting(tags)
    # "B0" is also the main field, which a plain gradient echo maps.
    if not b_value and _is_plain_gradient_echo(tags):
        named, typed = ("" if term == "DWI" else term for term in (named, typed))
    # One name covers both echoes of a dual echo, and "TIRM" or "T2" says nothing of what is nulled.
    if named in (vocabulary.T2, vocabulary.PD, vocabulary.DUAL_ECHO, "STIR") and timed in ("FLAIR", "STIR"):
        return timed
    has_two_echoes = named == vocabulary.DUAL_ECHO or (
        named in (vocabulary.T2, vocabulary.PD) and shows("dual_echo", tags.description)
    )
    if has_two_echoes and timed in (vocabulary.T2, vocabulary.PD):
        return timed
    return (
        named
        or ("DWI" if b_value else "")
        or _ENHANCED_CONTRASTS.get(tags.text("AcquisitionContrast"), "")
        or typed
        or term_for("mr_sequence_names", tags.text("SequenceName", "PulseSequenceName"))
        or timed
    )


def _is_plain_gradient_echo(tags: _Tags) -> bool:
    kinds = tags.text("ScanningSequence", "EchoPulseSequence").split()
    is_echo_planar = "EP" in kinds or tags.text("EchoPlanarPulseSequence") == "YES"
    return not is_echo_planar and "SE" not in kinds and ("GR" in kinds or "GRADIENT" in kinds)


def _weighting(tags: _Tags) -> str:
    """From the timing, in milliseconds. Whatever lies between the usual ranges stays unnamed."""
    repetition, echo = tags.number("RepetitionTime"), tags.number("EchoTime", "EffectiveEchoTime")
    inversion = tags.number("InversionTime", "InversionTimes")
    kinds = tags.text("ScanningSequence", "EchoPulseSequence").split()
    if repetition <= 0 or echo <= 0 or "EP" in kinds:
        return ""
    if "GR" in kinds or "GRADIENT" in kinds:
        if echo >= 13:
            return vocabulary.T2_STAR
        spoiled = "SP" in tags.text("SequenceVariant").split()
        return vocabulary.T1 if echo < 8 and (inversion > 0 or spoiled) else ""
    if inversion >= 1500 and echo >= 60:
        return "FLAIR"
    if 100 <= inversion <= 260 and repetition >= 1500:
        return "STIR"
    if inversion > 260:
        return vocabulary.T1 if echo < 40 and inversion < 1300 else ""
    if echo >= 70 and repetition >= 1000:
        return vocabulary.T2
    if echo <= 30 and 200 <= repetition <= 900:
        return vocabulary.T1
    return vocabulary.PD if echo <= 45 and repetition >= 1800 else ""
