"""A team's own spreadsheet of workups, one row a case. What is written imports again."""

import re
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import Any

from adjudication.benchmarks.workup.formats.ddx_trace_cases import level_named, parse_side
from adjudication.benchmarks.workup.formats.differential_lists import without_bullet
from adjudication.benchmarks.workup.records import Site, WorkupCase
from cases.formats.case_format import CaseRows, CaseSheet
from cases.formats.case_ids import CaseIds, is_same_text, plain_code
from cases.formats.drafting import current_drafting
from cases.formats.fields import as_number, is_unknown, plain_number
from cases.formats.grid import title_key
from cases.formats.spreadsheet import Row, SheetFormat, clean_cell, plain_id, write_sheet
from cases.formats.whole_table import (
    Names,
    WholeTable,
    is_untitled,
    list_in,
    match_columns,
    no_column,
    read_whole_table,
    rows_by_case,
)
from cases.records import BaseCase
from scoring.dates import puts_day_first, read_date
from scoring.errors import InputError
from scoring.text import normalise
from scoring.wording import count_of, some_of

# By field, likeliest first. An export writes the first.
CASE_COLUMNS: Names = {
    field: names.split(", ")
    for field, names in {
        "id": "case_id, id, case, case number, case no, case key, key, uid, case url",
        "title": "title, case title",
        "history": "history, clinical history, patient history, case history, presentation, "
        "clinical presentation, vignette, post description, case description, description, "
        "original description, patient info",
        "diagnosis": "diagnosis, final diagnosis, reference diagnosis, correct diagnosis, true diagnosis, "
        "gold diagnosis, ground truth, correct answer, reference answer, gold, dx, final dx",
        "differential": "differential, differential diagnosis, differential diagnosis list, "
        "differential diagnoses, differentials, ddx, options",
        "section": "section, specialty, speciality, subspecialty",
        "area": "area, area of interest",
        "side": "side, laterality",
        "region": "region, organ/region, organ, site, location",
        "substructure": "substructure, specific substructure/segment, segment",
        "age": "age, patient age, age (years), age in years",
        "sex": "sex, gender, patient sex",
        "source": "source, url, link, citation, doi",
        "licence": "licence, license",
        "published": "published, publication date, date published, published on, publication year",
        "tags": "tags, tag, keywords",
        "proof": "proof, proved by, proven by, confirmed by, reference standard",
        "diagnosis_code": "diagnosis_code, icd-10, icd-10-cm, icd code, icd-10 code, icd",
        "difficulty": "difficulty",
        "rarity": "rarity",
        "images": "images, image, image paths, image path, image files, image file, pictures, picture",
    }.items()
}
# What else a teaching file says. Models and readers never get it, and no column is taken for it unasked.
NOTES = ("findings", "discussion", "proved_by")
_FIELDS: Names = {**CASE_COLUMNS, **dict.fromkeys(NOTES, ())}

_SITE_PARTS = ("side", "region", "substructure")
_SEXES = {
    "female": "f|w|female|woman|girl",
    "male": "m|male|man|boy",
    "other": "other|x|d|intersex|non-?binary",
}
_PROOFS = {
    "histology": r"histo\w*|patholog\w*|biopsy|cytology|autopsy",
    "surgery": r"surg\w*|operati\w*",
    "laboratory": r"labs?|laboratory( tests?)?|genetics?|serology|culture",
    "follow_up": r"(clinical )?follow[-_ ]?up",
    "imaging": r"imaging( alone| only)?|radiolog\w*",
}
_PER_YEAR = {"y": 1, "m": 12, "w": 365.25 / 7, "d": 365.25}
_AGE = re.compile(
    r"([\d.,]+(?:e[-+]\d+)?)[ -]*(y|yo|y/o|yrs?|years?|mos?|months?|wks?|weeks?|d|days?)?([ -]old)?\.?"
)

_MODEL = re.compile(
    r"(?<![a-z])(chatgpt|gpt|claude|gemini|(med)?gemma|llama|llava|qwen|deepseek|mistral|mixtral|grok|"
    r"opus|sonnet|haiku|oss|o[134]|phi|glm|kimi|llm|model|pred|predicted|prediction)(?![a-z])"
)


_BLANK = WorkupCase(history="", diagnosis="")
# A case file gives these names a structure, which a cell's text would break in a release.
_STRUCTURED = ("item", "rubric_0_to_3", "workup", "images", "image_detail")
_EXAMPLE = WorkupCase(
    title="An invented example: replace this row",
    history="Three weeks of headache, and a first seizure.",
    diagnosis="Glioblastoma",
    differential=("Glioblastoma", "Metastasis", "Abscess"),
    section="Neuroradiology",
    site=Site(side="left", region="Temporal lobe", substructure="White matter"),
    age=61,
    sex="female",
    licence="CC0 1.0",
    published="2024-03-15",
    tags=("example", "tumour"),
    proof="histology",
    difficulty="normal",
    rarity="common",
)


