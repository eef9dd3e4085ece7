"""What spreadsheets and scripts do to ids, dates and tables, and a sheet's column of pictures."""

import json
import shutil
from datetime import date

import openpyxl
import pytest
from PIL import Image

from adjudication.curation.forms import EvidenceForm
from adjudication.results.slices import side_of_cutoff
from adjudication.trajectories.importing import import_runs
from cases.agent_view import reveal
from cases.checks.common import shifted_headers
from cases.edits import without_unit
from cases.evidence import Evidence
from cases.formats.case_ids import CaseIds
from cases.importing import import_cases
from cases.models import Revision
from cases.revisions import revise
from scoring.dates import PublicationWindow
from scoring.errors import InputError
from tests.factories import Team, case_entry, result_entry

pytestmark = pytest.mark.django_db

HEADER = "id,history,diagnosis"
LABS = "\tDay 1\tDay 2\nNa\t140\t"


@pytest.fixture
def crew(tmp_path):
    return Team.create(tmp_path, cases=[case_entry("007"), case_entry("120")])


def written(crew, text, name="sheet.csv"):
    (path := crew.folder / name).parent.mkdir(exist_ok=True)
    path.write_text(text)
    return path


def sheet(crew, text):
    return import_cases("bench", written(crew, text))


def record(crew, key):
    return crew.case(key).revision.record


def edit(crew, key, edited):
    case = crew.case(key)
    revise(case, edited, based_on=case.revision.number, by=crew.curator, reason="Tidied.")


def test_lost_zeros_are_recognised_in_cases_answers_runs_and_reads(crew):
    reports = [
        sheet(crew, f"{HEADER}\n7.0,A new history.,Glioblastoma\n"),
        sheet(crew, "id,licence\n7,CC0\n"),
        crew.import_cases([case_entry("007") | {"case_id": 7, "case_title": "New"}]),
        import_runs(crew.project, written(crew, "case_id,alpha\n7,Glioma\n")),
        crew.import_run([result_entry(7)]),
        crew.import_reads([["7", reader, "diagnosis", "", "Abscess"] for reader in ("One", "Two")]),
    ]
    assert all("took 7 for 007" in report["warnings"][0] for report in reports)
    assert sorted(crew.project.cases.values_list("key", flat=True)) == ["007", "120"]
    assert (crew.case("007").revision.number, crew.case("007").trajectories.count()) == (4, 2)
    assert crew.labels("007")["diagnosis", None]["value"] == "Abscess"


def test_an_id_that_may_have_lost_its_zeros_is_not_guessed(crew):
    with pytest.raises(InputError, match=r"row 2.*“7” may be case 007.*another history"):
        sheet(crew, f"{HEADER}\n7,Toe pain.,Gout\n")
    assert sheet(crew, f"{HEADER}\n07,Toe pain.,Gout\n")["created"] == 1
    with pytest.raises(InputError, match=r"row 2.*“7” may be case (007 or 07|07 or 007)"):
        crew.import_reads([["7", "One", "diagnosis", "", "confirmed"]])
    with pytest.raises(InputError, match="“1” may be 01"):
        crew.import_reads([["120", reader, "diagnosis", "", "confirmed"] for reader in ("01", "1")])


def test_a_file_that_has_both_ids_means_two_cases(crew):
    assert sheet(crew, f"{HEADER}\n007,Pain.,Glioblastoma\n7,Pain.,Glioblastoma\n")["created"] == 1


def test_numbers_that_a_spreadsheet_has_formatted_are_read_plain(crew):
    sheet(crew, f"{HEADER}\n18821,Pain.,Gout\n")
    sheet(crew, 'id,diagnosis_code\n"18,821",83901003.0\n120,191.0\n')
    assert [record(crew, key).diagnosis_code for key in ("18821", "120")] == ["83901003", "191.0"]


