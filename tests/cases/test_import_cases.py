import json
import shutil
import zipfile

import pytest
from PIL import Image

from cases.importing import import_cases
from cases.models import Case, Revision
from cases.revisions import revise
from projects.storage import open_blob
from tests.cases.bad_input import Killed, everything_stored, killed_after, refused
from tests.factories import case_entry, write_cases, write_run


def counts(report):
    return report["created"], report["updated"], report["unchanged"]


def record(key="c1"):
    return Case.objects.get(key=key).revision.record


def with_path(path, case_id="c1"):
    entry = case_entry(case_id)
    entry["imaging_examinations"][2]["image_paths"] = [path]
    return entry


def test_repeating_an_import_changes_nothing(command, tmp_path):
    file = write_cases(tmp_path, [case_entry("c1"), case_entry("c2")])
    first = command("import_cases", "p", file)
    assert (counts(first), first["warnings"]) == ((2, 0, 0), [])
    before = everything_stored()
    assert counts(command("import_cases", "p", file)) == (0, 0, 2)
    assert everything_stored() == before


def test_a_changed_file_makes_a_revision_and_units_keep_their_ids_when_figures_shift(team):
    entry = case_entry()
    _, second, third = entry["imaging_examinations"]
    new = {"image_paths": ["images/c1/pet.png"], "meta_info": {"modality": "PET"}}
    entry["imaging_examinations"] = [third | {"figure": "Figure 1"}, new, second | {"figure": "Figure 3"}]
    assert counts(team.import_cases([entry])) == (0, 1, 0)
    assert record().keys == {"u3": "Figure 1", "u4": "Figure 2", "u2": "Figure 3"}
    assert counts(team.import_cases([entry])) == (0, 0, 1)

    team.import_cases([case_entry()])
    assert (team.case().revision.number, list(record().keys)) == (3, ["u1", "u2", "u3"])


def test_answers_outlive_a_new_caption_or_encoding_but_not_new_pixels(team):
    team.read_twice()
    picture = team.folder / "images/c1/tumour-1.png"
    Image.open(picture).convert("RGBA").save(picture)
    entry = case_entry()
    entry["imaging_examinations"][0]["image_caption"] = "Reworded."
    assert counts(team.import_cases([entry])) == (0, 1, 0)
    assert team.labels()["laterality", None]["state"] == "agreed"

    Image.new("RGB", (8, 8)).save(picture)
    team.import_cases([entry])
    assert team.labels()["laterality", None]["state"] == "open"


def test_the_same_file_does_not_undo_a_curators_change(team):
    revise(
        team.case(),
        record().model_copy(update={"history": "Edited."}),
        based_on=1,
        by=team.curator,
        reason="",
    )
    assert counts(team.import_cases([case_entry()])) == (0, 0, 1)
    assert record().history == "Edited."
    assert team.import_cases([case_entry(section="Brain")])["warnings"] == []
    assert (record().history, record().section) == ("Edited.", "Brain")


@pytest.mark.parametrize("layout", ["folder", "zip", "root", "images", "data beside images", "backslashes"])
def test_images_are_found_in_every_layout(command, tmp_path, layout):
    root = tmp_path / "set"
    file = write_cases(root, [case_entry()])
    arguments = [root]
    if layout == "zip":
        arguments = [shutil.make_archive(tmp_path / "upload", "zip", tmp_path, "set")]
    elif layout in ("root", "images"):
        arguments = [
            file.rename(tmp_path / "x.json"),
            "--images",
            root if layout == "root" else root / "images",
        ]
    elif layout == "data beside images":
        (root / "data").mkdir()
        arguments = [file.rename(root / "data" / "release.json")]
    elif layout == "backslashes":
        file.write_text(file.read_text().replace("/", "\\\\"))
    assert command("import_cases", "p", *arguments)["warnings"] == []
    with open_blob(record().evidence[0].images[0].sha256) as stored:
        assert stored.read() == (root / "images/c1/tumour-1.png").read_bytes()


def test_a_unit_whose_images_are_missing_is_imported_with_a_warning(command, tmp_path):
    report = command("import_cases", "p", write_cases(tmp_path, [with_path("images/absent.png")]))
    assert report["warnings"] == [
        "cases.json, case c1, Figure 3: no image was found, so it cannot be requested."
    ]
    assert [unit.can_be_requested for unit in record().evidence] == [True, True, False]


def test_a_picture_in_another_format_is_stored_as_png(command, tmp_path):
    command("import_cases", "p", write_cases(tmp_path, [with_path("images/scan.tif")]))
    (picture,) = record().evidence[2].images
    with open_blob(picture.sha256) as stored, Image.open(stored) as image:
        assert (picture.name, image.format) == ("scan.tif.png", "PNG")
        assert image.tobytes() == Image.open(tmp_path / "images/scan.tif").tobytes()


