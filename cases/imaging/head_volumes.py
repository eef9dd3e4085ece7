"""Telling a stack from which a face might be rendered. Whatever is not known to lie below the neck may."""

import math
import re
from collections.abc import Callable
from typing import NamedTuple

from cases.imaging.manifest import Manifest

# In a curator's words, and as DICOM's Body Part Examined has them.
_BELOW_THE_NECK = """chest thorax thoracic lung heart cardiac coronary coronaryartery mediastinum breast
axilla rib sternum abdomen abdominal abd liver pancreas spleen kidney renal adrenal gallbladder biliary
stomach duodenum bowel colon rectum pelvis pelvic bladder prostate uterus ovary ovaries cervix scrotum
chestabdomen abdomenpelvis chestabdpelvis lumbar lumbosacral thoracolumbar sacrum sacral sacroiliac
coccyx tspine lspine tlspine lsspine sspine shoulder scapula humerus arm forearm elbow wrist hand finger
thumb hip thigh femur knee patella leg calf tibia tibiafibula ankle calcaneus foot feet toe extremity
extremities limb"""
# These say nothing of the level by themselves.
_QUALIFIERS = "and the of left right both bilateral upper lower small spine joint"
# Longer than chest, abdomen and pelvis together. A scan from the skull to the thighs is often named for less.
_LONGEST_TRUNK_MM = 750
# Their frames follow each other in time.
_FILMED = ("US", "IVUS", "XA", "RF", "ES")


class KeptTags(NamedTuple):
    modality: str
    body_part: str
    declares_features: bool


def kept_tags(header: bytes) -> KeptTags:
    from cases.imaging.deidentification import read_header
    from cases.imaging.dicom_tags import text_of

    dataset = read_header(header)
    return KeptTags(
        text_of(dataset, "Modality"),
        text_of(dataset, "BodyPartExamined"),
        text_of(dataset, "RecognizableVisualFeatures").startswith("Y"),
    )


def may_show_a_face(manifest: Manifest, region: str, tags: Callable[[], KeptTags]) -> bool:
    """``tags`` is called only if the rest leaves it open, since it reads a file."""
    positions = [frame.position for frame in manifest.frames if frame.position]
    if len(manifest.frames) == 1 or (positions and all(math.dist(positions[0], p) < 0.1 for p in positions)):
        return False
    if positions and (_length(manifest) > _LONGEST_TRUNK_MM or (region.strip() and not _is_below(region))):
        return True
    kept = tags()
    if kept.declares_features:
        return True
    if not positions and kept.modality in _FILMED:
        return False
    named = [text for text in (region, kept.body_part) if text.strip()]
    return not (named and all(map(_is_below, named)))


def _is_below(region: str) -> bool:
    words = set(re.findall(r"[^\W\d_]+", region.casefold())).difference(_QUALIFIERS.split())
    below = _BELOW_THE_NECK.split()
    return bool(words) and all(word in below or word.removesuffix("s") in below for word in words)


def _length(manifest: Manifest) -> float:
    """From head to foot, in whichever plane it was cut."""
    corners = (
        manifest.in_patient(frame, x, y)
        for frame in (0, len(manifest.frames) - 1)
        for x in (0, manifest.columns)
        for y in (0, manifest.rows)
    )
    heights = [corner[2] for corner in corners if corner]
    return max(heights, default=0) - min(heights, default=0)
