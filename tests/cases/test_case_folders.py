import shutil
import zipfile

import pytest
from django.core.management import CommandError

from cases.models import Draft, Image, Stack
from cases.teaching.headings import Sections
from tests.imaging_files import encoded, image
from tests.slide_decks import png

NOTES = "History: Toe pain.\n\nDiagnosis: Gout\n"


def written(root, files):
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return root


def teaching_file(root):
    return written(
        root,
        {
            "README.txt": "Cases for residents.",
            "Case 7/notes.txt": NOTES,
            "Case 7/axial T2/1.png": png(10),
            "Case 7/axial T2/2.png": png(20),
            "Case 7/coronal T1/1.png": png(30),
            "Case 7/.DS_Store": b"\0",
            "Smith John glioma/case.md": "# History\nA fit.\n## Final diagnosis\n**Glioma**\nMRN: 7654321",
            **{
                f"Smith John glioma/DICOM/IM{z}": encoded(image(z=z, PatientName="Smith^John"))
                for z in (0, 1)
            },
        },
    )


def records():
    return {draft.key: draft.record for draft in Draft.objects.order_by("pk")}


def test_a_folder_and_its_zip_give_the_same_drafts_once(command, tmp_path):
    root = teaching_file(tmp_path / "cases")
    report = command("import_cases", "p", root, "--draft")
    found = records()
    assert list(found) == ["Case 7", "case-2"]
    gout, glioma = found.values()
    assert (gout.history, gout.diagnosis, glioma.history, glioma.diagnosis) == (
        "Toe pain.",
        "Gout",
        "A fit.",
        "Glioma",
    )
    assert [(unit.view, len(unit.pictures)) for unit in gout.evidence] == [("axial", 2), ("coronal", 1)]
    assert [unit.stack.frames for unit in glioma.evidence] == [2]
    everything = repr([report, found])
    assert "Smith" not in everything
    assert "7654321" not in everything

    again = command(
        "import_cases", "p", shutil.make_archive(tmp_path / "z", "zip", tmp_path, "cases"), "--draft"
    )
    assert (again["drafts"], again["unchanged"], records()) == (0, 2, found)


def test_a_folder_needs_the_flag(command, tmp_path):
    with pytest.raises(CommandError, match="Add --draft"):
        command("import_cases", "p", teaching_file(tmp_path))


def test_two_patients_in_one_folder_store_nothing(command, tmp_path):
    root = written(
        teaching_file(tmp_path), {f"Z/{n}": encoded(image(z=n, PatientID=f"id{n}")) for n in (0, 1)}
    )
    with pytest.raises(CommandError, match="Folder 3: its DICOM files are of two patients"):
        command("import_cases", "p", root, "--draft")
    assert (Draft.objects.count(), Image.objects.count(), Stack.objects.count()) == (0, 0, 0)


@pytest.mark.parametrize(
    ("names", "count"),
    [
        (["notes.txt", "T1/1.png", "T2/1.png"], 1),
        (
            ["Neuro/a/notes.txt", "Neuro/a/1.png", "Neuro/b/notes.txt", "Chest/c/1.png", "Chest/c/notes.txt"],
            3,
        ),
        (["a/text/notes.txt", "a/pictures/1.png", "b/1.png"], 2),
        (["a/notes.txt", "a/labs.csv", "b/notes.txt"], 2),
        (["a/1.png", "b/1.png", "c/setup.ini"], 2),
    ],
)
def test_layouts(command, tmp_path, names, count):
    files = {name: png(at) if "png" in name else f"{NOTES}Notes: {at}" for at, name in enumerate(names)}
    assert command("import_cases", "p", written(tmp_path / "x", files), "--draft")["drafts"] == count


