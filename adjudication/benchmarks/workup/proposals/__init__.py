"""What rules can propose for a workup, offline. They fill only what is empty, and would rather not guess."""

from collections.abc import Callable

from adjudication.benchmarks.workup.proposals import diagnosis, patient, site
from adjudication.benchmarks.workup.proposals.order import propose_essential, propose_order
from adjudication.benchmarks.workup.proposals.series import (
    propose_examinations,
    propose_series,
    without_regions_that_miss_the_site,
)
from adjudication.benchmarks.workup.records import WorkupCase
from adjudication.benchmarks.workup.rubrics import template
from cases.benchmark_types import Candidate, ProposalContext

_MOST_CANDIDATES = 3

# Each marks what it fills in, and may rest on those before it.
_STEPS: tuple[Callable[[WorkupCase], WorkupCase], ...] = (
    patient.with_patient,
    diagnosis.with_short_diagnosis,
    diagnosis.with_proof,
    diagnosis.with_clean_differential,
    propose_series,
    site.with_site,
    without_regions_that_miss_the_site,
    propose_examinations,
    propose_order,
    propose_essential,
)


def propose(record: WorkupCase, context: ProposalContext) -> WorkupCase:
    for step in _STEPS:
        record = step(record)
    return template.with_empty_rubrics_filled(record, context)


def follow(before: WorkupCase, record: WorkupCase, context: ProposalContext) -> WorkupCase:
    return template.following_answer(before, patient.following_patient(before, record), context)


def candidates(record: WorkupCase) -> dict[str, list[Candidate]]:
    found = site.site_candidates(record) | {"diagnosis": diagnosis.diagnosis_candidates(record)}
    return {place: each[:_MOST_CANDIDATES] for place, each in found.items() if each}


def passages(record: WorkupCase) -> dict[str, str]:
    found = patient.patient_passages(record) | site.site_passages(record) | record.originals
    found["proof"] = diagnosis.proof_of(record)[1]
    return {place: text for place, text in found.items() if text and record.proposed.get(place) == "rules"}
