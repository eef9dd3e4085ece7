from dataclasses import replace

from adjudication.benchmarks.workup import proposals
from adjudication.benchmarks.workup.case_reports import from_report
from adjudication.benchmarks.workup.checks import CHECKS
from adjudication.benchmarks.workup.formats import CASE_FORMATS, RUN_FORMATS
from adjudication.benchmarks.workup.formats.answer_sheet import ANSWER_SHEET
from adjudication.benchmarks.workup.formats.case_sheet import CASE_SHEET
from adjudication.benchmarks.workup.formats.teaching import teaching_case
from adjudication.benchmarks.workup.judges import JUDGES
from adjudication.benchmarks.workup.metrics.impact import moves_score
from adjudication.benchmarks.workup.metrics.scores import METRICS
from adjudication.benchmarks.workup.player import PLAYER
from adjudication.benchmarks.workup.questions import QUESTIONS
from adjudication.benchmarks.workup.questions.trajectory import localized_diagnosis
from adjudication.benchmarks.workup.records import WorkupCase, WorkupTrajectory
from adjudication.benchmarks.workup.release import RELEASE
from cases.benchmark_types import BenchmarkType
from cases.formats.case_format import Guesses
from cases.formats.whole_table import WholeTable


def _guess(table: WholeTable) -> Guesses:
    """Loaded late, since only an import needs it."""
    from adjudication.benchmarks.workup.formats.case_guesses import guess_columns

    return guess_columns(table)


BENCHMARK = BenchmarkType(
    name="workup",
    title="Diagnostic workups",
    case_record=WorkupCase,
    trajectory_record=WorkupTrajectory,
    case_formats=CASE_FORMATS,
    run_formats=RUN_FORMATS,
    case_sheet=replace(CASE_SHEET, guess=_guess),
    answer_sheet=ANSWER_SHEET,
    teaching_case=teaching_case,
    checks=CHECKS,
    propose=proposals.propose,
    from_report=from_report,
    follow=proposals.follow,
    candidates=proposals.candidates,
    passages=proposals.passages,
    questions=QUESTIONS,
    grades_stand_alone=True,
    moves_score=moves_score,
    rubrics_rest_on=localized_diagnosis,
    metrics=METRICS,
    judges=JUDGES,
    player=PLAYER,
    release=RELEASE,
)
