"""The scheme of each kind of benchmark."""

from adjudication.releases.benchmarks import explained, staged, tools, workups
from adjudication.releases.benchmarks.scheme import Scheme
from scoring.benchmarks import Benchmark

SCHEMES: dict[Benchmark, Scheme] = {
    each.SCHEME.benchmark: each.SCHEME for each in (workups, staged, explained, tools)
}
