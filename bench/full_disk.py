"""Fills the disk under a running site, and then frees it. Exits with 1 on a fault.

The disk is a small tmpfs in a mount namespace of this program's own, so it needs Linux and `unshare`.
"""

import os
import subprocess
import sys
import tempfile
from collections import Counter
from contextlib import suppress
from pathlib import Path

from rich.console import Console

from bench import reading_project as project
from bench.kills import jobs_once_ended
from bench.load import API, prepare, start_release
from bench.reader import Reader
from bench.scratch import in_new_process, use_home
from bench.site import WORKUP, Client, running

CASES, RUNS = 40, 2
# Each leaves room for a different step to be the one that fails.
SPARE_KILOBYTES = (0, 30, 300, 1500)


def fill(disk: Path, spare_kilobytes: int) -> None:
    with (disk / "ballast").open("wb", buffering=0) as file:
        with suppress(OSError):
            while file.write(bytes(2**16)):
                pass
        file.truncate(file.tell() - 1024 * spare_kilobytes)


def measure(disk: Path, folder: Path) -> bool:
    use_home(disk / "home")
    prepare(folder, CASES, RUNS, spare_runs=len(SPARE_KILOBYTES))
    team, faults, refused = in_new_process(project.add_team, 1), [], Counter[str]()
    with running(folder / "up.log", WORKUP_JOB_LEASE_SECONDS="2") as site:
        reader, lead = Reader(Client(site.port, team.readers[0]), project.SLUG), Client(site.port, team.lead)
        for number, spare in enumerate(SPARE_KILOBYTES, RUNS + 1):
            reader.start()
            fill(disk, spare)
            reader.patience_seconds = 0
            for reply in (
                lead.upload(f"{API}/imports/runs/", folder / f"run-{number}.json"),
                start_release(lead, str(number)),
            ):
                if reply.status != 202:
                    refused["API"] += 1
                    faults += [f"The API said {reply.body!r}."] * (b"disk is full" not in reply.body)
            for _ in range(3):
                reader.read(0.5)
            faults += ["Readiness does not tell."] * Client(site.port).send("/readyz").json()["disk"]
            backup = subprocess.run(
                [*WORKUP, "backup", str(disk / "backup.zip")], capture_output=True, text=True
            )
            faults += [f"backup said {backup.stderr!r}."] * (
                backup.stderr.count("\n") != 1 or "space" not in backup.stderr
            )

            (disk / "ballast").unlink()
            reader.patience_seconds = 30
            jobs_once_ended(site, lead)
            for job in lead.send(f"{API}/jobs/").json():
                if job["state"] == "failed":
                    error = lead.send(f"{API}/jobs/{job['id']}/").json()["error"]
                    refused["Job"] += 1
                    faults += [f"A job said {error!r}."] * ("disk is full" not in error)
                    lead.send(f"{API}/jobs/{job['id']}/retry/", b"{}")
                    jobs_once_ended(site, lead)
            reader.start()
            faults += ["Reading does not go on."] * (not reader.read())
        faults += [
            f"A job is {state} after its retry." for state in jobs_once_ended(site, lead) if state != "done"
        ]
    refused["Reader"] = len(reader.errors)
    faults += [error for error in reader.errors if not error.endswith(": 507")]
    faults += in_new_process(project.faults_in_answers, reader.acknowledged)
    faults += in_new_process(project.half_made, CASES) + in_new_process(project.faults_at_rest, folder)
    faults += [
        f"{path.name} was left." for path in (*disk.glob("*backup*"), *disk.glob("home/files/unfinished/*"))
    ]
    faults += ["The disk never refused anything."] * (not refused.total())
    Console().print(f"Refused for a full disk: {dict(refused)}. Faults: {faults or 'none'}.", markup=False)
    return not faults


if __name__ == "__main__":
    if sys.argv[1:] != ["--inside"]:
        unshare = ["unshare", "--user", "--map-root-user", "--mount"]
        os.execvp(unshare[0], [*unshare, sys.executable, "-m", "bench.full_disk", "--inside"])
    with tempfile.TemporaryDirectory(prefix="workup-bench-") as scratch:
        (mounted := Path(scratch, "disk")).mkdir()
        subprocess.run(["mount", "-t", "tmpfs", "-o", "size=200m", "tmpfs", mounted], check=True)
        try:
            sys.exit(0 if measure(mounted, Path(scratch)) else 1)
        finally:
            subprocess.run(["umount", "--lazy", mounted], check=True)
