import pytest

from cases.edits import with_changed_unit, without_unit
from cases.importing import import_cases
from cases.models import Case, Draft
from cases.revisions import revise
from projects.models import Project
from scoring.errors import InputError
from tests.factories import case_entry, write_cases
from tests.planted import write_series
from tests.teaching_files import write_files

pytestmark = pytest.mark.django_db

CASES = "case_id,history,diagnosis\n007,Headache.,Glioma\n8,Toe pain.,Gout\n"
HEADER = "case_id,file,unit,description,plane,caption,need,order,examination\n"
ROWS = (
    "7,pics\\a.png,,CT head,Axial,First.,essential,1,\n"
    "7,pics/c.png,,CT head,Coronal,,,,\n"
    "7,pics/b.png,,ct  head,,Second.,,,\n"
    "8.0,pics/more,Figure 1,Radiograph of the foot,,,no,2,Films\n"
)


@pytest.fixture
def folder(tmp_path):
    pictures = dict.fromkeys(f"sheets/pics/{name}.png" for name in ("a", "b", "c", "more/10", "more/2"))
    return write_files(tmp_path / "given", pictures | {"cases.csv": CASES})


def bring(folder, rows, header=HEADER, slug="p"):
    sheet = write_files(folder, {"sheets/list.csv": header + rows}) / "sheets/list.csv"
    return import_cases(slug, folder / "cases.csv", evidence=sheet)


def record(key):
    return Case.objects.get(key=key).revision.record


def names(case):
    return [[picture.name for picture in unit.pictures] for unit in case.evidence]


def test_rows_become_series_by_unit_or_description(folder):
    bring(folder, ROWS)
    assert names(record("007")) == [["a.png", "b.png"], ["c.png"]]
    first, foot = record("007").evidence[0], record("8").evidence[0]
    assert (first.modality, first.view, first.need, first.rank) == ("CT", "Axial", "essential", 1)
    assert first.caption == "First.\nSecond."
    assert (names(record("8")), foot.key, foot.examination) == ([["2.png", "10.png"]], "Figure 1", "Films")
    assert bring(folder, ROWS)["unchanged"] == 2


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("9,pics/a.png", r"row 6, column A \(case_id\): the file of cases has no case “9”"),
        (",pics/a.png", "row 6, column A .* no case id"),
        ("8,pics/d.png", r"row 6, column B \(file\): “pics/d.png” was not found"),
        ("8,", "row 6, column B .* names no file"),
        ("8,../../outside.png", "row 6, column B .* leads outside"),
        ("8,C:\\pics\\a.png", "row 6, column B .* leads outside"),
        ("8,pics/link.png", "row 6, column B .* leads outside"),
        ("8,list.csv", "row 6: .* is damaged, or is not a picture"),
        ("8,pics/a.png,,,,,perhaps", r"row 6, column G \(need\): .* essential, optional"),
        ("8,pics/a.png,,,,,,first", r"row 6, column H \(order\): .* not a number"),
        ("8,pics/a.png,Figure 1,,,,,3", "row 6: its order differs from that in row 5"),
    ],
)
def test_a_bad_row_is_named_and_nothing_is_stored(folder, row, message):
    write_files(folder.parent, {"outside.png": None})
    (folder / "sheets/pics/link.png").symlink_to(folder.parent / "outside.png")
    with pytest.raises(InputError, match=message):
        bring(folder, f"{ROWS}{row}\n")
    assert not Project.objects.exists()


def test_a_changed_sheet_changes_its_series_and_keeps_a_curators_work(folder, team):
    bring(folder, ROWS, slug="bench")
    edited = with_changed_unit(without_unit(record("007"), "u2"), "u1", view="Oblique")
    revise(Case.objects.get(key="007"), edited, based_on=1, by=team.curator, reason="")
    assert bring(folder, ROWS, slug="bench")["unchanged"] == 2
    assert bring(folder, ROWS.replace("essential,1", "essential,3"), slug="bench")["warnings"][1:] == []
    assert [(unit.view, unit.rank) for unit in record("007").evidence] == [("Oblique", 3)]


@pytest.mark.parametrize("flags", [(), ("--draft",)])
def test_a_dicom_folder_is_deidentified_and_takes_its_rows_fields(folder, command, flags):
    write_series(folder / "scans/t2", slices=2)
    write_files(folder, {"evidence.csv": f"{HEADER}8,scans\\t2,T2,,,Bright.,essential,2,\n"})
    command("import_cases", "p", folder, *flags)
    (unit,) = (Draft.objects.get(key="8").record if flags else record("8")).evidence
    assert (unit.key, unit.stack.frames, unit.modality, unit.need) == ("T2", 2, "MRI", "essential")
    assert "Planted" not in unit.model_dump_json()
    assert command("import_cases", "p", folder, *flags)["unchanged"] == 2


def test_a_folder_that_gives_no_series_stores_no_case(folder):
    write_files(folder, {"sheets/broken/1.dcm": "not DICOM"})
    with pytest.raises(InputError, match="row 2: it gives no series"):
        bring(folder, "8,broken\n")
    assert not Case.objects.exists()


def test_the_sheet_adds_to_cases_in_a_known_format(tmp_path):
    write_cases(tmp_path, [case_entry()])
    write_series(tmp_path / "scan", slices=2)
    write_files(
        tmp_path, {"x.png": None, "evidence.csv": "case_id,file,text\nc1,x.png,\nc1,,CRP 80\nc1,scan,\n"}
    )
    import_cases("p", tmp_path)
    added = record("c1").evidence[3:]
    assert [(len(unit.pictures), unit.text, bool(unit.stack)) for unit in added] == [
        (1, "", False),
        (0, "CRP 80", False),
        (1, "", True),
    ]
    assert import_cases("p", tmp_path)["unchanged"] == 1


def test_an_evidence_sheet_alone_replaces_no_history(folder):
    bring(folder, ROWS)
    alone = (
        write_files(folder, {"sheets/list.csv": f"{HEADER}8,pics/a.png,,CT foot,,,,,\n"}) / "sheets/list.csv"
    )
    with pytest.raises(InputError, match="is an evidence sheet"):
        import_cases("p", alone)
    assert record("8").history == "Toe pain."
