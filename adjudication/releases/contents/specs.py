"""The layout of each kind of benchmark."""

from adjudication.benchmarks.explained import release
from adjudication.benchmarks.staged import release as staged
from adjudication.benchmarks.tools import release as tools
from adjudication.benchmarks.workup import release as workup
from adjudication.releases.contents.tables import FlatTables
from adjudication.results.benchmarks.schemes import SCHEMES

LAYOUTS = {each.benchmark: each for each in (workup.LAYOUT, staged.LAYOUT, release.LAYOUT, tools.LAYOUT)}
TABLES = {kind: FlatTables(layout.tables, SCHEMES[kind].headline) for kind, layout in LAYOUTS.items()}