@pytest.mark.parametrize(
    ("text", "history"),
    [
        ("A 60-year-old man with gout of the toe.", ""),
        ("A 60-year-old man with gout of the toe.\nDiagnosis: Gout", ""),
        (
            "Podagra\n60-year-old man, toe pain. Films show tophi.\nDiagnosis: Gout",
            "60-year-old man, toe pain.",
        ),
        ("History: Toe pain.\n\nThe films show gout.", "Toe pain."),
        ("History: Toe pain.\nResult: gout", "Toe pain."),
    ],
)
def test_text_without_a_heading_gives_no_answer_away(command, tmp_path, text, history):
    command("import_cases", "p", written(tmp_path, {"1/a.txt": text}), "--draft")
    (record,) = records().values()
    assert record.history == history
    assert "gout" in f"{record.diagnosis} {record.extra['notes']}".lower()


@pytest.mark.parametrize(
    "text",
    [
        "CLINICAL HISTORY\r\nToe pain.\r\n\r\nFINAL DIAGNOSIS\r\nGout\r\nDDx\r\nSepsis",
        "**Presentation:** Toe pain.\n**Answer**: Gout\n- Differential diagnoses: Sepsis",
        "1. Hx - Toe pain.\n2. Dx - Gout\n3. Differential - Sepsis",
        "History: Toe pain. Diagnosis: Gout\nDifferential: Sepsis",
        "History\n=======\nToe pain.\n\nDiagnosis\n---------\nGout\n\n### Differential\nSepsis",
    ],
)
def test_headings_as_people_write_them(text):
    sections = Sections()
    sections.read(text)
    assert sections.fields() == {"history": "Toe pain.", "diagnosis": "Gout", "differential": "Sepsis"}


def test_a_word_file(command, tmp_path):
    lines = ("History", "Toe pain.", "Diagnosis: Gout")
    body = "".join(f"<p><r><t>{line[:3]}</t></r><r><t>{line[3:]}</t></r></p>" for line in lines)
    (tmp_path / "1").mkdir()
    with zipfile.ZipFile(tmp_path / "1/case.docx", "w") as document:
        document.writestr("[Content_Types].xml", "<Types/>")
        space = "http://schemas.openxmlformats.org/wordprocessingml/2006/main"
        document.writestr("word/document.xml", f'<document xmlns="{space}"><body>{body}</body></document>')
    command("import_cases", "p", tmp_path, "--draft")
    assert [(each.history, each.diagnosis) for each in records().values()] == [("Toe pain.", "Gout")]


def test_a_damaged_zip_of_images_is_named(command, team, tmp_path):
    written(tmp_path / "in", {"a.png": png(1), "study.zip": b"PK\x03\x04cut off"})
    with pytest.raises(CommandError, match=r"study\.zip is a zip that is damaged"):
        command("import_images", "bench", "c1", tmp_path / "in")


@pytest.mark.parametrize("notes", [NOTES, NOTES.replace("Toe", "Knee")])
def test_a_picture_that_is_added_makes_no_second_draft(command, tmp_path, notes):
    root = teaching_file(tmp_path / "cases")
    command("import_cases", "p", root, "--draft")
    for count, shade in ((4, 40), (5, 50)):
        written(root, {f"Case 7/{shade}.png": png(shade), "Case 7/notes.txt": notes})
        assert [command("import_cases", "p", root, "--draft")["drafts"] for _ in range(2)] == [1, 0]
        assert list(records()) == ["Case 7", "case-2"]
        assert len(list(records()["Case 7"].all_pictures())) == count


def test_another_teaching_files_first_case_replaces_no_draft(command, tmp_path):
    for name, shade in (("Gout", 20), ("Fracture", 30)):
        files = {
            "a.txt": f"History: Pain {shade}.\nDiagnosis: {name}",
            "logo.png": png(10),
            "1.png": png(shade),
        }
        written(tmp_path / name / "Case 1", files)
        command("import_cases", "p", tmp_path / name, "--draft")
    assert [record.diagnosis for record in records().values()] == ["Gout", "Fracture"]
