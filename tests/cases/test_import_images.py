"""Images into a case, by command and by the API's job."""

import io
import os
import re
import zipfile

import numpy as np
import pydicom
import pytest
from django.conf import settings
from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.management import CommandError
from django.test import Client
from django.urls import reverse
from PIL import Image

from adjudication.releases.freezing import freeze
from adjudication.releases.stored import write_folder
from adjudication.review import queue
from cases import drafts
from cases.imaging import sources as limits
from cases.intake import quarantine
from cases.intake.importing import import_images
from cases.stacks import frame_values
from cases.tasks import import_images_job
from projects.models import Role
from projects.storage import open_blob
from scoring.errors import InputError
from tests.factories import case_entry
from tests.planted import planted_in, slice_values, write_examination, write_series, zip_of


@pytest.fixture
def examination(tmp_path):
    return write_examination(tmp_path / "export")


def stack_unit(team):
    return next(unit for unit in team.case().revision.record.evidence if unit.stack)


def signed_in(member):
    client = Client()
    client.force_login(member.user)
    return client


def upload(team, *files, case="c1"):
    sent = [SimpleUploadedFile(name, data) for name, data in files]
    address = reverse("api-import-images", args=["bench"])
    return signed_in(team.curator).post(address, {"case": case, "file": sent})


def ended(team, response):
    import_images_job(response.json()["id"])
    return signed_in(team.curator).get(response["Location"]).json()


def in_quarantine():
    return list(settings.WORKUP_QUARANTINE.glob("*"))


def test_the_command_adds_one_unit_for_each_stack_and_names_what_it_skipped(team, command, examination):
    before = len(team.case().revision.record.evidence)

    report = command("import_images", "bench", "c1", examination)

    assert sorted((unit["modality"], unit["frames"]) for unit in report["evidence"]) == [("", 1), ("MRI", 5)]
    assert [each["file"] for each in report["skipped"]] == ["PlantedFile.txt"]
    assert len(team.case().revision.record.evidence) == before + 2
    unit = stack_unit(team)
    assert (unit.acquisition, unit.view, unit.region, unit.proposed) == (
        "T2-weighted",
        "axial",
        "brain",
        True,
    )
    stack = team.project.stacks.get()
    assert all(np.array_equal(frame_values(stack, n), slice_values(n)) for n in range(5))


def test_the_key_image_is_the_middle_frame_in_the_files_window(team, command, examination):
    command("import_images", "bench", "c1", examination)

    (picture,) = stack_unit(team).images
    with open_blob(picture.sha256) as file:
        shown = np.asarray(Image.open(file), dtype=float)
    assert np.abs(shown - np.clip(slice_values(2) / 800, 0, 1) * 255).max() <= 1


def test_importing_the_same_images_again_changes_nothing(team, command, examination, tmp_path):
    first = command("import_images", "bench", "c1", examination)
    (tmp_path / "export.zip").write_bytes(zip_of(examination))

    again = command("import_images", "bench", "c1", tmp_path / "export.zip")

    assert [(u["key"], u["new"]) for u in again["evidence"]] == [(u["key"], False) for u in first["evidence"]]
    assert team.case().revision.number == 2


def test_the_case_file_imported_again_keeps_the_images(team, command, examination):
    command("import_images", "bench", "c1", examination)
    team.import_cases([case_entry()])
    assert stack_unit(team)

    report = team.import_cases([case_entry(final_diagnosis="Metastasis")])
    assert (report["warnings"], team.case().revision.record.diagnosis) == ([], "Metastasis")
    assert stack_unit(team).stack.frames == 5


def test_images_can_go_into_a_new_cases_draft(team, command, examination):
    draft = drafts.start_case(team.curator)

    command("import_images", "bench", draft.key, examination)

    draft.refresh_from_db()
    assert [(unit.id, unit.key) for unit in draft.record.evidence] == [("u1", "Figure 1"), ("u2", "Figure 2")]


@pytest.mark.parametrize(
    ("case", "path", "message"),
    [
        ("c9", "export", "no case “c9”"),
        ("c1", "export/PlantedFile.txt", "No image could be read. PlantedFile.txt: "),
        ("c1", "absent", "absent"),
    ],
)
def test_bad_input_is_refused_and_changes_nothing(team, command, examination, tmp_path, case, path, message):
    with pytest.raises(CommandError, match=message):
        command("import_images", "bench", case, tmp_path / path)
    assert team.case().revision.number == 1


def test_an_image_that_declares_text_reaches_no_reader_model_or_final_release(team, command, tmp_path):
    write_series(tmp_path / "export", BurnedInAnnotation="YES")
    report = command("import_images", "bench", "c1", write_series(tmp_path / "export", series=2))

    unit = stack_unit(team)
    assert report["evidence"][0]["must_confirm"]
    assert not unit.can_be_requested
    read = queue.next_read(team.first, Role.READER)
    page = signed_in(team.first).get(reverse("read", args=["bench", read.pk]))
    assert team.case().revision.record.evidence[-1].stack.sha256 in page.text
    assert unit.stack.sha256 not in page.text
    with pytest.raises(InputError, match="burned-in text: c1"):
        freeze(team.project, "1.0", provisional=False)


