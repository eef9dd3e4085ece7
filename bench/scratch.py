"""A data folder of a benchmark's own."""

import multiprocessing
import os
import resource
import sys
import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

import django
from django.core.management import call_command

from workup.home import create_home

T = TypeVar("T")


@contextmanager
def scratch_home() -> Iterator[Path]:
    """Sets Django up, so import models only inside it. Yields the folder that holds the data folder."""
    with tempfile.TemporaryDirectory(prefix="workup-bench-") as folder:
        use_home(Path(folder, "home"))
        django.setup()
        call_command("migrate", verbosity=0)
        yield Path(folder)


def use_home(home: Path) -> None:
    # Never seed a real database or store, feed a real queue, or send real mail.
    for variable in [
        name for name in os.environ if name.startswith(("WORKUP_", "DATABASE_", "CELERY_", "EMAIL_"))
    ]:
        del os.environ[variable]
    os.environ.update(WORKUP_HOME=str(home), DJANGO_SETTINGS_MODULE="workup.settings")
    create_home()


def in_new_process(function: Callable[..., T], *arguments: object) -> T:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), initializer=django.setup) as pool:
        return pool.submit(function, *arguments).result()


def peak_megabytes() -> float:
    """Of this process. On Linux, ``getrusage`` would count its parent's peak too."""
    if (status := Path("/proc/self/status")).exists():
        return int(status.read_text().partition("VmHWM:")[2].split()[0]) * 1024 / 10**6
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (10**6 if sys.platform == "darwin" else 10**3)
