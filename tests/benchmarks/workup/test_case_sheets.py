import csv
import io

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from adjudication.benchmarks.workup.formats.case_sheet import (
    read_case_rows,
    read_case_table,
    value_of,
    write_case_sheet,
)
from adjudication.benchmarks.workup.formats.ddx_trace_case_export import write_case
from adjudication.benchmarks.workup.records import Site, WorkupCase
from cases.importing import import_cases
from cases.revisions import revise
from projects.formula_escapes import escape_formulas, unescape_formulas
from projects.models import Project
from scoring.errors import InputError

HEADER = "case_id,history,diagnosis"
FULL = WorkupCase(
    title='=HYPERLINK("x")',
    history="-2 days: fever;=1+1\n@night, 'worse'",
    diagnosis="'=Lymphoma, primary",
    differential=("'=Lymphoma, primary", "A | B", "+ Abscess; old"),
    section="#N/A",
    site=Site(side="left", side_wording="Left-sided", region="Pons", substructure="Tegmentum"),
    age=0.5,
    sex="female",
    source="\uff1d1+1",
    licence="CC0",
    published="2024-03",
    tags=("one, two",),
    proof="follow_up",
    difficulty="extreme_hard",
    rarity="rare",
    extra={"=Ward": "+North"},
)


def read(data, **chosen):
    data = data.encode() if isinstance(data, str) else data
    sheet = read_case_rows(read_case_table(data, name="c.csv"), chosen, {})
    return {key: sheet.record(key, None) for key in sheet.rows}


def import_sheet(team, text, name="sheet.csv", **options):
    path = team.folder / name
    path.write_bytes(text.encode() if isinstance(text, str) else text)
    return import_cases(team.project.slug, path, **options)


@pytest.mark.parametrize("format", ["csv", "xlsx"])
def test_an_exported_sheet_imports_as_the_same_cases(format):
    cases = {"=1": FULL, "007": WorkupCase(history="Pain.", diagnosis="Gout")}
    assert read(write_case_sheet(cases, format)) == cases


@pytest.mark.parametrize("delimiter", ",;\t")
def test_no_exported_cell_starts_a_formula_whichever_delimiter_opens_it(delimiter):
    text = write_case_sheet({"=1": FULL, "2": FULL.model_copy(update={"title": "\u200b=1"})}, "csv")
    rows = csv.reader(io.StringIO(text.decode("utf-8-sig")), delimiter=delimiter)
    assert not {cell.lstrip()[:1] for row in rows for cell in row} & set("=+-@\uff1d\u200b")


def test_an_exported_workbook_holds_only_text():
    sheet = openpyxl.load_workbook(io.BytesIO(write_case_sheet({"=1": FULL}, "xlsx"))).active
    assert {cell.data_type for row in sheet for cell in row if cell.value} == {"s"}


def test_a_text_too_long_for_a_workbook_is_refused_and_not_cut():
    with pytest.raises(InputError, match="Export it as CSV"):
        write_case_sheet({"1": WorkupCase(history="x" * 40_000, diagnosis="Gout")}, "xlsx")


@given(st.text("'=-;\n \"a"))
def test_escaping_is_undone_exactly(text):
    assert unescape_formulas(escape_formulas(text)) == text


@pytest.mark.parametrize(
    ("field", "cell", "value"),
    [
        ("age", "46 years old", 46),
        ("age", "6 months", 0.5),
        ("age", "45,5", 45.5),
        ("age", "n/a", None),
        ("age", "6.1E+01", 61),
        ("sex", "Male.", "male"),
        ("sex", "F", "female"),
        ("proof", "Follow-up", "follow_up"),
        ("published", "15.03.2024", "2024-03-15"),
        ("published", "3/15/2024", "2024-03-15"),
        ("published", "March 5, 2024", "2024-03-05"),
        ("published", "2024-03-05 00:00:00", "2024-03-05"),
        ("published", "2024.0", "2024"),
        ("difficulty", "extrem hard", "extreme_hard"),
        ("differential", "A (b, c), D", ("A (b, c)", "D")),
        ("differential", "A, b; D", ("A, b", "D")),
        ("differential", "['A, b', 'D']", ("A, b", "D")),
    ],
)
def test_cells_are_read_as_people_write_them(field, cell, value):
    assert value_of(field, cell) == value


@pytest.mark.parametrize(("other", "date"), [("15/03/2024", "2024-02-01"), ("3/15/2024", "2024-01-02")])
def test_the_other_rows_tell_whether_a_date_has_the_day_first(other, date):
    assert read(f"{HEADER},published\n1,a,b,01/02/2024\n2,a,b,{other}\n")["1"].published == date


