import hashlib
import json

import pytest

from adjudication.purge.purging import purge
from cases.importing import import_cases
from cases.models import Case, ImportMapping
from cases.revisions import revise
from scoring.errors import InputError
from tests.teaching_files import teaching_file, write_files

pytestmark = pytest.mark.django_db

ONE = {"presentation": "Toe pain.", "dx": "Gout"}
TWO = {"presentation": "A rash.", "dx": "Measles"}
LISTED = [{"uid": "a", **ONE}, {"uid": "b", **TWO}]
REPORTS = (
    "case_id,Section,OriginalDescription,PostDescription,FinalDiagnosis,gpt-a,gpt-b,gpt-c\n"
    "1.0,Bone,Toe pain (Figure 1).,Toe pain.,Gout,Gout,Sepsis,Gout\n"
    "2.0,Skin,A rash (Figure 1).,A rash.,Measles,Measles,Rubella,Acne\n"
)


def records(slug="p"):
    return {case.key: case.revision.record for case in Case.objects.filter(project__slug=slug)}


def names(record):
    return [[picture.name for picture in unit.pictures] for unit in record.evidence]


@pytest.fixture
def bring(tmp_path):
    def run(content, name="file.json", slug="p", **options):
        return import_cases(slug, write_files(tmp_path, {name: content}) / name, **options)

    return run


@pytest.mark.parametrize(
    "content",
    [
        LISTED,
        "\n".join(map(json.dumps, LISTED)),
        {"version": 2, "export": {"items": LISTED}, "authors": [{"name": "A team"}]},
        {"a": ONE, "b": TWO},
        {"cases": {"a": ONE, "b": TWO}},
        {"train": LISTED[:1], "test": LISTED[1:]},
        [
            {"meta": {"uid": each["uid"]}, "clinical_history": each["presentation"]}
            | {"diagnosis": {"text": each["dx"], "method": "Seen"}, "referral": {"diagnosis": "Sprain"}}
            for each in LISTED
        ],
    ],
)
def test_json_of_any_shape_gives_the_same_cases(bring, content):
    bring(content)
    found = {key: (record.history, record.diagnosis) for key, record in records().items()}
    assert found == {"a": ("Toe pain.", "Gout"), "b": ("A rash.", "Measles")}


def test_a_teaching_file_is_joined_with_its_pictures_and_leaves_identifiers_behind(tmp_path):
    report = import_cases("p", folder := teaching_file(tmp_path / "file"))
    case = records()["T1"]
    assert case.history == "A 61 year old man with headache.\n\nPhysical exam: Drowsy"
    assert (case.diagnosis, case.differential) == ("Glioblastoma", ("Abscess, pyogenic", "Glioblastoma"))
    assert case.extra == {
        "findings": "A mass in the left temporal lobe.",
        "discussion": "Think of it.",
        "proved_by": "A biopsy of the mass",
    }
    assert names(case) == [["img1.png", "img2.png"], ["img3.png"]]
    assert [(unit.modality, unit.view) for unit in case.evidence] == [("CT", "Axial"), ("MRI", "Axial")]
    assert case.evidence[0].caption == "Caption 1.\nCaption 2."
    assert "Zyxwald" not in case.model_dump_json() + json.dumps(report)
    assert "“Ward note”" in " ".join(report["warnings"])
    assert import_cases("p", folder)["unchanged"] == 2


@pytest.mark.parametrize(
    "own",
    [
        {"figures": ["x1", "x2.PNG"]},
        {"first": ["x1"], "second": ["sub\\x2.png"]},
        {"media": [{"src": "x1.png", "legend": "One."}, {"src": "sub/x2.png"}]},
        {"studies": [{"kind": "Other", "images": [{"file": "x1"}, {"file": "x2"}]}]},
    ],
)
def test_a_cases_own_pictures_are_found_with_or_without_folder_and_ending(tmp_path, own):
    files = {"all.json": [{"id": "a", **ONE, **own}], "sub/x1.png": None, "sub/x2.png": None}
    import_cases("p", write_files(tmp_path, files))
    assert names(records()["a"]) == [["x1.png"], ["x2.png"]]


