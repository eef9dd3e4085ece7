from adjudication.benchmarks.multiple_choice.checks import CHECKS
from adjudication.benchmarks.staged.formats import CASE_FORMATS, RUN_FORMATS
from adjudication.benchmarks.staged.metrics import METRICS
from adjudication.benchmarks.staged.player import PLAYER
from adjudication.benchmarks.staged.questions import QUESTIONS
from adjudication.benchmarks.staged.records import StagedCase, StagedTrajectory
from adjudication.benchmarks.staged.release import RELEASE
from cases.benchmark_types import BenchmarkType

BENCHMARK = BenchmarkType(
    name="staged",
    title="Staged questions",
    case_record=StagedCase,
    trajectory_record=StagedTrajectory,
    case_formats=CASE_FORMATS,
    run_formats=RUN_FORMATS,
    checks=CHECKS,
    questions=QUESTIONS,
    metrics=METRICS,
    player=PLAYER,
    release=RELEASE,
)
