from adjudication.benchmarks.staged.markings import markings
from cases.benchmark_types import Pages

PAGES = Pages(
    markings=markings,
)