def test_a_picture_is_never_taken_from_another_cases_folder(tmp_path):
    cases = [each | {"images": ["1.png"]} for each in LISTED]
    report = import_cases("p", write_files(tmp_path, {"all.json": cases, "a/1.png": None}))
    assert {key: names(record) for key, record in records().items()} == {"a": [["1.png"]], "b": []}
    assert "1 picture not found: 1.png (case b)" in " ".join(report["warnings"])


def test_an_exam_that_is_a_scans_name_is_no_part_of_the_history(bring):
    bring([{"id": "a", **ONE, "exam": "CT head without contrast"}])
    assert records()["a"].history == "Toe pain."


def test_a_doubtful_guess_is_confirmed_once(bring):
    cases = [{"id": "a", "history": "Toe pain.", "first dx": "Sprain", "second dx": "Gout"}]
    with pytest.raises(InputError, match='--column "diagnosis=first dx"'):
        bring(cases)
    bring(cases, columns={"diagnosis": "second dx"})
    assert (bring(cases)["unchanged"], records()["a"].diagnosis) == (1, "Gout")


@pytest.mark.parametrize("title", ["mrn", "patient_id", "accession number"])
def test_a_patients_number_is_not_guessed_for_the_id(bring, title):
    bring([{title: "44712345", **ONE}])
    assert len(records()) == 1
    assert "44712345" not in repr(records())


def test_an_unmapped_field_shows_that_an_id_is_a_patients_number(bring):
    with pytest.raises(InputError, match="its patient's name or number"):
        bring([{"id": "44712345", "patient": {"mrn": "44712345"}, **ONE}])


def test_a_second_upload_is_read_as_the_first_was(bring):
    bring(REPORTS, "s.csv", columns={"history": "OriginalDescription", "section": ""})
    rows = [line.split(",") for line in REPORTS.splitlines()]
    reordered = "\n".join(",".join(reversed(row)) for row in rows)
    without_one = "\n".join(",".join(row[:1] + row[2:]) for row in rows)
    for text in (REPORTS, reordered, without_one, REPORTS.replace("OriginalD", "original d")):
        report = bring(text, "other.csv")
        assert (report["updated"], report["unchanged"]) == (0, 2)
    bring("\n".join(",".join([*row, "tags" if row is rows[0] else "new"]) for row in rows), "s.csv")
    case = records()["1"]
    assert (case.history, case.section, case.tags) == ("Toe pain (Figure 1).", "", ("new",))


def test_what_is_remembered_does_not_misread_an_export(bring):
    bring(
        "Which,title,Truth\n1,Toe pain.,Gout\n",
        "s.csv",
        columns={"id": "Which", "history": "title", "diagnosis": "Truth"},
    )
    bring("case_id,title,history,diagnosis\n1,A title,Toe pain.,Gout\n", "s.csv")
    assert (records()["1"].title, records()["1"].history) == ("A title", "Toe pain.")


def test_a_dry_run_remembers_nothing(command, tmp_path):
    command("import_cases", "p", write_files(tmp_path, {"s.csv": REPORTS}) / "s.csv", "--dry-run")
    assert not ImportMapping.objects.exists()


def test_the_models_that_were_picked_are_remembered_and_the_rest_take_one_warning(bring, command, tmp_path):
    bring(REPORTS, "s.csv")
    first = command("import_run", "p", tmp_path / "s.csv", "--answers", "gpt-b")
    assert [warning[:39] for warning in first["warnings"]] == ["s.csv: left out 6 columns not chosen: “"]
    more = "\n".join(
        f"{cell},{line}" for cell, line in zip(("gpt-d", "Gout", "Acne"), REPORTS.splitlines(), strict=True)
    )
    write_files(tmp_path, {"s.csv": more})
    assert command("import_run", "p", tmp_path / "s.csv")["runs"] == ["gpt-d", "gpt-b"]


