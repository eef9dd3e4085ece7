from adjudication.benchmarks.staged.forms import StagedForm
from adjudication.benchmarks.staged.markings import markings
from adjudication.benchmarks.staged.panes import PANES
from adjudication.benchmarks.staged.results import RESULTS
from cases.benchmark_types import Pages

PAGES = Pages(
    case_form=StagedForm,
    headline_title="Diagnosis or title, and scenario",
    results=RESULTS,
    panes=PANES,
    markings=markings,
)
