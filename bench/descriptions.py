"""How often modality, sequence and contrast are proposed rightly from a series' description or caption."""

import json
from pathlib import Path
from typing import Any

from cases.imaging.descriptions import describe
from cases.imaging.vocabulary import PLAIN_CT

_FIELDS = ("modality", "sequence", "contrast")


def outcomes(file: Path) -> list[dict[str, Any]]:
    """Each line of the file, with what was proposed, and whether that is right, wrong or left empty."""
    rows = []
    for row in map(json.loads, file.read_text("utf-8").splitlines()):
        found = describe(row["text"])
        # The contrast has a field of its own, and fat saturation is not labelled.
        sequence = found.acquisition.removesuffix(" post-gadolinium").removesuffix(" fat-saturated")
        proposed = (found.modality, "" if sequence in PLAIN_CT.values() else sequence, found.contrast)
        differing = [ours for name, ours in zip(_FIELDS, proposed, strict=True) if ours != row[name]]
        outcome = "wrong" if any(differing) else "empty" if differing else "right"
        rows.append(row | {"proposed": proposed, "outcome": outcome})
    return rows
