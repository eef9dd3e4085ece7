"""The demo's reads and rulings: a script that leaves cases in every state."""

import csv
from collections.abc import Iterator
from pathlib import Path

from adjudication.gold.impressions import kept_from
from adjudication.gold.labels import CaseGold, Label
from scoring.digests import digest
from scoring.reveal_order import tiers_from_ranks
from scoring.text import normalise_parts
from scoring.values import Value
from workup.demo.files import simulated_grades
from workup.demo.scripts import cases

FIRST, SECOND, ADJUDICATOR = "Simulated reader 1", "Simulated reader 2", "Simulated adjudicator"
Row = tuple[str, str, str, str, str, str, str]

# demo-03 is settled and its trajectories are unread. demo-06, demo-07 and demo-10 are for the demo's readers.
READ_TWICE = ("demo-01", "demo-02", "demo-03", "demo-04", "demo-05", "demo-08")
READ_ONCE = ("demo-06",)
SENT_BACK = "demo-09"
GRADED = ("demo-01", "demo-02")
# Where the second reader departs from the proposal: case and kind, then the answer and its note.
DISSENT = {
    ("demo-04", "diagnosis"): ("Bacterial brain abscess", "I cannot tell the organism from the images."),
    ("demo-04", "supported"): ("as_differential", "A necrotic metastasis can restrict diffusion too."),
    ("demo-05", "diagnosis"): ("Vestibular schwannoma, Koos grade III", "It reaches the brainstem."),
    ("demo-08", "supported"): ("as_differential", "An underlying lesion is not excluded yet."),
}
RULINGS = {
    ("demo-05", "diagnosis"): ("Vestibular schwannoma, Koos grade III", "The grade decides the treatment."),
    ("demo-08", "supported"): ("specifically", "The site and the history are typical."),
}
# Where the second reader's box is far larger: by how many pixels, the note, and any ruling's reason.
WIDER = {
    "demo-04": (34, "I took in the oedema.", ""),
    "demo-08": (40, "With the oedema round it.", "The haematoma alone is the lesion."),
}
# The first impressions that are not the proposed diagnosis, by case and reader.
IMPRESSIONS = {
    ("demo-01", SECOND): "Postictal change",
    ("demo-04", FIRST): "Glioblastoma",
    ("demo-04", SECOND): "Solitary metastasis",
    ("demo-08", SECOND): "",
}
NEED_DISPUTED, NEED_RULED = "demo-04", "demo-02"


def write_case_reads(path: Path, golds: list[CaseGold]) -> Path:
    return write_reads(path, (row for case in golds for row in _case_rows(case)))


def write_trajectory_reads(path: Path, golds: list[CaseGold]) -> Path:
    return write_reads(
        path, (row for case in golds if case.data.case_id in GRADED for row in _grade_rows(case))
    )


def write_reads(path: Path, rows: Iterator[Row]) -> Path:
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows(
            [("case_id", "reader", "question", "subject", "value", "ruling", "note"), *rows]
        )
    return path


def _case_rows(case: CaseGold) -> Iterator[Row]:
    key = case.data.case_id
    if key == SENT_BACK:
        yield (
            key,
            FIRST,
            "usable",
            "",
            "no: rubric",
            "",
            "The differential should include a low-grade glioma.",
        )
    if key not in (*READ_TWICE, *READ_ONCE):
        return
    proposed = str(case.reference.benchmark.question("diagnosis").proposal(case.data.record))
    for reader in (FIRST, SECOND) if key in READ_TWICE else ():
        yield (
            key,
            reader,
            "first_impression",
            "",
            IMPRESSIONS.get((key, reader), proposed),
            "",
            "",
        )
    contested = next(unit.id for unit in case.reference.requestable if unit.need != "essential")
    for label in (label for label in case.current if label.kind.phase == "case"):
        kind, subject = label.kind.name, label.subject.name or ""
        if kind == "lesion":
            yield from _lesion_rows(key, subject)
            continue
        value = _as_proposed(case, label)
        yield key, FIRST, kind, subject, _cell(case, label, value), "", ""
        if key not in READ_TWICE:
            continue
        second, note = DISSENT.get((key, kind), (_cell(case, label, value), ""))
        ruling = RULINGS.get((key, kind))
        if label.subject.id == contested and key in (NEED_DISPUTED, NEED_RULED):
            second, note = "essential", "I would not report without it."
            ruling = ("optional", "The diagnosis stands without it.") if key == NEED_RULED else None
        if kind == "reveal_order" and key == NEED_DISPUTED:
            second = _cell(case, label, [*value[:-2], value[-1], value[-2]])
        yield key, SECOND, kind, subject, second, "", note
        if ruling:
            yield key, ADJUDICATOR, kind, subject, ruling[0], "yes", ruling[1]


