import io
import json

import pytest
from django.contrib.messages import get_messages
from django.urls import reverse
from PIL import ExifTags, Image

from adjudication.gold.case_data import StoredMark
from adjudication.gold.midline import assumed_midline, stack_midline
from adjudication.review import queue
from adjudication.review.models import Answer, Ruling
from adjudication.review.room import room_context
from cases.evidence import Evidence
from cases.formats.pictures import picture_of_png
from cases.imaging.manifest import Frame
from cases.pictures import store_picture
from cases.revisions import revise
from projects.models import Role
from tests.release_files import document
from tests.review.marked import give_stack, mark_on, marked_body, start, submit_marked
from tests.stacks import found_stack, ramp


@pytest.fixture
def units(team):
    return give_stack(team, pixel_size=(1, 2))


def replace_picture(team, picture, **options):
    """Figure 2 gets another file."""
    buffer = io.BytesIO()
    picture.save(buffer, "PNG", **options)
    case = team.case()
    first, second, third = case.revision.record.evidence
    stored = store_picture(team.project, picture_of_png(buffer.getvalue()))
    second = second.model_copy(update={"pictures": (stored,)})
    record = case.revision.record.model_copy(update={"evidence": (first, second, third)})
    revise(case, record, based_on=case.revision.number, by=team.curator, reason="Another file.")
    return second


def test_marks_are_released_with_their_answers_and_never_as_gold(team, units, command, tmp_path):
    stack, plain, _ = units
    submit_marked(start(team.first), [mark_on(stack, 40.5, 10.5, 10, 4), mark_on(stack, 1, 1, frame=4)])
    submit_marked(start(team.second), [mark_on(plain, 6, 2)])
    out = tmp_path / "out"
    command("release", "bench", "1", "--out", out)

    labels = document(out, "labels.jsonl")
    assert labels == command("gold", "bench")["labels"]
    assert team.labels()["laterality", None]["state"] == "agreed"
    assert [row for row in labels if "marks" in row] == []
    box, off_key, point = (mark for row in document(out, "answers.jsonl") for mark in row["marks"])
    assert box == mark_on(stack, 40.5, 10.5, 10, 4) | {
        "patient": {
            "centre": [13, 24, 10],
            "corners": [[8, 20, 10], [18, 20, 10], [18, 28, 10], [8, 28, 10]],
        },
        "pixels": stack.stack.pixels,
        "stretch": [1, 2],
    }
    with Image.open(out / "images/c1" / stack.pictures[0].name) as picture:
        assert picture.size == (64, 96)
    assert off_key["patient"] == {"centre": [-31.5, 1, 20], "corners": []}
    assert (point["patient"], point["x"]) == (None, 6)
    assert "were not adjudicated" in (out / "README.md").read_text()
    command("verify_release", out)


@pytest.mark.parametrize(("kind", "other"), [("laterality", "right"), ("region", "Frontal lobe")])
def test_a_rulings_marks_stay_with_the_ruling(team, units, kind, other):
    submit_marked(start(team.first), [mark_on(units[0], 50, 1)])
    submit_marked(start(team.second), [mark_on(units[0], 5, 1)], {kind: other})
    submit_marked(start(team.adjudicator, Role.ADJUDICATOR), [mark_on(units[0], 51, 1)], on=kind)
    assert [mark["x"] for mark in Ruling.objects.get().marks] == [51]
    assert [row for row in team.labels().values() if "marks" in row] == []


def test_marks_go_with_the_region_when_the_side_is_not_asked(team, units):
    team.set_protocol(case_kinds=("usable", "region"), readers=1)
    submit_marked(start(team.first), [mark_on(units[0], 50, 1)], on="region")
    assert [mark["x"] for mark in Answer.objects.get(question__kind="region").marks] == [50]


def test_an_adjudicators_marks_outlive_a_question_that_they_pass_over(team, units):
    team.read(team.first)
    team.read(team.second, {"laterality": "right", "diagnosis": "Abscess"})
    submit_marked(start(team.adjudicator, Role.ADJUDICATOR), [mark_on(units[0], 51, 1)], {"laterality": None})
    assert [(each.question.kind, len(each.marks)) for each in Ruling.objects.all()] == [("diagnosis", 1)]


