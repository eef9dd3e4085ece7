"""Readers' remarks are free text, as reasons are, and no label rests on their words."""

from collections.abc import Callable
from dataclasses import replace

from adjudication.gold.case_data import AnswerData, CaseData
from scoring.values import Value


def fixed_answers(case_data: CaseData) -> dict[str, set[str]]:
    """For each of the lead's questions, under any version, since one can change its type."""
    found: dict[str, set[str]] = {}
    for question in (each for settings in case_data.protocols.values() for each in settings.questions):
        found.setdefault(question.name, set()).update(
            ("yes", "no") if question.type == "yes_no" else question.options
        )
    return found


def is_remark(entry: AnswerData, fixed: dict[str, set[str]]) -> bool:
    said: Value = entry.value
    return entry.kind in fixed and isinstance(said, str) and bool(said) and said not in fixed[entry.kind]


def with_remarks(case_data: CaseData, reworded: Callable[[str], str]) -> CaseData:
    if not (fixed := fixed_answers(case_data)):
        return case_data
    answers = (
        each._replace(value=reworded(each.value)) if is_remark(each, fixed) else each
        for each in case_data.answers
    )
    return replace(case_data, answers=tuple(answers))