@pytest.mark.parametrize("ending", ["png", "tif"])
def test_a_forgotten_image_folder_does_not_blank_the_cases(command, tmp_path, ending):
    file = write_cases(tmp_path, [case_entry(imaging_examinations=[{"image_paths": [f"images/a.{ending}"]}])])
    command("import_cases", "p", file)
    shutil.rmtree(tmp_path / "images")
    with refused("case c1: the project has its images"):
        command("import_cases", "p", file)


@pytest.fixture
def unseen(tmp_path):
    """A file whose pictures no other test has stored, so that a stray copy would show."""
    return write_cases(tmp_path / "set", [case_entry(tmp_path.name), with_path("images/last.png", "c2")])


def test_a_truncated_file_is_refused(command, unseen):
    unseen.write_bytes(unseen.read_bytes()[:-40])
    with refused(r"cases.json, line 1.*cut off"):
        command("import_cases", "p", unseen)


@pytest.mark.parametrize(
    "path", ["../secret.png", "images\\..\\..\\secret.png", "C:\\a.png", "/a.png", "link.png"]
)
def test_an_image_path_that_leads_outside_is_refused(command, unseen, tmp_path, path):
    Image.new("L", (4, 4)).save(tmp_path / "secret.png")
    (unseen.parent / "link.png").symlink_to(tmp_path / "secret.png")
    unseen.write_text(unseen.read_text().replace('"images/last.png"', json.dumps(path)))
    with refused(r"cases.json, case c2.*leads outside the image folder"):
        command("import_cases", "p", unseen)


@pytest.mark.parametrize("kept", [0, 12, 45])
def test_a_damaged_image_is_refused_also_inside_a_zip(command, unseen, tmp_path, kept):
    picture = unseen.parent / "images/last.png"
    picture.write_bytes(picture.read_bytes()[:kept])
    with refused(r"case c2.*images/last.png is damaged"):
        command("import_cases", "p", shutil.make_archive(tmp_path / "upload", "zip", unseen.parent))


def test_a_stack_of_frames_is_refused_and_not_cut_to_its_first(command, unseen):
    frames = [Image.new("L", (4, 4), shade) for shade in (0, 255)]
    frames[0].save(unseen.parent / "images/last.png", "TIFF", save_all=True, append_images=frames[1:])
    with refused("holds several frames"):
        command("import_cases", "p", unseen)


def test_a_zip_whose_paths_lead_outside_it_is_refused(command, unseen, tmp_path):
    archive = shutil.make_archive(tmp_path / "upload", "zip", unseen.parent)
    with zipfile.ZipFile(archive, "a") as opened:
        opened.writestr("../../escaped.txt", "x")
    with refused(r"upload.zip: “../../escaped.txt” leads outside"):
        command("import_cases", "p", archive)


def test_the_wrong_file_folder_or_name_is_refused(command, unseen, tmp_path):
    for message, *arguments in (
        ("is a run, not a case file", "p", write_run(tmp_path / "run", [])),
        ("holds no case file", "p", tmp_path / "run"),
        ("does not exist", "p", tmp_path / "nothing.json"),
        ("is not a folder", "p", unseen, "--images", unseen),
        ("cannot name a project", "my project", unseen),
    ):
        with refused(message):
            command("import_cases", *arguments)


def test_an_import_killed_before_publishing_is_invisible_and_can_be_repeated(team, command):
    before = command("gold", "bench")
    file = write_cases(team.folder, [case_entry(clinical_history="New."), case_entry("c2")])
    with pytest.raises(Killed):
        import_cases("bench", file, progress=killed_after("Storing cases"))
    assert Revision.objects.count() == 3
    assert command("gold", "bench") == before

    assert counts(command("import_cases", "bench", file)) == (1, 1, 0)
    assert (Revision.objects.count(), record().history) == (3, "New.")


@pytest.mark.parametrize("one_by_one", [0, 1, 20])
def test_an_import_finds_the_same_changes_however_it_loads_the_cases(
    command, tmp_path, monkeypatch, one_by_one
):
    monkeypatch.setattr("cases.histories._ONE_BY_ONE", one_by_one)
    entries = [case_entry(key) for key in ("c1", "c2", "c3")]
    command("import_cases", "p", write_cases(tmp_path, entries))
    entries[2]["imaging_examinations"][0]["image_caption"] = "Reworded."
    file = write_cases(tmp_path, [*entries[1:], case_entry("c4")])
    assert counts(command("import_cases", "p", file)) == (1, 1, 1)
    assert counts(command("import_cases", "p", file)) == (0, 0, 3)
    assert [case.revision.number for case in Case.objects.all()] == [1, 1, 2, 1]
