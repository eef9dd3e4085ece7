"""Times a pull from Orthanc on loopback, against fetching and then uploading. Exits with 1 on a miss."""

import io
import os
import statistics
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import pydicom
import requests

from bench import servers
from bench.intake import SAMPLE, time_intake, write_synthetic_series
from bench.ratios import Ratios
from bench.scratch import in_new_process, peak_megabytes, scratch_home

REPEATS = 3
ACCESSION, LOGIN = "A1", ("workup", "bench")


def _session() -> requests.Session:
    session = requests.Session()
    session.trust_env, session.auth = False, LOGIN
    return session


def _fill(url: str, series: Path) -> str:
    """Returns the address of the series."""
    for path in series.glob("*.dcm"):
        dataset = pydicom.dcmread(path)
        dataset.AccessionNumber = ACCESSION
        dataset.StudyInstanceUID = dataset.get("StudyInstanceUID", "1.2")
        dataset.save_as(sent := io.BytesIO())
        with _session() as session:
            session.post(f"{url}/instances", sent.getvalue()).raise_for_status()
    return f"{url}/dicom-web/studies/{dataset.StudyInstanceUID}/series/{dataset.SeriesInstanceUID}"


def _time_fetching(address: str) -> float:
    started = time.perf_counter()
    with _session() as session:
        accepted = 'multipart/related; type="application/dicom"; transfer-syntax=*'
        response = session.get(address, headers={"Accept": accepted}, stream=True)
        response.raise_for_status()
        sum(map(len, response.iter_content(2**20)))
    return time.perf_counter() - started


def _time_pull(url: str, slug: str) -> float:
    # These need Django to be set up.
    from cases.pacs.pulling import pull
    from projects.membership import create_project

    given = {"URL": f"{url}/dicom-web", "PROJECTS": slug, "USER": LOGIN[0], "PASSWORD": LOGIN[1], "TOKEN": ""}
    os.environ.update({f"WORKUP_PACS_{name}": value for name, value in given.items()})
    project, started = create_project(slug=slug, lead=None), time.perf_counter()
    pull(project, [ACCESSION], None, into=None, by=None)
    return time.perf_counter() - started


def _measured(timed: Callable[[str], float], name: str) -> tuple[float, float]:
    return statistics.median(timed(f"{name}-{repeat}") for repeat in range(REPEATS)), peak_megabytes()


def main() -> int:
    with scratch_home() as folder, servers.orthanc(*LOGIN) as url:
        if not (series := SAMPLE).is_dir():
            (series := folder / "synthetic").mkdir()
            write_synthetic_series(series)
        address = _fill(url, series)
        fetching = statistics.median(_time_fetching(address) for _ in range(REPEATS))
        upload, upload_peak = in_new_process(_measured, partial(time_intake, series), "uploaded")
        pull, pull_peak = in_new_process(_measured, partial(_time_pull, url), "pulled")
    table = Ratios(f"A pull of {series.name}", "Fetching alone", "Upload", "Pull")
    table.add("Seconds", fetching, upload, pull, ratio=pull / (fetching + upload), most=1.5)
    table.add("Peak MB", None, upload_peak, pull_peak, ratio=pull_peak / upload_peak, most=1.25)
    return 0 if table.print(f"Times are medians of {REPEATS}.") else 1


if __name__ == "__main__":
    sys.exit(main())
