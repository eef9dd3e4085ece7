"""Files of a synthetic project, its team, and checks of what it has stored. Call these in a new process."""

import csv
import json
import random
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import cast

from adjudication.benchmarks.workup.records import WorkupCase

SLUG = "bench"
HEADER = ("case_id", "reader", "question", "subject", "value")
_CSRF = "x" * 32


@dataclass(frozen=True)
class Team:
    """The headers with which each sends requests."""

    lead: dict[str, str]
    readers: list[dict[str, str]]


def write_files(folder: Path, cases: int, runs: int, drawn_with: int = 0) -> None:
    """cases/cases.json with small pictures, and run-1.json and so on. The database is left as it was."""
    from django.db import transaction
    from PIL import Image

    from adjudication.benchmarks.workup.formats.ddx_trace_case_export import write_case
    from adjudication.releases.exporting import export_run
    from bench.judged_project import seed
    from cases.formats.found_pictures import image_path

    with transaction.atomic():
        project = seed(cases, runs, slug="source", drawn_with=drawn_with)
        records = {
            case.key: cast(WorkupCase, case.revision.record)
            for case in project.cases.select_related("current")
        }
        for key, record in records.items():
            for picture in record.all_pictures():
                (path := folder / "cases" / image_path(key, picture)).parent.mkdir(
                    parents=True, exist_ok=True
                )
                Image.frombytes("L", (8, 4), bytes.fromhex(picture.sha256)).save(path)
        (folder / "cases/cases.json").write_text(json.dumps([write_case(*each) for each in records.items()]))
        for run in project.runs.all():
            (folder / f"run-{run.number}.json").write_bytes(export_run(run)[0])
        transaction.set_rollback(True)


def gather_runs(folder: Path, runs: int) -> Path:
    """Moves so many of `write_files`' runs into one folder, to be imported at once."""
    for number in range(1, runs + 1):
        (folder / "runs" / str(number)).mkdir(parents=True)
        (folder / f"run-{number}.json").rename(folder / f"runs/{number}/benchmark_full.json")
    return folder / "runs"


def write_reads(path: Path, phase: str, share: float) -> int:
    """Two or three simulated readers answer all questions of that share of the cases. Returns how many."""
    rows = 0
    with path.open("w", newline="") as file:
        # With tabs no cell is quoted, which the release cannot read on Python before 3.11.5.
        sheet = csv.writer(file, delimiter="\t")
        sheet.writerow(HEADER)
        for row in simulated_reads(phase, share):
            sheet.writerow(row)
            rows += 1
    return rows


def simulated_reads(phase: str, share: float, *, only_open: bool = False) -> Iterator[tuple[object, ...]]:
    from adjudication.review.loading import each_gold
    from projects.membership import find_project

    chance = random.Random(0)
    for place, case in enumerate(each_gold(find_project(SLUG))):
        keys = case.reference.keys
        for label in case.current if place % 20 < 20 * share else ():
            kind, subject = label.kind, label.subject
            if kind.phase != phase or (only_open and label.gold.state.settled):
                continue
            options = [str(each) for each in kind.value_type.categories() or ("none",)]
            value = {"confirm": "confirm", "board": " = ".join(keys.values())}.get(kind.widget, options[0])
            if kind.name == "laterality" and isinstance(case.reference, WorkupCase):
                value = case.reference.site.side or value
            name = (
                f"model-{subject.trajectory.run}"
                if kind.name == "stopping" and subject.trajectory
                else subject.name
            )
            for reader in (1, 2, 3)[: 2 if phase == "case" else 3]:
                if kind.widget == "grade" and (reader == 1 or chance.random() < 0.05):
                    value = chance.choice(options)
                yield case.data.case_id, f"Simulated reader {reader}", kind.name, name or "", value


def settle_the_rest(folder: Path) -> None:
    """The queue then hands out trajectory reads."""
    from adjudication.review.reads_import import import_reads
    from projects.membership import find_project

    with (folder / "rest.csv").open("w", newline="") as file:
        csv.writer(file).writerows([HEADER, *simulated_reads("case", 1, only_open=True)])
    import_reads(find_project(SLUG), folder / "rest.csv")


