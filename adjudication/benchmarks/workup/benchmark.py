from adjudication.benchmarks.workup.metrics.scheme import SCHEME
from adjudication.benchmarks.workup.questions.case import CASE_KINDS
from adjudication.benchmarks.workup.questions.trajectory import TRAJECTORY_KINDS
from adjudication.benchmarks.workup.records import WorkupCase, WorkupTrajectory
from adjudication.benchmarks.workup.release import LAYOUT
from cases.benchmark_types import BenchmarkType

BENCHMARK = BenchmarkType(
    name="workup",
    title="Diagnostic workups",
    case_record=WorkupCase,
    trajectory_record=WorkupTrajectory,
    questions=(*CASE_KINDS, *TRAJECTORY_KINDS),
    metrics=SCHEME,
    release=LAYOUT,
    web="adjudication.benchmarks.workup.web.PAGES",
)
