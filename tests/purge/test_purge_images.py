"""Rule 3's exception: purging burned-in text, or a whole image."""

import gzip
from dataclasses import replace

import pytest
from django.conf import settings
from django.urls import reverse

from adjudication.gold.case_data import Mark
from adjudication.purge.images import waiting_images
from adjudication.purge.purging import purge
from adjudication.releases.freezing import freeze
from adjudication.releases.stored import write_folder
from adjudication.releases.verification import verify_release
from adjudication.review import queue, submitting
from adjudication.review.models import Answer
from adjudication.trajectories.models import Trajectory
from cases import drafts
from cases.blackouts import black_out
from cases.removed_images import still_stored
from cases.revisions import revise
from cases.stacks import frame_header, store_stack
from projects.models import Role
from projects.storage import stored_blobs
from scoring.errors import InputError
from tests import factories
from tests.purge.test_purge_text import REASON, gold
from tests.stacks import found_stack, ramp, stack_unit


def change(team, record):
    case = team.case()
    revise(case, record, based_on=case.revision.number, by=team.curator, reason="Edited.")


def with_stack(team):
    record = team.case().revision.record
    unit = stack_unit(team.project, ramp() + 17)
    change(team, record.model_copy(update={"evidence": (unit, *record.evidence[1:])}))
    return unit


def blacked_out(team, sha256, box):
    drafts.start_change(team.case(), by=team.curator)
    return black_out(sha256, [box], by=team.curator).replacement


def read_everything(team, image):
    """The first reader marks the image."""
    team.set_protocol(depth="full")
    team.import_run()
    read = queue.next_read(team.first, Role.READER)
    submitting.give_impression(read, "Tumour")
    replies = factories.replies(read)
    replies[read.questions.get(kind="laterality").pk].marks = [Mark(evidence="u1", image=image, x=6, y=6)]
    submitting.submit(read, submitting.Submission(replies=replies))
    team.read(team.second)
    team.read_twice()


def pinned():
    return [each for turn in Trajectory.objects.get().record.turns for s in turn.shown for each in s.pictures]


def marked():
    return [(mark["image"], mark["pixels"]) for answer in Answer.objects.all() for mark in answer.marks]


def stack_files(team, sha256):
    return list((settings.WORKUP_HOME / f"files/stacks/{team.project.pk}/{sha256}").glob("*"))


@pytest.mark.parametrize("is_stack", [False, True])
def test_the_last_copy_takes_the_originals_place_everywhere(team, tmp_path, is_stack):
    unit = with_stack(team) if is_stack else team.case().revision.record.evidence[0]
    original, old_picture = (unit.stack or unit.pictures[0]).sha256, unit.pictures[0].sha256
    read_everything(team, original)
    freeze(team.project, "1.0", provisional=False)
    half_clean = blacked_out(team, original, (0, 0, 3, 3))
    clean = blacked_out(team, half_clean, (4, 4, 3, 3))
    before = gold(team)
    assert ({row[1] for row in before}, pinned()) == ({"agreed"}, [old_picture])
    (waiting,) = (each for each in waiting_images(team.project) if each["replacement"])
    assert (waiting["image"], waiting["replacement"], waiting["cases"]) == (original, clean, ["c1"])

    report = purge(team.project, image=original, reason=REASON, by=team.lead)

    record = team.case().revision.record
    now = record.evidence[0].stack or record.evidence[0].pictures[0]
    assert (record, now.sha256) == (team.case().draft.record, clean)
    assert (report["releases"], report["labels_changed"], gold(team)) == (["1.0"], 0, before)
    assert (pinned(), marked()) == ([waiting["after"]], [(clean, now.pixels)])
    assert not {original, half_clean, old_picture} & set(stored_blobs())
    assert stack_files(team, original) == stack_files(team, half_clean) == []
    assert not still_stored(team.project).exists()
    write_folder(freeze(team.project, "1.1", provisional=False), tmp_path / "out")
    verify_release(tmp_path / "out")


def test_a_file_that_another_project_shows_stays_for_it_alone(team, tmp_path, client):
    other = factories.Team.create(tmp_path, "other")
    original = team.case().revision.record.evidence[0].pictures[0].sha256
    blacked_out(team, original, (0, 0, 3, 3))
    purge(team.project, image=original, reason=REASON)
    for each, status in ((team, 404), (other, 200)):
        client.force_login(each.lead.user)
        assert client.get(reverse("thumbnail", args=[each.project.slug, original])).status_code == status


@pytest.mark.parametrize("is_stack", [False, True])
def test_an_image_that_was_taken_out_is_purged_outright(team, client, tmp_path, is_stack):
    unit = with_stack(team) if is_stack else team.case().revision.record.evidence[0]
    image = (unit.stack or unit.pictures[0]).sha256
    read_everything(team, image)
    freeze(team.project, "1.0", provisional=False)
    with pytest.raises(InputError, match="not waiting"):
        purge(team.project, image=image, reason=REASON)
    record = team.case().revision.record
    emptied = unit.model_copy(update={"pictures": (), "stack": None, "text": "Normal."})
    change(team, record.model_copy(update={"evidence": (emptied, *record.evidence[1:])}))
    team.read_twice()
    freeze(team.project, "1.1", provisional=False)
    before = gold(team)
    assert ("image_reading", "agreed") in [row[:2] for row in before]

    client.force_login(team.lead.user)
    url = reverse("purge", args=["bench"])
    assert image in client.get(url).text
    assert "Release 1.0 will be withdrawn" in client.post(url, {"image": image}).text
    client.post(url, {"image": image, "releases": "1.0", "reason": "A face.", "confirm": ""})

    assert image not in client.get(url).text
    assert (gold(team), pinned(), marked(), stack_files(team, image)) == (before, [], [], [])
    assert unit.pictures[0].sha256 not in set(stored_blobs())
    assert "This picture was purged" in client.get(reverse("revisions", args=["bench", team.case().pk])).text
    write_folder(team.project.releases.get(version="1.1"), tmp_path / "out")
    verify_release(tmp_path / "out")


def test_a_dicom_header_that_holds_a_purged_text_is_deleted(team):
    for volume, header in ((ramp(), b"\x08\0>\x10LO\x0a\0T1 Okonkwo"), (ramp() + 1, b"T1")):
        store_stack(
            team.project,
            replace(found_stack(volume), header=lambda frame, header=header: gzip.compress(header)),
        )
    purge(team.project, text="Okonkwo", reason=REASON)
    assert [bool(frame_header(stack, 2)) for stack in team.project.stacks.order_by("pk")] == [False, True]
