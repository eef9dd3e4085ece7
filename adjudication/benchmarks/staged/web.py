from adjudication.benchmarks.staged.markings import markings
from adjudication.benchmarks.staged.panes import PANES
from cases.benchmark_types import Pages

PAGES = Pages(
    panes=PANES,
    markings=markings,
)
