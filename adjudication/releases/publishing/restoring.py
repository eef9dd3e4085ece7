"""Turning the record of a release back into rows."""

import re
from collections.abc import Mapping
from functools import cache
from typing import Any

from django.utils import timezone

from adjudication.gold.case_data import AnswerData, CaseData
from adjudication.gold.labels import CaseGold
from adjudication.judges.models import LlmCall, LlmGrade, LlmJudge
from adjudication.releases.contents.earlier.agreement import with_confirmations
from adjudication.releases.contents.record_files import Ledger
from adjudication.releases.verification import Verified
from adjudication.review.caches.refreshing import new_question
from adjudication.review.models import (
    Answer,
    CuratorDecision,
    Draw,
    Phase,
    Qualification,
    Question,
    ReadsImport,
    Ruling,
    Selected,
)
from adjudication.review.readers.qualifications import QualificationForm
from adjudication.review.visibility import record_handling
from adjudication.trajectories.models import Run, Trajectory, Verdict
from cases.models import Case, CaseImport, Revision
from cases.revisions import mark_changed
from projects.membership import add_member
from projects.models import Member, Project, Role
from projects.protocols import set_protocol
from scoring.digests import digest
from scoring.gold import Provenance


def restore(project: Project, found: Verified, by: Member | None) -> dict[str, tuple[int, int]]:
    """Returns each case's primary key and its revision's, by its id. Call this inside ``writing``."""
    ledger, origin = found.ledger, f"release {found.manifest['version']}"
    protocols = {
        version: set_protocol(project, settings, by=by, reason=f"Version {version} in {origin}.").version
        for version, settings in sorted(ledger.protocols.items())
    }
    cases, revisions = _cases(project, ledger)
    _runs(project, ledger, cases, revisions, by)
    for gold in found.cases:
        _llm_grades(project, gold, cases[gold.data.case_id])

    @cache
    def team() -> Member:
        """A release does not say who decided or planned."""
        return add_member(project, name=f"The team of {origin}", roles=[])

    people = _people(project, ledger, found.manifest["qualifications"], origin)
    sheet = ReadsImport.objects.create(project=project, rows_digest=digest(origin), imported_by=by)
    for case_data in ledger.cases_data:
        case = cases[case_data.case_id]
        _judgements(
            with_confirmations(case_data) if ledger.is_earlier else case_data, case, people, protocols, sheet
        )
        CuratorDecision.objects.bulk_create(
            CuratorDecision(case=case, member=team(), **dict(each)) for each in case_data.decisions
        )
    for run in (run for run in ledger.runs if run.plan.kind != "everything" or run.plan.reach):
        plan = run.plan
        if plan.seed is not None:
            Draw.objects.get_or_create(project=project, defaults={"seed": plan.seed})
        # An earlier plan may have reached further than the one in force.
        for opened in dict.fromkeys((plan.reach, plan.opened)):
            chosen = {"kind": plan.kind, "size": plan.size, "half_width": plan.half_width}
            row = project.reading_plans.create(run_number=run.number, chosen_by=team(), **chosen)
            row.openings.create(count=opened)

    mark_changed(project, [case.pk for case in cases.values()])
    if by:
        record_handling(by, {(case.pk, phase) for case in cases.values() for phase in Phase})
    return {key: (case.pk, case.revision.pk) for key, case in cases.items()}


def _cases(project: Project, ledger: Ledger) -> tuple[dict[str, Case], dict[tuple[str, int], Revision]]:
    batch = CaseImport.objects.create(project=project, published_at=timezone.now())
    cases = {each.case_id: Case(project=project, key=each.case_id) for each in ledger.cases_data}
    if len(cases) != len(ledger.cases_data):
        raise LookupError("A case occurs twice.")
    Case.objects.bulk_create(cases.values())
    revisions = {
        (each.case_id, number): Revision(
            case=cases[each.case_id],
            number=number,
            kind=record.kind,
            data=record.model_dump(mode="json"),
            imported_in=batch,
        )
        for each in ledger.cases_data
        for number, record in (
            {a.revision: a.seen for a in each.trajectories} | {each.revision: each.record}
        ).items()
    }
    Revision.objects.bulk_create(revisions.values())
    for each in ledger.cases_data:
        cases[each.case_id].current = revisions[each.case_id, each.revision]
    Case.objects.bulk_update(cases.values(), ["current"], batch_size=200)
    return cases, revisions


