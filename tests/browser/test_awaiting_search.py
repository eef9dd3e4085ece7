"""Pages that wait for the search for text go on by themselves."""

import pytest
from django.urls import reverse
from playwright.sync_api import expect

from cases import drafts
from cases.text_search.searching import finish_search
from tests.labelled_pictures import LABEL, first_picture, labelled_team, read_in


@pytest.mark.real_search
def test_the_editor_shows_what_was_found_and_the_reader_gets_the_next_case(transactional_db, tmp_path, visit):
    team = labelled_team(tmp_path, {"c1": 1, "c2": 2})
    draft = drafts.start_change(team.case(), by=team.curator)
    editor, reader = visit(team.curator).page, visit(team.first).page
    editor.goto(editor.url.split("/p/")[0] + reverse("editor", args=["bench", draft.pk]))
    expect(editor.locator("#findings")).to_contain_text("3 images have yet to be searched")
    reader.locator(".task button").first.click()
    expect(reader.locator("#awaited")).to_contain_text("worker is not running")

    read_in(team.project, first_picture(team).sha256, ("harmless", "Glioblastoma", LABEL))
    finish_search(team.project)
    expect(editor.locator("#findings")).to_contain_text("gives the diagnosis away")
    expect(reader.locator("body")).to_contain_text("headache (c2)")