def add_team(readers: int) -> Team:
    from django.test import Client

    from cases.text_search.searching import pending_hashes, store_results
    from projects.authentication.tokens import create_token
    from projects.membership import add_member, find_project
    from projects.models import Role, User

    def user(name: str, role: Role) -> User:
        made = User.objects.create(username=name)
        add_member(find_project(SLUG), name=name, roles=[role], user=made)
        return made

    def session(number: int) -> dict[str, str]:
        (client := Client()).force_login(user(f"reader-{number}", Role.READER))
        return {
            "Cookie": f"sessionid={client.cookies['sessionid'].value}; csrftoken={_CSRF}",
            "X-CSRFToken": _CSRF,
        }

    project = find_project(SLUG)
    # As after the worker's search for text, which readers would wait for.
    store_results(project, {sha256: [] for sha256 in pending_hashes(project)})
    token = create_token(user("lead", Role.LEAD), "Benchmark")
    return Team({"Authorization": f"Bearer {token}"}, [session(number) for number in range(readers)])


def faults_in_answers(acknowledged: dict[str, int]) -> list[str]:
    """What is lost, doubled or half stored. ``acknowledged`` has the number of answers of each read."""
    from django.db.models import Count

    from adjudication.review.models import Answer, Read

    given = Answer.objects.filter(read__isnull=False)
    stored = Counter(
        map(str, given.exclude(question__kind="first_impression").values_list("read", flat=True))
    )
    submitted = set(map(str, Read.objects.filter(state=Read.State.SUBMITTED).values_list("pk", flat=True)))
    # These two are stored before the rest of their read.
    late = given.exclude(question__kind__in=("first_impression", "request_match"))
    begun = set(map(str, late.values_list("read", flat=True)))
    doubled = given.values("question", "member").annotate(count=Count("pk")).filter(count__gt=1).count()
    return [
        *(
            f"Read {read} has {stored[read]} of {count} answers."
            for read, count in acknowledged.items()
            if stored[read] != count
        ),
        *(f"Read {read} is half stored." for read in (submitted - stored.keys()) | (begun - submitted)),
        *[f"{doubled} answers are doubled."] * bool(doubled),
    ]


def half_made(cases: int) -> list[str]:
    """What people can see, and is not whole."""
    from django.core.files.storage import default_storage

    from adjudication.trajectories.runs import published_runs
    from projects.membership import find_project
    from projects.storage import blob_name
    from projects.transactions import snapshot

    project = find_project(SLUG)
    with snapshot():
        runs = [run for run in published_runs(project) if run.trajectories.count() != cases]
        releases = [
            release
            for release in project.releases.all()
            if not all(default_storage.exists(blob_name(sha256)) for sha256 in release.files.values())
        ]
    return [
        *(f"Run {run.number} is not whole." for run in runs),
        *(f"Release {r} lacks files." for r in releases),
    ]


def faults_at_rest(folder: Path) -> list[str]:
    """Once all jobs have ended. It raises if a release or the audit trail does not verify."""
    from django.db import connection

    from adjudication.releases.stored import write_folder
    from adjudication.releases.verification import verify_release
    from adjudication.review.refresh_plan import plan_refresh
    from adjudication.review.refreshing import refresh_stale
    from projects.audit import verify_project
    from projects.membership import find_project
    from workup.backups import embedded

    refresh_stale(project := find_project(SLUG))
    verify_project(project)
    for release in project.releases.all():
        write_folder(release, folder / f"release-{release.pk}")
        verify_release(folder / f"release-{release.pk}")
    left = plan_refresh(project, list(project.cases.values_list("pk", flat=True)))
    stale = [changes for changes in left.changes.updates if {name for name, _ in changes} != {"state"}]
    is_damaged = connection.vendor == "sqlite" and not embedded.is_sound(
        Path(connection.settings_dict["NAME"])
    )
    return [
        *["The queue's cache differs from the derivation."] * bool(stale or left.new),
        *["The database is damaged."] * is_damaged,
        *["A run or a release is there twice."] * _has_doubles(),
    ]


def _has_doubles() -> bool:
    from projects.models import AuditEvent

    done = list(
        AuditEvent.objects.filter(action__in=("run.imported", "release.frozen")).values_list("summary")
    )
    return len(done) != len(set(done))
