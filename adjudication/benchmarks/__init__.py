"""One folder for each kind of benchmark. The core reaches them only through `cases.benchmark_types`."""
