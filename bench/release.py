"""Times a release of 211 cases and 7,000 images against copying and hashing. Exits with 1 on a miss."""

import hashlib
import os
import random
import shutil
import statistics
import sys
import time
from pathlib import Path
from typing import TYPE_CHECKING

from rich.console import Console
from rich.table import Table

from bench.scratch import in_new_process, peak_megabytes, scratch_home

if TYPE_CHECKING:
    from cases.evidence import Picture
    from projects.models import Project

CASES, IMAGES, REPEATS = 211, 7000, 3
# The mean of the sample cases' pictures.
IMAGE_BYTES = 157_000
TIME_RATIO, MEMORY_RATIO = 2, 1.25


def seeded(slug: str, runs: int, image_bytes: int) -> str:
    from adjudication.review.refreshing import refresh_stale
    from bench.judged_project import seed
    from cases.text_search.searching import pending_hashes, store_results
    from projects.storage import store_blob

    def stored(_: "Project", picture: "Picture") -> "Picture":
        """A release never decodes a picture, so noise will do."""
        data = random.Random(picture.sha256).randbytes(image_bytes)
        return picture.model_copy(update={"sha256": store_blob(data)})

    refresh_stale(project := seed(CASES, runs, stored, pictures=IMAGES, slug=slug))
    # As after the worker's search for text, which `bench.burned_in` times.
    store_results(project, {sha256: [] for sha256 in pending_hashes(project)})
    return slug


def release(slug: str, version: str, out: Path) -> tuple[float, float]:
    """Seconds, and peak megabytes."""
    from adjudication.releases.freezing import freeze
    from adjudication.releases.stored import write_folder
    from projects.membership import find_project

    started = time.perf_counter()
    write_folder(freeze(find_project(slug), version, provisional=True), out)
    return time.perf_counter() - started, peak_megabytes()


def copy_and_hash(source: Path, target: Path) -> float:
    started = time.perf_counter()
    shutil.copytree(source, target, copy_function=shutil.copyfile)
    for path in (path for path in target.rglob("*") if path.is_file()):
        with path.open("rb") as file:
            hashlib.file_digest(file, "sha256")
    return time.perf_counter() - started


def in_turns(slug: str, folder: Path) -> tuple[float, float, float]:
    """Medians of copying, of releasing and of its memory. Each release but the first has a previous one."""
    out, copy, found = folder / "out", folder / "copy", []
    for version in range(REPEATS):
        seconds, megabytes = in_new_process(release, slug, str(version), out)
        if len(list(out.glob("images/*/*"))) != IMAGES:
            sys.exit("The release lacks images.")
        found.append((copy_and_hash(out, copy), seconds, megabytes))
        for each in (out, copy):
            shutil.rmtree(each)
    copying, releasing, memory = map(statistics.median, zip(*found, strict=True))
    return copying, releasing, memory


def measure(folder: Path) -> bool:
    by_runs = {runs: in_turns(seeded(f"runs-{runs}", runs, IMAGE_BYTES), folder) for runs in (0, 2, 12)}
    small = in_turns(seeded("small", 2, IMAGE_BYTES // 10), folder)
    rows: list[tuple[str, float, float, float | None]] = [
        (f"Seconds with {runs} runs: copying, and the release", *each[:2], TIME_RATIO)
        for runs, each in by_runs.items()
    ]
    rows += [
        ("Peak MB: images a tenth the size, and full size", small[2], by_runs[2][2], MEMORY_RATIO),
        ("Peak MB: 2 runs, and 12", by_runs[2][2], by_runs[12][2], None),
    ]
    table = Table("", "Base", "Compared", "Ratio", "Target", "", title=f"{CASES} cases, {IMAGES:,} images")
    for name, base, compared, target in rows:
        verdict = "" if target is None else "met" if compared <= base * target else "MISSED"
        table.add_row(
            name, *(f"{each:.2f}" for each in (base, compared, compared / base)), str(target or ""), verdict
        )
    Console().print(table, f"Medians of {REPEATS}. Load average: {os.getloadavg()[0]:.1f}.")
    return all(target is None or compared <= base * target for _, base, compared, target in rows)


if __name__ == "__main__":
    with scratch_home() as scratch:
        sys.exit(0 if measure(scratch) else 1)
