"""A large synthetic project, written straight into the tables so that it takes seconds.

The question rows are copies of those that review derives for the first case, and there are no answers.
The search cache is filled by review's own code.
"""

import random

from django.db import connection, transaction
from django.db.models import OuterRef, Subquery

from adjudication.benchmarks.workup.records import Site, WorkupCase
from adjudication.gold.case_data import CaseData
from adjudication.gold.standing import Status
from adjudication.review.indexing import index_cases
from adjudication.review.models import CaseStanding, Exposure, ExposureType, Question
from adjudication.review.refreshing import refresh_stale
from cases.evidence import Evidence, Picture
from cases.models import Case, Revision
from cases.revisions import settle_benchmark
from projects.membership import add_member, create_project
from projects.models import Member, Project, Role, User
from projects.progress import in_batches, silent

SYMPTOMS = ["headache", "seizures", "vertigo", "diplopia", "ataxia", "confusion", "fever", "neck pain"]
DIAGNOSES = ["Glioblastoma", "Meningioma", "Subdural haematoma", "Cerebral abscess", "Cavernous malformation"]
SECTIONS = ["Neuroradiology", "Head and neck", "Spine", "Paediatric"]
SENTENCES = [
    "The symptoms began {} days ago and have grown steadily worse.",
    "On examination the pulse was {} and there was mild weakness of one arm.",
    "Blood tests were normal, apart from a C-reactive protein of {} mg/l.",
    "There was no history of trauma, and no travel in the past {} months.",
    "Treatment by the family doctor for {} days had brought no relief.",
    "The patient was admitted, and imaging was requested after {} hours.",
    "A similar episode {} weeks earlier had resolved by itself.",
]


def seed(size: int) -> dict[str, Member]:
    """Return the members to measure, by description."""
    project = create_project(slug="bench", lead=None, synthetic=True)
    lead = _member(project, "lead", Role.LEAD)
    reading_lead = _member(project, "reading-lead", Role.LEAD, Role.READER)
    chance = random.Random(0)
    with transaction.atomic():
        (first,) = add_cases(project, {"case-0": _record(chance)})
        refresh_stale(project)
        for numbers in in_batches(range(1, size), 1000, "Seeding", silent):
            records = {f"case-{number}": _record(chance) for number in numbers}
            cases = add_cases(project, records)
            index_cases(project, {case.pk: _case_data(case.key, records[case.key]) for case in cases})
            statuses = chance.choices(list(Status), weights=(60, 5, 1, 34), k=len(cases))
            CaseStanding.objects.bulk_create(
                CaseStanding(case=case, status=status, grading=first.standing.grading)
                for case, status in zip(cases, statuses, strict=True)
            )
        _copy_questions(first)
        Question.objects.filter(case__standing__status=Status.SETTLED).update(state="agreed", wanted=0)
        Exposure.objects.bulk_create(
            Exposure(member=reading_lead, case_id=case_id, of=ExposureType.REFERENCE)
            for case_id in list(project.cases.values_list("pk", flat=True))[::10]
        )
    return {"Lead": lead, "Lead who reads": reading_lead}


def _member(project: Project, name: str, *roles: Role) -> Member:
    return add_member(project, name=name, roles=roles, user=User.objects.create(username=name))


def _record(chance: random.Random) -> WorkupCase:
    diagnosis = chance.choice(DIAGNOSES)
    opening = f"A {chance.randint(2, 90)}-year-old presented with {' and '.join(chance.sample(SYMPTOMS, 2))}."
    course = [sentence.format(chance.randint(2, 99)) for sentence in chance.sample(SENTENCES, 6)]
    units = [
        Evidence(
            id=f"u{number}",
            key=f"Figure {number}",
            modality="MRI",
            acquisition=acquisition,
            caption=" ".join(course[:3]),
            pictures=(Picture(name=f"{number}.png", sha256=chance.randbytes(32).hex()),),
        )
        for number, acquisition in enumerate(("T1", "T2", "DWI"), 1)
    ]
    return WorkupCase(
        title=f"An unusual presentation of {diagnosis}",
        history=" ".join([opening, *course]),
        section=chance.choice(SECTIONS),
        tags=(f"batch {chance.randint(1, 40)}", chance.choice(["teaching", "pilot", "external"])),
        diagnosis=diagnosis,
        site=Site(side="left", region="Temporal lobe", substructure="White matter"),
        differential=tuple(DIAGNOSES),
        evidence=tuple(units),
    )


def _case_data(key: str, record: WorkupCase) -> CaseData:
    return CaseData(case_id=key, revision=1, record=record, protocols={})


def add_cases(project: Project, records: dict[str, WorkupCase]) -> list[Case]:
    cases = Case.objects.bulk_create(Case(project=project, key=key) for key in records)
    Revision.objects.bulk_create(
        Revision(case=case, number=1, kind="workup", data=records[case.key].model_dump(mode="json"))
        for case in cases
    )
    settle_benchmark(project, "workup")
    only_revision = Revision.objects.filter(case=OuterRef("pk")).values("pk")
    project.cases.filter(current=None).update(current=Subquery(only_revision))
    return cases


def _copy_questions(first: Case) -> None:
    columns = [f'"{field.column}"' for field in Question._meta.fields if field.name not in ("id", "case")]
    questions, cases = Question._meta.db_table, Case._meta.db_table
    with connection.cursor() as cursor:
        cursor.execute(
            f"INSERT INTO {questions} (case_id, {', '.join(columns)}) "
            f"SELECT c.id, {', '.join(f'q.{column}' for column in columns)} "
            f"FROM {cases} c CROSS JOIN {questions} q WHERE q.case_id = %s AND c.id != %s",
            [first.pk, first.pk],
        )
