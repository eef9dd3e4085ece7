from adjudication.benchmarks.explained.checks import CHECKS
from adjudication.benchmarks.explained.formats import CASE_FORMATS, RUN_FORMATS
from adjudication.benchmarks.explained.judges import JUDGES
from adjudication.benchmarks.explained.metrics import METRICS
from adjudication.benchmarks.explained.player import PLAYER
from adjudication.benchmarks.explained.questions import QUESTIONS
from adjudication.benchmarks.explained.records import ExplainedCase, ExplainedTrajectory
from adjudication.benchmarks.explained.release import RELEASE
from cases.benchmark_types import BenchmarkType

BENCHMARK = BenchmarkType(
    name="explained",
    title="Explained differentials",
    case_record=ExplainedCase,
    trajectory_record=ExplainedTrajectory,
    case_formats=CASE_FORMATS,
    run_formats=RUN_FORMATS,
    checks=CHECKS,
    questions=QUESTIONS,
    metrics=METRICS,
    judges=JUDGES,
    player=PLAYER,
    release=RELEASE,
)
