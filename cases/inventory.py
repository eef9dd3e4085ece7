"""A case's evidence as the request matcher sees it."""

from cases.records import CaseRecord
from scoring.matching.inventory import Unit


def inventory(case: CaseRecord) -> list[Unit]:
    """In the case's own order. An order by need or tier would give the gold away."""
    return [
        Unit(
            id=unit.id,
            modality=unit.modality,
            acquisition=unit.acquisition,
            view=unit.view,
            region=unit.region,
            contrast=unit.contrast,
            is_prior=unit.is_prior,
            aliases=unit.aliases,
        )
        for unit in case.requestable
    ]