def _cell_of(case: WorkupCase, field: str) -> str:
    if field == "side":
        return case.site.side_wording or case.site.side or ""
    value = getattr(case.site if field in _SITE_PARTS else case, field)
    if isinstance(value, tuple):
        line = " | ".join(entry.replace("|", r"\|") for entry in value)
        # A bar tells the reader that the entry's own commas separate nothing.
        return line if not value or list_in(line) == value else f"{line} |"
    return "" if value is None else str(plain_number(value)) if isinstance(value, float) else str(value)


def value_of(field: str, cell: str, diagnosis: str = "", day_first: bool | None = None) -> Any:
    """What a cell means. An ``InputError`` gives the cause, and leaves the place to the caller."""
    if field == "differential":
        return tuple(filter(None, map(without_bullet, list_in(cell, whole=diagnosis))))
    if field in ("age", "sex", "proof", "published") and is_unknown(cell):
        return None if field == "age" else ""
    if field == "published":
        return read_date(cell, day_first)
    return _READERS.get(field, str)(cell)


def _with_cells(case: WorkupCase, cells: Mapping[str, str], read: Callable[[str], Any]) -> WorkupCase:
    """The case with these fields changed. A cell that says what the case says leaves it exactly as it is."""
    changes = {
        field: read(field) for field, cell in cells.items() if cell != clean_cell(_cell_of(case, field))
    }
    site = {part: changes.pop(part) for part in _SITE_PARTS if part in changes}
    if "side" in site:
        site |= {"side": parse_side(site["side"]), "side_wording": site["side"]}
    if changes.get("differential", case.differential) != case.differential:
        changes["option_letters"] = ()
    return case.model_copy(update=changes | {"site": case.site.model_copy(update=site)})


def _age(cell: str) -> float:
    found = _AGE.fullmatch(normalise(cell))
    number = as_number(found[1]) if found else None
    if found and number is not None:
        years = round(number / _PER_YEAR[found[2][0]], 3) if found[2] else number
        if years <= 130:
            return years
    raise InputError(f"“{cell[:60]}” is not an age. Give years from 0 to 130, or such as “6 months”.")


def _one_of(words: Mapping[str, str]) -> Callable[[str], str]:
    def read(cell: str) -> str:
        for word, spellings in words.items():
            if re.fullmatch(spellings, normalise(cell).rstrip(".")):
                return word
        raise InputError(f"“{cell[:60]}” is not understood. Give one of: {', '.join(words)}.")

    return read


_READERS: dict[str, Callable[[str], Any]] = {
    "age": _age,
    "sex": _one_of(_SEXES),
    "proof": _one_of(_PROOFS),
    "tags": lambda cell: tuple(dict.fromkeys(list_in(cell))),
    "diagnosis_code": plain_code,
    "difficulty": level_named,
    "rarity": level_named,
}


class _WorkupRows(CaseRows):
    @cached_property
    def _day_first(self) -> bool | None:
        return puts_day_first(self.table.column(self.columns.get("published", "")))

    def record(self, key: str, over: WorkupCase | None) -> WorkupCase:
        row, base = self.rows[key], over or _BLANK
        cells = {
            name: self.table.cell(row, title)
            for name, title in self.columns.items()
            if name not in ("id", "images", *NOTES)
        }

        def read(name: str) -> Any:
            try:
                return value_of(name, cells[name], cells.get("diagnosis", base.diagnosis), self._day_first)
            except InputError as error:
                raise self.table.refusal(row, self.columns[name], str(error)) from None

        record = _with_cells(base, cells, read)
        extra = dict(base.extra)
        names = {f"{title} (column)" if title in _STRUCTURED else title: title for title in self.kept}
        for name, title in (
            names | {name: self.columns[name] for name in NOTES if name in self.columns}
        ).items():
            cell, was = row.cells.get(title, ""), extra.get(name, "")
            cell = "" if name == "proved_by" and is_unknown(cell) else cell
            if cell != (clean_cell(was) if isinstance(was, str) else ""):
                extra[name] = cell
                if not cell:
                    del extra[name]
        return record.model_copy(update={"extra": extra})


def read_case_table(data: bytes, name: str) -> WholeTable:
    return read_whole_table(data, name=name, usual=[CASE_COLUMNS], harmless=CASE_COLUMNS)


