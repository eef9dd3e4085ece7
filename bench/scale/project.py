"""A project in the middle of its reading. No other benchmark has this seed or shape.

Seven readers take turns. Nine cases in ten are read, eight have their trajectories graded, and one in twenty
is in dispute. One picture in twenty has a watermark.
"""

import csv
import json
import random
from collections import defaultdict
from pathlib import Path
from typing import Any

from django.utils import timezone
from PIL import Image

from adjudication.results.preparing import score_when_quiet
from adjudication.review.models import Answer, Read
from adjudication.review.refreshing import refresh_stale
from adjudication.review.stored_gold import gold_rows
from bench import reading_project
from bench.reading_project import SLUG
from bench.seeding import SECTIONS
from cases.checks.picture_text import sort_lines
from cases.imaging.burned_in.lines import Box, Line
from cases.models import BurnedInText
from cases.project_checks import project_findings
from cases.text_search.searching import pending_hashes, store_results
from projects import audit
from projects.membership import add_member, find_project
from projects.models import Role, User
from projects.transactions import writing

RUNS, _SEED, _READERS = 10, 18, 7
_READ = {"case": 0.9, "trajectory": 0.8}
TEAM = {
    "lead": [Role.LEAD],
    "reading-lead": [Role.LEAD, Role.READER],
    "reader": [Role.READER],
    "colleague": [Role.READER],
    "adjudicator": [Role.ADJUDICATOR],
}


def write_files(folder: Path, cases: int) -> None:
    reading_project.write_files(folder, cases, RUNS, _SEED)
    chance, path = random.Random(_SEED), folder / "cases/cases.json"
    entries = json.loads(path.read_text())
    for entry in entries:
        entry["section"] = chance.choice(SECTIONS)
        entry["workup"] = entry.get("workup", {}) | {
            "published": f"{chance.randint(2018, 2025)}-{chance.randint(1, 12):02}",
            "tags": [f"batch {chance.randint(1, 9)}"],
            "licence": "CC BY 4.0" if chance.random() < 0.8 else "",
        }
    path.write_text(json.dumps(entries))
    reading_project.gather_runs(folder, RUNS)
    question = {"name": "clear", "prompt": "Is it clear?", "about": "case", "type": "yes_no"}
    (folder / "questions.json").write_text(json.dumps([question]))
    Image.new("L", (64, 64)).save(folder / "picture.png")
    (folder / "grades.csv").write_text("case_id,diagnosis,grade\ncase-1,Glioma,2\n")
    (folder / "report.txt").write_text("History: A headache.\nDiagnosis: Glioma\nFigure 1. Axial CT.\n")
    (folder / "outsider.csv").write_text("case_id,Typical\ncase-1,yes\n")
    (folder / "one.jsonl").write_text(
        json.dumps({"case_id": "case-1", "diagnosis": "Glioma", "request": "MRI brain"})
    )


def write_reads(folder: Path, phase: str) -> None:
    with (folder / f"{phase}.csv").open("w", newline="") as file:
        (sheet := csv.writer(file)).writerow(reading_project.HEADER)
        for case_id, reader, kind, subject, value in reading_project.simulated_reads(phase, _READ[phase]):
            case, turn = int(str(case_id).removeprefix("case-")), int(str(reader).split()[-1])
            differs = (case % 20, turn, kind, subject) == (7, 2, "evidence_need", "Figure 1")
            name = f"Simulated reader {(case + turn) % _READERS + 1}"
            sheet.writerow((case_id, name, kind, subject, "optional" if differs else value))


def add_team() -> None:
    """With the reads and the audit entries that the imported answers would have left in the room."""
    project, now = find_project(SLUG), timezone.now()
    for name, roles in TEAM.items():
        add_member(project, name=name, roles=roles, user=User.objects.create(username=name))
    # As after the worker's search for text, which readers would wait for.
    found = {
        each: _watermark() if place % 20 == 0 else [] for place, each in enumerate(pending_hashes(project))
    }
    store_results(project, found)
    sittings: dict[tuple[Any, ...], list[int]] = defaultdict(list)
    for question, *sitting in Answer.objects.values_list(
        "question", "member", "question__case", "question__case__current", "question__phase"
    ):
        sittings[tuple(sitting)].append(question)
    reads = [
        Read(
            member_id=member,
            case_id=case,
            revision_id=revision,
            phase=phase,
            role=Role.READER,
            state=Read.State.SUBMITTED,
            active_seconds=4 * len(questions),
            lease_until=now,
            submitted_at=now,
        )
        for (member, case, revision, phase), questions in sittings.items()
    ]
    with writing(project):
        Read.objects.bulk_create(reads)
        asked = Read.questions.through
        for read, questions in zip(reads, sittings.values(), strict=True):
            asked.objects.bulk_create(asked(read_id=read.pk, question_id=pk) for pk in questions)
            audit.record(project, None, "read.submitted", "Submitted a read")


def _watermark() -> list[BurnedInText]:
    (line,) = sort_lines([Line(text="www.example.org", box=Box(0, 0, 4, 2), confidence=1)])
    return [
        BurnedInText(
            text=line.line.text, kind=line.kind, what=line.what, mark=line.key, box=list(line.line.box)
        )
    ]


def let_the_worker_finish() -> int:
    """Stores what an idle worker would. Returns the number of answers."""
    refresh_stale(project := find_project(SLUG))
    project_findings(project)
    gold_rows(project)
    seen: dict[int, tuple[object, bool]] = {}
    score_when_quiet(seen)
    score_when_quiet(seen)
    return Answer.objects.count()
