"""Pictures that an earlier version stored with colour under their transparency."""

import io

import numpy as np
import pytest
from django.urls import reverse
from PIL import Image

from adjudication.purge.purging import purge
from adjudication.releases import freezing
from adjudication.releases.freezing import freeze
from adjudication.releases.importing import import_release
from adjudication.releases.stored import check_images, write_folder
from adjudication.releases.verification import verify_release
from cases.edits import without_picture
from cases.formats import found_pictures
from cases.formats.pictures import picture_of_png
from cases.importing import import_cases
from cases.revisions import revise
from cases.shown_pictures import plain_copies
from projects.progress import silent
from projects.storage import has_blob
from scoring.errors import InputError
from tests.cases.test_import_images import signed_in
from tests.factories import case_entry, write_cases


@pytest.fixture
def case_file(team, tmp_path, monkeypatch):
    path = write_cases(tmp_path / "erased", [case_entry()])
    values = np.full((8, 8, 4), (90, 90, 90, 255), "u1")
    values[0], values[0, ::2] = (255, 255, 255, 0), 0
    Image.fromarray(values).save(path.parent / "images/c1/tumour-1.png")
    with monkeypatch.context() as earlier:
        earlier.setattr(found_pictures, "read_picture", lambda path, _: picture_of_png(path.read_bytes()))
        import_cases("bench", path)
    team.project.images.update(plain_copy="")
    return path


def stored(team):
    return team.case().revision.record.evidence[0].images[0].sha256


def top_row(data):
    return np.asarray(Image.open(io.BytesIO(data)).convert("RGB"))[0].max()


def test_neither_a_page_nor_an_export_has_the_colour(team, command, case_file, tmp_path):
    assert top_row(signed_in(team.curator).get(reverse("image", args=["bench", stored(team)])).content) == 0
    command("export_cases", "bench", "--out", tmp_path / "out")
    assert top_row((tmp_path / "out/images/c1/tumour-1.png").read_bytes()) == 0
    for path in (case_file, tmp_path / "out"):
        before = team.case().revision.record.evidence
        import_cases("bench", path)
        assert [u.pictures for u in team.case().revision.record.evidence] == [u.pictures for u in before]


def test_the_same_file_again_changes_nothing(team, command, case_file):
    assert import_cases("bench", case_file)["unchanged"] == 1
    [unit] = command("import_images", "bench", "c1", case_file.parent / "images/c1/tumour-1.png")["evidence"]
    assert not unit["new"]


def test_a_release_that_was_frozen_with_the_colour_is_not_given_out(team, case_file, monkeypatch):
    with monkeypatch.context() as earlier:
        earlier.setattr(freezing, "store_plain_copies", lambda project, progress: None)
        release = freeze(team.project, "0.1", provisional=True)
    with pytest.raises(InputError, match="hidden colour"):
        check_images(release, silent)
    check_images(freeze(team.project, "0.2", provisional=True), silent)


def test_a_release_has_a_plain_copy_with_the_same_gold_and_a_purge_finds_it(team, case_file, tmp_path):
    team.import_run()
    team.read_twice()
    team.read_twice()
    release, original = freeze(team.project, "1.0", provisional=False), stored(team)
    write_folder(release, tmp_path / "release")

    verify_release(tmp_path / "release")
    assert top_row((tmp_path / "release/images/c1/tumour-1.png").read_bytes()) == 0
    assert import_release("other", tmp_path / "release")["answers"] > 0

    case, copy = team.case(), plain_copies(team.project)[original]
    record = without_picture(case.revision.record, "u1", original)
    revise(case, record, based_on=case.revision.number, by=team.curator, reason="Removed.")
    purge(team.project, image=original, reason="It shows a name.", by=team.lead)
    release.refresh_from_db()
    assert release.withdrawn_at
    assert not has_blob(original)
    assert not team.project.images.filter(sha256=copy).exists()
