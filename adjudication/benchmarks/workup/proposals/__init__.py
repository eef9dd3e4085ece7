"""What rules can propose for a workup, offline. They fill only what is empty, and would rather not guess."""

from collections.abc import Callable

from adjudication.benchmarks.workup.proposals.order import propose_essential, propose_order
from adjudication.benchmarks.workup.proposals.series import propose_examinations, propose_series
from adjudication.benchmarks.workup.records import WorkupCase
from cases.benchmark_types import ProposalContext

# Each marks what it fills in, and may rest on those before it.
_STEPS: tuple[Callable[[WorkupCase], WorkupCase], ...] = (
    propose_series,
    propose_examinations,
    propose_order,
    propose_essential,
)


def propose(record: WorkupCase, context: ProposalContext) -> WorkupCase:
    for step in _STEPS:
        record = step(record)
    return record
