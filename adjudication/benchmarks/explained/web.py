from adjudication.benchmarks.explained.markings import markings
from cases.benchmark_types import Pages

PAGES = Pages(
    markings=markings,
)
