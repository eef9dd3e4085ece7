from adjudication.benchmarks.explained.forms import ExplainedForm
from adjudication.benchmarks.explained.markings import markings
from adjudication.benchmarks.explained.panes import PANES
from adjudication.benchmarks.explained.results import RESULTS
from cases.benchmark_types import Pages

PAGES = Pages(
    case_form=ExplainedForm,
    headline_title="Proposed differential and note",
    results=RESULTS,
    panes=PANES,
    protocol_settings=("fallback_judge",),
    depths=(
        ("final", "Final: which of the reference's diagnoses each diagnosis is"),
        ("standard", "Standard: also each finding under a matched diagnosis"),
        ("full", "Full: also whether each unmatched finding of the reference is missing"),
    ),
    markings=markings,
)
