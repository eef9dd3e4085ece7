"""Open-XDDx's workbook, and JSON Lines with the same fields."""

import json
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from typing import Any

from adjudication.benchmarks.explained.formats.literals import Literal, Pairs, as_literal, parse_literal
from adjudication.benchmarks.explained.records import ExplainedCase, Explanation, Finding
from adjudication.benchmarks.former_fields import in_former_order
from cases.evidence import Evidence, Picture
from cases.formats.case_format import CaseFormat, Cases
from cases.formats.detection import having
from cases.formats.fields import Fields, as_number, is_absent, with_id, with_texts
from cases.formats.found_pictures import PathOf, PictureSource, image_path
from cases.formats.grid import title_key
from cases.formats.json_file import parse_json
from cases.formats.own_fields import (
    OURS,
    own_fields,
    published_in,
    read_units,
    unit_ids,
    with_ours,
    with_own_fields,
    write_units,
)
from cases.formats.spreadsheet import Cell, clean_cell, plain_id, write_sheet
from cases.formats.whole_table import WholeTable, read_whole_table
from scoring.errors import InputError
from scoring.highlights import anchor, anchored
from scoring.wording import count_of

COLUMNS = ("Index", "patient_info", "disease_num", "rationale_num", "interpretation", "specialty")
ID_FIELDS = ("Index", "case_id", "id")
_BY_KEY = {title_key(name): name for name in (*COLUMNS, *ID_FIELDS, OURS)}

WORKBOOK = "open-xddx.xlsx"


def _is_open_xddx(table: WholeTable) -> bool:
    """A sheet of workups may have either title too, so one alone is not enough."""
    keys = set(map(title_key, table.titles))
    return len(keys & {"patientinfo", "interpretation", "diseasenum", "rationalenum"}) > 1


def _entries_of(table: WholeTable) -> Iterator[tuple[str, dict[str, Any]]]:
    """Each row as the line of JSON that it stands for, after its place."""
    names = {title: _BY_KEY.get(title_key(title), title) for title in table.titles}
    for needed in (ID_FIELDS, ("patient_info",), ("interpretation",)):
        if set(needed).isdisjoint(names.values()):
            raise InputError(f"{table.name} has no column named {needed[0]}. Add it, or rename a column.")
    for row in table.rows:
        place = f"{table.name}, {row.place}"
        entry: dict[str, Any] = {
            name: cell for title, name in names.items() if (cell := table.cell(row, title))
        }
        if "Index" in entry:
            entry["Index"] = plain_id(entry["Index"])
        if OURS in entry:
            entry[OURS] = parse_json(entry[OURS], name=f"{place}, “{OURS}”")
        yield place, entry


def read_case(fields: Fields, pictures: PictureSource, warnings: list[str]) -> ExplainedCase:
    if not (note := fields.text("patient_info")):
        raise fields.error("patient_info", "the case has no note. Add it, or remove the case.")
    ours = fields.detached(OURS)
    units = read_units(ours, pictures)
    reference = _reference(fields)
    if not reference:
        warnings.append(f"{fields.place} has no diagnoses. Add them in the editor, or retire the case.")
    _check_counts(fields, reference, warnings)
    stated = _stated_findings(ours, note, units)
    explanations = [
        Explanation(diagnosis=diagnosis, findings=[_finding(diagnosis, text, note, stated) for text in texts])
        for diagnosis, texts in reference
    ]
    specialty = fields.filled("specialty")
    extra = ours.detached("extra").rest() | fields.rest()
    case = ExplainedCase(
        history=note,
        specialty=specialty,
        published=published_in(extra),
        evidence=units,
        explanations=explanations,
        extra=extra,
    )
    return with_own_fields(case, ours)


def _reference(fields: Fields) -> list[tuple[str, list[str]]]:
    value = fields.take("interpretation")
    try:
        if is_absent(value):
            raise InputError("the case has no diagnoses. Add them, or remove the case.")
        literal = parse_literal(value) if isinstance(value, str) else as_literal(value)
        if not isinstance(literal, Pairs):
            raise InputError("give a dictionary from each diagnosis to its findings.")
        reference = [(_words(diagnosis), _findings(findings)) for diagnosis, findings in literal.items]
        if not all(diagnosis for diagnosis, _ in reference):
            raise InputError("a diagnosis has no name. Name it, or remove it.")
    except InputError as error:
        raise fields.error("interpretation", str(error)) from None
    return reference


def _findings(literal: Literal) -> list[str]:
    return list(filter(None, map(_words, literal if isinstance(literal, list) else [literal])))


def _words(literal: Literal) -> str:
    if not isinstance(literal, str):
        raise InputError(
            "a diagnosis and each of its findings must be plain text. Remove the inner brackets."
        )
    return literal.strip()


def _check_counts(fields: Fields, reference: list[tuple[str, list[str]]], warnings: list[str]) -> None:
    found = (
        ("disease_num", len(reference), ("diagnosis", "diagnoses")),
        ("rationale_num", sum(len(texts) for _, texts in reference), ("finding",)),
    )
    wrong = [
        f"{name} is {stated[:20]}, but it has {count_of(count, *words)}"
        for name, count, words in found
        if (stated := fields.text(name)) and as_number(stated) != count
    ]
    if wrong:
        warnings.append(f"{fields.place}: {'; '.join(wrong)}. The content was imported, and not the count.")


_Stated = dict[tuple[str, str], list[Finding]]


