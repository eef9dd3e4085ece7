"""Reading a stored case, whatever its kind."""

from cases.benchmark_types import benchmark_types
from cases.records import BaseCase

# What the editor starts a new case from.
BLANK_CASES: dict[str, BaseCase] = {each.name: each.case_record.blank() for each in benchmark_types()}
