"""Importing answers and rulings from a spreadsheet: all or nothing, and once only.

It is planned without the lock, and inserted in one transaction.
"""

from functools import cache
from pathlib import Path
from typing import Any

from django.db.models import Max

from adjudication.review.models import Answer, ReadsImport, Ruling
from adjudication.review.project_kinds import kinds_of
from adjudication.review.reads_plan import ImportPlan, PlannedRow
from adjudication.review.reads_sheet import SheetRow, read_sheet, with_known_ids
from adjudication.review.reads_storing import store_reads
from adjudication.review.refreshing import refresh_stale
from cases.formats.case_ids import CaseIds
from cases.formats.encodings import decoding
from cases.revisions import published_cases
from projects import audit
from projects.models import Member, Project
from projects.progress import Progress, silent
from projects.purged_text import PurgedTexts, Renaming, purged_texts
from projects.transactions import snapshot, writing
from projects.versions import require_seen
from scoring.digests import digest
from scoring.errors import InputError
from scoring.text import normalise
from scoring.wording import count_of


def import_reads(
    project: Project, path: Path, *, encoding: str = "", by: Member | None = None, progress: Progress = silent
) -> dict[str, Any]:
    report = import_sheet(project, path, encoding=encoding, by=by, progress=progress)
    # Only now, so that the sheet's rows are no longer in memory.
    refresh_stale(project, progress)
    return report


def import_sheet(
    project: Project,
    path: Path,
    *,
    encoding: str,
    by: Member | None = None,
    progress: Progress,
    all_cores: bool = False,
) -> dict[str, Any]:
    """It leaves the cases' caches stale. Only a command may ask for ``all_cores``."""
    if not path.is_file():
        raise InputError(f"{path} is not a file. Give a CSV, TSV or xlsx file.")
    purges = audit.purge_count(project)
    with decoding(encoding) as decodings:
        rows = read_sheet(path.read_bytes(), path.name, kinds_of(project))
    ids = CaseIds(set(published_cases(project).values_list("key", flat=True)))
    rows = with_known_ids(rows, ids)
    purged = purged_texts(project)
    # By the rows as they came, so that the sheet is still known after a purge.
    sheet = ReadsImport(project=project, rows_digest=_digest_of(rows), row_count=len(rows), imported_by=by)
    rows, repeated = _cleaned(rows, project, purged), _repeated(project, rows)
    report = _import(sheet, path.name, rows, repeated, purges, progress, all_cores)
    report["warnings"] = [*ids.warnings(path.name), *report["warnings"], *purged.warnings]
    texts = (text for row in rows for text in (row.person, row.subject, row.value, row.note))
    return decodings.added_to(report, texts, is_blind=bool(by and by.is_reader))


def import_rows(project: Project, rows: list[SheetRow], *, by: Member | None) -> dict[str, Any]:
    """Rows that another kind of sheet gave, with known ids and nothing purged. Call it inside ``writing``."""
    sheet = ReadsImport(project=project, rows_digest=_digest_of(rows), row_count=len(rows), imported_by=by)
    return _import(sheet, "This set of answers", rows, set(), audit.purge_count(project), silent, False)


def _digest_of(rows: list[SheetRow]) -> str:
    return digest(
        [
            (case_id, kind.name, is_ruling, normalise(person), normalise(subject), normalise(value))
            for _, case_id, person, kind, subject, value, is_ruling, *_ in rows
        ]
    )


def _repeated(project: Project, rows: list[SheetRow]) -> set[str]:
    """The places of revised cases' rows, where the sheet begins with an earlier one.

    The plan knows an old row by the answer that it stored. This adds those that stored none, as a duplicate.
    """
    places: set[str] = set()
    for sheet in ReadsImport.objects.filter(project=project, row_count__lt=len(rows)):
        since = project.cases.filter(revisions__created_at__gt=sheet.created_at)
        revised = {normalise(key) for key in since.values_list("key", flat=True)}
        if revised and _digest_of(old := rows[: sheet.row_count]) == sheet.rows_digest:
            places |= {
                row.place for row in old if normalise(row.case_id) in revised and row.kind.about != "picture"
            }
    return places


def _cleaned(rows: list[SheetRow], project: Project, purged: PurgedTexts) -> list[SheetRow]:
    """A reader's name stays, as in a purge."""
    if not project.purged_texts.exists():
        return rows
    case_key = cache(Renaming(project, purged, set(project.cases.values_list("key", flat=True))))
    run_names = set(project.runs.values_list("name", flat=True))
    run_name, text = cache(Renaming(project, purged, run_names)), cache(purged.cleaned)

    def subject(cell: str) -> str:
        run, bar, turn = cell.partition("|")
        return f"{name} {bar}{turn}".strip() if (name := run_name(run.strip())) in run_names else text(cell)

    return [
        row._replace(
            case_id=case_key(row.case_id),
            subject=subject(row.subject),
            value=text(row.value),
            note=text(row.note),
        )
        for row in rows
    ]


def _import(
    sheet: ReadsImport,
    name: str,
    rows: list[SheetRow],
    repeated: set[str],
    purges: int,
    progress: Progress,
    all_cores: bool,
) -> dict[str, Any]:
    project, by = sheet.project, sheet.imported_by
    earlier = ReadsImport.objects.filter(project=project, rows_digest=sheet.rows_digest)
    # Without this, an old sheet would undo later amendments, or grade against a later reference.
    if earlier.exists():
        return _report([], [f"{name} has been imported before."])

    with snapshot():
        plan = ImportPlan(project, rows, repeated)
        people = plan.known_people()
        own_work = _last_ids(member__in=people)
    plan.work_out(progress, all_cores=all_cores)

    with writing(project):
        if earlier.exists():
            return _report([], [f"{name} has been imported before."])
        purged = "An identifier was purged meanwhile, so nothing was imported. Import again."
        require_seen(purges, audit.purge_count(project), purged)
        submitted = f"Someone named in {name} submitted a read during the import. Import again."
        require_seen(own_work, _last_ids(member__in=people), submitted)
        # Under the lock, or a busy project could overtake it for ever.
        plan = plan.catch_up()
        planned = plan.new_rows()
        report = _report(planned, plan.warnings())
        if planned:
            sheet.save()
            store_reads(sheet, planned)
            audit.record(project, by, "reads.imported", f"Imported a spreadsheet: {report['summary']}")
    return report


def _report(planned: list[PlannedRow], warnings: list[str]) -> dict[str, Any]:
    rulings = sum(each.row.is_ruling for each in planned)
    answers = len(planned) - rulings
    summary = f"{count_of(answers, 'new answer')} and {count_of(rulings, 'new ruling')}."
    return {"answers": answers, "rulings": rulings, "warnings": warnings, "summary": summary}


def _last_ids(**chosen: object) -> list[object]:
    return [model.objects.filter(**chosen).aggregate(Max("pk")) for model in (Answer, Ruling)]
