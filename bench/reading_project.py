"""Files of a synthetic project, its team, and checks of what it has stored. Call these in a new process."""

import csv
import json
import random
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

SLUG = "bench"
_CSRF = "x" * 32


@dataclass(frozen=True)
class Team:
    """The headers with which each sends requests."""

    lead: dict[str, str]
    readers: list[dict[str, str]]


def write_files(folder: Path, cases: int, runs: int) -> None:
    """cases/cases.json with small pictures, and run-1.json and so on. The database is left as it was."""
    from django.db import transaction
    from PIL import Image

    from adjudication.releases.exporting_runs import export_run
    from bench.judged_project import seed
    from cases.formats.ddx_trace_export import image_path, write_case

    with transaction.atomic():
        project = seed(cases, runs, slug="source")
        records = {case.key: case.revision.record for case in project.cases.select_related("current")}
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


def write_reads(path: Path, phase: str, share: float) -> int:
    """Two simulated readers answer every question of that share of the cases. Returns the number of rows."""
    rows = 0
    with path.open("w", newline="") as file:
        sheet = csv.writer(file)
        sheet.writerow(("case_id", "reader", "question", "subject", "value"))
        for row in _reads(phase, share):
            sheet.writerow(row)
            rows += 1
    return rows


def _reads(phase: str, share: float) -> Iterator[tuple[object, ...]]:
    from adjudication.review.dossiers import each_gold
    from projects.membership import find_project

    chance = random.Random(0)
    for place, case in enumerate(each_gold(find_project(SLUG))):
        keys = case.reference.keys
        for label in case.current if place % 20 < 20 * share else ():
            kind, subject = label.kind, label.subject
            if kind.phase != phase:
                continue
            options = [str(each) for each in kind.value_type.categories() or ("none",)]
            value = {"confirm": "confirm", "board": " = ".join(keys.values())}.get(kind.widget, options[0])
            if kind.name == "laterality":
                value = case.reference.site.side or value
            name = (
                f"model-{subject.attempt.run}"
                if kind.name == "stopping" and subject.attempt
                else subject.name
            )
            for reader in (1, 2):
                if kind.widget == "grade" and (reader == 1 or chance.random() < 0.05):
                    value = chance.choice(options)
                yield case.dossier.case_id, f"Simulated reader {reader}", kind.name, name or "", value


def accept_references() -> None:
    """The queue then hands out trajectory reads."""
    from adjudication.review.sync import catch_up
    from projects.membership import find_project
    from projects.protocols import set_protocol
    from scoring.protocol import ProtocolSettings

    set_protocol(project := find_project(SLUG), ProtocolSettings(accept_reference=True), by=None)
    catch_up(project)


def add_team(readers: int) -> Team:
    from django.test import Client

    from projects.membership import add_member, find_project
    from projects.models import Role, User
    from projects.tokens import create_token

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
    doubled = given.values("question", "member").annotate(count=Count("pk")).filter(count__gt=1).count()
    return [
        *(
            f"Read {read} has {stored[read]} of {count} answers."
            for read, count in acknowledged.items()
            if stored[read] != count
        ),
        *(f"Read {read} is half stored." for read in submitted ^ stored.keys()),
        *[f"{doubled} answers are doubled."] * bool(doubled),
    ]
