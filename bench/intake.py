"""Times the intake of a DICOM series, and its memory at ten times the size. Exits with 1 on a miss."""

import argparse
import os
import statistics
import sys
import time
import zlib
from pathlib import Path

import numpy as np
import pydicom
from pydicom.uid import MRImageStorage, generate_uid
from rich.console import Console
from rich.table import Table

from bench.scratch import in_new_process, peak_megabytes, scratch_home

TARGET_TIME_RATIO = 3
TARGET_MEMORY_RATIO = 1.25
REPEATS = 5
COPIES = 10
SAMPLE = Path(__file__).resolve().parents[2] / "shared" / "data" / "imaging" / "schwannoma-t1"


def write_synthetic_series(folder: Path) -> None:
    """A noisy disc, which compresses about as well as a head does."""
    chance, series = np.random.default_rng(0), generate_uid()
    disc = np.hypot(*np.ogrid[-256:256, -256:256]) < 200
    for number in range(120):
        dataset = pydicom.Dataset()
        dataset.SOPClassUID, dataset.Modality = MRImageStorage, "MR"
        dataset.SeriesInstanceUID, dataset.InstanceNumber = series, number + 1
        dataset.ImageOrientationPatient = [1, 0, 0, 0, 1, 0]
        dataset.ImagePositionPatient, dataset.PixelSpacing = [0, 0, number * 1.5], [0.4, 0.4]
        values = (disc * 400 + chance.integers(0, 32, disc.shape)).astype(np.uint16)
        dataset.set_pixel_data(values, "MONOCHROME2", 12)
        dataset.save_as(folder / f"{number}.dcm", enforce_file_format=True)


def write_copies(series: Path, folder: Path) -> None:
    """Each copy has other pixels, so that none is passed over as already stored."""
    for copy in range(COPIES):
        uid = generate_uid()
        for path in series.glob("*.dcm"):
            dataset = pydicom.dcmread(path)
            dataset.SeriesInstanceUID, dataset.SOPInstanceUID = uid, generate_uid()
            dataset.PixelData = (dataset.pixel_array + copy).tobytes()
            dataset.save_as(folder / f"{copy}-{path.name}")


def time_pydicom(series: Path) -> float:
    started = time.perf_counter()
    for path in series.glob("*.dcm"):
        zlib.compress(pydicom.dcmread(path).pixel_array.tobytes(), 1)
    return time.perf_counter() - started


def time_intake(series: Path, slug: str) -> float:
    # These need Django to be set up.
    from cases.drafts import start_case
    from cases.intake.importing import import_images
    from projects.membership import add_member, create_project
    from projects.models import Role

    project = create_project(slug=slug, lead=None, synthetic=True)
    draft = start_case(add_member(project, name="curator", roles=[Role.CURATOR]))
    started = time.perf_counter()
    report = import_images(project, draft.key, series)
    seconds = time.perf_counter() - started
    if sum(unit["frames"] for unit in report["evidence"] if unit["new"]) != len(list(series.glob("*.dcm"))):
        sys.exit("Not every frame was imported.")
    return seconds


def time_both(series: Path) -> list[tuple[float, float]]:
    """In turns, so that a busy machine slows both alike."""
    return [(time_pydicom(series), time_intake(series, f"timed-{repeat}")) for repeat in range(REPEATS)]


def intake_megabytes(series: Path, slug: str) -> float:
    time_intake(series, slug)
    return peak_megabytes()


def measure(series: Path, larger: Path) -> bool:
    pairs = in_new_process(time_both, series)
    alone, intake = (statistics.median(times) for times in zip(*pairs, strict=True))
    one, ten = (
        in_new_process(intake_megabytes, series, "one"),
        in_new_process(intake_megabytes, larger, "ten"),
    )
    rows = [
        ("Seconds: pydicom alone, and intake", alone, intake, TARGET_TIME_RATIO),
        (f"Peak MB: one series, and {COPIES}", one, ten, TARGET_MEMORY_RATIO),
    ]
    table = Table("Measure", "Base", "Compared", "Ratio", "Target", "", title=f"Intake of {series.name}")
    for name, base, compared, target in rows:
        verdict = "met" if compared <= base * target else "MISSED"
        table.add_row(name, f"{base:.2f}", f"{compared:.2f}", f"{compared / base:.2f}", f"{target}", verdict)
    console = Console()
    console.print(table)
    console.print(f"Times are medians of {REPEATS}. Load average: {os.getloadavg()[0]:.1f}.")
    return all(compared <= base * target for _, base, compared, target in rows)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--series", type=Path, default=SAMPLE, help="Uncompressed .dcm files, one slice each")
    series = parser.parse_args().series
    with scratch_home() as folder:
        if not series.is_dir():
            (series := folder / "synthetic").mkdir()
            write_synthetic_series(series)
        (larger := folder / "larger").mkdir()
        write_copies(series, larger)
        return 0 if measure(series, larger) else 1


if __name__ == "__main__":
    sys.exit(main())
