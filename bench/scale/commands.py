"""The arguments of each command. One that is not here fails the benchmark.

Each runs in a fork of a process that has loaded the site, so the times leave out the start.
"""

import io
import multiprocessing
import shutil
import sys
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

from django.core.management import call_command, get_commands

from bench.scale import project
from bench.scale.costs import Cost, Growth, Timing, cost_of
from bench.scratch import peak_megabytes
from workup.logs import OWN_PACKAGES


class Row(NamedTuple):
    """``line`` runs in the project's folder. What it writes to `out` is deleted."""

    line: str
    growth: Growth = Growth.LINEAR
    repeats: bool = False

    @property
    def command(self) -> str:
        return self.line.split()[0]

    @property
    def title(self) -> str:
        return f"workup {self.line.partition(' --')[0]}"


FLAT = Growth.FLAT
_IMPORTS = [Row("import_cases bench cases"), Row("import_run bench runs")]
_READS = {phase: Row(f"import_reads bench {phase}.csv") for phase in ("case", "trajectory")}
_RELEASE = Row("release bench 1 --provisional --out release")
# In this order, since the last ones change the project.
_OTHERS = [
    Row("gold bench --json", repeats=True),
    Row("agreement bench --json", repeats=True),
    Row("score bench --json", repeats=True),
    Row("check_cases bench --json", repeats=True),
    Row("grade bench one.jsonl", FLAT, repeats=True),
    Row("terms bench", FLAT, repeats=True),
    Row("match bench one.jsonl", FLAT, repeats=True),
    Row("state_faces bench", repeats=True),
    Row("verify_audit"),
    Row("export_audit bench --out out/audit.csv"),
    Row("export_cases bench --out out"),
    Row("export_run bench 1 --out out"),
    Row("export_training bench --out out"),
    Row("verify_release release"),
    Row("release bench 2 --provisional --out out"),
    Row("backup backup.zip"),
    Row("reset_password reader", FLAT),
    Row("import_images bench case-1 picture.png", FLAT),
    Row("draft_case bench report.txt picture.png", FLAT),
    Row("place_cases bench held_out case-2", FLAT),
    Row("admit_agent bench --model agent"),
    Row("run_model bench --model played --setting history-only --limit 3", FLAT),
    Row("judge bench --model judge"),
    Row("import_grades bench grades.csv --judge theirs"),
    Row("set_jury bench llm imported:theirs", FLAT),
    Row("withdraw_judge bench imported:theirs --reason Mistaken", FLAT),
    Row("depth bench 1 diagnosis"),
    Row("import_ratings bench outsider.csv --new-rater outsider.csv=Outsider"),
    Row("withdraw_run bench 2 --reason Mistaken"),
    Row("set_questions bench questions.json --reason New"),
    Row("purge bench --text --reason Name --confirm"),
    Row("import_release copy release"),
    Row("restore backup.zip --force"),
]
ON_THE_PROJECT = {row.title: row for row in _OTHERS}
_PURGED = "pulse was 77 and"
NOT_TIMED = {
    "import_pacs": "It needs a PACS.",
    "up": "bench/peer.py times it.",
    "reset_two_step": "It reads no project.",
}


def without_a_row() -> set[str]:
    own = {name for name, app in get_commands().items() if app.startswith(OWN_PACKAGES)}
    rows = (*_IMPORTS, *_READS.values(), _RELEASE, *_OTHERS)
    return own - {row.command for row in rows} - NOT_TIMED.keys()


def build(cases: int) -> dict[str, Timing]:
    """Makes the project by its commands."""
    _forked(project.write_files, Path.cwd(), cases)
    timings = {row.title: timed(row) for row in _IMPORTS}
    for phase, row in _READS.items():
        _forked(project.write_reads, Path.cwd(), phase)
        timings[row.title] = timed(row)
    _forked(project.add_team)
    return timings | {_RELEASE.title: timed(_RELEASE)}


def timed(row: Row) -> Timing:
    first, megabytes = _forked(_run, row.line)
    later = _forked(_run, row.line)[0] if row.repeats else None
    return Timing(row.growth, first, later, megabytes=megabytes)


def _forked(function: Any, *arguments: object) -> Any:
    (context := multiprocessing.get_context("forkserver")).set_forkserver_preload(["workup.wsgi", __name__])
    with ProcessPoolExecutor(1, context) as pool:
        return pool.submit(function, *arguments).result()


def _run(line: str) -> tuple[Cost, float]:
    Path("out").mkdir(exist_ok=True)
    sys.stdin = io.StringIO(_PURGED)
    cost = cost_of(lambda: call_command(*line.split(), stdout=io.StringIO(), stderr=io.StringIO()))
    shutil.rmtree("out")
    return cost, peak_megabytes()