def read_case_rows(table: WholeTable, chosen: Mapping[str, str], known: Mapping[str, WorkupCase]) -> CaseRows:
    """``known`` are the project's cases, whose rows need no history or diagnosis."""
    sheet = _WorkupRows(table, match_columns(table.titles, _FIELDS, chosen, table.name))
    columns = sheet.columns
    if "id" not in columns:
        raise no_column(table, "id")
    if "history" not in columns and not chosen and {"model", "modelname"} & set(map(title_key, table.titles)):
        raise InputError(f"{table.name} holds models' answers, and not cases. Import it as runs.")
    ids, beside = CaseIds(known), set(map(plain_id, table.column(columns["id"])))

    def find(written: str, row: Row) -> str:
        told = {
            name: row.cells.get(columns[name], "") for name in ("history", "diagnosis") if name in columns
        }
        return ids.find_or_new(
            written,
            beside,
            lambda key: not told or any(is_same_text(told[name], getattr(known[key], name)) for name in told),
        )

    for key, row in rows_by_case(table, columns["id"], find):
        if (first := sheet.rows.setdefault(key, row)) is not row:
            cause = f"the id “{key}” is in {first.place} too. Give each case one row."
            raise table.refusal(row, columns["id"], cause)
    sheet.warnings += ids.warnings(table.name)
    if (new := [key for key in sheet.rows if key not in known]) and current_drafting() != "all":
        for name in ("diagnosis", "history"):
            if name not in columns and (name == "diagnosis" or name not in chosen):
                raise no_column(table, name, f", which new cases need ({some_of(new, 3)})")

    records = {key: sheet.record(key, known.get(key)) for key in sheet.rows}
    for key, record in records.items():
        if not record.diagnosis and (key in known or current_drafting() == "none"):
            cause = "the case has no diagnosis. Add one, or remove the row."
            raise table.refusal(sheet.rows[key], columns["diagnosis"], cause)
    if bare := [key for key, record in records.items() if not record.history]:
        sheet.warnings.append(f"{table.name}: no history for {count_of(len(bare), 'case')}: {some_of(bare)}.")
    _sort_other_columns(sheet, list(records.values()))
    return sheet


def _sort_other_columns(sheet: CaseRows, records: list[WorkupCase]) -> None:
    table, answers = sheet.table, list[str]()
    usual = {title_key(name) for names in CASE_COLUMNS.values() for name in names}
    for title in table.titles:
        cells = table.column(title)
        # An untitled running number is a data frame's index, which shifts whenever a row is added.
        if title in sheet.columns.values() or (is_untitled(title) and all(map(str.isdecimal, cells))):
            continue
        is_answers = title_key(title) not in usual and holds_answers(title, cells, records)
        (answers if is_answers else sheet.kept).append(title)
    if answers:
        letters = [table.letter(title) for title in answers]
        sheet.warnings.append(
            f"{table.name}: left out {count_of(len(letters), 'column')} of models' answers "
            f"({some_of(letters)}). Import the same file as runs to grade them."
        )


def names_a_model(title: str) -> bool:
    return _MODEL.search(normalise(title)) is not None


def holds_answers(title: str, cells: Sequence[str], cases: Sequence[WorkupCase | None]) -> bool:
    """Whether the column is named like a model, or often gives its row's diagnosis or an alternative."""
    if names_a_model(title):
        return True
    hits = [
        normalise(cell) in map(normalise, (case.diagnosis, *case.differential))
        for cell, case in zip(cells, cases, strict=True)
        if cell and case
    ]
    return any(hits) and sum(hits) * 10 >= len(hits)


def write_case_sheet(cases: Mapping[str, BaseCase], format: SheetFormat) -> bytes:
    """Evidence and rubrics have no columns. Unread fields that are text follow the known ones."""
    fields = [field for field in CASE_COLUMNS if field not in ("id", "images")]
    titles = {title_key(name): name for name in ("case_id", *fields)}
    for case in cases.values():
        for name, value in case.extra.items():
            if isinstance(value, str) and name.strip():
                titles.setdefault(title_key(name), name)
    others = list(titles.values())[len(fields) + 1 :]
    rows = (
        [key, *(_cell_of(case, field) for field in fields), *(_unread(case, name) for name in others)]
        for key, case in zip(cases, map(_as_workup, cases.values()), strict=True)
    )
    return write_sheet([list(titles.values()), *rows], format)


def _as_workup(case: BaseCase) -> WorkupCase:
    """The list of cases of any kind exports this sheet, with the columns that its records have too."""
    if isinstance(case, WorkupCase):
        return case
    shared = {
        key: value for key, value in case.model_dump().items() if key in (*CASE_COLUMNS, "site", "extra")
    }
    return WorkupCase.model_validate({"diagnosis": ""} | shared)


def _unread(case: BaseCase, name: str) -> str:
    value = case.extra.get(name)
    return value if isinstance(value, str) else ""


CASE_SHEET = CaseSheet(
    title="Sheet of cases",
    help="your own spreadsheet or JSON of cases, with its pictures and any list of them",
    columns=_FIELDS,
    read_table=read_case_table,
    read_rows=read_case_rows,
    write=write_case_sheet,
    lists=("differential", "tags", "images"),
    joined=("history", *NOTES),
    titles={
        "findings": "Findings (hidden)",
        "discussion": "Discussion (hidden)",
        "proved_by": "Proved by (hidden)",
        "title": "Title (hidden)",
    },
    example=_EXAMPLE,
    example_reads=(("diagnosis", "", "confirmed"), ("diagnosis_grade", "High-grade glioma", "2")),
)