def _stated_findings(ours: Fields, note: str, units: list[Evidence]) -> _Stated:
    """By diagnosis and wording, so that they hold when someone edits the rest of the row."""
    stated: _Stated = {}
    for entry in ours.children("findings"):
        diagnosis, text = entry.text("diagnosis"), entry.text("text")
        if key := entry.text("evidence"):
            finding = Finding(text=text, evidence=unit_ids([key], units, entry.place)[0])
        elif (start := entry.whole("start", 0, 10**9)) is None:
            finding = Finding(text=text)
        else:
            finding = Finding(**anchored({"text": text, "start": start}, note))
        stated.setdefault((diagnosis, key or text), []).append(finding)
    return stated


def _finding(diagnosis: str, text: str, note: str, stated: _Stated) -> Finding:
    if waiting := stated.get((diagnosis, text)):
        return waiting.pop(0)
    return Finding(text=text, start=anchor(text, note))


def write_case(case_id: str, case: ExplainedCase, path_of: PathOf) -> dict[str, Any]:
    reference: dict[str, list[str]] = {}
    for each in case.explanations:
        reference.setdefault(each.diagnosis, []).extend(map(case.wording, each.findings))
    known = {
        "patient_info": case.history,
        "disease_num": len(reference),
        "rationale_num": sum(map(len, reference.values())),
        "interpretation": reference,
    }
    entry = with_texts(with_id(case.extra, case_id, ID_FIELDS) | known, {"specialty": case.specialty})
    given = {"history": case.history, "specialty": case.specialty, "published": published_in(entry)}
    ours = in_former_order(own_fields(case, given))
    lists = {"evidence": write_units(case.evidence, path_of), "findings": _placed_findings(case)}
    return with_ours(entry, ours | {name: each for name, each in lists.items() if each})


def _placed_findings(case: ExplainedCase) -> list[dict[str, Any]]:
    """Those that an import would place otherwise, with any of the same wording, which go by their order."""
    findings = [(each.diagnosis, finding) for each in case.explanations for finding in each.findings]
    placed = {
        (diagnosis, case.wording(finding))
        for diagnosis, finding in findings
        if finding.evidence or finding.start != anchor(finding.text, case.history)
    }
    return [
        with_texts({"diagnosis": diagnosis}, {"text": finding.text})
        | ({"evidence": case.keys[finding.evidence]} if finding.evidence else {"start": finding.start})
        for diagnosis, finding in findings
        if (diagnosis, case.wording(finding)) in placed
    ]


def write_workbook(cases: Iterable[tuple[str, ExplainedCase]]) -> bytes:
    """It names pictures by their paths in an export, and does not hold them."""
    titles = {title_key(name): name for name in COLUMNS}
    rows = [_cells(write_case(key, case, partial(image_path, key)), titles) for key, case in cases]
    header = [*titles.values(), *[OURS] * any(OURS in row for row in rows)]
    return write_sheet([header, *([row.get(title) for title in header] for row in rows)], "xlsx")


def _cells(entry: dict[str, Any], titles: dict[str, str]) -> dict[str, Cell]:
    """Adds to ``titles``. An unread field that a cell would change goes among our own."""
    ours, index = entry.pop(OURS, {}), entry.get("Index")
    cells: dict[str, Cell] = {"interpretation": repr(entry.pop("interpretation"))}
    if isinstance(index, str) and index.isdecimal() and len(index) < 15 and index == str(int(index)):
        entry["Index"] = int(index)
    for name, value in entry.items():
        is_plain = all(
            isinstance(text, str) and text and text == clean_cell(text) for text in (name, value)
        ) and name == " ".join(name.split())
        if name in COLUMNS or (is_plain and titles.setdefault(title_key(name), name) == name):
            cells[name] = value
        else:
            ours.setdefault("extra", {})[name] = value
    return cells | ({OURS: json.dumps(ours)} if ours else {})


def _holds_everything(workbook: bytes, cases: Sequence[tuple[str, ExplainedCase]]) -> bool:
    """Whether the workbook says all that the JSON Lines would. A cell cannot hold every text."""
    lines = ((key, write_case(key, case, partial(image_path, key))) for key, case in cases)
    try:
        rows = _entries_of(read_whole_table(workbook, name=WORKBOOK, usual=()))
        return _as_imported(rows) == _as_imported(lines)
    except InputError:
        return False


def _as_imported(entries: Iterable[tuple[str, dict[str, Any]]]) -> list[tuple[list[str], ExplainedCase]]:
    read = []
    for place, entry in entries:
        fields = Fields(entry, place)
        ids = [fields.text(name) for name in ID_FIELDS]
        read.append((ids, read_case(fields, lambda path, _: Picture(name=path), [])))
    return read


class _OpenXddx(CaseFormat):
    def export(self, cases: Cases) -> dict[str, bytes]:
        """The workbook, and JSON Lines where that does not hold everything."""
        try:
            workbook = write_workbook(cases)
        except InputError:
            # Some text is too long for a cell.
            return super().export(cases)
        return {WORKBOOK: workbook} | ({} if _holds_everything(workbook, cases) else super().export(cases))


OPEN_XDDX = _OpenXddx(
    title="Open-XDDx",
    help="a workbook or CSV with the columns of Open-XDDx",
    file_name="open-xddx.jsonl",
    id_fields=ID_FIELDS,
    sign_in=having("patient_info"),
    recognises_table=_is_open_xddx,
    entries_in=_entries_of,
    read_case=read_case,
    entry_of=write_case,
)