def _runs(
    project: Project,
    ledger: Ledger,
    cases: Mapping[str, Case],
    revisions: Mapping[tuple[str, int], Revision],
    by: Member | None,
) -> None:
    runs = {
        run.number: project.runs.create(
            number=run.number,
            name=run.name,
            state=Run.State.PUBLISHED,
            values=run.settings.model_dump(mode="json"),
            failures=run.failures,
            own_failures=sorted(run.own_failures),
            imported_by=by,
        )
        for run in ledger.runs
    }
    for case_data in ledger.cases_data:
        case, trajectories = cases[case_data.case_id], case_data.trajectories
        rows = Trajectory.objects.bulk_create(
            Trajectory(
                run=runs[each.run],
                case=case,
                revision=revisions[case_data.case_id, each.revision],
                kind=each.record.kind,
                data=each.record.model_dump(mode="json"),
            )
            for each in trajectories
        )
        # Workup's own judges have a version. Their verdicts follow gold, so no trajectory stores one.
        Verdict.objects.bulk_create(
            Verdict(trajectory=row, judge=judge, data=verdict.model_dump(mode="json"))
            for row, each in zip(rows, trajectories, strict=True)
            for judge, verdict in each.verdicts.items()
            if not verdict.version
        )
        Selected.objects.bulk_create(
            Selected(case=case, run_number=each.run, **each.selection.model_dump(mode="json"))
            for each in trajectories
            if each.selection and (each.selection.whole or each.selection.answers)
        )


def _llm_grades(project: Project, gold: CaseGold, case: Case) -> None:
    verdicts = [each.verdicts["llm"] for each in gold.data.trajectories if "llm" in each.verdicts]
    pattern = r"(.{1,200}), prompt ([0-9]{1,4})(?:, (.{1,200}))?"
    if not (verdicts and (named := re.fullmatch(pattern, verdicts[0].version))):
        return
    judge: dict[str, Any] = {"model": named[1], "prompt_version": int(named[2]), "variant": named[3] or ""}
    LlmJudge.objects.get_or_create(project=project, **judge)
    call = LlmCall.objects.create(case=case, endpoint="", input_tokens=0, output_tokens=0, **judge)
    remarks = dict.fromkeys(remark for verdict in verdicts for remark in verdict.remarks)
    LlmGrade.objects.bulk_create(
        LlmGrade(call=call, basis=gold.bases[each.kind], **dict(each)) for each in remarks
    )


def _people(
    project: Project, ledger: Ledger, qualifications: Mapping[str, Any], origin: str
) -> dict[str, Member]:
    readers = {
        entry.person for each in ledger.cases_data for entry in each.answers if entry.purpose != "pre_ruling"
    }
    everyone = {entry.person for each in ledger.cases_data for entry in (*each.answers, *each.rulings)}
    people = {}
    for person in sorted(everyone, key=lambda person: (len(person), person)):
        role = Role.READER if person in readers else Role.ADJUDICATOR
        people[person] = add_member(project, name=f"{person[:60]} of {origin}", roles=[role])
        if (stated := QualificationForm(qualifications.get(person))).is_valid():
            Qualification.objects.create(member=people[person], **stated.cleaned_data)
    return people


def _judgements(
    case_data: CaseData,
    case: Case,
    people: Mapping[str, Member],
    protocols: Mapping[int, int],
    sheet: ReadsImport,
) -> None:
    questions = {
        each.question: new_question(case.pk, each.question)
        for each in (*case_data.answers, *case_data.rulings)
    }
    Question.objects.bulk_create(questions.values())

    def store(model: type[Answer] | type[Ruling], entries: tuple[AnswerData, ...], *more: str) -> None:
        """In their order, which decides what is latest. A correction needs the id of what it supersedes."""
        rows: dict[int, Any] = {}
        waiting: list[Any] = []
        for entry in sorted(entries, key=lambda entry: entry.id):
            earlier = None if entry.supersedes is None else rows[entry.supersedes]
            if earlier and earlier.pk is None:
                model.objects.bulk_create(waiting)
                waiting = []
            rows[entry.id] = model(
                question=questions[entry.question],
                member=people[entry.person],
                supersedes=earlier,
                # This server did not see them given, and a release is not signed.
                source=Provenance.SIMULATED if entry.source == Provenance.SIMULATED else Provenance.IMPORTED,
                protocol_version=protocols[entry.protocol],
                imported_in=sheet,
                **entry.model_dump(mode="json", include={"value", "flags", "marks", "reason", *more}),
            )
            waiting.append(rows[entry.id])
        model.objects.bulk_create(waiting)

    store(Answer, case_data.answers, "purpose", "independent", "confirms")
    store(Ruling, case_data.rulings)
