"""Importing runs: all or nothing, and repeating it changes nothing."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import Any

from django.utils import timezone

from adjudication.benchmarks.explained.formats.dual_inf import is_dual_inf
from adjudication.trajectories.formats.answer_sheet import answer_columns, read_answer_table, read_answers
from adjudication.trajectories.formats.benchmark_runs import find_runs
from adjudication.trajectories.planning import (
    Plan,
    benchmark_plans,
    of_another_kind,
    sheet_plans,
    workup_plans,
)
from adjudication.trajectories.purged_runs import RunCleaner
from adjudication.trajectories.runs import published_runs
from adjudication.trajectories.staging import Staging
from cases.formats.decodings import Decodings, decoding
from cases.formats.detection import only_sheet_in
from cases.formats.found_pictures import PictureSources
from cases.formats.json_kinds import Holds
from cases.models import Case
from cases.pictures import PictureAdmission
from cases.revisions import kind_of, published_cases, published_revisions
from cases.sources import unpacked
from projects.models import Member, Project
from projects.progress import Progress, silent
from projects.transactions import one_at_a_time
from scoring.errors import InputError
from scoring.wording import count_of

_MOST_UNPACKED = 3000


def import_runs(
    project: Project,
    path: Path,
    *,
    name: str = "",
    columns: Mapping[str, str] | None = None,
    models: Sequence[str] = (),
    encoding: str = "",
    given_at: datetime | None = None,
    by: Member | None = None,
    progress: Progress = silent,
) -> dict[str, Any]:
    """Import a run's file, or a folder or zip with any number of runs, in a format of the project's kind."""
    staging, given_at = Staging(project, by, progress), given_at or timezone.now()
    with (
        decoding(encoding) as decodings,
        one_at_a_time(project, "runs", lambda: progress("Waiting for another import of runs", 0, 0)),
    ):
        cases = _cases_as_of(project, given_at)
        return _import(staging, path, name.strip(), columns, models, cases, decodings)


def _cases_as_of(project: Project, given_at: datetime) -> dict[str, Case]:
    """A run cannot have seen what a curator changed while its file was waiting its turn."""
    cases = {case.key: case for case in published_cases(project).select_related("current").order_by("pk")}
    revisions = published_revisions(project)
    edits = revisions.filter(created_at__gt=given_at, imported_in=None, number__gt=1)
    earlier = revisions.filter(case__in=edits.values("case")).exclude(pk__in=edits).order_by("number")
    seen = {revision.case_id: revision for revision in earlier}
    for case in cases.values():
        case.current = seen.get(case.pk, case.current)
    return cases


def _import(
    staging: Staging,
    path: Path,
    name: str,
    columns: Mapping[str, str] | None,
    models: Sequence[str],
    cases: dict[str, Case],
    decodings: Decodings,
) -> dict[str, Any]:
    project, by, progress = staging.project, staging.by, staging.progress
    staging.check_no_purge()
    known, kind = list(published_runs(project)), kind_of(project)
    cleaner = RunCleaner(project, cases)
    plans: dict[str, Plan] = {}
    warnings: list[str] = []
    pictures: PictureSources = {}
    admit = PictureAdmission(project)
    with unpacked(path) as source:
        sheet = only_sheet_in(source) if kind == "workup" else None
        if sheet:
            table = read_answer_table(sheet.read_bytes(), name=sheet.name)
            if is_dual_inf(table):
                raise of_another_kind(sheet.name, Holds("explained", is_run=True), cases)
            table = replace(table, hides_models=bool(by and by.is_reader))
            records = cleaner.case_key.finding({key: case.revision.record for key, case in cases.items()})
            runs, warnings = read_answers(
                table, answer_columns(table, records, columns or {}, models), records
            )
            found: Iterable[tuple[str, Plan]] = ()
            plans = {plan.name: plan for plan in sheet_plans(runs, sheet.name, name, known, cleaner)}
        elif columns or models:
            what = "a spreadsheet" if kind == "workup" else "a spreadsheet of workups' answers"
            raise InputError(f"{path.name} is not {what}, so it has no columns to choose.")
        elif kind == "workup":
            found = workup_plans(project, source, name, cases, cleaner, progress)
        else:
            logs = find_runs(source, kind, pictures, admit, cleaner.purged.cleaned)
            found = benchmark_plans(project, logs, name, cases, cleaner, progress)
        for label, plan in found:
            is_large = sum(each.count for each in plans.values()) > _MOST_UNPACKED
            if plan.name in plans:
                raise InputError(
                    f"{label} repeats another run's model and setting. Import it alone, with a name."
                )
            plans[plan.name] = plan.put_away() if is_large else plan
        shown = {sha256 for plan in plans.values() for sha256 in plan.pictures}
        if new := [plan for plan in plans.values() if plan.adds_anything]:
            staging.store(new, cases, {key: each for key, each in pictures.items() if key in shown})

    count = sum(plan.count for plan in plans.values())
    summary = f"{count_of(len(plans), 'run')} with {count_of(count, 'trajectory', 'trajectories')}"
    warnings += [warning for plan in plans.values() for warning in plan.file.warnings] + admit.warnings
    report = {
        "runs": list(plans),
        "trajectories": count,
        "unchanged": len(plans) - len(new),
        "warnings": cleaner.purged.cleaned(warnings) + cleaner.purged.warnings,
        "summary": f"{summary} imported." if new else f"{summary}, which the project has already.",
    }
    texts = (text for plan in plans.values() for text in plan.file.texts())
    return decodings.added_to(report, texts, is_blind=bool(by and by.is_reader))
