from cases.benchmark_types import Pages

PAGES = Pages()
