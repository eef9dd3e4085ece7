"""The automatic judge of the demo's runs, naive on purpose.

It counts shared words and knows no synonyms, so it under-marks a right answer in other words. That is
the kind of error which the demo's readers are there to correct.
"""

import re
from typing import Any

from workup.demo.scripts import Case, Site

_LABELS = {3: "E", 2: "A", 1: "A", 0: "U"}


def verdicts(case: Case, differentials: list[list[str]], location: Site) -> dict[str, Any]:
    """One trajectory's entry under ``judge.by_mode``, from the diagnoses of each turn."""
    grades = {text: _grade_diagnosis(case, text) for turn in differentials for text in turn}
    final = [grades[text] for text in differentials[-1]]
    return {
        "final_scores": {
            "diagnosis": {"score": final[0]},
            "localization": {"score": _grade_location(case.site, location)},
            "differential_list": {"score": _grade_list(final)},
        },
        "trajectory_labels": [{"diagnosis": text, "label": _LABELS[grade]} for text, grade in grades.items()],
        "trajectory_scores": [{"diagnosis": text, "score": grade} for text, grade in grades.items()],
    }


def _overlap(first: str, second: str) -> float:
    ours, theirs = (set(re.findall(r"\w+", text.casefold())) for text in (first, second))
    return len(ours & theirs) / len(ours | theirs)


def _grade_diagnosis(case: Case, text: str) -> int:
    shared = _overlap(text, case.diagnosis)
    if shared == 1:
        return 3
    if shared >= 0.5 or case.diagnosis.casefold() in text.casefold():
        return 2
    return int(shared >= 0.1 or any(_overlap(text, option) >= 0.5 for option in case.differential))


def _grade_location(reference: Site, answer: Site) -> int:
    region = _overlap(reference.region, answer.region)
    if region < 0.5 or _overlap(reference.laterality, answer.laterality) < 1:
        return int(region > 0)
    return 3 if _overlap(reference.substructure, answer.substructure) >= 0.5 else 2


def _grade_list(grades: list[int]) -> int:
    if grades[0] == 3 and grades.count(0) <= 1:
        return 3
    return min(max(grades), 2)