def test_rounded_ids_are_refused(crew):
    book = openpyxl.Workbook()
    for row in (HEADER.split(","), [1234567890123450000, "Pain.", "Gout"]):
        book.active.append(row)
    book.save(crew.folder / "long.xlsx")
    for attempt in (
        lambda: sheet(crew, f"{HEADER}\n1.23457E+11,Pain.,Gout\n1.23457E+11,Ache.,Gout\n"),
        lambda: import_cases("bench", crew.folder / "long.xlsx"),
        lambda: crew.import_cases([case_entry("1.23457e+11")]),
        lambda: crew.import_cases([case_entry(1.2345678901234567e18)]),
        lambda: import_runs(crew.project, written(crew, "case_id;alpha\n1,23457E+11;Gout\n")),
        lambda: crew.import_reads([["1E+11", "One", "diagnosis", "", "confirmed"]]),
    ):
        with pytest.raises(InputError, match="a spreadsheet has rounded"):
            attempt()


def test_ids_that_became_dates_are_refused(crew):
    book = openpyxl.Workbook()
    for row in (HEADER.split(","), [date(2026, 3, 1), "Pain.", "Gout"]):
        book.active.append(row)
    book.save(crew.folder / "dated.xlsx")
    for attempt in (
        lambda: sheet(crew, f"{HEADER}\n1-Mar,Pain.,Gout\n"),
        lambda: import_cases("bench", crew.folder / "dated.xlsx"),
        lambda: import_runs(crew.project, written(crew, "case_id;alpha\nMar-01;Gout\n")),
        lambda: crew.import_reads([["01. Mrz", "One", "diagnosis", "", "confirmed"]]),
    ):
        with pytest.raises(InputError, match="is a date, as a spreadsheet makes"):
            attempt()


@pytest.mark.parametrize("key", ["Mar-98", "1-Mar-26", "01-janv", "3/1/2026", "01.03.2026", "3月1日"])
def test_a_date_is_an_id_only_where_the_project_has_it(key):
    assert CaseIds([key]).find(key) == key
    with pytest.raises(InputError, match="is a date"):
        CaseIds([]).find(key)


@pytest.mark.parametrize("key", ["3-1", "MAR-01", "mar-001", "2024-017", "2024-03", "20240301", "1.2.3"])
def test_an_id_that_no_spreadsheet_writes_for_a_date_is_taken(key):
    assert CaseIds([]).find(key) == key


def test_dates_in_json_are_read_as_in_a_sheet(crew):
    dates = ["2024/03/14", "14 Mar 2024", "14.03.2024", "2024-03-14T09:00:00Z", "01/02/2024", 2024, "n/a"]
    crew.import_cases([case_entry(f"d{at}", workup={"published": each}) for at, each in enumerate(dates)])
    read = [record(crew, f"d{at}").published for at in range(len(dates))]
    assert read == [*["2024-03-14"] * 4, "2024-02-01", "2024", ""]
    with pytest.raises(InputError, match=r"case c1.*“published”.*day or the month first"):
        crew.import_cases([case_entry(workup={"published": "01/02/2024"})])


def test_a_date_that_was_stored_as_typed_counts_in_windows_and_cut_offs():
    assert PublicationWindow("2024-03", "2024-03").holds("14 Mar 2024")
    assert not PublicationWindow("2024-01").holds("01/02/2024")
    assert side_of_cutoff("2024/03/14", date(2024, 3, 13)) == "published after"


def test_a_table_keeps_its_corner_from_the_editor_and_from_a_file(crew):
    pasted = {"u1-text": LABS.replace("\n", "\r\n") + "\r\n"}
    assert EvidenceForm(pasted, Evidence(id="u1", key="Labs")).edited().text == LABS
    crew.import_cases([case_entry(workup={"texts": {"Figure 1": LABS}})])
    unit = record(crew, "c1").evidence[0]
    assert reveal(unit).text == LABS
    assert unit.description() == unit.model_copy(update={"text": LABS.strip()}).description()


@pytest.mark.parametrize("is_edited", [False, True])
def test_the_same_file_mends_a_stored_table_but_undoes_no_edit(crew, is_edited):
    entry = case_entry(workup={"texts": {"Figure 1": f"{LABS}141"}, "published": "14 Mar 2024"})
    crew.import_cases([entry])
    stored = crew.case().revision
    data = json.loads(json.dumps(stored.data).replace('"\\tDay', '"Day').replace("2024-03-14", "14 Mar 2024"))
    Revision._base_manager.filter(pk=stored.pk).update(data=data)
    assert list(shifted_headers(record(crew, "c1")))
    if is_edited:
        edit(crew, "c1", record(crew, "c1").with_history("Edited."))
    assert crew.import_cases([entry])["updated"] == (not is_edited)
    assert bool(list(shifted_headers(record(crew, "c1")))) == is_edited


