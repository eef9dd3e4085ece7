from adjudication.benchmarks.workup import views
from adjudication.benchmarks.workup.forms import WorkupForm
from adjudication.benchmarks.workup.markings import markings
from adjudication.benchmarks.workup.panes import PANES
from adjudication.benchmarks.workup.results.pages import RESULTS
from cases.benchmark_types import Pages

PAGES = Pages(
    case_form=WorkupForm,
    reconfirm=views.reconfirm,
    headline_title="Proposed diagnosis and history",
    results=RESULTS,
    panes=PANES,
    protocol_settings=(
        "hide_proposal",
        "grade_impressions",
        "budget",
        "reveal",
        "fallback_judge",
        "ask_lesion",
        "lesion_overlap",
    ),
    depths=(
        ("diagnosis", "Diagnosis: the final diagnosis alone"),
        ("final", "Final: the final diagnosis and location"),
        ("standard", "Standard: also leading diagnoses, the list, the stop and doubtful matches"),
        ("full", "Full: every diagnosis, request and turn"),
    ),
    markings=markings,
    markings_template="workup/_grades.html",
)
