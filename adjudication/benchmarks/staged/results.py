"""What the pages of results show of staged questions."""

from adjudication.benchmarks.staged.metrics import METRICS
from adjudication.results.charts import runs_chart, slices_chart
from adjudication.results.metrics import TrajectoryScore
from adjudication.results.pages import ResultPages


def _wrong_answers(score: TrajectoryScore) -> str:
    wrong = [place for each in score.tallies if not each.count for place in each.facets.get("position", ())]
    return f"Wrong: {', '.join(wrong)}" if wrong else ""


def _slices_note(facet: str) -> str:
    return "These subgroups divide questions, so they have no case accuracy." * (
        facet in METRICS.question_facets
    )


RESULTS = ResultPages(
    charts={
        "runs": runs_chart("case_accuracy", "question_accuracy"),
        "slices": slices_chart("Question accuracy by position", "question_accuracy", "position"),
    },
    note=_wrong_answers,
    slices_note=_slices_note,
)
