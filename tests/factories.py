"""Small case files, run files and projects, each in one call."""

import csv
import json
import zlib
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from PIL import Image

from adjudication.gold.labels import label_rows
from adjudication.review import queue, submitting
from adjudication.review.blinding.first_looks import impression_due
from adjudication.review.loading import project_gold
from adjudication.review.reads_import import import_reads
from adjudication.trajectories.importing import import_runs
from cases.benchmark_types import benchmark_type
from cases.importing import import_cases
from projects.membership import add_member, create_project
from projects.models import Member, Project, Role, User
from projects.protocols import current_protocol, set_protocol

_numbers = count(1)
UNITS = (("CT", "non-contrast"), ("MRI", "T1 post-gadolinium"), ("MRI", "DWI"))
REQUESTS = {f"Figure {number}": " ".join(unit) for number, unit in enumerate(UNITS, 1)}
PROPOSAL = object()
WORKUP_KINDS = benchmark_type("workup").questions_by_name
# What a reader says unless a test says otherwise. Text questions confirm the proposal.
USUAL = {
    "usable": "yes",
    "diagnosis": "Glioblastoma",
    "supported": "specifically",
    "laterality": "left",
    "region": "Temporal lobe",
    "substructure": "White matter",
    "other_sites": [],
    "differential": PROPOSAL,
    "diagnosis_rubric": PROPOSAL,
    "location_rubric": PROPOSAL,
    "findings": PROPOSAL,
    "lesion": "diffuse",
    "evidence_need": "optional",
    ("evidence_need", "u2"): "essential",
    "alternatives": [],
    "reveal_order": [["u1"], ["u2", "u3"]],
    "difficulty": "normal",
    "rarity": "common",
    "diagnosis_grade": 1,
    "location_grade": 2,
    "differential_grade": 2,
    "request_match": "u1",
    "image_reading": "sound",
    "stopping": "timely",
    "point_hit": "yes",
    "answer_key": PROPOSAL,
    "answerable": "yes",
    "gives_away": "no",
    "support": PROPOSAL,
    "diagnosis_match": "no_match",
    "finding_match": "irrelevant",
    "finding_missing": "missing",
    "call_needed": "needed",
    "measurement_valid": "valid",
    "measurement_used": "agrees",
    "call_skipped": "none",
    "final_answer": "right",
}


def case_entry(case_id="c1", **changes):
    """A DDx-TRACE case with three units, of which Figure 2 is essential."""
    return {
        "case_id": case_id,
        "case_title": "Title that names glioblastoma",
        "clinical_history": f"Three weeks of headache ({case_id}).",
        "final_diagnosis": "Glioblastoma",
        "item": {"mcq": {"options": ["Glioblastoma", "Metastasis", "Abscess", "Lymphoma"]}},
        "rubric_0_to_3": {
            "Diagnosis": {"reference_answer": "Glioblastoma", "2": "High-grade glioma."},
            "Localisation": {
                "reference_answer": {
                    "Laterality": "Left",
                    "Organ/Region": "Temporal lobe",
                    "Specific Substructure/Segment": "White matter",
                }
            },
        },
        "imaging_examinations": [
            {
                "figure": f"Figure {number}",
                "image_caption": f"Caption {number} shows necrosis.",
                "image_paths": [f"images/{case_id}/tumour-{number}.png"],
                "preferred_order": min(number, 2),
                "meta_info": {"modality": modality, "acquisition": acquisition, "imaged_region": "brain"},
            }
            for number, (modality, acquisition) in enumerate(UNITS, 1)
        ],
        "diagnostic_steps": [{"source": "Figure 2", "essential": "essential"}],
    } | changes


def worded_entry():
    """A case that has every text that readers can confirm."""
    entry = case_entry()
    entry["rubric_0_to_3"]["Localisation"]["2"] = "Left temporal lobe."
    entry["imaging_examinations"][1]["key_findings"] = ["Ring enhancement"]
    return entry


def write_cases(folder, entries):
    """Writes cases.json, and a distinct picture for each path that does not contain "absent"."""
    folder.mkdir(parents=True, exist_ok=True)
    for path in (
        p for entry in entries for exam in entry["imaging_examinations"] for p in exam["image_paths"]
    ):
        if "absent" not in path and not (folder / path).exists():
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            Image.new("RGB", (8, 8), tuple(zlib.crc32(path.encode()).to_bytes(4)[:3])).save(folder / path)
    (folder / "cases.json").write_text(json.dumps(entries))
    return folder / "cases.json"


