"""Stacks that were stored without their shutters and Patient Orientation."""

import numpy as np
import pytest
from django.urls import reverse

from adjudication.curation.text_search import search_everywhere
from adjudication.releases.freezing import freeze
from adjudication.review.models import Question
from cases.imaging import dicom_geometry, dicom_reading
from cases.models import BurnedInText
from cases.outdated_stacks import OutdatedStacks
from cases.project_checks import project_findings, waive
from cases.removed_images import owed_purges, shown_as
from cases.stack_upgrade import upgrade_stacks
from cases.stacks import frame_values
from cases.text_search import reader_process
from cases.text_search.searching import pending_hashes, store_results
from scoring.errors import InputError
from tests.cases.test_import_images import signed_in
from tests.planted import write_series

CIRCLE = {"ShutterShape": "CIRCULAR", "CenterOfCircularShutter": [15, 20], "RadiusOfCircularShutter": 12}
FILM = {"ImageOrientationPatient": None, "ImagePositionPatient": None}


@pytest.fixture
def stored_earlier(team, command, tmp_path, monkeypatch):
    def store(lines=(), **tags):
        write_series(tmp_path / "export", 2, **tags)
        with monkeypatch.context() as earlier:
            earlier.setattr(dicom_reading, "hidden_by_shutter", lambda *_: None)
            earlier.setattr(dicom_geometry, "_letters", lambda _: "")
            command("import_images", "bench", "c1", tmp_path / "export")
        team.project.stacks.update(outdated="unchecked")
        stack = team.project.stacks.get()
        store_results(team.project, dict.fromkeys(pending_hashes(team.project), ()) | {stack.sha256: lines})
        return stack

    return store


def unit_of(team):
    return team.case().revision.record.evidence[-1]


def outdated(team):
    return [row.finding for row in project_findings(team.project) if row.finding.check == "outdated_series"]


@pytest.mark.parametrize("cosines", [[1, 0, 0, 0, 1, 0], [0, 1, 0, -1, 0, 0]])
def test_a_shutter_is_applied_as_an_import_would_and_no_question_changes(
    team, stored_earlier, tmp_path, cosines
):
    original = stored_earlier(**CIRCLE, ImageOrientationPatient=cosines)
    before, questions = unit_of(team), set(Question.objects.filter(in_force=True).values_list("pk", "basis"))
    for _ in range(2):
        upgrade_stacks(team.project)
    unit = unit_of(team)
    shown = frame_values(team.project.stacks.get(sha256=unit.stack.sha256), 0)
    row, column = np.ogrid[1:41, 1:49]
    visible = (row - 15) ** 2 + (column - 20) ** 2 <= 144
    visible = visible if cosines[0] else visible.T[:, ::-1]
    assert np.array_equal(shown, frame_values(original, 0) * visible)
    assert unit.images[0].sha256 != before.images[0].sha256
    assert (unit.stack.pixels, unit.images[0].pixels) == (before.stack.pixels, before.images[0].pixels)
    assert set(Question.objects.filter(in_force=True).values_list("pk", "basis")) == questions
    assert (team.project.stacks.count(), owed_purges(team.project), outdated(team)) == (2, set(), [])


def test_the_worker_applies_a_shutter_with_its_search(team, stored_earlier, monkeypatch):
    original = stored_earlier(**CIRCLE)
    team.project.text_searches.all().delete()
    monkeypatch.setattr(reader_process, "read_text", lambda *_: [])
    search_everywhere()
    assert shown_as(team.project, original.sha256) == unit_of(team).stack.sha256 != original.sha256


def test_an_identifier_under_a_shutter_is_owed_a_purge(team, stored_earlier):
    original = stored_earlier([BurnedInText(text="DOE^JANE", kind="patient", box=[0, 32, 30, 6])], **CIRCLE)
    upgrade_stacks(team.project)
    assert owed_purges(team.project) == {original.sha256}


@pytest.mark.parametrize(("letter", "across"), [("L", 1), ("R", -1)])
def test_a_radiograph_gets_true_letters_and_a_mirrored_one_a_finding(team, stored_earlier, letter, across):
    stack = stored_earlier(**FILM, PatientOrientation=[letter, "F"])
    for _before_and_after in range(2):
        manifest = signed_in(team.lead).get(reverse("stack", args=["bench", stack.sha256])).json()
        assert (manifest["across"], manifest["down"]) == ([across, 0, 0], [0, 0, -1])
        upgrade_stacks(team.project)
    assert ["is mirrored" in each.message for each in outdated(team)] == [True] * (letter == "R")
    assert unit_of(team).stack == stack.reference


def test_a_shutter_that_was_not_kept_holds_the_series_until_it_is_waived(team, stored_earlier):
    stack = stored_earlier(ShutterShape="BITMAP", ShutterOverlayGroup=0x6000)
    with pytest.raises(InputError, match="series to import again in 1 case"):
        freeze(team.project, "1.0", public=True, provisional=True)
    assert "held back" in OutdatedStacks(team.project).why_held_back([stack.sha256])
    waive(team.project, "c1", outdated(team)[0].fingerprint, by=team.lead, reason="Nothing is under it.")
    assert not OutdatedStacks(team.project).why_held_back([stack.sha256])
