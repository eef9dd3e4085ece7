"""Where a caption's findings speak against what a picture is filed as. A field in doubt stays empty."""

import re
from dataclasses import replace

from cases.imaging.slices import Proposal
from cases.imaging.text_proposals import describe
from cases.imaging.vocabulary import PLAIN_CT
from scoring.matching.vocabulary import UNLISTED, enclosing, terms_of

_LONGEST = 1500
_HEAD = {"brain", "face", "skull base"}
_ENHANCES = re.compile(r"(?i)(?<!non)(?<!non[- ])\benhanc(?:ing|es|ement)\b")
# Enhancement that is absent, or is told of another picture.
_NOT_HERE = re.compile(r"(?i)\b(?:no|not|without|later|subsequent\w*|after|following|prior|previous\w*)\b")


def regions_in(text: str) -> list[str]:
    terms = terms_of(text[:_LONGEST])
    return [term.name for term in terms if term.kind == "region" and term.name != UNLISTED]


def overlap(one: str, other: str) -> bool:
    return one in enclosing(other) or other in enclosing(one)


def without_doubts(found: Proposal, caption: str, labels: list[str]) -> Proposal:
    """``labels`` are the source's other words for the picture."""
    if found.contrast == "NO" and _shows_enhancement(caption):
        acquisition = "" if found.acquisition == PLAIN_CT["NO"] else found.acquisition
        found = replace(found, contrast="", acquisition=acquisition)
    # "CT chest" names an examination, while "Brain and Neuro" is only a shelf of the collection.
    if not found.region or any(each.region and each.modality for each in map(describe, labels)):
        return found
    named = regions_in(caption)
    if describe(caption).region:
        # As in "Lesions in the thoracic vertebrae. MR of the lumbar spine showed more."
        parts = [each for each in named if each != "spine" and "spine" in enclosing(each)]
        is_second = found.region in parts and found.region != parts[0]
        return replace(found, region="spine") if is_second else found
    filed = regions_in(found.region)
    is_elsewhere = any(not any(_lie_together(each, own) for own in filed) for each in named)
    return replace(found, region="") if filed and is_elsewhere else found


def _lie_together(one: str, other: str) -> bool:
    return overlap(one, other) or all(enclosing(each) & _HEAD for each in (one, other))


def _shows_enhancement(caption: str) -> bool:
    told = caption[:_LONGEST]
    if not _ENHANCES.search(told) or _NOT_HERE.search(told):
        return False
    return describe(caption).contrast != "NO"
