"""What the pages of results show of explained differentials."""

from adjudication.results.charts import runs_chart, slices_chart
from adjudication.results.pages import ResultPages

RESULTS = ResultPages(
    charts={
        "runs": runs_chart("diagnostic_accuracy", "interpretation_accuracy"),
        "slices": slices_chart("Diagnostic accuracy by specialty", "diagnostic_accuracy", "section"),
    },
)
