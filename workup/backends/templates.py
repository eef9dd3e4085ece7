"""Finding the templates that each kind of benchmark keeps in its own folder."""

from importlib.resources import files

from django.template.loaders import filesystem

from cases.benchmark_types import REGISTRY


class BenchmarkLoader(filesystem.Loader):
    def get_dirs(self) -> list[str]:
        return [str(files(package) / "templates") for package in REGISTRY.values()]
