"""One project deletes a picture as unused, while another stores the same one."""

import io
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import connection
from PIL import Image

from adjudication.releases.freezing import freeze
from adjudication.releases.importing import import_release
from adjudication.releases.stored import write_folder
from cases import pictures
from cases.formats.pictures import clean_picture, read_picture
from cases.importing import import_cases
from cases.pictures import delete_unused, store_picture
from projects import storage
from projects.membership import create_project
from projects.models import Project


def by_upload(team, file, tmp_path):
    return lambda: store_picture(create_project(slug="taking", lead=None), file)


def by_cases(team, file, tmp_path):
    return lambda: import_cases("taking", team.folder / "cases.json")


def by_release(team, file, tmp_path):
    write_folder(freeze(team.project, "1", provisional=True, by=team.lead), tmp_path / "release")
    return lambda: import_release("taking", tmp_path / "release")


@pytest.mark.parametrize("prepare", [by_upload, by_cases, by_release])
def test_a_file_deleted_just_after_it_was_found_is_stored_again(prepare, team, tmp_path, monkeypatch):
    file = read_picture(team.folder / "images/c1/tumour-1.png", "tumour-1.png")
    take, store, deleted = prepare(team, file, tmp_path), storage.store_blob_from, []
    store_picture(leaving := create_project(slug="leaving", lead=None), file)
    team.project.images.all().delete()

    def store_and_lose(source):
        if (sha256 := store(source)) == file.sha256 and not deleted:
            delete_unused(leaving, [sha256])
            deleted.append(not storage.has_blob(sha256))
        return sha256

    monkeypatch.setattr(storage, "store_blob_from", store_and_lose)
    monkeypatch.setattr("adjudication.releases.importing.store_blob_from", store_and_lose)
    take()

    assert deleted == [True]
    assert Project.objects.get(slug="taking").images.filter(sha256=file.sha256).exists()
    with storage.open_blob(file.sha256) as stored:
        assert stored.read() == file.data


def test_a_picture_stored_during_its_deletion_waits_for_it(transactional_db, monkeypatch):
    Image.new("RGB", (5, 7), "teal").save(data := io.BytesIO(), "PNG")
    file = clean_picture(data.getvalue(), "picture")
    leaving, taking = (create_project(slug=slug, lead=None) for slug in ("leaving", "taking"))
    store_picture(leaving, file)

    def take():
        try:
            store_picture(taking, file)
        finally:
            connection.close()

    with ThreadPoolExecutor(1) as pool:
        taken = []

        def delete_late(sha256):
            taken.append(pool.submit(take))
            # Time enough to finish, for an upload that did not wait.
            time.sleep(0.3)
            storage.delete_blob(sha256)

        monkeypatch.setattr(pictures, "delete_blob", delete_late)
        delete_unused(leaving, [file.sha256])
        taken[0].result(60)

    assert storage.has_blob(file.sha256)
