"""A case's evidence as the request matcher sees it."""

from cases.records import BaseCase, Evidence
from scoring.matching.examinations import Unit


def inventory(case: BaseCase) -> list[Unit]:
    """In the case's own order. An order by need or tier would give the gold away."""
    return [as_unit(evidence) for evidence in case.requestable]


def as_unit(evidence: Evidence) -> Unit:
    return Unit(
        id=evidence.id,
        modality=evidence.modality,
        acquisition=evidence.acquisition,
        view=evidence.view,
        region=evidence.region,
        contrast=evidence.contrast,
        is_prior=evidence.is_prior,
        aliases=evidence.aliases,
    )
