"""A rubric that contradicts its case. It only advises, since a curator may know what the rules do not."""

import re
from collections.abc import Iterator

from adjudication.benchmarks.workup.records import WorkupCase
from adjudication.benchmarks.workup.rubrics.right_answers import grade_alone, grade_of_place, restates
from adjudication.benchmarks.workup.rubrics.template import RUBRICS, Of
from cases.checks.findings import Check, Finding
from scoring.judging.clauses import MAX_LENGTH, parse
from scoring.judging.comparison import claim_of
from scoring.judging.lexicon import word_set
from scoring.judging.marking_scheme import examples_in
from scoring.judging.paragraphs import short_diagnosis
from scoring.terms.synonyms import Synonyms
from scoring.text import normalise

_MOST_EXAMPLES = 40
_OTHER_SIDE = {"left": "right", "right": "left"}
_ANY_WORDING = ", in any wording."

# The grade, the words at fault, and what is wrong with them.
_Fault = tuple[str, str, str]


def _contradictions(case: WorkupCase, synonyms: Synonyms) -> Iterator[Finding]:
    for of in RUBRICS:
        listed = _listed(case, of)
        if of == "diagnosis":
            answer, faults = case.diagnosis, _of_diagnosis(case, listed, synonyms)
        else:
            answer, faults = case.site.region, _of_location(case, listed)
        told = set()
        for grade, text, fault in (*(faults if answer else ()), *_repeated(listed)):
            if normalise(text) not in told:
                told.add(normalise(text))
                is_example = text in getattr(case, f"{of}_examples").get(grade, ())
                yield RUBRIC.finding(
                    f"The {of} rubric gives {grade} to “{text[:200]}”, {fault}",
                    *(of, grade, normalise(text), normalise(answer)),
                    place=f"{of}_{grade}{'_examples' * is_example}",
                    quote=text,
                )


def _listed(case: WorkupCase, of: Of) -> list[tuple[str, str]]:
    """The answers that it names, each with its grade. The judge reads those in a diagnosis's prose too."""
    prose, examples = getattr(case, f"{of}_rubric"), getattr(case, f"{of}_examples")
    found = []
    for grade in "3210":
        quoted = examples_in(prose.get(grade, ""), int(grade)) if of == "diagnosis" else ()
        texts = [*examples.get(grade, ()), *(each.strip(" .,") for each in quoted)]
        found += [(grade, text) for text in texts[:_MOST_EXAMPLES] if text.strip()]
    return found


def _repeated(listed: list[tuple[str, str]]) -> Iterator[_Fault]:
    first: dict[str, str] = {}
    for grade, text in listed:
        if (other := first.setdefault(normalise(text), grade)) != grade:
            yield grade, text, f"and also {other}. Keep it under one grade."


def _of_diagnosis(case: WorkupCase, listed: list[tuple[str, str]], synonyms: Synonyms) -> Iterator[_Fault]:
    diagnosis = short_diagnosis(case.diagnosis)
    side = _side_in(diagnosis) or case.site.side
    for grade, text in listed:
        if grade != "3":
            # A rubric may well give 2 to the disease without a detail that the judge would not ask for.
            found = grade_alone(text, diagnosis)
            if restates(text, diagnosis, synonyms) or (grade != "2" and found.score == 3 and found.sure):
                yield grade, text, "which is the right answer. Move it to grade 3, or remove it."
        elif _side_in(text) == _OTHER_SIDE.get(side or "", "none"):
            yield grade, text, f"but the side is {side}. Correct one of them."
        elif _is_another_disease(text, case, synonyms):
            yield grade, text, f"which is not “{diagnosis[:200]}”. Remove it, or correct the diagnosis."
    prose = case.diagnosis_rubric.get("3", "")
    written = " ".join([prose, *(text for grade, text in listed if grade == "3")])
    name = prose.removesuffix(_ANY_WORDING)
    is_named = name != prose and name != "The reference"
    if prose and not restates(name, diagnosis, synonyms):
        is_stray = is_named and _side_in(name) == _OTHER_SIDE.get(side or "", "none")
        is_stray |= is_named and not any(
            grade_alone(*pair).score >= 2 for pair in _both_ways(name, diagnosis)
        )
        is_stray |= word_set(diagnosis).isdisjoint(word_set(written)) and _is_another_disease(
            name, case, synonyms
        )
        if is_stray:
            yield (
                "3",
                name,
                f"and seems left from another diagnosis than “{diagnosis[:200]}”. Write it again.",
            )


def _both_ways(one: str, other: str) -> tuple[tuple[str, str], ...]:
    return (one, other), (other, one)


def _is_another_disease(text: str, case: WorkupCase, synonyms: Synonyms) -> bool:
    """Grade 3 is where names go that the judge does not know, so an unknown name is no fault."""
    diagnosis = short_diagnosis(case.diagnosis)
    if restates(text, diagnosis, synonyms) or any(
        grade_alone(*pair).score >= 2 for pair in _both_ways(text, diagnosis)
    ):
        return False
    claims = [claim_of(parse(each[:MAX_LENGTH]).readings[0]) for each in (text, diagnosis)]
    are_known = all(any(said.is_specific and said.diseases for said in each.mentions) for each in claims)
    is_rival = any(normalise(text) == normalise(entry) for entry in case.differential)
    return are_known or (is_rival and word_set(text).isdisjoint(word_set(diagnosis)))


def _of_location(case: WorkupCase, listed: list[tuple[str, str]]) -> Iterator[_Fault]:
    site = case.site
    opposite = _OTHER_SIDE.get(site.side or "", "none")
    for grade, text in listed:
        found = grade_of_place(text, site)
        if grade != "3":
            if found.score == 3 and found.sure:
                yield grade, text, "which is the right site. Move it to grade 3, or remove it."
        elif case.other_sites:
            continue
        elif _side_in(text) == opposite:
            yield grade, text, f"but the side is {site.side}. Correct one of them."
        elif found.score <= 1 and found.sure:
            yield grade, text, f"but the region is {site.region}. Remove it, or correct the site."
    prose = case.location_rubric.get("3", "")
    if not case.other_sites and _side_in(prose) == opposite and grade_of_place(prose, site).score:
        yield "3", prose, f"but the side is {site.side}. Correct one of them."


def _side_in(text: str) -> str:
    """If it names just one. "Right" also means correct."""
    text = re.sub(
        r"(?i)\b(?:is|are|all|both) right\b|\bright (?:side|answer|disease|site|region|place)\b", "", text
    )
    sides = set(re.findall(r"\b(left|right|bilateral)\b", text.casefold()))
    return sides.pop() if len(sides) == 1 else ""


RUBRIC = Check(
    "rubric", "Rubric contradicts the answer", _contradictions, takes_synonyms=True, is_of_rubrics=True
)
