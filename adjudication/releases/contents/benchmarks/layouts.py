"""The layout of each kind of benchmark."""

from adjudication.releases.benchmarks.schemes import SCHEMES
from adjudication.releases.contents.benchmarks import explained, staged, tools, workup
from adjudication.releases.contents.flat_tables import FlatTables

LAYOUTS = {each.benchmark: each for each in (workup.LAYOUT, staged.LAYOUT, explained.LAYOUT, tools.LAYOUT)}
TABLES = {kind: FlatTables(layout.tables, SCHEMES[kind].headline) for kind, layout in LAYOUTS.items()}
