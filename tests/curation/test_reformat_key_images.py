"""A key image that the browser has resampled from a stack."""

import io
import json

import numpy as np
import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from PIL import Image

from adjudication.purge.purging import purge
from adjudication.review.placing import picture_placement
from cases.blackouts import undo_blackout
from cases.intake.importing import import_images
from cases.stacks import frame_values
from cases.text_search.searching import pending_hashes
from tests.curation.test_editor_images import tab_with_series, unit_of, values_of
from tests.editor_tab import Tab
from tests.planted import slice_values, write_series

pytestmark = pytest.mark.django_db(transaction=True)

# The series has 48 columns from x = -24, 40 rows from y = -20, and 5 slices 4 mm apart.
CORONAL = {"plane": "coronal", "origin": [-24, 0, 16], "across": [1, 0, 0], "columns": 48}
SAGITTAL = {"plane": "sagittal", "origin": [15, -20, 16], "across": [0, 1, 0], "columns": 40}


def pick(tab, cut=CORONAL, grey=200, **changes):
    unit, png = unit_of(tab), io.BytesIO()
    Image.new("L", (cut["columns"], 17), grey).save(png, "PNG")
    common = {"down": [0, 0, -1], "pixel_size": 1, "rows": 17, "window": {"level": 400, "width": 800}}
    sent = {"stack": unit.stack.sha256} | common | cut | changes
    return tab.save(f"reformat:{unit.id}:{json.dumps(sent)}", [SimpleUploadedFile("r.png", png.getvalue())])


def test_it_replaces_the_automatic_image_says_where_it_came_from_and_waits_for_the_search(team, tmp_path):
    tab = tab_with_series(team, tmp_path)
    pick(tab, slab=10, projection="maximum")

    (picture,) = unit_of(tab).images
    stack, taken = team.project.stacks.get(), picture.reformat
    assert (taken.stack, taken.plane, taken.slab, picture.key) == (stack.sha256, "coronal", 10, None)
    assert taken.frame_of_reference == stack.manifest.frame_of_reference != ""
    assert picture.sha256 in pending_hashes(team.project)


@pytest.mark.parametrize(
    "changes",
    [{"stack": "0" * 64}, {"rows": 18}, {"down": [1, 0, 0]}, {"slab": 5}, {"pixel_size": 0}, {"plane": "x"}],
)
def test_one_that_does_not_fit_its_description_or_the_stack_is_refused(team, tmp_path, changes):
    tab = tab_with_series(team, tmp_path)
    before = tab.draft.record
    assert pick(tab, **changes)["refusal"]
    assert tab.draft.record == before


def test_a_box_on_it_has_a_place_in_the_patient_and_a_side(team, tmp_path):
    tab = tab_with_series(team, tmp_path)
    pick(tab)
    pick(tab, SAGITTAL, grey=201)
    pick(tab, SAGITTAL, grey=202, slab=30, projection="maximum")
    unit, box = unit_of(tab), {"x": 2, "y": 3, "width": 5, "height": 3}

    places = [picture_placement(team.project, unit, each) for each in unit.images]

    assert [each.in_patient(box).centre for each in places[:2]] == [(-20, 0, 12), (15, -16, 12)]
    assert [each.side_of(box, unit) for each in places] == ["right", "left", None]


def test_a_blackout_of_its_stack_covers_all_that_could_show_the_box_and_nothing_else(team, tmp_path):
    tab = tab_with_series(team, tmp_path)
    pick(tab, origin=[-24, -18, 16])
    pick(tab, grey=201)
    pick(tab, grey=202, slab=36, projection="maximum")
    before = unit_of(tab)

    tab.save(f"black-out:{before.stack.sha256}:[10,0,6,4]")

    unit = unit_of(tab)
    assert unit.images[1].sha256 == before.images[1].sha256
    assert {each.reformat.stack for each in unit.images} == {unit.stack.sha256}
    for at in (0, 2):
        values = values_of(unit.images[at])
        assert not values[:, 9:17].any()
        assert np.all(values[:, :5] == 200 + at)
        assert np.all(values[:, 21:] == 200 + at)
        with pytest.raises(FileNotFoundError):
            values_of(before.images[at])
    assert team.project.stacks.get().sha256 == unit.stack.sha256


def test_a_blackout_on_it_goes_through_the_stack_if_it_faces_the_slices(team, tmp_path):
    tab = tab_with_series(team, tmp_path)
    pick(tab)
    pick(tab, grey=201, plane="axial", origin=[-20, -10, 8], down=[0, 1, 0], slab=16, projection="maximum")
    before = unit_of(tab)

    tab.save(f"black-out:{before.images[0].sha256}:[2,3,5,4]")
    assert unit_of(tab).stack == before.stack
    tab.save(f"black-out:{before.images[1].sha256}:[2,3,5,4]")

    expected = slice_values(0)
    expected[13:17, 6:11] = 0
    assert np.array_equal(frame_values(team.project.stacks.get(), 0), expected)
    assert not any(values_of(each)[3:7, 2:7].any() for each in unit_of(tab).images)


def published(team, tmp_path):
    import_images(team.project, "c1", write_series(tmp_path / "series"))
    tab = Tab(team.curator, team.case())
    pick(tab, origin=[-24, -18, 16])
    tab.save(f"accept:{unit_of(tab).id}")
    tab.publish()
    return team.case().revision.record.evidence[-1]


def test_undoing_the_blackout_brings_it_back_and_purging_deletes_it(team, tmp_path):
    unit = published(team, tmp_path)
    tab, action = Tab(team.curator, team.case()), f"black-out:{unit.stack.sha256}:[10,0,6,4]"
    tab.save(action)
    undo_blackout(team.project.blackouts.get(part_of=None).pk, by=team.curator)
    assert team.case().revision.record.evidence[-1] == unit

    tab.save("refresh")
    tab.save(action)
    purge(team.project, image=unit.stack.sha256, reason="A name.", by=team.lead)

    assert not values_of(team.case().revision.record.evidence[-1].images[0])[:, 10:16].any()
    with pytest.raises(FileNotFoundError):
        values_of(unit.images[0])


def test_it_goes_when_its_stack_is_purged_outright(team, tmp_path):
    unit = published(team, tmp_path)
    tab = Tab(team.curator, team.case())
    tab.save(f"remove-unit:{unit.id}")
    tab.publish()

    purge(team.project, image=unit.stack.sha256, reason="The wrong patient.", by=team.lead)

    assert unit.stack.sha256 not in str(list(team.case().revisions.values_list("data")))
    with pytest.raises(FileNotFoundError):
        values_of(unit.images[0])