def test_only_an_adjudicator_of_the_location_or_diagnosis_gets_readers_marks(team, units, client):
    submit_marked(start(team.first), [mark_on(units[0], 43.21, 1)])
    read = queue.next_read(team.second, Role.READER)
    client.force_login(team.second.user)
    for _ in ("first impression", "room"):
        page = client.get(reverse("read", args=["bench", read.pk])).text
        assert "Mark the lesion" in page
        assert "43.21" not in page
        start(team.second)
    submit_marked(read, [mark_on(units[0], 5, 1)], {"diagnosis": "Abscess"})

    context = room_context(start(team.adjudicator, Role.ADJUDICATOR))
    said = {answer.reader: answer.value for answer in context["steps"][0].answers}
    by_diagnosis = {said[f"Reader {mark.pop('reader')}"]: mark for mark in context["state"]["marks"]}
    assert by_diagnosis == {"Glioblastoma": mark_on(units[0], 43.21, 1), "Abscess": mark_on(units[0], 5, 1)}

    other = room_context(
        queue.rule_again(team.adjudicator, team.case().questions.get(kind="supported", in_force=True))
    )
    assert (other["marking"], other["state"]["marks"]) == (None, [])


def test_bad_marks_are_left_out_and_said_to_be_and_cost_nothing_else(team, units, client):
    stack, plain, _ = units
    good = mark_on(stack, 60, 40, 4.2, 8)
    bad = [
        *(
            good | change
            for change in ({"evidence": "u2"}, {"evidence": "\0"}, {"image": "0" * 64}, {"frame": 5})
        ),
        *(good | {"x": x} for x in (-1, 61, float("nan"), float("inf"), "left", None)),
        good | {"height": 9},
        mark_on(plain, 9, 1),
        mark_on(plain, 1, 1, frame=1),
        "a mark",
    ]
    read = start(team.first)
    client.force_login(team.first.user)
    body = json.dumps(marked_body(read, [*bad, *[good] * 40]))
    for route in ("draft", "submit"):
        response = client.post(reverse(route, args=["bench", read.pk]), body, content_type="application/json")
        assert response.status_code == 200
    assert "without 18 marks" in str(*get_messages(response.wsgi_request))
    assert read.answers.count() == read.questions.count() + 1
    assert [mark["width"] for mark in Answer.objects.get(question__kind="laterality").marks] == [4] * 36


def test_marks_follow_a_picture_that_is_saved_again_and_turn_with_its_exif(team, units):
    team.set_protocol(readers=1)
    picture, exif = Image.new("L", (40, 10)), Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    unit = replace_picture(team, picture, exif=exif)
    assert submit_marked(start(team.first), [mark_on(unit, 5, 30), mark_on(unit, 30, 5)]) == 1
    again = replace_picture(team, picture, exif=exif, compress_level=0).pictures[0]
    assert again.sha256 != unit.pictures[0].sha256
    [mark] = map(StoredMark.model_validate, Answer.objects.get(question__kind="laterality").marks)
    assert (mark.y, mark.found_in(team.case().revision.record)[1]) == (30, again.sha256)


def side_at(midline, frame, x):
    leftwards = midline.origins[frame] + x * midline.per_x
    return "left" if leftwards > midline.high else "right" if leftwards < midline.low else None


def positions(*lefts):
    return tuple(Frame(position=(left, 0, 0)) for left in lefts)


SAGITTAL = {"across": (0, 1, 0), "down": (0, 0, -1)}


@pytest.mark.parametrize(
    ("geometry", "sides"),
    [
        ({}, {(0, 10): "right", (0, 34): None, (0, 50): "left"}),
        ({"across": (-1, 0, 0), "frames": positions(32)}, {(0, 10): "left", (0, 50): "right"}),
        (SAGITTAL | {"frames": positions(60, 2, -60)}, {(0, 1): "left", (1, 1): None, (2, 60): "right"}),
        (SAGITTAL | {"frames": positions(30)}, {(0, 1): None}),
        # A head that lies 20 mm off centre, and then a field that covers the left side alone.
        ({"pixel_size": (4, 4), "frames": positions(-106)}, {(0, 28): "right", (0, 36): "left"}),
        ({"frames": positions(20)}, {(0, 2): None, (0, 60): "left"}),
        ({"across": (-1, 0, 0), "frames": (Frame(),)}, {(0, 10): "left", (0, 32): None}),
    ],
)
def test_the_midline_comes_from_the_geometry(geometry, sides):
    midline = stack_midline(Evidence(id="u1", key="1"), found_stack(ramp(), **geometry).manifest)
    assert {place: side_at(midline, *place) for place in sides} == sides
    assert not midline.assumed


def test_a_convention_is_assumed_only_for_axial_and_coronal_images():
    views = ("Axial", "coronal oblique", "Sagittal", "axial and sagittal", "")
    found = [assumed_midline(Evidence(id="u1", key="1", view=view), 100, 1) for view in views]
    assert [each and (each.assumed, side_at(each, 0, 80)) for each in found] == [(True, "left")] * 2 + [
        None
    ] * 3
