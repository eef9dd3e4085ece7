"""The pictures in a diff."""

import io
import re

import pytest
from django.urls import reverse
from PIL import Image

from cases.blackouts import black_out
from cases.models import BurnedInText
from cases.text_search.searching import store_results
from tests import factories
from tests.curation.test_editor import picture
from tests.curation.test_import_previews import finish_job, upload, zipped
from tests.editor_tab import Tab


def shown(html):
    """Each picture's state and hash."""
    return re.findall(r'<figure class="(\w*)">(?:<img src="[^"]*?([0-9a-f]{64}))?', html)


def test_a_replaced_picture_is_shown_before_and_after_unless_it_may_identify(team):
    old = team.case().revision.record.evidence[0].images[0].sha256
    tab = Tab(team.curator, team.case())
    tab.save("add-pictures:u1", [picture(10)])
    tab.save(f"remove-picture:u1:{old}")
    new = tab.draft.record.evidence[0].images[0].sha256
    finish = tab.client.get(tab.url("publish", tab.draft_id)).text
    tab.publish()

    def revisions():
        return tab.client.get(tab.url("revisions", team.case().pk)).text

    assert shown(finish) == shown(revisions()) == [("removed", old), ("added", new)]
    store_results(team.project, {old: [BurnedInText(text="DOE^JANE", kind="patient", box=[0, 0, 4, 4])]})
    assert shown(revisions()) == [("removed", ""), ("added", new)]
    clean = black_out(old, [(0, 0, 4, 4)], by=team.curator).replacement
    assert ("removed", clean) in shown(revisions())
    assert old not in revisions()


@pytest.mark.django_db(transaction=True)
def test_an_imports_preview_shows_a_picture_that_is_not_stored_yet(team, tmp_path, client):
    (folder := tmp_path / "zip/images/c1").mkdir(parents=True)
    Image.new("L", (400, 400), 77).save(folder / "tumour-1.png")
    client.force_login(team.curator.user)
    upload(client, zipped(tmp_path, factories.case_entry()), name="cases.zip")
    url = reverse("import-preview", args=["bench", finish_job()["held"]])
    (_, old), (state, new) = shown(client.get(url).text)
    assert state == "added"
    assert not team.project.images.filter(sha256=new).exists()
    assert Image.open(io.BytesIO(client.get(url, {"picture": new}).content)).getpixel((0, 0)) == (77, 77, 77)
    assert client.get(url, {"picture": old}).status_code == 404
