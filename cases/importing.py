"""Reading a file of cases against what the project has. Importing it again changes nothing."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from cases.benchmark_types import DEFAULT_KIND, benchmark_type
from cases.case_files import (
    format_of_table,
    pictures_beside,
    read_case_file,
    read_known_table,
    read_sheet_pictures,
)
from cases.checks.redaction import without_kept_history
from cases.corrections import Base, base_of
from cases.evidence import Picture
from cases.evidence_identity import keep_evidence_ids, keep_stacks
from cases.export_stamps import exported_from, without_stamp
from cases.formats.case_format import CaseFile, case_sheet_for
from cases.formats.case_ids import CaseIds, is_same_text
from cases.formats.detection import only_sheet_in
from cases.formats.found_pictures import FoundPictures, ImageFolder
from cases.histories import CurrentRecords, Histories
from cases.identifiers.field_titles import Holds, held_under
from cases.identifiers.unread_fields import Sieve
from cases.import_plans import CaseChange, ImportPlan
from cases.import_sorting import without_corrected
from cases.import_storing import carry_out
from cases.mapping.choices import split_choices
from cases.mapping.evidence import read_evidence
from cases.mapping.own_files import FoundTable, Given, OwnFiles, find_own_files
from cases.mapping.reading import Mapped, map_files, read_evidence_sheet, read_mapped
from cases.models import Revision
from cases.pictures import PictureAdmission
from cases.purged_cases import cleaned_case
from cases.records import BaseCase
from cases.revisions import (
    benchmark_of,
    check_benchmark,
)
from cases.shown_pictures import keep_pictures
from cases.uploads import unpacked
from projects import audit
from projects.append_only import REMOVED
from projects.membership import check_slug
from projects.models import Member, Project
from projects.progress import Progress, silent
from projects.purged_text import PurgedTexts, Renaming, purged_texts
from scoring.dates import as_iso, checked_date
from scoring.errors import InputError

_IDENTIFYING_ID = (
    "a case's id is its patient's name or number, and ids are in every release. "
    "Give the cases ids of their own, such as 1, 2 and 3, under “case_id”."
)


def import_cases(
    slug: str,
    path: Path,
    *,
    images: Path | None = None,
    evidence: Path | None = None,
    columns: Mapping[str, str] | None = None,
    published: str = "",
    by: Member | None = None,
    progress: Progress = silent,
) -> dict[str, Any]:
    """Import a file, folder or zip. The project is created if need be, once the file has proved good."""
    with planned_import(
        slug, path, images=images, evidence=evidence, columns=columns, published=published, progress=progress
    ) as read:
        plan = without_corrected(slug, read, "none")
        carry_out(slug, plan, by=by, progress=progress)
    return plan.report()


@contextmanager
def planned_import(
    slug: str,
    path: Path,
    *,
    images: Path | None = None,
    evidence: Path | None = None,
    columns: Mapping[str, str] | None = None,
    published: str = "",
    progress: Progress = silent,
) -> Iterator[ImportPlan]:
    """Check the whole input. The plan can be carried out until the block ends, when a zip's files go.

    It must first go through `without_corrected`.
    ``published`` is the date of the cases for which the file gives none.
    """
    check_slug(slug)
    published = checked_date(published)
    project = Project.objects.filter(slug=slug).first()
    purges = audit.purge_count(project) if project else 0
    admit = PictureAdmission(project)
    with unpacked(path) as source:
        given, chosen = Given(source, images, evidence), columns or {}
        listed = given.evidence_sheet()
        benchmark = benchmark_of(project) if project else benchmark_type(DEFAULT_KIND)
        if own := find_own_files(given, benchmark, listed):
            found = pictures_beside(own.cases.path, images, admit)
            plan = plan_sheet(slug, own, map_files(own, project, chosen), found, published, progress)
        else:
            of_cases, of_evidence = split_choices(chosen) if listed else (chosen, {})
            if sheet := only_sheet_in(source):
                table = case_sheet_for(benchmark).read_table(sheet.read_bytes(), sheet.name)
            if sheet and (format := format_of_table(table)):
                _refuse_columns(of_cases, path, f"in {format.title}'s format")
                file, pictures = read_known_table(format, table, images or sheet.parent, admit)
            else:
                _refuse_columns(of_cases, path, "not a spreadsheet")
                file, pictures = read_case_file(source, images, progress, admit)
            if listed:
                found = FoundPictures(ImageFolder(listed.path.parent), admit, sources=pictures)
                plan = _plan_with_evidence(
                    slug, file, path.name, listed, of_evidence, found, published, progress
                )
            else:
                plan = plan_file(slug, file, path.name, published)
            plan = replace(plan, pictures=pictures)
        yield replace(plan, purges=purges, warnings=plan.warnings + admit.warnings)


def _refuse_columns(columns: Mapping[str, str] | None, path: Path, what: str) -> None:
    if columns:
        raise InputError(f"{path.name} is {what}, so it has no columns to choose.")


def plan_file(slug: str, file: CaseFile, name: str, published: str = "") -> ImportPlan:
    _check_kind(slug, next(iter(file.cases.values())).kind, name)
    history = _history(slug)
    purged, renaming = _purges(slug, history)
    sieve = Sieve()
    as_read = renaming.keys_of(file.cases)
    cleaned = {
        key: cleaned_case(_arriving(key, without_stamp(read), sieve, history, name), purged)
        for key, read in as_read.items()
    }
    file, ids = replace(file, cases=cleaned), CaseIds(set(history))
    by_id = _by_known_id(file, ids, history, name)
    as_read = dict(zip(by_id, as_read.values(), strict=True))
    found = (
        _from_file(
            key, _dated(read, published), history[key], exported_from(as_read[key], history[key]), name
        )
        for key, read in by_id.items()
        if not (file.only_adds and history[key])
    )
    changes = [change for change in found if change]
    _check_presumed(changes, renaming)
    counts: Counter[str] = Counter()
    for case in file.cases.values():
        counts.update(case.own_counts())
    warnings = ids.warnings(name) + file.warnings
    warnings = purged.cleaned(warnings + sieve.warnings()) + purged.warnings
    unchanged = len(file.cases) - len(changes)
    return ImportPlan(
        changes, unchanged, warnings, counts=dict(counts), as_new=lambda key: without_stamp(as_read[key])
    )


def _arriving(
    key: str, record: BaseCase, sieve: Sieve, history: Mapping[str, list[Revision]], name: str
) -> BaseCase:
    """An id is in every release, and cannot be left out as another field can."""
    record = sieve.arriving(record)
    if key in sieve.identities and not history.get(key):
        raise InputError(f"{name}: {_IDENTIFYING_ID}")
    return record


def _by_known_id(
    file: CaseFile, ids: CaseIds, history: Mapping[str, list[Revision]], name: str
) -> dict[str, BaseCase]:
    def is_same(read: BaseCase, key: str) -> bool:
        had = history[key][0].record
        # Not every kind of case has a diagnosis.
        diagnoses = [each.model_dump().get("diagnosis", "") for each in (read, had)]
        texts = ([read.lead_in, had.lead_in], diagnoses)
        return file.only_adds or any(is_same_text(*pair) for pair in texts)

    cases: dict[str, BaseCase] = {}
    for written, read in file.cases.items():
        try:
            key = ids.find_or_new(written, file.cases, partial(is_same, read))
        except InputError as error:
            raise InputError(f"{name}: {error}") from None
        if cases.setdefault(key, read) is not read:
            raise InputError(f"{name} has case {key} twice, once as “{written}”. Give each case its own id.")
    return cases


def plan_sheet(
    slug: str,
    own: OwnFiles,
    mapped: Mapped,
    pictures: FoundPictures,
    published: str = "",
    progress: Progress = silent,
) -> ImportPlan:
    table = own.cases.table
    _check_kind(slug, own.format.example.kind, table.name)
    history = _history(slug)
    purged, renaming = _purges(slug, history)
    known = renaming.finding(CurrentRecords(history))
    sheet, rows = read_mapped(own, mapped, known)
    rows.by_case = renaming.keys_of(rows.by_case)
    sheet.rows, sieve = renaming.keys_of(sheet.rows), Sieve()
    if held_under(title := sheet.columns["id"]) is Holds.IDENTITY and sheet.rows.keys() - history.keys():
        raise InputError(f"{table.name}, column “{title}”: {_IDENTIFYING_ID}")
    listed = read_sheet_pictures(sheet, pictures, progress)
    evidence = read_evidence(rows, pictures, progress)
    for named in listed.by_case.values():
        # One that was not found is known by its name alone.
        named[:] = [each if each.sha256 else Picture(name=purged.cleaned(each.name)) for each in named]

    def over(key: str, before: BaseCase | None) -> BaseCase:
        record = _dated(without_stamp(sheet.record(key, before)), published)
        record = listed.added_to(key, record, (each.record for each in history[key]))
        record = evidence.added_to(key, record, (each.record for each in history[key]))
        return cleaned_case(_arriving(key, record, sieve, history, table.name), purged)

    def as_new(key: str) -> BaseCase:
        record = evidence.added_to(key, listed.added_to(key, without_stamp(sheet.record(key, None)), ()), ())
        return evidence.as_said(key, record)

    changes = []
    for key in sheet.rows:
        earlier = history[key]
        scans = evidence.new_scans(key, (each.record for each in earlier))
        current = earlier[0] if earlier else None
        record = over(key, current.record if current else None)
        if scans or not current or record != Sieve().arriving(current.record):
            base = (
                base_of(earlier, exported_from(sheet.record(key, current.record), earlier))
                if current
                else None
            )
            change = CaseChange(
                key, record, current, base=_as_file_has_it(base, record, earlier), earlier=earlier
            )
            if scans or not base or over(key, base.latest) != Sieve().arriving(base.latest):
                changes.append(change.with_listed(scans))
    warnings = purged.cleaned(sheet.warnings + sieve.warnings())
    warnings += purged.warnings
    _check_presumed(changes, renaming)
    unchanged = len(sheet.rows) - len(changes)
    plan = ImportPlan(changes, unchanged, warnings, pictures.sources, sheet, as_new=as_new)
    columns = {name: title for name, title in mapped.columns.items() if title and title not in sheet.kept}
    return replace(plan, columns=columns, layouts=mapped.layouts)


def _plan_with_evidence(
    slug: str,
    file: CaseFile,
    name: str,
    listed: FoundTable,
    columns: Mapping[str, str],
    pictures: FoundPictures,
    published: str,
    progress: Progress,
) -> ImportPlan:
    """A file in a known format says all there is to say of its cases, and the sheet adds to that."""
    project, history = Project.objects.filter(slug=slug).first(), _history(slug)
    rows, choices = read_evidence_sheet(listed, project, columns, file.cases)
    evidence, cases = read_evidence(rows, pictures, progress), {}
    for key, record in file.cases.items():
        record = evidence.added_to(key, record, ())
        cases[key] = evidence.with_scans_of(key, record, history[key][0].record) if history[key] else record
    warnings = file.warnings + choices.warnings + rows.warnings
    plan = plan_file(slug, replace(file, cases=cases, warnings=warnings), name, published)
    changes = {change.key: change for change in plan.changes}
    for key in cases:
        if scans := evidence.new_scans(key, (each.record for each in history[key])):
            if key not in changes and not history[key]:
                raise InputError(
                    f"{scans[0].place}: write the case's id as the project has it, in both files."
                )
            change = changes.get(key) or _only_scans(key, history[key])
            changes[key] = change.with_listed(scans)
    return replace(
        plan,
        changes=list(changes.values()),
        unchanged=len(cases) - len(changes),
        as_new=lambda key: evidence.as_said(key, plan.as_new(key)),
        layouts={"evidence": choices.layout},
    )


def _only_scans(key: str, earlier: list[Revision]) -> CaseChange:
    now = earlier[0].record
    base = Base(now, now) if base_of(earlier, None) else None
    return CaseChange(key, now, earlier[0], base=base, earlier=earlier)


def _purges(slug: str, keys: Iterable[str]) -> tuple[PurgedTexts, Renaming]:
    project = Project.objects.filter(slug=slug).first()
    purged = purged_texts(project)
    return purged, Renaming(project, purged, set(keys))


def _check_presumed(changes: list[CaseChange], renaming: Renaming) -> None:
    for change in changes:
        had = change.replaces.record if change.replaces and change.key in renaming.presumed else None
        if had and not is_same_text(had.lead_in, change.record.lead_in):
            raise InputError(
                f"An id in the file reads {change.key} once purged text is removed, but that case has "
                f"another history. Write {change.key} to replace that case, or give this one another id."
            )


def _check_kind(slug: str, kind: str, name: str) -> None:
    try:
        if project := Project.objects.filter(slug=slug).first():
            check_benchmark(project, kind)
    except InputError as error:
        raise InputError(f"{name}: {error}") from None


def _dated(record: BaseCase, published: str) -> BaseCase:
    return record.model_copy(update={"published": record.published or published})


def _with_kept(record: BaseCase, before: BaseCase) -> BaseCase:
    """With what its file cannot say, and the date that it had if the import gives none."""
    return _dated(keep_stacks(record, before), before.published)


def _history(slug: str) -> Histories:
    return Histories(Project.objects.filter(slug=slug).first())


def _as_read_now(stored: BaseCase, read: BaseCase, is_current: bool) -> BaseCase:
    """A stored date may be as it was typed, and a stored table may lack the tabs of its empty corners.

    It may also hold what is now left out. None of this shows that the file has changed.
    The tabs are worth a revision, but not a curator's edits.
    """
    stored = Sieve().arriving(stored)
    texts = {} if is_current else {unit.text.strip(): unit.text for unit in read.evidence}
    units = tuple(
        unit.model_copy(update={"text": texts[unit.text]}) if unit.text in texts else unit
        for unit in stored.evidence
    )
    return stored.model_copy(update={"published": as_iso(stored.published), "evidence": units})


def _as_file_has_it(base: Base | None, read: BaseCase, earlier: list[Revision]) -> Base | None:
    """Without the differences that do not show a change to the file."""

    def alike(record: BaseCase) -> BaseCase:
        return _with_kept(_as_read_now(record, read, is_current=False), earlier[0].record)

    return base and base._replace(first=alike(base.first), latest=alike(base.latest))


def _from_file(
    key: str, as_read: BaseCase, earlier: list[Revision], exported: Revision | None, name: str
) -> CaseChange | None:
    if not earlier:
        return CaseChange(key, keep_evidence_ids(as_read, []), None)
    now, base = earlier[0].record, base_of(earlier, exported)
    states = [now, base.latest] if base else [now]
    for state in states:
        as_read = keep_pictures(as_read, state)
    record = keep_evidence_ids(as_read, [revision.record for revision in earlier])
    known = (_as_read_now(each, record, is_current=not at) for at, each in enumerate(states))
    if any(_with_kept(record, each) in (each, without_kept_history(each)) for each in known):
        return None
    record = _with_kept(record, now)
    if _loses_its_images(base.latest if base and base.latest.evidence else now, record):
        raise InputError(
            f"{name}, case {key}: the project has its images, but this import does not. "
            "Import the file together with its images folder."
        )
    return CaseChange(key, record, earlier[0], base=_as_file_has_it(base, record, earlier), earlier=earlier)


def _loses_its_images(old: BaseCase, new: BaseCase) -> bool:
    """A forgotten image folder would otherwise blank every case and reopen all its questions."""
    if any(unit.images for unit in new.evidence):
        return False
    had = [picture.name for unit in old.evidence for picture in unit.images]
    missing = tuple(picture.name for picture in new.all_pictures() if not picture.sha256)
    # A picture that was converted has gained an ending, and one whose name was purged has another.
    return any(name.startswith(missing) or REMOVED in "".join(missing) for name in had)