def test_a_release_holds_the_key_image_and_no_identifier(team, command, examination, tmp_path):
    command("import_images", "bench", "c1", examination)

    write_folder(freeze(team.project, "0.1", provisional=True), tmp_path / "release")

    (picture,) = stack_unit(team).images
    (exported,) = (tmp_path / "release" / "images").rglob(picture.name)
    with open_blob(picture.sha256) as file:
        assert exported.read_bytes() == file.read()
    assert picture.name in (tmp_path / "release" / "cases.json").read_text()
    assert planted_in(tmp_path / "release") == []
    assert len({marker for _, marker in planted_in(examination)}) == 7


def test_a_stack_downloads_as_dicom_with_its_pixels_and_no_identifier(team, command, examination, tmp_path):
    command("import_images", "bench", "c1", examination)

    response = signed_in(team.curator).get(reverse("dicom", args=["bench", stack_unit(team).stack.sha256]))

    zipfile.ZipFile(io.BytesIO(response.getvalue())).extractall(tmp_path / "out")
    files = [pydicom.dcmread(path) for path in sorted((tmp_path / "out").rglob("*.dcm"))]
    assert [file.ImagePositionPatient[2] for file in files] == [0, 4, 8, 12, 16]
    assert np.array_equal(files[3].pixel_array, slice_values(3))
    assert planted_in(tmp_path / "out") == []


@pytest.mark.django_db(transaction=True)
class TestTheJob:
    def test_its_report_numbers_the_files_that_only_the_uploaders_answer_names(self, team, examination):
        response = upload(team, ("PlantedFile.zip", zip_of(examination)), ("notes.txt", b"Hello"))

        job = ended(team, response)

        names = response.json()["files"]
        assert sorted(names[each["number"] - 1] for each in job["result"]["skipped"]) == [
            "PlantedFile.zip/PlantedFile/PlantedFile.txt",
            "notes.txt",
        ]
        assert job["result"]["skipped"][-1]["file"] == "File 8"
        assert stack_unit(team).stack.frames == 5
        assert planted_in(settings.WORKUP_HOME / "files", settings.WORKUP_HOME / "test.sqlite3-wal") == []
        assert in_quarantine() == []

    def test_loose_pictures_are_described_by_names_that_are_not_kept(self, team):
        files = []
        for mode, name in (("L", "PlantedName_ax_t1_post.png"), ("I;16", "PlantedName_cor_flair.png")):
            Image.new(mode, (8, 8), 99).save(buffer := io.BytesIO(), "PNG")
            files.append((name, buffer.getvalue()))

        job = ended(team, upload(team, *files))

        assert [(unit["acquisition"], unit["view"]) for unit in job["result"]["evidence"]] == [
            ("T1-weighted post-gadolinium", "axial"),
            ("FLAIR", "coronal"),
        ]
        assert (
            "Planted"
            not in str(list(team.project.jobs.values())) + team.case().revision.record.model_dump_json()
        )

    def test_a_failure_empties_the_quarantine_and_names_no_file(self, team):
        job = ended(team, upload(team, ("PlantedFile.dcm", b"PlantedName")))

        assert job["state"] == "failed"
        assert "File 1: " in job["error"]
        assert "Planted" not in job["error"]
        assert in_quarantine() == []

    def test_a_failure_says_which_zip_by_a_name_that_is_nobodys(self, team):
        with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
            archive.writestr("PlantedFile.dcm", b"intact")
        damaged = buffer.getvalue().replace(b"intact", b"broken")

        job = ended(
            team, upload(team, ("a.txt", b"a"), ("ct_head.zip", damaged), ("John Smith.zip", damaged))
        )

        assert "File 2 (in “ct_head.zip”): " in job["error"]
        assert "File 3 (in the upload's zip at place 3): " in job["error"]
        assert not re.search("Smith|Planted", str(list(team.project.jobs.values())))
        assert (
            "John Smith.zip is a zip that is damaged" in upload(team, ("John Smith.zip", damaged[:-9])).text
        )

    def test_a_killed_one_is_not_resumed(self, team, examination):
        response = upload(team, ("a.zip", zip_of(examination)))
        given = team.project.jobs.get().arguments
        with quarantine.taken(given["quarantined"], given["sizes"]):
            # All that a worker would leave, were it killed at any point from here on.
            assert in_quarantine() == []

        job = ended(team, response)

        assert (job["state"], team.case().revision.number) == ("failed", 1)
        assert "Upload them again" in job["error"]

    def test_the_sweep_spares_only_what_is_arriving_or_awaited(self, team):
        waiting = upload(team, ("a", b"a"))
        (awaited,) = in_quarantine()
        (settings.WORKUP_QUARANTINE / "left-by-a-killed-server").write_bytes(b"PlantedName")

        with quarantine.admitted([b"b"], [1]) as (arriving, _):
            quarantine.sweep()
            assert {path.name for path in in_quarantine()} == {awaited.name, arriving}
        ended(team, waiting)
        quarantine.sweep()

        assert in_quarantine() == []


