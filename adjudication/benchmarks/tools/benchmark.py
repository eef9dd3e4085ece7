from adjudication.benchmarks.multiple_choice.checks import CHECKS
from adjudication.benchmarks.tools.formats import CASE_FORMATS, RUN_FORMATS
from adjudication.benchmarks.tools.judges import JUDGES
from adjudication.benchmarks.tools.metrics import METRICS
from adjudication.benchmarks.tools.questions import QUESTIONS
from adjudication.benchmarks.tools.records import ToolCase, ToolTrajectory
from adjudication.benchmarks.tools.release import RELEASE
from cases.benchmark_types import BenchmarkType

BENCHMARK = BenchmarkType(
    name="tools",
    title="Tool-using agents",
    case_record=ToolCase,
    trajectory_record=ToolTrajectory,
    case_formats=CASE_FORMATS,
    run_formats=RUN_FORMATS,
    checks=CHECKS,
    questions=QUESTIONS,
    grades_stand_alone=True,
    metrics=METRICS,
    judges=JUDGES,
    why_no_player="Workup has none of an agent's tools, so it cannot run one. "
    "Run the agent yourself, and import its log.",
    release=RELEASE,
)
