"""Reads the model-labelled requests in this folder's text files.

A line that starts with "=" begins an inventory. A unit is "letter: modality | sequence | plane | region |
contrast", with "| prior" after a prior one. A request is "text => the units that are right", or "=> -" when
nothing should be revealed, and "[ab] " before it lists the units that are revealed already.
"""

import re
from pathlib import Path

from scoring.matching.examinations import Unit


def examples(path):
    units = []
    for line in Path(path).read_text("utf-8").splitlines():
        if line.startswith("="):
            units = []
        elif found := re.fullmatch(r"(?:\[(\w+)\] )?(.*) => (\S+)", line):
            yield (
                found[2].replace("\\n", "\n"),
                units,
                set(found[1] or ""),
                set(found[3].strip("-")) or {None},
            )
        elif line and not line.startswith("#"):
            fields = [field.strip() for field in line[2:].split("|")]
            units.append(Unit(line[0], *fields[:5], is_prior=fields[5:] == ["prior"]))
