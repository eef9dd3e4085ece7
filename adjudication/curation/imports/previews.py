"""A held upload's preview: its column mapping, its first rows, and what importing it would do."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from adjudication.curation.imports.cases import plan_from_json, texts_of
from adjudication.review.blinding.visibility import references_shown
from adjudication.review.eligibility import avoids_references
from adjudication.trajectories.draft_cases import naming_drafts
from adjudication.trajectories.formats import answer_sheet_for
from cases.case_files import format_of_table, read_known_table
from cases.formats.case_format import case_sheet_for
from cases.formats.case_ids import number_in
from cases.formats.detection import table_holds
from cases.formats.drafting import Drafting, reading_for
from cases.formats.encodings import Decodings, decoding
from cases.formats.found_pictures import FoundPictures, ImageFolder
from cases.formats.spreadsheet import plain_id
from cases.formats.whole_table import WholeTable, match_columns
from cases.import_sorting import with_drafts, without_corrected
from cases.importing import ImportPlan, plan_file, plan_sheet
from cases.models import HeldUpload
from cases.pictures import PictureAdmission
from cases.revisions import benchmark_of, published_cases
from cases.uploads import open_held
from projects.models import Member
from projects.purged_text import Renaming, purged_texts
from scoring.errors import InputError
from scoring.wording import count_of

FIRST_ROWS = 5
_SHOWN_TO_READERS = ("id", "history", "age", "sex")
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


def read_sheet(me: Member, what: str, data: bytes, name: str) -> WholeTable:
    benchmark = benchmark_of(me.project)
    sheet = case_sheet_for(benchmark) if what == "cases" else answer_sheet_for(benchmark)
    return replace(sheet.read_table(data, name), hides_models=me.is_reader)


def has_columns_to_map(me: Member, what: str, table: WholeTable) -> bool:
    """Only a team's own sheet has. One in a benchmark's format is read as it is, or refused."""
    benchmark, is_run = benchmark_of(me.project), what != "cases"
    own = benchmark.answer_sheet if is_run else benchmark.case_sheet
    return own is not None and not table_holds(table, is_run=is_run)


def held_table(held: HeldUpload, encoding: str) -> tuple[WholeTable, Decodings]:
    with open_held(held) as file, decoding(encoding) as decodings:
        return read_sheet(held.member, held.what, file.read(), held.file_name), decodings


def drafting_of(held: HeldUpload) -> Drafting:
    chosen: Drafting = held.details.get("drafting") or "incomplete"
    return chosen


def preview_of(held: HeldUpload) -> Preview:
    if "plan" in held.details:
        return _preview(held, None)
    table, decodings = held_table(held, held.details.get("encoding", ""))
    with reading_for(drafting_of(held)):
        preview = _preview(held, table)
    preview.encoding = decodings.encoding
    preview.sample = decodings.sample(preview.texts, is_blind=held.member.is_reader)
    return preview


def _preview(held: HeldUpload, table: WholeTable | None) -> Preview:
    preview, slug, published = Preview(table), held.member.project.slug, held.details.get("published", "")
    try:
        if table is None:
            preview.plan = plan_from_json(held.member.project, held.details["plan"])
        elif held.what == "cases" and (format := format_of_table(table)):
            file, _ = read_known_table(format, table, None)
            preview.table, preview.plan = None, plan_file(slug, file, table.name, published)
        elif held.what == "cases":
            sheet, chosen = case_sheet_for(benchmark_of(held.member.project)), held.details.get("columns", {})
            preview.columns = dict.fromkeys(sheet.columns, "") | chosen
            preview.columns |= match_columns(table.titles, sheet.columns, chosen, table.name)
            # A sheet that is uploaded alone has nothing beside it.
            with TemporaryDirectory() as empty:
                pictures = FoundPictures(ImageFolder(Path(empty)), PictureAdmission(held.member.project))
                preview.plan = plan_sheet(slug, sheet, table, chosen, pictures, published)
        else:
            _add_answers(preview, held, table)
        if plan := preview.plan:
            plan = without_corrected(slug, plan, drafting_of(held)) if table else plan
            preview.plan = with_drafts(slug, plan, drafting_of(held))
    except InputError as error:
        preview.plan, preview.error = None, str(error)
    if plan := preview.plan:
        report = plan.report()
        preview.warnings, preview.texts = plan.warnings, texts_of(plan)
        preview.summary = (
            f"{count_of(report['created'] + report['drafts'], 'new case')}, {report['updated']} changed, "
            f"{report['unchanged']} unchanged."
        )
    return preview


def _add_answers(preview: Preview, held: HeldUpload, table: WholeTable) -> None:
    found = published_cases(held.member.project).select_related("current")
    records, project = {case.key: case.revision.record for case in found}, held.member.project
    cases = Renaming(project, purged_texts(project), records).finding(records)
    sheet, chosen = answer_sheet_for(benchmark_of(project)), held.details.get("columns", {})
    preview.columns = dict.fromkeys(sheet.columns, "") | chosen
    with naming_drafts(project, cases) as cases:
        columns = sheet.match(table, cases, chosen, held.details.get("models", ()))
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
        shown = {name: title for name, title in shown.items() if name in _SHOWN_TO_READERS}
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
                [key if title == id_title else row.cells.get(title, "") for _, title in heads]
                for key, row in zip(keys, rows, strict=True)
            ]
        ),
        "count": len(table.rows),
    }


def as_chosen(table: WholeTable, fields: Mapping[str, str]) -> dict[str, str]:
    """Turn the positions that a form sends into titles. It sends no title, which may name a model."""
    by_position = {str(position): title for position, title in enumerate(table.titles)}
    return {name: by_position.get(position, "") for name, position in fields.items()}
