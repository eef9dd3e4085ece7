"""The checks that need no other case."""

from collections.abc import Callable, Iterator
from typing import Any

from adjudication.benchmarks.explained.checks import weak_explanations
from adjudication.benchmarks.explained.records import ExplainedCase
from adjudication.benchmarks.multiple_choice.checks import missing_keys, repeated_options, unshown_citations
from adjudication.benchmarks.multiple_choice.records import QuestionCase
from adjudication.benchmarks.workup.checks import contradicted_side
from cases.checks.evidence import (
    essential_units,
    indistinguishable_units,
    missing_images,
    no_evidence,
    shifted_headers,
    unchecked_imports,
)
from cases.checks.findings import Check, Finding, finding
from cases.checks.identifiers import identifiers
from cases.checks.leaks import leaks
from cases.records import BaseCase


def own_findings(record: BaseCase, budget: int) -> list[Finding]:
    found = [
        *_CHECKS[record.kind](record, budget),
        *(finding(Check.INCOMPLETE, message, id_, place=id_) for id_, message in record.own_lacks().items()),
        *missing_images(record),
        *shifted_headers(record),
        *unchecked_imports(record),
    ]
    if not record.licence.strip():
        message = "No licence is given, so nobody can tell whether the case may be shared. Add it."
        found.append(finding(Check.MISSING_LICENCE, message, record.source, place="licence"))
    return found


def _of_a_workup(record: BaseCase, budget: int) -> Iterator[Finding]:
    yield from leaks(record)
    yield from identifiers(record)
    yield from essential_units(record, budget)
    yield from indistinguishable_units(record)
    yield from contradicted_side(record)
    yield from no_evidence(record)


def _of_questions(record: QuestionCase, budget: int) -> Iterator[Finding]:
    yield from identifiers(record)
    yield from missing_keys(record)
    yield from repeated_options(record)
    yield from unshown_citations(record)


def _of_explanations(record: ExplainedCase, budget: int) -> Iterator[Finding]:
    yield from identifiers(record)
    yield from weak_explanations(record)


_CHECKS: dict[str, Callable[[Any, int], Iterator[Finding]]] = {
    "workup": _of_a_workup,
    "staged": _of_questions,
    "explained": _of_explanations,
    "tools": _of_questions,
}