def result_entry(case_id="c1", requests=("Figure 1",), final="High-grade glioma", side="right"):
    """A trajectory that asks for these units, of which None matches nothing."""

    def differential(leader):
        texts = (
            leader,
            "Glioblastoma" if leader != "Glioblastoma" else "Metastasis",
            "Abscess",
            "Unspecified candidate 4",
        )
        return [
            {"diagnosis": text, "probability": p} for text, p in zip(texts, (0.6, 0.3, 0.1, 0.0), strict=True)
        ]

    location = {"laterality": side, "region": "temporal lobe", "substructure": ""}
    turns = [{"action": "request_exam", "current_differential": differential("Metastasis")} for _ in requests]
    turns.append({"action": "stop", "current_differential": differential(final), "final_location": location})
    finals = {"diagnosis": {"score": 0}, "localization": {"score": 1}, "differential_list": {"score": 1}}
    return {
        "case_id": case_id,
        "turns": turns,
        "requests": [
            {
                "originating_turn_index": turn,
                "request_text": REQUESTS.get(key, f"Please show {key}"),
                "outcome": "matched" if key else "invalid",
                "matched_exam_id": key,
            }
            for turn, key in enumerate(requests, 1)
        ],
        "judge": {
            "by_mode": {
                "rule": {
                    "final_scores": finals,
                    "trajectory_labels": [{"diagnosis": "Glioblastoma", "label": "E"}],
                }
            }
        },
    }


def write_run(folder, results, model="secret-model", **config):
    folder.mkdir(parents=True, exist_ok=True)
    document = {"run_config": {"target_model": model, "budget": 6, **config}, "case_results": results}
    (folder / "benchmark_full.json").write_text(json.dumps(document))
    return folder / "benchmark_full.json"


def write_reads(path, rows):
    """Rows are (case_id, reader, question, subject, value), perhaps with ruling and note."""
    path.parent.mkdir(exist_ok=True)
    with path.open("w", newline="", encoding="utf-8") as file:
        header = ("case_id", "reader", "question", "subject", "value", "ruling", "note")
        csv.writer(file).writerows([header, *((*row, "", "")[:7] for row in rows)])
    return path


def member(project, name, *roles):
    user = User.objects.create(username=f"{name.lower().replace(' ', '-')}-{next(_numbers)}", name=name)
    return add_member(project, name=name, roles=roles, user=user)


def replies(read, answers=None):
    """Replies for every question of a read. `answers` overrides USUAL, by kind or by (kind, subject id).

    None stands for "cannot judge".
    """
    result = {}
    for question in read.questions.all():
        keys = ((question.kind, question.subject), question.kind)
        value = next(table[key] for table in (answers or {}, USUAL) for key in keys if key in table)
        if value is PROPOSAL:
            value = read.benchmark.question(question.kind).proposed(read.revision.record, question.subject)
        note = "Because." if read.is_ruling or value == "no" else ""
        result[question.pk] = submitting.Reply(
            basis=question.basis, value=value, cannot_judge=value is None, note=note
        )
    return result


def complete(read, answers=None):
    while question := impression_due(read):
        submitting.give_impression(read, "A" if question.kind == "stage_answer" else "Tumour")
    submitting.submit(read, submitting.Submission(key=read.pk.hex, replies=replies(read, answers)))
    return read


@dataclass
class Team:
    folder: Path
    project: Project
    lead: Member
    curator: Member
    first: Member
    second: Member
    adjudicator: Member

    @classmethod
    def create(cls, folder, slug="bench", cases=None):
        project = create_project(slug=slug, lead=None)
        cast = {
            "Lead": Role.LEAD,
            "Curator": Role.CURATOR,
            "First reader": Role.READER,
            "Second reader": Role.READER,
            "The adjudicator": Role.ADJUDICATOR,
        }
        team = cls(folder / slug, project, *(member(project, name, role) for name, role in cast.items()))
        if cases != ():
            team.import_cases(cases or [case_entry()])
        return team

    def import_cases(self, entries):
        return import_cases(self.project.slug, write_cases(self.folder, entries))

    def import_run(self, results=None, model="secret-model", **config):
        return import_runs(
            self.project, write_run(self.folder / model, results or [result_entry()], model, **config)
        )

    def import_reads(self, rows):
        return import_reads(self.project, write_reads(self.folder / "reads.csv", rows))

    def set_protocol(self, **changes):
        settings = current_protocol(self.project).settings.model_copy(update=changes)
        return set_protocol(self.project, settings, by=self.lead)

    def case(self, key="c1"):
        return self.project.cases.get(key=key)

    def read(self, reader, answers=None):
        """The reader takes their next read, and submits it."""
        return complete(queue.next_read(reader, Role.READER), answers)

    def read_twice(self, answers=None):
        return [self.read(reader, answers) for reader in (self.first, self.second)]

    def rule(self, answers=None):
        return complete(queue.next_read(self.adjudicator, Role.ADJUDICATOR), answers)

    def rule_again(self, kind, value, subject="", key="c1"):
        question = self.case(key).questions.get(kind=kind, subject=subject, in_force=True)
        return complete(queue.rule_again(self.adjudicator, question), {kind: value})

    def labels(self, key="c1"):
        """The rows of `workup gold` for one case, by (question, subject)."""
        rows = label_rows(project_gold(self.project))
        return {(row["question"], row["subject"]): row for row in rows if row["case_id"] == key}
