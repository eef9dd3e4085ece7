"""Confirming or correcting the written parts of a reference: its differential, rubrics and findings.

Each rests on the text that was put to readers, so gold never hides a curator's later edit. The differential
and rubrics also rest on what they must fit, so an answer for an overruled diagnosis or site stops counting.
"""

import re
from collections.abc import Callable
from copy import deepcopy
from typing import Literal

from adjudication.benchmarks.workup.formats.ddx_trace_case_export import with_copies_in_step
from adjudication.benchmarks.workup.questions.trajectory import reference_sites
from adjudication.benchmarks.workup.records import WorkupCase
from adjudication.gold.questions import Facts, QuestionKind, Subject, normalised_prose
from scoring.entries import Entries, RubricLines, rubric_in, rubric_lines
from scoring.gold import Gold
from scoring.text import normalise
from scoring.values import Value

_Rubric = Literal["diagnosis", "location"]
_EXAMPLES = re.compile(r"(.*?) ?For example: (.+?)\.?")
_FOR_THE_LEFT = "Judge it for the {0} on the left. If physicians change that, this is asked again."


def _one_line(texts: tuple[str, ...]) -> list[str]:
    return [" ".join(text.split()) for text in texts if text.strip()]


def _with_differential(case: WorkupCase, subject: str, value: Value) -> WorkupCase:
    if value == _one_line(case.differential):
        return case
    changes = {"differential": tuple(value), "option_letters": ()}
    return with_copies_in_step(case, case.model_copy(update=changes))


def _with_rubric(case: WorkupCase, of: _Rubric, lines: list[str]) -> WorkupCase:
    """A grade whose line was left alone keeps its prose and examples as they were."""
    before, after = rubric_in(rubric_lines(case.rubric(of))), rubric_in(lines)
    if before == after:
        return case
    prose, examples = dict(getattr(case, f"{of}_rubric")), dict(getattr(case, f"{of}_examples"))
    for grade in (grade for grade in "3210" if before.get(grade) != after.get(grade)):
        prose[grade], examples[grade] = after.get(grade, ""), ()
        if found := _EXAMPLES.fullmatch(prose[grade]):
            prose[grade], examples[grade] = found[1], tuple(filter(None, map(str.strip, found[2].split(";"))))
    changes = {
        f"{of}_rubric": {grade: text for grade, text in prose.items() if text},
        f"{of}_examples": {grade: texts for grade, texts in examples.items() if texts},
        "extra": _with_rubric_copied(case, of, prose),
    }
    return case.model_copy(update=changes)


def _with_rubric_copied(case: WorkupCase, of: _Rubric, prose: dict[str, str]) -> dict[str, object]:
    """DDx-TRACE's format repeats a rubric, and an export must not carry the old one."""
    extra = deepcopy(case.extra)
    for name in ("Diagnosis",) if of == "diagnosis" else ("Localisation", "Localization"):
        holder = extra
        for step in ("item", "open_ended", "rubric_0_to_3", name):
            holder = holder[step] if isinstance(holder.get(step), dict) else {}
        holder |= {grade: text for grade, text in prose.items() if grade in holder}
    return extra


def _rubric_question(of: _Rubric, fits: str, fitted: Callable[[WorkupCase], object]) -> QuestionKind:
    return QuestionKind(
        name=f"{of}_rubric",
        phase="case",
        title=f"{of.capitalize()} rubric",
        prompt=f"Is the {of} rubric right?",
        value_type=RubricLines(),
        widget="entries",
        rests_on=lambda facts: [
            facts.presentation,
            fitted(facts.reference),
            normalised_prose(facts.proposal.rubric(of)),
        ],
        # Without one, the general scale holds, and there is nothing to confirm.
        subjects=lambda facts: [Subject(depth="final" if facts.proposal.rubric(of) else None)],
        proposal=lambda case: rubric_lines(case.rubric(of)),
        apply=lambda case, subject, value: _with_rubric(case, of, value),
        caution=lambda case, subject: _FOR_THE_LEFT.format(fits),
        optional=True,
        asked_by_default=False,
        graded_against=True,
        confirmed_or_corrected=True,
        enters_scores=True,
        is_wording=True,
        follows_diagnosis=True,
    )


def _units_with_findings(facts: Facts[WorkupCase]) -> list[Subject]:
    return [Subject(unit.id, unit.key, unit.title) for unit in facts.proposal.evidence if unit.findings]


def _findings(case: WorkupCase, subject: str) -> list[str] | None:
    return next((_one_line(unit.findings) for unit in case.evidence if unit.id == subject), None)


def _names_the_answer(facts: Facts[WorkupCase], subject: str, gold: Gold) -> str:
    """The checks for leaks have seen only the proposal."""
    before, now = (
        normalise(" ".join(each or ())) for each in (_findings(facts.proposal, subject), gold.value)
    )
    answers = map(normalise, (*facts.proposal.hidden_answers(), facts.reference.diagnosis))
    if any(answer in now and answer not in before for answer in answers):
        return "The corrected findings name the diagnosis, which gives it away to a model that is told them."
    return ""


def _with_findings(case: WorkupCase, subject: str, value: Value) -> WorkupCase:
    if value == _findings(case, subject):
        return case
    units = (
        unit.model_copy(update={"findings": tuple(value)}) if unit.id == subject else unit
        for unit in case.evidence
    )
    return with_copies_in_step(case, case.model_copy(update={"evidence": tuple(units)}))


WORDING_QUESTIONS = (
    QuestionKind(
        name="differential",
        phase="case",
        title="Differential",
        prompt="Is the differential right?",
        value_type=Entries(separators="|;"),
        widget="entries",
        rests_on=lambda facts: [
            facts.presentation,
            normalise(facts.reference.diagnosis),
            sorted(map(normalise, facts.proposal.differential)),
        ],
        proposal=lambda case: _one_line(case.differential),
        apply=_with_differential,
        caution=lambda case, subject: _FOR_THE_LEFT.format("diagnosis"),
        optional=True,
        asked_by_default=False,
        graded_against=True,
        confirmed_or_corrected=True,
        enters_scores=True,
        is_wording=True,
        follows_diagnosis=True,
    ),
    _rubric_question("diagnosis", "diagnosis", lambda case: normalise(case.diagnosis)),
    _rubric_question("location", "site", reference_sites),
    QuestionKind(
        name="findings",
        phase="case",
        title="Findings",
        prompt="Are these written findings right?",
        value_type=Entries(),
        widget="entries",
        rests_on=lambda facts: [
            facts.presentation,
            sorted([unit.id, *map(normalise, unit.findings)] for unit in facts.proposal.evidence),
        ],
        subjects=_units_with_findings,
        proposals=_findings,
        apply=_with_findings,
        objection=_names_the_answer,
        optional=True,
        asked_by_default=False,
        graded_against=True,
        confirmed_or_corrected=True,
        about="evidence",
        is_wording=True,
    ),
)