def test_a_diagnosis_with_a_comma_stays_whole_in_the_differential():
    case = read(f'{HEADER},ddx\n1,Pain.,"Gout, tophaceous","Sepsis, Gout, tophaceous"\n')["1"]
    assert case.differential == ("Sepsis", "Gout, tophaceous")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (f"{HEADER},Age\n1,a,b,old\n", r"row 2, column D \(Age\): “old” is not an age"),
        (f"{HEADER},sex\n1,a,b,7\n", r"row 2, column D \(sex\): .* female, male, other"),
        (f"{HEADER},published\n1,a,b,01/02/2024\n", "column D .* day or the month first"),
        (f"{HEADER},published\n1,a,b,2024-02-30\n", "column D .* not a date"),
        (f"{HEADER}\n1,a,b\n1.0,c,d\n", r"row 3, column A \(case_id\): .* row 2 too"),
        (f"{HEADER}\n,a,b\n", "row 2, column A .* no case id"),
        (f"{HEADER}\n{'9' * 301},a,b\n", "row 2, column A .* over 300 characters"),
        (f"{HEADER},published\n1,a,b,45366\n", "row 2, column D .* serial number"),
        (f"{HEADER}\n1,a,\n", r"row 2, column C \(diagnosis\): the case has no diagnosis"),
        (f"{HEADER}\n1,a,#REF!\n", "row 2, column C .* #REF!"),
        (f"{HEADER}\n1,a, b,c\n2,a,b\n", "row 2: there are 4 cells"),
        (f"{HEADER},History\n1,a,b,c\n", "more than once, in columns B and D"),
        ("case_id,story,diagnosis\n1,a,b\n", "--column history=HEADER"),
        ("case_id,model,diagnosis\n1,a,b\n", "Import it as runs"),
        (f"{HEADER}\n", "no rows"),
    ],
)
def test_a_bad_sheet_is_refused_with_the_place_and_the_cause(text, message):
    with pytest.raises(InputError, match=message):
        read(text)


@pytest.mark.parametrize(
    "data",
    [
        "My cases\n\nCase ID;Clinical History;Final Diagnosis\n1.0;Früh, Pain.;Gout\n\n".encode("cp1252"),
        "ID\tHISTORY\tDx\r\n1\tFrüh, Pain.\tGout\r\nid\tdx\thistory\r\n".encode("utf-16"),
        f',{HEADER},\n0,1,"Früh, Pain.",Gout,\n'.encode(),
    ],
)
def test_a_sheet_reads_the_same_however_it_was_saved(data):
    assert read(data) == {"1": WorkupCase(history="Früh, Pain.", diagnosis="Gout")}


def test_a_workbooks_sheet_of_notes_is_passed_over():
    book, file = openpyxl.Workbook(), io.BytesIO()
    for row in (["Made for", "teaching"], ["Checked", "twice"]):
        book.active.append(row)
    cases = book.create_sheet("Cases")
    for row in (HEADER.split(","), [1, "Pain.", "Gout"]):
        cases.append(row)
    book.save(file)
    assert read(file.getvalue()) == {"1": WorkupCase(history="Pain.", diagnosis="Gout")}


def test_columns_with_unusual_names_can_be_chosen():
    found = read("Nr;Story;Truth\n1;Pain.;Gout\n", id="nr", history="Story", diagnosis="Truth")
    assert found == {"1": WorkupCase(history="Pain.", diagnosis="Gout")}


def test_unknown_columns_are_kept_but_not_models_answers():
    case = read(f"{HEADER},Ward,gpt-x,Second try,rubric_0_to_3\n1,a,Gout,North,Sepsis,gout,Strict\n")["1"]
    assert case.extra == {"Ward": "North", "rubric_0_to_3 (column)": "Strict"}
    assert write_case("1", case)["Ward"] == "North"


def test_a_sheet_changes_only_the_fields_that_it_has_columns_for(team):
    before = team.case().revision.record
    assert import_sheet(team, "id,side,tags\nc1,right,new\n")["updated"] == 1
    site = before.site.model_copy(update={"side": "right", "side_wording": "right"})
    assert team.case().revision.record == before.model_copy(update={"site": site, "tags": ("new",)})


@pytest.mark.parametrize("format", ["csv", "xlsx"])
def test_a_projects_own_export_changes_nothing_whatever_the_file_is_called(team, format):
    data = write_case_sheet({"c1": team.case().revision.record}, format)
    assert import_sheet(team, data, "export.json")["unchanged"] == 1


def test_the_same_sheet_again_does_not_undo_a_curators_change(team):
    import_sheet(team, "id,title\nc1,From the sheet\n")
    edited = team.case().revision.record.model_copy(update={"title": "Edited"})
    revise(team.case(), edited, based_on=2, by=team.curator, reason="")
    assert import_sheet(team, "id,title\nc1,From the sheet\n")["unchanged"] == 1
    assert import_sheet(team, "id,section\nc1,Neuro\n")["warnings"] == []
    assert team.case().revision.record.title == "Edited"


def test_a_bad_row_stores_nothing(db, tmp_path):
    (tmp_path / "c.csv").write_text(f"{HEADER}\n1,a,b\n2,a,\n")
    with pytest.raises(InputError):
        import_cases("new", tmp_path / "c.csv")
    assert not Project.objects.exists()
