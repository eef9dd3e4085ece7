"""What rules can propose for a workup, offline. They fill only what is empty, and would rather not guess."""

from collections.abc import Callable

from adjudication.benchmarks.workup.records import WorkupCase
from cases.benchmark_types import ProposalContext

# Each marks what it fills in, and may rest on those before it.
_STEPS: tuple[Callable[[WorkupCase], WorkupCase], ...] = ()


def propose(record: WorkupCase, context: ProposalContext) -> WorkupCase:
    for step in _STEPS:
        record = step(record)
    return record
