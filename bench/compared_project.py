"""One synthetic project's files, which each Workup imports with its own commands."""

import random
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from PIL import Image

from bench import reading_project
from bench.reading_project import SLUG
from bench.scratch import in_new_process, use_home
from bench.site import create_database
from bench.workups import Workup


def write_files(folder: Path, cases: int, runs: int) -> None:
    """`cases/` and `runs/`."""
    use_home(folder / "source")
    create_database()
    in_new_process(reading_project.write_files, folder, cases, runs)
    reading_project.gather_runs(folder, runs)


def enlarge_pictures(folder: Path) -> None:
    """To 512-pixel JPEG files. Each is different, so a browser has none in its cache."""
    for path in list(folder.glob("cases/images/*/*.png")):
        noise = Image.frombytes("L", (96, 96), random.Random(path.read_bytes()).randbytes(96 * 96))
        noise.resize((512, 512)).save(path.with_suffix(".jpg"), quality=90)
        path.unlink()
    for path in (folder / "cases/cases.json", *folder.glob("runs/*/*.json")):
        path.write_text(path.read_text().replace(".png", ".jpg"))


def import_project(released: Workup, today: Workup, folder: Path, settled: float) -> None:
    """The cases and runs, and case reads that settle that share of the cases."""
    in_both(released, today, "import_cases", SLUG, folder / "cases")
    in_both(released, today, "import_run", SLUG, folder / "runs")
    use_home(today.home)
    in_new_process(_skip_the_search)
    in_both(released, today, "import_reads", SLUG, write_sheet(today, folder, "case", settled))


def write_sheet(today: Workup, folder: Path, phase: str, share: float) -> Path:
    """Answers to that phase's questions. It works on a copy, so that nothing gets stored ahead of time."""
    use_home(today.copy("copy").home)
    in_new_process(reading_project.write_reads, sheet := folder / f"{phase}.csv", phase, share)
    return sheet


def in_both(released: Workup, today: Workup, *arguments: object) -> None:
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(lambda workup: workup.run(*arguments), (released, today)))


def _skip_the_search() -> None:
    """As after the search for text in pictures, which takes minutes, and which the release did not have."""
    from cases.text_search.searching import pending_hashes, store_results
    from projects.membership import find_project

    project = find_project(SLUG)
    store_results(project, {sha256: [] for sha256 in pending_hashes(project)})