def test_the_columns_of_a_sheet_of_answers_are_remembered(bring, command, tmp_path):
    bring(REPORTS, "s.csv")
    path = write_files(tmp_path, {"a.csv": "Which,Who,Said,diagnosis\n1,m,Sepsis,Gout\n"}) / "a.csv"
    command("import_run", "p", path, "--column=id=Which", "--column=model=Who", "--column=diagnosis=Said")
    assert command("import_run", "p", path)["unchanged"] == 1


def test_a_second_upload_keeps_corrections_and_names_what_both_changed(bring, team):
    def sheet(history, title):
        return bring(f"id,history,title\nc1,{history},{title}\n", "s.csv", "bench")["warnings"]

    sheet("Pain.", "First")
    corrected = team.case().revision.record.model_copy(update={"history": "Toe pain."})
    revise(team.case(), corrected, based_on=2, by=team.curator, reason="")
    assert sheet("Pain.", "Second") == sheet("Pain.", "Third") == []
    assert (team.case().revision.record.history, team.case().revision.record.title) == ("Toe pain.", "Third")
    assert sheet("Knee pain.", "Third") == [
        "Case c1: both the file and a curator have changed “History”. The curator's version stays."
    ]
    assert team.case().revision.record.history == "Toe pain."


def test_a_real_teaching_file_needs_no_correction(shared, command):
    report = command("import_cases", "p", shared / "medpix-raw", "--draft")
    assert report["drafts"] == 20
    assert report["columns"]["history"] == "Case.History + Case.Exam"
    assert report["columns"]["diagnosis"] == "Case.Case Diagnosis"
    drafts = ImportMapping.objects.first().project.drafts.all()
    assert sum(len(draft.record.all_pictures()) for draft in drafts) == 77


def test_cases_without_ids_arrive_once_and_never_replace_others(bring):
    assert "gives no ids" in bring([ONE, TWO])["warnings"][0]
    assert bring([TWO, ONE])["unchanged"] == 2
    assert bring([ONE | {"dx": "Fracture"}])["created"] == 1
    assert sorted(record.diagnosis for record in records().values()) == ["Fracture", "Gout", "Measles"]


def test_an_id_that_only_some_cases_lack_is_not_made_up(bring):
    with pytest.raises(InputError, match="id"):
        bring([{"id": "a", **ONE}, TWO])


@pytest.mark.parametrize(
    ("pattern", "first"),
    [("Case {}/info.json", "Case 0"), ("Quirk {0}/{0}.json", "0"), ("Quirk {}/a.json", None)],
)
def test_a_file_for_each_case_brings_the_pictures_beside_it(tmp_path, pattern, first):
    files = {}
    for number in range(8):
        name = pattern.format(number)
        files[name] = {"presentation": f"Day {number} of pain.", "dx": "Gout", "images": ["a.png"]}
        files[f"{name.partition('/')[0]}/a.png"] = None
    assert import_cases("p", write_files(tmp_path, files))["created"] == 8
    found = records()
    assert "Quirk" not in repr(found)
    assert first is None or found[first].history == "Day 0 of pain."
    for record in found.values():
        beside = (tmp_path / pattern.format(record.history[4])).with_name("a.png")
        assert [each.sha256 for each in record.all_pictures()] == [
            hashlib.sha256(beside.read_bytes()).hexdigest()
        ]


def test_a_purge_reaches_the_remembered_mapping(bring, team):
    sheet = "id,Notes of Zebulon Quarrie,dx\nc2,Toe pain.,Gout\n"
    chosen = {"history": "Notes of Zebulon Quarrie"}
    bring(sheet, "s.csv", "bench", columns=chosen)
    assert "Quarrie" in str(ImportMapping.objects.get().values)
    purge(team.project, text="Zebulon Quarrie", reason="Reported.")
    assert "Quarrie" not in str(ImportMapping.objects.get().values)
    bring(sheet, "s.csv", "bench", columns=chosen)
    assert "Quarrie" not in str(ImportMapping.objects.get().values)
