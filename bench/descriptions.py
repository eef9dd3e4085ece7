"""How often modality, sequence and contrast are proposed rightly from a series' description or caption.

The lines are model-labelled, each with the values that are right for each field. The scanners' names are
from public repositories, and the rest is model-written. Do not tune the rules on them.
"""

import json
from pathlib import Path
from typing import Any

from cases.imaging.descriptions import describe
from cases.imaging.vocabulary import PLAIN_CT

_FIELDS = ("modality", "sequence", "contrast")


def outcomes(file: Path) -> list[dict[str, Any]]:
    """Each line of the file, with what was proposed, and whether that is right, wrong, a guess or empty."""
    rows = []
    for row in map(json.loads, file.read_text("utf-8").splitlines()):
        found = describe(row["text"])
        # The contrast has a field of its own. Fat saturation and other modalities' techniques have no label.
        sequence = found.acquisition.removesuffix(" post-gadolinium").removesuffix(" fat-saturated")
        if sequence in PLAIN_CT.values() or found.modality not in ("CT", "MRI"):
            sequence = ""
        proposed = dict(zip(_FIELDS, (found.modality, sequence, found.contrast), strict=True))
        faults = {
            "empty" if not ours else "wrong" if row[name][0] else "guess"
            for name, ours in proposed.items()
            if ours not in row[name]
        }
        outcome = next((each for each in ("wrong", "guess", "empty") if each in faults), "right")
        is_stated = any("" not in row[name] for name in _FIELDS)
        rows.append(row | {"proposed": proposed, "outcome": outcome, "is_stated": is_stated})
    return rows