def draw(crew, name, shade):
    (path := crew.folder / name).parent.mkdir(parents=True, exist_ok=True)
    Image.new("L", (8, 8), shade).save(path)


def names(crew, key="n1"):
    return [(p.name, bool(p.sha256)) for unit in record(crew, key).evidence for p in unit.pictures]


@pytest.mark.parametrize("between", ["; ", ",", " | ", "\n", " "])
def test_a_cell_names_several_pictures_in_a_zip(crew, between):
    paths = ["T1, axial.png", "b\\1.png", "c/1.png", "Ménière-disease.bmp"]
    for shade, name in enumerate(
        ["T1, axial.png", "b/1.png", "c/1.png", "images/Me\u0301nie\u0300re-disease.bmp"]
    ):
        draw(crew, f"set/{name}", shade)
    written(crew, f'{HEADER},Images\nn1,Pain.,Gout,"{between.join(paths)}"\nn2,Ache.,Gout,\n', "set/a.csv")
    shutil.make_archive(crew.folder / "set", "zip", crew.folder, "set")
    assert import_cases("bench", crew.folder / "set.zip")["warnings"] == []
    assert names(crew) == [
        (name, True) for name in ("T1, axial.png", "1.png", "1-2.png", "Ménière-disease.bmp.png")
    ]
    assert (record(crew, "n1").extra, record(crew, "n2").evidence) == ({}, ())
    assert import_cases("bench", crew.folder / "set.zip")["unchanged"] == 2


def test_pictures_are_filled_in_and_replaced_but_a_removed_one_stays_out(crew):
    text = f"{HEADER},images\nn1,Pain.,Gout,a.png; b.png\n"
    draw(crew, "a.png", 1)
    assert "1 picture not found: b.png (case n1)" in sheet(crew, text)["warnings"][0]
    assert names(crew) == [("a.png", True), ("b.png", False)]
    before = record(crew, "n1").evidence[0].pictures
    draw(crew, "a.png", 2)
    draw(crew, "b.png", 3)
    sheet(crew, text)
    assert names(crew) == [("a.png", True), ("b.png", True)]
    assert record(crew, "n1").evidence[0].pictures != before
    edit(crew, "n1", without_unit(record(crew, "n1"), "u2"))
    draw(crew, "c.png", 4)
    sheet(crew, text.replace("b.png", "b.png; c.png"))
    assert names(crew) == [("a.png", True), ("c.png", True)]
    assert list(record(crew, "n1").keys) == ["u1", "u3"]


def test_no_warning_or_error_quotes_a_picture_that_is_named_for_its_patient(crew):
    text = f"{HEADER},images\nn1,Pain.,Gout,a.png; Okonkwo_Chidi_2.png\n"
    draw(crew, "a.png", 1)
    report = sheet(crew, text)
    assert "not found: [name withheld]_2.png (case n1)" in report["warnings"][0]
    assert "Okonkwo" not in str(report)
    (crew.folder / "Okonkwo_Chidi_2.png").write_bytes(b"damaged")
    for each in (text, text.replace("Okonkwo", "../Okonkwo")):
        with pytest.raises(InputError, match=r"row 2, column D.*name withheld") as refusal:
            sheet(crew, each)
        assert "Okonkwo" not in str(refusal.value)


def test_pictures_that_are_elsewhere_are_never_read(crew):
    draw(crew, "../secret.png", 1)
    for path in ("../secret.png", crew.folder.parent / "secret.png", "a.png; ../secret.png"):
        with pytest.raises(InputError, match=r"row 2, column D.*leads outside"):
            sheet(crew, f"{HEADER},images\nn1,Pain.,Gout,{path}\n")
    report = sheet(crew, f"{HEADER},images\nn1,Pain.,Gout,a.png\n")
    assert "Import a zip or folder that holds the sheet and its pictures" in report["warnings"][0]
    assert (record(crew, "n1").evidence, record(crew, "n1").extra) == ((), {})
    sheet(crew, f"{HEADER},images\nn1,Pain.,Gout,https://example.org/a.png\n")
    assert record(crew, "n1").extra == {"images (column)": "https://example.org/a.png"}
