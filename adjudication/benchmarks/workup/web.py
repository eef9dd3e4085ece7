from adjudication.benchmarks.workup.markings import markings
from cases.benchmark_types import Pages

PAGES = Pages(
    markings=markings,
    markings_template="workup/_grades.html",
)