def _lesion_rows(key: str, subject: str) -> Iterator[Row]:
    x, y, width, height = next(case for case in cases() if case.id == key).lesion_box().values()

    def box(margin: int) -> str:
        return f"{x - margin},{y - margin},{width + 2 * margin},{height + 2 * margin}"

    margin, note, reason = WIDER.get(key, (2, "", ""))
    yield key, FIRST, "lesion", subject, box(0), "", ""
    if key in READ_TWICE:
        yield key, SECOND, "lesion", subject, box(margin), "", note
    if reason:
        yield key, ADJUDICATOR, "lesion", subject, box(0), "yes", reason


def _as_proposed(case: CaseGold, label: Label) -> Value:
    record = case.data.record
    usual: dict[str, Value] = {
        "usable": "yes",
        "supported": "specifically",
        "alternatives": [],
        "reveal_order": tiers_from_ranks({unit.id: unit.rank or 99 for unit in record.requestable}),
        "evidence_need": next((unit.need for unit in record.evidence if unit.id == label.subject.id), None),
    }
    return usual.get(label.kind.name, label.kind.proposal(record))


def _cell(case: CaseGold, label: Label, value: Value) -> str:
    return (
        label.kind.value_type.describe(value, case.reference.keys) if isinstance(value, list) else str(value)
    )


def _grade_rows(case: CaseGold) -> Iterator[Row]:
    key = case.data.case_id
    scripted = simulated_grades()[key]
    tables = {
        "diagnosis_grade": scripted.diagnoses,
        "location_grade": scripted.locations,
        "differential_grade": scripted.lists,
    }
    for label in (label for label in case.current if label.kind.name in (*tables, "stopping")):
        kind, subject = label.kind.name, label.subject.name or ""
        if kind == "stopping":
            yield from (
                (key, reader, kind, subject, _stop(case, label), "", "") for reader in (FIRST, SECOND)
            )
            continue
        if kept_from(case, label):
            # The second reader's impression, which is another entry of the reference differential.
            yield key, FIRST, kind, subject, "1", "", ""
            yield key, ADJUDICATOR, kind, subject, "1", "yes", "The rubric says so."
            continue
        grade = {normalise_parts(text): grade for text, grade in tables[kind].items()}[
            normalise_parts(subject)
        ]
        # The second reader is one grade off now and then, and the first case's disputes are ruled.
        differs = int(digest(key, subject), 16) % 6 == 0
        yield key, FIRST, kind, subject, str(grade), "", ""
        yield key, SECOND, kind, subject, str(abs(grade - 1) if differs else grade), "", ""
        if differs and key == GRADED[0]:
            yield key, ADJUDICATOR, kind, subject, str(grade), "yes", "The rubric says so."


def _stop(case: CaseGold, label: Label) -> str:
    turns = label.subject.trajectory.record.turns if label.subject.trajectory else ()
    seen = {shown.evidence for turn in turns for shown in turn.shown}
    essential = {unit.id for unit in case.reference.evidence if unit.need == "essential"}
    return "premature" if essential - seen else "late" if len(seen - essential) > 1 else "timely"
