import datetime
import io
import re
import zipfile

import openpyxl
import pytest

from cases.formats import workbook
from cases.formats.spreadsheet import Row, read_table
from scoring.errors import InputError

HEADER = ["case_id", "value"]
SHEET = "xl/worksheets/sheet1.xml"


def book_of(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    return book


def saved(book):
    data = io.BytesIO()
    book.save(data)
    return data.getvalue()


def rewritten(book, pattern, replacement):
    """The workbook with its first sheet's XML as another program might have written it."""
    data = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(saved(book))) as source, zipfile.ZipFile(data, "w", 8) as target:
        for path in source.namelist():
            content = source.read(path)
            if path == SHEET:
                content, changes = re.subn(pattern, replacement, content)
                assert changes
            target.writestr(path, content)
    return data.getvalue()


def read(data):
    return read_table(data if isinstance(data, bytes) else saved(data), name="reads.xlsx", required=HEADER)


def values(data):
    return [list(row.cells.values()) for row in read(data)]


@pytest.mark.parametrize(
    ("stored", "text"),
    [
        (18821.0, "18821"),
        (0, "0"),
        (0.1 + 0.2, "0.3"),
        (True, "yes"),
        (False, "no"),
        (datetime.date(2024, 2, 1), "2024-02-01"),
        ("one_x000D_\ntwo\xa0", "one\ntwo"),
        (None, ""),
    ],
)
def test_a_cell_becomes_text(stored, text):
    assert values(book_of(reads=[HEADER, ["a", stored]])) == [["a", text]]


def test_an_id_keeps_the_leading_zeros_that_its_format_shows():
    book = book_of(reads=[HEADER, [123, "x"]])
    book["reads"]["A2"].number_format = "00000"
    assert values(book) == [["00123", "x"]]


def test_the_table_is_found_under_a_title_on_a_later_sheet():
    book = book_of(
        cover=[["Instructions"]], reads=[["Round 1"], [], [None, *HEADER], [], [None, 1, "x", "aside"]]
    )
    assert read(book) == [Row("row 5 of sheet “reads”", {"case_id": "1", "value": "x"})]


def test_tables_on_two_sheets_are_refused_rather_than_one_being_lost():
    with pytest.raises(InputError, match="several sheets: “one”, “two”"):
        read(book_of(one=[HEADER, [1, "x"]], two=[HEADER, [2, "y"]]))


def test_a_hidden_copy_and_an_empty_template_are_passed_over():
    book = book_of(template=[HEADER], old=[HEADER, [1, "old"]], new=[HEADER, [1, "new"]])
    book["old"].sheet_state = "hidden"
    assert values(book) == [["1", "new"]]


def test_a_cell_merged_down_a_column_holds_for_each_of_its_rows():
    book = book_of(reads=[HEADER, [7, "x"], [None, "y"], [None, "z"]])
    book["reads"].merge_cells("A2:A3")
    assert values(book) == [["7", "x"], ["7", "y"], ["", "z"]]


def test_rows_outside_a_wrongly_stated_size_are_read():
    data = rewritten(book_of(reads=[HEADER, [1, "x"]]), rb'ref="A1:B2"', b'ref="A1:A1"')
    assert read(data) == [Row("row 2", {"case_id": "1", "value": "x"})]


@pytest.mark.parametrize("result", [b"left", b""])
def test_a_formula_gives_its_saved_result_even_an_empty_one(result):
    cell = b'<c r="B2" t="str"><f>C2</f><v>%s</v></c>' % result
    data = rewritten(book_of(reads=[HEADER, [1, "=C2"]]), rb'<c r="B2".*?</c>', cell)
    assert values(data) == [["1", result.decode()]]


def test_a_formula_without_a_result_is_refused_with_or_without_cell_addresses():
    book = book_of(reads=[HEADER, [1, "=1+1"]])
    for data in (saved(book), rewritten(book, rb' r="\w+"', b"")):
        with pytest.raises(
            InputError, match=r"reads.xlsx, row 2, column B \(value\): .* without a saved result"
        ):
            read(data)


def test_an_error_cell_is_refused():
    with pytest.raises(InputError, match=r"row 2, column B .*#REF!"):
        read(book_of(reads=[HEADER, [1, "#REF!"]]))


def test_faults_in_unused_columns_do_no_harm():
    assert values(book_of(reads=[[*HEADER, "a", "b"], [1, "x", "=1+1", "#REF!"]])) == [["1", "x"]]


def test_an_empty_workbook_is_refused():
    with pytest.raises(InputError, match="is empty"):
        read(book_of(reads=[]))


def test_a_workbook_cut_off_anywhere_is_refused():
    data = saved(book_of(reads=[HEADER, [1, "x"]]))
    for length in range(4, len(data), 401):
        with pytest.raises(InputError, match="cut off"):
            read(data[:length])


def test_another_kind_of_zip_is_named_as_such():
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w") as document:
        document.writestr("content.xml", "<document/>")
    with pytest.raises(InputError, match=r"not an \.xlsx workbook"):
        read(data.getvalue())


def test_a_workbook_that_unpacks_beyond_the_limit_is_refused(monkeypatch):
    monkeypatch.setattr(workbook, "MAX_UNPACKED_BYTES", 1_000_000)
    data = rewritten(book_of(reads=[HEADER]), rb"<sheetData>", b"<sheetData>" + b" " * 1_000_000)
    with pytest.raises(InputError, match="unpacks to more than 1 MB"):
        read(data)


@pytest.mark.parametrize(
    "ending",
    [
        b'<row r="2000000000"/></sheetData>',
        b'<row r="2"><c r="XFD2"/></row></sheetData>',
        b'</sheetData><mergeCells><mergeCell ref="A1:XFD1048576"/></mergeCells>',
    ],
)
def test_a_small_file_that_spans_too_many_cells_is_refused(monkeypatch, ending):
    monkeypatch.setattr(workbook, "MAX_CELLS", 1000)
    with pytest.raises(InputError, match="more than 1,000 cells"):
        read(rewritten(book_of(reads=[HEADER]), rb"</sheetData>", ending))


def test_xml_entities_are_not_expanded():
    data = rewritten(book_of(reads=[HEADER]), rb"<worksheet", b'<!DOCTYPE w [<!ENTITY a "b">]><worksheet')
    with pytest.raises(InputError, match="damaged"):
        read(data)
