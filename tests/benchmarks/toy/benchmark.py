from cases.benchmark_types import BenchmarkType
from tests.benchmarks.toy.formats import CASE_FORMATS, RUN_FORMATS
from tests.benchmarks.toy.metrics import METRICS
from tests.benchmarks.toy.questions import QUESTIONS
from tests.benchmarks.toy.records import TriageCase, TriageTrajectory

BENCHMARK = BenchmarkType(
    name="toy",
    title="Triaged referrals",
    case_record=TriageCase,
    trajectory_record=TriageTrajectory,
    case_formats=CASE_FORMATS,
    run_formats=RUN_FORMATS,
    questions=QUESTIONS,
    metrics=METRICS,
)
