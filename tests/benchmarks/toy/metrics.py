"""A model's urgency is marked against gold."""

from adjudication.results.counts import Counted, CountedMetrics
from adjudication.results.metrics import Tally, Term
from tests.benchmarks.toy.questions import URGENCY


def _count(case, trajectory, judge):
    is_right = trajectory.record.urgency == case.reference.urgency
    return Counted([Tally("accuracy", int(is_right), 1, case.reference_sources[URGENCY.name, ""])])


METRICS = CountedMetrics(
    terms=[Term("accuracy", "Accuracy", "The share of referrals that were given the right urgency")],
    count=_count,
)