@pytest.mark.parametrize(
    ("body", "message"),
    [
        (f"[{limits.MAX_UPLOAD_BYTES + 1}]\n".encode(), "10 GB"),
        (b"[" + b"0," * limits.MAX_FILES + b"0]\n", "50,000"),
        (b"[9]\nshort", "cut off"),
        (b"[4]\nPK\x03\x04", "damaged"),
        (b"[-1]\n", "not understood"),
        (b"[]\n", "no files"),
    ],
    ids=range(6),
)
def test_the_editors_upload_is_refused_before_any_job(team, body, message):
    address = reverse("upload-images", args=["bench", drafts.start_case(team.curator).pk])

    response = signed_in(team.curator).post(address, body, content_type="application/octet-stream")

    assert response.status_code == 400
    assert message in response.json()["error"]
    assert not team.project.jobs.exists()
    assert in_quarantine() == []


def test_a_quarantined_file_reads_like_any_other():
    with quarantine.admitted([b"abc", b"defgh", b"ij"], [2, 0, 6, 2]) as (token, sources):
        assert [source.open().read() for source in sources] == [b"ab", b"", b"cdefgh", b"ij"]
        file = sources[2].open()
        assert (file.seek(-2, os.SEEK_END), file.read(9), file.seek(99), file.read()) == (4, b"gh", 99, b"")
    (settings.WORKUP_QUARANTINE / token).unlink()


def test_series_with_the_same_pixels_stay_apart_and_are_each_imported_once(team, command, tmp_path):
    write_series(tmp_path / "export")
    command("import_images", "bench", "c1", tmp_path / "export")
    write_series(tmp_path / "export" / "b", SeriesInstanceUID="1.2.3", BurnedInAnnotation="YES")
    for echo in (20, 90):
        write_series(tmp_path / "export" / str(echo), SeriesInstanceUID="1.2.4", EchoTime=echo)

    first, again = (command("import_images", "bench", "c1", tmp_path / "export")["evidence"] for _ in "12")

    assert sorted(unit["new"] for unit in first) == [False, True, True, True]
    assert sum(unit["must_confirm"] for unit in first) == 1
    assert [(unit["key"], unit["new"]) for unit in again] == [(unit["key"], False) for unit in first]


def test_a_duplicate_names_the_file_that_it_repeats(team, command, examination):
    (examination / "z.jpg").write_bytes((examination / "PlantedFile.jpg").read_bytes())
    skipped = command("import_images", "bench", "c1", examination)["skipped"]
    assert skipped[-1]["reason"] == "It is a duplicate of PlantedFile.jpg."


def test_an_import_that_fails_at_the_end_keeps_no_image(team, examination):
    draft, before = drafts.start_case(team.curator), team.project.images.count()

    def discard_meanwhile(*progress):
        team.project.drafts.all().delete()

    with pytest.raises(InputError, match="discarded meanwhile"):
        import_images(team.project, draft.key, examination, discard_meanwhile)
    assert (team.project.stacks.count(), team.project.images.count()) == (0, before)


def test_a_releases_case_file_imported_again_keeps_the_stacks(team, command, examination, tmp_path):
    write_series(examination, series=2, BurnedInAnnotation="YES")
    command("import_images", "bench", "c1", examination)
    before = team.case().revision.record.evidence
    write_folder(freeze(team.project, "0.1", provisional=True), tmp_path / "release")
    command("verify_release", tmp_path / "release")

    command("import_cases", "bench", tmp_path / "release" / "cases.json")

    kept = {"id", "stack", "pictures", "unconfirmed", "proposed", "origin"}
    after = team.case().revision.record.evidence
    assert [u.model_dump(include=kept) for u in after] == [u.model_dump(include=kept) for u in before]
    assert command("import_cases", "bench", tmp_path / "release" / "cases.json")["unchanged"] == 1


def test_a_picture_is_described_by_its_name_and_the_name_is_not_kept(team, command, tmp_path):
    (folder := tmp_path / "loose").mkdir()
    Image.new("L", (40, 40), 77).save(folder / "Okonkwo_glioma_ax_T1_post.png")

    command("import_images", "bench", "c1", folder)

    unit = team.case().revision.record.evidence[-1]
    assert (unit.title, unit.view, unit.contrast) == ("MRI · T1-weighted post-gadolinium", "axial", "YES")
    assert unit.proposed
    assert "okonkwo" not in unit.model_dump_json().casefold()
