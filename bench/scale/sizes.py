"""Each size has a data folder and a process of its own. They take turns, so that both meet the same noise."""

import multiprocessing
import os
import shutil
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path

import django

from bench.scale.costs import Timing
from bench.scale.model_endpoint import model_endpoint
from bench.scratch import use_home

PLAIN_PAGE = "jobs"


@dataclass
class Timings:
    cases: int
    answers: int = 0
    of: dict[str, Timing] = field(default_factory=dict)
    faults: dict[str, str] = field(default_factory=dict)
    # With the reason.
    left_out: dict[str, str] = field(default_factory=dict)


def measure(folders: dict[int, Path], only: list[str]) -> list[Timings]:
    with ExitStack() as held:
        url, context = held.enter_context(model_endpoint()), multiprocessing.get_context("spawn")
        pools = [
            held.enter_context(ProcessPoolExecutor(1, context, _set_up, (folder, url)))
            for folder in folders.values()
        ]
        sizes = [pool.submit(_prepare, cases).result() for pool, cases in zip(pools, folders, strict=True)]
        for title in pools[0].submit(_titles, only).result():
            for pool, size in zip(pools, sizes, strict=True):
                try:
                    size.of[title] = pool.submit(_time, title).result()
                except Exception as error:
                    size.faults[title] = repr(error)
        for pool in pools:
            pool.submit(_put_back).result()
    return sizes


# The rest runs in those processes, once Django is set up.


def _set_up(folder: Path, endpoint: str) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    os.chdir(folder)
    use_home(folder / "home")
    # Never send cases to a real model.
    for name in [name for name in os.environ if name.startswith("OPENAI_")]:
        del os.environ[name]
    os.environ["WORKUP_ENDPOINT_BENCH_URL"] = endpoint
    django.setup()


def _prepare(cases: int) -> Timings:
    from bench.scale import commands, project, rows
    from projects.models import Project
    from workup.migrating import migrate_if_needed

    _put_back()
    migrate_if_needed()
    built = {} if Project.objects.exists() else commands.build(cases)
    faults = dict.fromkeys(commands.without_a_row(), "It has none.")
    return Timings(cases, project.let_the_worker_finish(), built, faults, commands.NOT_TIMED | rows.NOT_TIMED)


def _titles(only: list[str]) -> list[str]:
    from bench.scale import commands, routes

    named = [(row.route, row.title) for row in routes.every_row()]
    named += [(row.command, title) for title, row in commands.ON_THE_PROJECT.items()]
    return [title for name, title in named if not only or name in (PLAIN_PAGE, *only)]


def _time(title: str) -> Timing:
    from django.db import connections

    from bench.scale import commands, routes

    if title not in commands.ON_THE_PROJECT:
        return routes.time_route(title)
    # Commands cannot be rolled back, and the project may be wanted again.
    if not Path("before-commands").exists():
        connections.close_all()
        shutil.copytree("home", "before-commands")
    return commands.timed(commands.ON_THE_PROJECT[title])


def _put_back() -> None:
    if Path("before-commands").exists():
        shutil.rmtree("home")
        Path("before-commands").rename("home")
        Path("backup.zip").unlink(missing_ok=True)
