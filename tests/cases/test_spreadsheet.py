import csv
import io
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cases.formats.spreadsheet import plain_id, read_table
from scoring.errors import InputError

DATA = Path(__file__).resolve().parents[3] / "shared" / "data"
HEADER = ["case_id", "reader", "value", "note"]
BODY = [
    ["18821", "reader-a", "Figure 1 > Figure 2 = Figure 3", 'the "dural tail"; faint, but there'],
    ["18822", "reader-b", "left | cerebellum | vermis", "Ménière’s – unlikely\nsecond line"],
]
EXPECTED = [dict(zip(HEADER, row, strict=True)) for row in BODY]


def written(rows=(HEADER, *BODY), **dialect):
    text = io.StringIO()
    csv.writer(text, **{"lineterminator": "\n", **dialect}).writerows(rows)
    return text.getvalue()


def read(data, **options):
    data = data.encode() if isinstance(data, str) else data
    return read_table(data, name="reads.csv", **{"required": HEADER[:3], "optional": ["note"], **options})


def cells(data, **options):
    return [row.cells for row in read(data, **options)]


def refusal(data, **options):
    with pytest.raises(InputError, match=r"^reads\.csv") as caught:
        read(data, **options)
    return str(caught.value)


@pytest.mark.parametrize("delimiter", [",", ";", "\t"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1252", "utf-16", "utf-16-le", "utf-16-be"])
def test_any_delimiter_and_encoding_reads_as_the_clean_file(delimiter, encoding):
    assert cells(written(delimiter=delimiter).encode(encoding)) == EXPECTED


SAVED_FORMS = {
    "CRLF": written().replace("\n", "\r\n"),
    "CR": written().replace("\n", "\r"),
    "no final line end": written().rstrip(),
    "all quoted": written(quoting=csv.QUOTE_ALL),
    "spaces around quotes": written(quoting=csv.QUOTE_ALL).replace('","', '" , "'),
    "sep line": "sep=:\n" + written(delimiter=":"),
    "title with other delimiters": 'Reads; round 1; March; final\n"Draft" copy\n\n' + written(),
    "title that names a column": "Reader,reader-a\n" + written(),
    "empty rows": written([[], HEADER, [""] * 4, BODY[0], [" "], BODY[1], [""] * 9]),
    "empty columns": written([["", row[0], "", *row[1:], ""] for row in (HEADER, *BODY)]),
    "unknown column": written([[*HEADER, "seen"], *([*row, "#N/A"] for row in BODY)]),
    "delimiter after each row": written([HEADER, *([*row, ""] for row in BODY)]),
    "other spelling of the header": written([[" Case-ID ", "READER\u200b", "Value\xa0", "No te"], *BODY]),
    "repeated title and header": written([["Reads"], HEADER, BODY[0], ["Reads"], HEADER, BODY[1]]),
    "joined files": written([HEADER, BODY[0]]) + "\ufeff" + written([HEADER, BODY[1]]),
    "joined files in another order": written([HEADER, BODY[0], HEADER[::-1], BODY[1][::-1]]),
    "no-break spaces": written().replace("Figure ", "Figure\xa0").replace("18821", "\xa018821\u200b"),
    "decomposed accents": written().replace("é", "e\u0301"),
    "code fence": f"```csv\n{written()}```\n",
    "colour codes": written().replace("reader-a", "\x1b[32mreader-a\x1b[0m"),
}


@pytest.mark.parametrize("form", SAVED_FORMS)
def test_the_ways_that_people_save_a_table_read_as_the_clean_file(form):
    assert cells(SAVED_FORMS[form]) == EXPECTED


def test_places_are_the_row_numbers_that_a_spreadsheet_program_shows():
    text = "sep=,\n" + written([["Title"], [], HEADER, BODY[1], [], BODY[0]])
    assert [row.place for row in read(text)] == ["row 4", "row 6"]


def test_commas_in_cells_do_not_outvote_the_semicolons_of_the_header():
    assert cells("case_id;reader;value\n1;a;b, c, d, e, f, g\n")[0]["value"] == "b, c, d, e, f, g"


def test_one_column_beside_an_empty_one_keeps_no_delimiter():
    assert cells("case_id;\n7;\n", required=["case_id"], optional=[]) == [{"case_id": "7"}]


def test_absent_optional_columns_and_omitted_cells_are_empty():
    assert cells("case_id,reader,value\n1,a") == [{"case_id": "1", "reader": "a", "value": "", "note": ""}]


def test_a_header_alone_gives_no_rows():
    assert read(written([HEADER])) == []


def test_an_alias_stands_in_for_a_column_but_yields_to_its_own_name():
    aliases = {"id": "case_id", "Rated By": "reader", "#": "note"}
    assert cells("id,case_id,rated_by,,value,#\n1,77,a,x,b,9\n", aliases=aliases) == [
        {"case_id": "77", "reader": "a", "value": "b", "note": "9"}
    ]


def test_a_very_long_cell_is_read():
    assert len(cells(written([HEADER, ["1", "a", "b", "x, " * 100_000 + "x"]]))[0]["note"]) == 300_001


FULL = "case_id,reader,value,note\n1,a,b,\n2,a,b,\n"


@pytest.mark.parametrize(
    ("data", "words"),
    [
        ("Title\ncase_id;rater;value\n1;a;b\n", ["row 2", "named reader.", "“case_id”, “rater”, “value”"]),
        ("Title\nx,y\n1,2\n", ["row 2", "case_id or reader or value", "“x”, “y”"]),
        ("case_id,reader,value,Value\n", ["value appears more than once", "C and D"]),
        (FULL + "3,a,b,c,d\n", ["row 4", "5 cells", "header has 4"]),
        (FULL + "3,a,Glioma, left,\n", ["row 4", "5 cells", "quotation marks"]),
        (FULL + '3,a,"open,\n4,a,b,\n', ["row 4", "not closed"]),
        (FULL + '3,a,"open,\n4,a,"b",\n', ["row 4", "not closed"]),
        ('case_id,"reader,value\n1,a,b\n', ["row 1", "not closed"]),
        (FULL + "3,a,Glio", ["row 4", "cut off"]),
        (FULL + "3,a,#NAME?,\n", ["row 4, column C (value)", "#NAME?"]),
        ("", ["is empty"]),
        ("\ufeff \r\n,,,\r\n", ["is empty"]),
        (b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + bytes(600), ["old .xls", "Save it as .xlsx"]),
        (bytes(range(256)) * 4, ["binary"]),
    ],
)
def test_a_refusal_names_the_place_and_the_cause(data, words):
    message = refusal(data)
    assert [word for word in words if word not in message] == []


def test_two_aliases_of_one_column_are_refused():
    assert "A and B" in refusal("id,case,reader,value\n", aliases={"id": "case_id", "case": "case_id"})


@settings(derandomize=True, max_examples=60, deadline=None)
@given(
    st.lists(
        st.lists(st.text('ab é,;|>"\t\n', max_size=6).map(str.strip), min_size=3, max_size=3), max_size=4
    ),
    st.sampled_from(",;\t"),
)
def test_whatever_a_csv_writer_writes_is_read_back(rest, delimiter):
    body = [[str(number), *row] for number, row in enumerate(rest)]
    assert [list(row.values()) for row in cells(written([HEADER, *body], delimiter=delimiter))] == body


@pytest.mark.parametrize("text", ["18821.0", "18821,0", "18821.00", "18821"])
def test_an_id_loses_a_fraction_of_zero(text):
    assert plain_id(text) == "18821"


@pytest.mark.parametrize("text", ["18821.5", "18821.10", "v1.0", "1.2.0", "007", "18,000", ""])
def test_any_other_id_is_left_alone(text):
    assert plain_id(text) == text


@pytest.mark.skipif(not DATA.is_dir(), reason="The sample data is not beside the checkout.")
def test_the_real_eurorad_and_open_xddx_tables_are_read_whole():
    eurorad = cells((DATA / "eurorad/Eurorad.csv").read_bytes(), required=["case_id", "final_diagnosis"])
    notes = cells((DATA / "open-xddx/Open-XDDx.xlsx").read_bytes(), required=["index", "patient_info"])
    assert len(eurorad) == 207
    assert all(plain_id(row["case_id"]).isdigit() for row in eurorad)
    assert [row["index"] for row in notes] == [str(number) for number in range(1, 571)]
