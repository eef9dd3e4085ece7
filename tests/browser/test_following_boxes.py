"""A box on one key image, seen on the others and on the stacks of its frame of reference."""

import io

import numpy as np
import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from PIL import Image
from playwright.sync_api import expect

from adjudication.benchmarks.workup.records import LesionImage
from adjudication.gold.questions import picture_subject
from adjudication.review.models import Answer
from cases.evidence import Reformat, Window
from cases.reformats import store_reformat
from cases.revisions import revise
from tests.browser.test_boxes import drag, finish, listed, reach_lesion
from tests.browser.test_linked_views import FLAIR, T2, block_unit
from tests.browser.volumes import Pane
from tests.review.marked import box

pytestmark = pytest.mark.browser


def with_coronal(team, unit):
    """A second key image: 48 mm square, centred on the origin, and 8 mm in front of it."""
    file = io.BytesIO()
    Image.new("L", (48, 48), 40).save(file, "PNG")
    place = {"origin": (-23.5, -8, 23.5), "across": (1, 0, 0), "down": (0, 0, -1), "pixel_size": 1}
    window = Window(level=90, width=180)
    taken = Reformat(stack=unit.stack.sha256, plane="coronal", window=window, columns=48, rows=48, **place)
    stack = team.project.stacks.get(sha256=unit.stack.sha256)
    picture = store_reformat(stack, taken, [SimpleUploadedFile("coronal.png", file.getvalue())])
    return unit.model_copy(update={"pictures": (*unit.pictures, picture)})


def ask_three_images(team, space="2.25.1"):
    flair = block_unit(team, 1, FLAIR, (1, 1), range(-20, 24, 4), frame_of_reference=space)
    flair = with_coronal(team, flair)
    t2 = block_unit(team, 2, T2, (0.5, 2), range(-22, 24, 2), frame_of_reference=space)
    asked = [LesionImage(image=picture_subject(unit, each)) for unit in (flair, t2) for each in unit.images]
    changes = {"evidence": (flair, t2), "lesion_images": tuple(asked)}
    record = team.case().revision.record.model_copy(update=changes)
    revise(team.case(), record, based_on=1, by=team.curator, reason="Three images.")
    return [("lesion", each.image) for each in asked]


@pytest.mark.parametrize("space", ["2.25.1", ""], ids=["shared", "unnamed"])
def test_boxes_follow_between_key_images_and_answer_only_their_own(team, visit, space):
    ask_three_images(team, space)
    reader = visit(team.first)
    assert reader.start()
    reach_lesion(reader)
    shown = Pane(reader.page, within=".viewer")
    drag(reader, (8, 12), (12, 20), FLAIR)
    expect(reader.page.locator("#marks .notice")).to_contain_text("Box 1 on MRI, Figure 1, image 1 lies")
    expect(reader.page.locator(".checklist [aria-current]")).to_be_in_viewport(ratio=0.9)
    reader.press("Delete")
    drag(reader, (28, 12), (40, 20), FLAIR)
    shown.says(note="")

    reader.press("1")
    shown.says(top="H", note="Dashed: from MRI, Figure 1, image 1")
    assert shown.millimetres_of("yellow", FLAIR) == pytest.approx([4, -2, 16, 2], abs=0.3)
    expect(listed(reader)).to_have_count(0)
    drag(reader, (30, 6), (36, 18), FLAIR)
    reader.press("s")
    shown.says(made="Coronal reformat", window="W 180 L 90")
    size = np.array([48, 41])
    assert shown.millimetres_of("yellow", size)[[1, 3]] == pytest.approx([-18, 2], abs=1)

    reader.press("m", "ArrowUp", "ArrowUp", "m")
    shown.says(slice="Key image · 12/23")
    found = shown.millimetres_of("yellow", T2)
    assert found == pytest.approx([4, -12, 16, -4], abs=0.3) if space else found is None
    reader.press("2")
    finish(reader)
    given = Answer.objects.filter(question__kind="lesion").values_list("question__subject", "value")
    assert [value for _, value in sorted(given)] == [[box(28, 12, 12, 8)], [box(30, 6, 6, 12)], "none"]


def test_a_ruling_shows_only_the_boxes_in_dispute_on_its_image(team, visit):
    flair, _, t2 = ask_three_images(team)
    agreed = {flair: [box(28, 12, 12, 8)], "reveal_order": [["u1", "u2"]]}
    team.read(team.first, agreed | {t2: "none"})
    team.read(team.second, agreed | {t2: "diffuse"})
    adjudicator = visit(team.adjudicator)
    assert adjudicator.start()
    reach_lesion(adjudicator)
    expect(adjudicator.page.locator("#marks li")).to_have_count(2)
    shown = Pane(adjudicator.page, within=".viewer")
    assert shown.extent_of("coloured") is None
    adjudicator.press("s")
    assert shown.millimetres_of("coloured", T2)[:2] == pytest.approx([4, -12], abs=2)
