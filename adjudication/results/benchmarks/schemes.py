"""The scheme of each kind of benchmark."""

from adjudication.benchmarks.explained import metrics
from adjudication.benchmarks.staged import metrics as staged
from adjudication.benchmarks.tools import metrics as tools
from adjudication.benchmarks.workup.metrics import scheme
from adjudication.results.metrics import MetricSet
from scoring.benchmarks import Benchmark

SCHEMES: dict[Benchmark, MetricSet] = {
    each.SCHEME.benchmark: each.SCHEME for each in (scheme, staged, metrics, tools)
}
