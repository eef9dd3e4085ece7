"""Kills the web server, the worker and Redis amid reads, imports and releases. Exits with 1 on a fault."""

import argparse
import os
import random
import signal
import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

from rich.console import Console

from bench import reading_project as project
from bench.load import API, prepare, start_release
from bench.reader import Reader
from bench.scratch import in_new_process
from bench.site import STACKS, Client, Site, Stack, running, stack

CASES, RUNS, READERS, READS_A_ROUND = 40, 2, 3, 2
# How the command line of each victim begins, after the interpreter.
VICTIMS = {"web server": "\0-m\0granian\0", "worker": "\0-m\0celery\0"}


def jobs_once_ended(site: Site, lead: Client) -> Counter[str]:
    deadline = time.monotonic() + 120
    site.wait_for()
    while True:
        reply = lead.send(f"{API}/jobs/")
        states = (
            Counter(job["state"] for job in reply.json()) if reply.status == 200 else Counter(["unknown"])
        )
        if states.keys() <= {"done", "failed"} or time.monotonic() > deadline:
            return states
        time.sleep(0.2)


def _kill(victim: str, site: Site, servers: Stack) -> None:
    if servers.redis and victim == "Redis":
        servers.redis.stop(signal.SIGKILL)
        time.sleep(2)
        servers.redis.start()
        return
    # The last is the one that serves requests, where the first only watches over it.
    os.kill([pid for pid, line in site.processes().items() if VICTIMS[victim] in line][-1], signal.SIGKILL)


def _read(reader: Reader) -> None:
    reader.start()
    for _ in range(READS_A_ROUND):
        reader.read()


def measure(name: str, rounds: int) -> bool:
    chance, faults = random.Random(0), []
    with stack(name) as servers:
        victims = [list(VICTIMS)[number % 2] for number in range(rounds)] + ["Redis"] * bool(servers.redis)
        chance.shuffle(victims)
        prepare(servers.folder, CASES, RUNS, spare_runs=len(victims))
        team = in_new_process(project.add_team, READERS)
        with (
            # The worker must be there to be killed, also between jobs.
            running(servers.folder / "up.log", WORKUP_JOB_LEASE_SECONDS="2", WORKUP_WORKERS="1") as site,
            ThreadPoolExecutor(8) as pool,
        ):
            readers = [Reader(Client(site.port, headers), project.SLUG) for headers in team.readers]
            for number, victim in enumerate(victims, RUNS + 1):
                site.wait_for("/readyz", b'"ok"')
                busy = [
                    pool.submit(
                        Client(site.port, team.lead).upload,
                        f"{API}/imports/runs/",
                        servers.folder / f"run-{number}.json",
                    ),
                    pool.submit(start_release, Client(site.port, team.lead), str(number)),
                ]
                reading = pool.map(_read, readers)
                time.sleep(chance.uniform(0.05, 1))
                _kill(victim, site, servers)
                faults += in_new_process(project.half_made, CASES)
                list(reading)
                accepted = [reply.location for each in busy if (reply := each.result()).status == 202]
                jobs = jobs_once_ended(site, lead := Client(site.port, team.lead))
                faults += [
                    f"{job} did not succeed." for job in accepted if lead.send(job).json()["state"] != "done"
                ]
        acknowledged = {read: count for each in readers for read, count in each.acknowledged.items()}
        faults += in_new_process(project.faults_in_answers, acknowledged)
        faults += in_new_process(project.half_made, CASES) + in_new_process(
            project.faults_at_rest, servers.folder
        )
        restarted = in_new_process(_jobs_started_again)
    errors = Counter(error for each in readers for error in each.errors)
    faults += [error for error in errors if not error.endswith(": 0")]
    faults += [f"A job is {state}." for state in jobs if state != "done"]
    Console().print(
        f"On {name}, killed: {dict(Counter(victims))}. {len(acknowledged)} reads were acknowledged. "
        f"Requests that got no answer, and were sent again: {errors.total()}. "
        f"Jobs: {dict(jobs)}, of which {restarted} had lost their worker. Faults: {faults or 'none'}."
    )
    return not faults


def _jobs_started_again() -> int:
    from projects.models import Job

    return Job.objects.filter(attempts__gt=1).count()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--on", choices=STACKS, nargs="+", default=STACKS)
    parser.add_argument("--rounds", type=int, default=20)
    options = parser.parse_args()
    results = [measure(name, options.rounds) for name in options.on]
    sys.exit(0 if all(results) else 1)
