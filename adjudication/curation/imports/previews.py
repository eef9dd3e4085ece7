"""A held upload's preview: its column mapping, its first rows, and what importing it would do."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any

from django.core.files import File

from adjudication.curation.imports.case_mapping import FIRST_ROWS, SHOWN_TO_READERS, MappingForm, own_files_in
from adjudication.curation.imports.cases import plan_from_json, texts_of
from adjudication.review.blinding.visibility import references_shown
from adjudication.review.eligibility import avoids_references
from adjudication.trajectories.draft_cases import naming_drafts
from adjudication.trajectories.formats import answer_sheet_for
from cases.case_files import format_of_table, pictures_beside, read_known_table
from cases.corrections import KEPT
from cases.export_stamps import STAMP
from cases.formats.case_format import case_sheet_for
from cases.formats.case_ids import number_in
from cases.formats.detection import table_holds
from cases.formats.drafting import Drafting, reading_for
from cases.formats.encodings import decoding
from cases.formats.spreadsheet import plain_id
from cases.formats.whole_table import WholeTable, list_in
from cases.histories import CurrentRecords, Histories
from cases.identifiers.field_titles import Holds, held_under
from cases.import_plans import ImportPlan
from cases.import_sorting import with_drafts, without_corrected
from cases.importing import plan_file, plan_sheet
from cases.mapping.choices import as_mapped
from cases.mapping.layouts import ANSWERS
from cases.mapping.own_files import OwnFiles
from cases.mapping.reading import map_files, read_mapped
from cases.mapping.remembered import recall
from cases.models import HeldUpload
from cases.pictures import PictureAdmission
from cases.revisions import benchmark_of, published_cases
from cases.uploads import open_held
from projects.models import Member
from projects.purged_text import Renaming, purged_texts
from scoring.errors import InputError
from scoring.wording import count_of

_MODELS_SHOWN = 6


@dataclass
class Preview:
    table: WholeTable | None = None
    # Every field, with its column's title or "".
    columns: dict[str, str] = field(default_factory=dict)
    # Of a wide sheet of answers: the models' columns, and why each other column is left out.
    models: list[str] = field(default_factory=list)
    left_out: dict[str, str] = field(default_factory=dict)
    plan: ImportPlan | None = None
    summary: str = ""
    warnings: list[str] = field(default_factory=list)
    error: str = ""
    # How a text file was read, and some of what that gives.
    encoding: str | None = None
    sample: list[str] = field(default_factory=list)
    texts: Iterable[str] = ()
    # Of a team's own files of cases, with the columns that are kept unread.
    form: MappingForm | None = None
    kept: list[str] = field(default_factory=list)

    @property
    def clashing(self) -> list[str]:
        """The warnings that name what both the file and a curator have changed."""
        return [warning for warning in self.warnings if warning.endswith(KEPT)]

    @property
    def other_warnings(self) -> list[str]:
        return [warning for warning in self.warnings if not warning.endswith(KEPT)]

    @property
    def identifying(self) -> list[str]:
        """The unread columns whose titles say that they identify a patient."""
        return [title for title in self.kept if held_under(title) is Holds.IDENTITY]

    @property
    def stored(self) -> list[str]:
        return [title for title in self.kept if title not in (*self.identifying, STAMP)]


def read_sheet(me: Member, what: str, data: bytes, name: str) -> WholeTable:
    benchmark = benchmark_of(me.project)
    sheet = case_sheet_for(benchmark) if what == "cases" else answer_sheet_for(benchmark)
    return replace(sheet.read_table(data, name), hides_models=me.is_reader)


def has_columns_to_map(me: Member, what: str, table: WholeTable) -> bool:
    """Only a team's own sheet has. One in a benchmark's format is read as it is, or refused."""
    benchmark, is_run = benchmark_of(me.project), what != "cases"
    own = benchmark.answer_sheet if is_run else benchmark.case_sheet
    return own is not None and not table_holds(table, is_run=is_run)


def drafting_of(held: HeldUpload) -> Drafting:
    chosen: Drafting = held.details.get("drafting") or "incomplete"
    return chosen


def preview_of(held: HeldUpload, encoding: str | None = None) -> Preview:
    """An ``InputError`` means that the file cannot be read at all."""
    preview, me = Preview(), held.member
    if "plan" in held.details:
        with _noting_errors(preview):
            preview.plan = with_drafts(
                me.project.slug, plan_from_json(me.project, held.details["plan"]), drafting_of(held)
            )
        return _summed_up(preview)
    encoding = held.details.get("encoding", "") if encoding is None else encoding
    with open_held(held) as file, decoding(encoding) as decodings, reading_for(drafting_of(held)):
        if held.what == "cases":
            _add_cases(preview, held, file)
        else:
            preview.table = table = read_sheet(me, held.what, file.read(), held.file_name)
            with _noting_errors(preview):
                _add_answers(preview, held, table)
    _summed_up(preview).encoding = decodings.encoding
    preview.sample = decodings.sample(preview.texts, is_blind=me.is_reader)
    return preview


@contextmanager
def _noting_errors(preview: Preview) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        preview.plan, preview.error = None, str(error)


def _add_cases(preview: Preview, held: HeldUpload, file: "File[bytes]") -> None:
    me, published, drafting = held.member, held.details.get("published", ""), drafting_of(held)
    slug = me.project.slug
    with own_files_in(me, file, held.file_name) as own:
        if own is None:
            file.seek(0)
            table = read_sheet(me, held.what, file.read(), held.file_name)
        with _noting_errors(preview):
            if own:
                plan = _add_own_files(preview, held, own)
            elif format := format_of_table(table):
                plan = plan_file(slug, read_known_table(format, table, None)[0], table.name, published)
            else:
                raise InputError(
                    f"{held.file_name} no longer fits this project. Cancel, and upload it again."
                )
            if plan:
                preview.plan = with_drafts(slug, without_corrected(slug, plan, drafting), drafting)


def _add_own_files(preview: Preview, held: HeldUpload, own: OwnFiles) -> ImportPlan | None:
    """A zip has no plan yet: checking its pictures takes a job, which asks before it changes a case."""
    project = held.member.project
    known = CurrentRecords(Histories(project))
    preview.form = MappingForm(own, {})
    mapped = map_files(own, project, held.details.get("columns", {}), shown_over=set(known))
    preview.form = MappingForm(own, mapped.columns)
    preview.table, columns = as_mapped(own, mapped.cases, with_images=False)
    preview.columns = {name: title for name, title in columns.items() if title}
    if not own.cases.files.is_only_listed:
        pictures = pictures_beside(own.cases.path, None, PictureAdmission(project))
        plan = plan_sheet(project.slug, own, mapped, pictures, held.details.get("published", ""))
        preview.kept = plan.sheet.kept if plan.sheet else []
        return plan
    purged = purged_texts(project)
    sheet, rows = read_mapped(own, mapped, Renaming(project, purged, set(known)).finding(known))
    preview.kept, preview.warnings = sheet.kept, purged.cleaned(sheet.warnings)
    preview.texts = (cell for row in sheet.rows.values() for cell in row.cells.values())
    listed = sum(map(len, rows.by_case.values()))
    preview.summary = count_of(len(sheet.rows), "case")
    preview.summary += (
        f", with {count_of(listed, 'picture or folder', 'pictures or folders')}." if listed else "."
    )
    if had := len(sheet.rows.keys() & set(known)):
        preview.summary += f" The project has {had} of them, and you will see any change before it is made."
    return None


def _summed_up(preview: Preview) -> Preview:
    if plan := preview.plan:
        report = plan.report()
        preview.warnings, preview.texts = plan.warnings, texts_of(plan)
        new = report["created"] + len(plan.drafts or ())
        preview.summary = f"{count_of(new, 'new case')}, {report['updated']} changed, {plan.untouched}."
    return preview


def _add_answers(preview: Preview, held: HeldUpload, table: WholeTable) -> None:
    found = published_cases(held.member.project).select_related("current")
    records, project = {case.key: case.revision.record for case in found}, held.member.project
    cases = Renaming(project, purged_texts(project), records).finding(records)
    sheet, chosen = answer_sheet_for(benchmark_of(project)), held.details.get("columns", {})
    preview.columns = dict.fromkeys(sheet.columns, "") | chosen
    with naming_drafts(project, cases) as cases:
        columns = sheet.mapped(
            table, cases, chosen, held.details.get("models", ()), recall(project, ANSWERS, table.titles)
        )
        preview.columns = dict.fromkeys(sheet.columns, "") | columns.fields
        preview.models, preview.left_out = columns.models, columns.left_out
        runs, preview.warnings = sheet.read(table, columns, cases)
    preview.texts = (text for run in runs.values() for text in run.texts())
    answers = sum(len(run.trajectories) for run in runs.values())
    preview.summary = f"{count_of(len(runs), 'run')} with {count_of(answers, 'answer')}."


def first_rows(me: Member, preview: Preview) -> dict[str, Any]:
    """The mapped columns of the first rows. Someone who reads gets none that could unblind them."""
    if (table := preview.table) is None:
        return {}
    shown = {name: title for name, title in preview.columns.items() if title}
    if is_blind := avoids_references(me):
        shown = {name: title for name, title in shown.items() if name in SHOWN_TO_READERS}
    heads = [(name.replace("_", " ").capitalize(), title) for name, title in shown.items()]
    heads += [] if is_blind else [(title, title) for title in preview.models[:_MODELS_SHOWN]]
    rows = table.rows[:FIRST_ROWS]
    id_title = preview.columns.get("id", "")
    keys = [plain_id(row.cells.get(id_title, "")) for row in rows]
    # An id may have lost its leading zeros.
    cases, numbers = published_cases(me.project), set(map(number_in, keys)) - {None}
    meant = [key for key in cases.values_list("key", flat=True) if key in keys or number_in(key) in numbers]
    references_shown(me, cases.filter(key__in=meant))
    return {
        "heads": [head for head, _ in heads],
        "rows": purged_texts(me.project).cleaned(
            [
                [key if title == id_title else _plain(row.cells.get(title, "")) for _, title in heads]
                for key, row in zip(keys, rows, strict=True)
            ]
        ),
        "count": len(table.rows),
    }


def _plain(cell: str) -> str:
    return ", ".join(list_in(cell)) if cell.startswith('["') else cell


def as_chosen(table: WholeTable, fields: Mapping[str, str]) -> dict[str, str]:
    """Turn the positions that a form sends into titles. It sends no title, which may name a model."""
    by_position = {str(position): title for position, title in enumerate(table.titles)}
    return {name: by_position.get(position, "") for name, position in fields.items()}
