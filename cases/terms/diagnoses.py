"""The built-in diagnoses: ICD-10-CM, and the names in diagnoses.txt that it lacks."""

from functools import cache
from pathlib import Path

from cases.terms.icd import icd_entries
from cases.terms.ranking import Entry
from cases.terms.words import searchable


@cache
def built_in_diagnoses() -> list[Entry]:
    coded = icd_entries()
    known = {entry.text.casefold() for entry in coded}
    lines = Path(__file__).with_name("diagnoses.txt").read_text(encoding="utf-8").splitlines()
    named = [
        Entry(line.split("|")[0].strip(), "", "Neuroradiology", searchable(line))
        for line in lines
        if line and not line.startswith("#")
    ]
    return [*coded, *(entry for entry in named if entry.text.casefold() not in known)]
