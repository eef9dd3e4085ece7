"""Key images, blacking out and confirming, in the editor."""

import io
import json

import numpy as np
import pytest
from django.core.files.storage import default_storage
from django.core.files.uploadedfile import SimpleUploadedFile
from PIL import Image

from adjudication.purge.purging import purge
from cases import drafts
from cases.intake.importing import import_images
from cases.project_checks import findings_for
from cases.removed_images import owed_purges
from cases.stacks import frame_values
from projects.storage import open_blob
from tests.editor_tab import Tab
from tests.planted import slice_values, write_series

# Unused images are deleted once the save has committed.
pytestmark = pytest.mark.django_db(transaction=True)


def tab_with_series(team, tmp_path, **tags):
    tab = Tab(team.curator)
    import_images(team.project, tab.draft.key, write_series(tmp_path / "series", **tags))
    assert "conflict" not in tab.save("refresh")
    return tab


def unit_of(tab):
    return tab.draft.record.evidence[-1]


def values_of(picture):
    with open_blob(picture.sha256) as file:
        return np.asarray(Image.open(file))


def pick(tab, frame, level=300, width=200):
    return tab.save(
        f"key-image:u1:{json.dumps({'frame': frame, 'window': {'level': level, 'width': width}})}"
    )


def checks(tab):
    return [each.check for each in findings_for(tab.draft.project, tab.draft.checked_as, tab.draft.record)]


def test_picked_key_images_replace_the_automatic_one_and_keep_their_windows(team, tmp_path):
    tab = tab_with_series(team, tmp_path)
    assert checks(tab).count("proposed") == 2

    pick(tab, 4)
    pick(tab, 1, level=100, width=50)
    tab.save("accept:u1")

    first, second = unit_of(tab).images
    assert (first.key.frame, second.key.frame) == (4, 1)
    assert np.abs(values_of(first) - np.clip((slice_values(4) - 200.0) / 200, 0, 1) * 255).max() <= 0.5
    assert np.abs(values_of(second) - np.clip((slice_values(1) - 75.0) / 50, 0, 1) * 255).max() <= 0.5
    assert "proposed" not in checks(tab)


def test_correcting_a_proposal_confirms_it(team, tmp_path):
    tab = tab_with_series(team, tmp_path)
    tab.save(u1__findings="A lesion.")
    assert unit_of(tab).proposed
    tab.save(u1__acquisition="STIR")
    assert not unit_of(tab).proposed


def test_a_refresh_never_drops_what_was_typed(team, tmp_path):
    tab = Tab(team.curator)
    import_images(team.project, tab.draft.key, write_series(tmp_path / "series"))

    assert "conflict" not in tab.save("refresh", history="Headache.")

    assert (tab.draft.record.history, unit_of(tab).stack.frames) == ("Headache.", 5)


@pytest.mark.parametrize(
    "action",
    [
        'key-image:u1:{"frame":5,"window":{"level":1,"width":1}}',
        'key-image:u1:{"frame":0,"window":{"level":1,"width":0}}',
        "key-image:u7:{}",
        "confirm:u7",
        "black-out:STACK:[100,100,5,5]",
        "black-out:STACK:[0,0,1e999,5]",
        "black-out:STACK:nonsense",
        f"black-out:{'0' * 64}:[0,0,5,5]",
    ],
)
def test_an_action_that_makes_no_sense_is_explained_and_changes_nothing(team, tmp_path, action):
    tab = tab_with_series(team, tmp_path)
    before = tab.draft.record
    assert tab.save(action.replace("STACK", unit_of(tab).stack.sha256))["problems"]
    assert tab.draft.record == before


def test_unconfirmed_images_block_the_case_and_cannot_be_waived(team, tmp_path):
    tab = tab_with_series(team, tmp_path, BurnedInAnnotation="YES")
    tab.save(history="Headache.", diagnosis="Meningioma")
    (finding,) = (f for f in findings_for(team.project, tab.draft.checked_as, tab.draft.record) if f.blocks)

    tab.save(f"waive:{finding.fingerprint}", **{f"reason-{finding.fingerprint}": "No time."})
    assert "Confirm first" in pick(tab, 0)["problems"][0]
    assert drafts.obstacles(tab.draft) == [finding.message]

    tab.save("confirm:u1")
    assert drafts.obstacles(tab.draft) == []
    assert unit_of(tab).can_be_requested
    assert team.project.events.get(action="images.confirmed").actor == team.curator


@pytest.mark.parametrize("photometric", ["MONOCHROME2", "MONOCHROME1"])
def test_a_blackout_goes_through_every_frame_and_leaves_no_original(team, tmp_path, photometric):
    tab = tab_with_series(team, tmp_path, PhotometricInterpretation=photometric)
    pick(tab, 3, level=400, width=100)
    old = unit_of(tab)

    tab.save(f"black-out:{old.stack.sha256}:[10.5,20.2,5,3]")

    stack, box = team.project.stacks.get(), np.s_[20:24, 10:16]
    for frame in range(5):
        expected = slice_values(frame)
        expected[box] = expected.max() if photometric == "MONOCHROME1" else 0
        assert np.array_equal(frame_values(stack, frame), expected)
    (key,) = unit_of(tab).images
    assert key.key == old.images[0].key
    assert not values_of(key)[box].any()
    assert not default_storage.exists(f"stacks/{team.project.pk}/{old.stack.sha256}/frame-0")
    with pytest.raises(FileNotFoundError):
        values_of(old.images[0])
    assert not owed_purges(team.project)


