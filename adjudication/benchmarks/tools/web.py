from adjudication.benchmarks.tools.forms import ToolForm
from adjudication.benchmarks.tools.markings import markings
from adjudication.benchmarks.tools.panes import PANES
from adjudication.benchmarks.tools.results import RESULTS
from cases.benchmark_types import Pages

PAGES = Pages(
    case_form=ToolForm,
    headline_title="Title or question",
    results=RESULTS,
    panes=PANES,
    depths=(
        ("final", "Final: each measurement's validity and use, and open answers"),
        ("standard", "Standard: also whether each call was needed, and any was skipped"),
        ("full", "Full: the same as standard"),
    ),
    markings=markings,
)
