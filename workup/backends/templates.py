"""Finding the templates that each kind of benchmark keeps in its own folder."""

from importlib.resources import files
from pathlib import Path

from django.template.loaders import filesystem

from cases.benchmark_types import REGISTRY


class BenchmarkLoader(filesystem.Loader):
    def get_dirs(self) -> list[str | Path]:
        """What several kinds share is in a folder beside theirs, which is not registered."""
        folders = [*map(files, REGISTRY.values()), *files("adjudication.benchmarks").iterdir()]
        return list(dict.fromkeys(str(folder / "templates") for folder in folders if folder.is_dir()))