def test_the_original_of_an_open_cases_picture_waits_for_the_purge(team):
    tab = Tab(team.curator, team.case())
    original = tab.draft.record.evidence[0].images[0]
    for box in ("[0,0,2,2]", "[3,3,2,2]"):
        tab.save(f"black-out:{tab.draft.record.evidence[0].images[0].sha256}:{box}")

    clean = tab.draft.record.evidence[0].images[0]
    expected = values_of(original).copy()
    expected[0:2, 0:2] = expected[3:5, 3:5] = 0
    assert np.array_equal(values_of(clean), expected)
    assert team.case().revision.record == tab.draft.record
    assert not drafts.is_stale(tab.draft)
    assert owed_purges(team.project) == {original.sha256}


def test_a_discarded_draft_takes_its_images_along_unless_another_holds_them(team, tmp_path):
    tabs = [tab_with_series(team, tmp_path) for _ in range(2)]
    photo = io.BytesIO()
    Image.new("RGB", (9, 9), "olive").save(photo, "PNG")
    tabs[0].save("add-pictures:", [SimpleUploadedFile("face.png", photo.getvalue())])
    (face,) = unit_of(tabs[0]).images

    drafts.discard(tabs[0].draft, by=team.curator, seen=tabs[0].draft.version)
    assert team.project.stacks.exists()
    with pytest.raises(FileNotFoundError):
        values_of(face)

    tabs[1].save("remove-unit:u1")
    assert not team.project.stacks.exists()


def test_a_box_on_a_key_image_blacks_out_the_stack_behind_it(team, tmp_path):
    tab = tab_with_series(team, tmp_path, PixelSpacing=[2, 1])
    (old,) = unit_of(tab).images
    assert values_of(old).shape == (80, 48)

    tab.save(f"black-out:{old.sha256}:[10,40,6,8]")

    expected = slice_values(0)
    expected[20:24, 10:16] = 0
    assert np.array_equal(frame_values(team.project.stacks.get(), 0), expected)
    assert unit_of(tab).images[0].key == old.key


def test_the_same_export_again_does_not_bring_back_what_was_blacked_out(team, tmp_path):
    tab = tab_with_series(team, tmp_path)
    Image.new("RGB", (9, 9), "olive").save(tmp_path / "series" / "photo.png")
    import_images(team.project, tab.draft.key, tmp_path / "series")
    tab.save("refresh")
    series, photo = tab.draft.record.evidence
    for original in (series.stack, photo.images[0]):
        tab.save(f"black-out:{original.sha256}:[0,0,5,5]")
    clean = tab.draft.record

    import_images(team.project, tab.draft.key, tmp_path / "series")

    assert tab.draft.record == clean
    assert team.project.stacks.get().sha256 == clean.evidence[0].stack.sha256 != series.stack.sha256
    for original in (*series.images, *photo.images):
        with pytest.raises(FileNotFoundError):
            values_of(original)


def test_a_series_that_another_case_has_is_noticed_whatever_its_key_image(team, tmp_path):
    tab = tab_with_series(team, tmp_path)
    import_images(team.project, "c1", tmp_path / "series")
    pick(tab, 0)
    assert "same_image" in checks(tab)


def test_an_open_draft_takes_in_a_commands_stack_and_going_back_deletes_none(team, tmp_path):
    tab = Tab(team.curator, team.case())
    import_images(team.project, "c1", write_series(tmp_path / "a"))
    tab.save("add-unit", history="A week of headache.")

    tab.save("take-in")

    record = tab.draft.record
    assert record.history == "A week of headache."
    assert [unit.stack.frames for unit in record.evidence if unit.stack] == [5]
    assert len(set(record.keys.values())) == len(record.evidence)

    drafts.discard(tab.draft, by=team.curator, seen=tab.draft.version)
    drafts.start_change(team.case(), by=team.curator, back_to=team.case().revisions.get(number=1))
    assert np.array_equal(frame_values(team.project.stacks.get(), 4), slice_values(4))


def test_a_purge_finishes_a_blackout_that_was_made_in_the_editor(team, tmp_path):
    import_images(team.project, "c1", write_series(tmp_path / "series"))
    tab = Tab(team.curator, team.case())
    old = unit_of(tab)
    tab.save(f"black-out:{old.images[0].sha256}:[0,0,5,5]")

    purge(team.project, image=old.stack.sha256, reason="A name in the corner.", by=team.lead)
    import_images(team.project, "c1", tmp_path / "series")

    assert team.case().revision.record.evidence == tab.draft.record.evidence
    assert not frame_values(team.project.stacks.get(), 0)[:5, :5].any()
    with pytest.raises(FileNotFoundError):
        values_of(old.images[0])
