"""What the pages of readers and adjudicators hold of boxes round lesions."""

import json
import re

import pytest
from django.urls import reverse

from adjudication.review import queue, submitting
from adjudication.review.box_words import how_boxes_differ
from adjudication.review.room import room_context
from adjudication.review.training import set_training_case
from projects.models import Role
from tests.factories import complete, member
from tests.review.marked import ask_for_boxes, box, give_stack, mark_on, start, submit_marked

PROPOSAL = box(41.37, 12.59, 9.83, 7.61)
ONE, OTHER = box(40, 10, 10, 20), box(50, 35, 8, 8)


def url(name, *args):
    return reverse(name, args=["bench", *args])


def drawn(page):
    found = re.findall(r'<rect x="(\d+)" y="(\d+)" width="(\d+)" height="(\d+)"', page)
    return [box(*map(int, numbers)) for numbers in found]


@pytest.fixture
def unit(team):
    unit = give_stack(team)[0]
    ask_for_boxes(team, unit, proposal=(PROPOSAL,))
    return unit


def test_the_curators_proposal_never_reaches_a_reader(team, unit, client):
    client.force_login(team.first.user)
    read = queue.next_read(team.first, Role.READER)
    replies = [client.get(url("read", read.pk))]
    submitting.give_impression(read, "")
    replies.append(room := client.get(url("read", read.pk)))
    for route in ("draft", "ahead"):
        replies.append(client.post(url(route, read.pk), json.dumps({"replies": {}}), "application/json"))
    complete(read, {"lesion": [ONE]})
    replies.append(own := client.get(url("own-read", read.pk)))
    replies.append(amending := client.post(url("amendment", read.pk), {"reason": "A slip."}, follow=True))

    assert {reply.status_code for reply in replies} == {200}
    assert all('data-widget="boxes"' in reply.text for reply in (room, amending))
    assert drawn(own.text) == [ONE]
    assert "40,10" not in own.text
    for address in (url("case", team.case().pk), url("api-checks"), url("api-gold")):
        assert client.get(address).status_code == 403
    assert [number for reply in replies for number in PROPOSAL.values() if str(number) in reply.text] == []


def test_a_trainee_sees_their_boxes_and_the_gold_ones_on_the_picture(team, unit, client):
    team.set_protocol(lesion_overlap=0.9)
    team.read_twice({"lesion": [ONE]})
    set_training_case(team.case(), True, by=team.lead)
    team.set_protocol(training_first=True)
    near = ONE | {"x": 41}
    trainee = member(team.project, "Trainee", Role.READER)
    read = team.read(trainee, {"lesion": [near | {"first_slice": 2, "last_slice": 4}]})
    client.force_login(trainee.user)
    page = client.get(url("feedback", read.pk)).text
    assert drawn(page) == [near, ONE]
    assert "1 box, over slices 2 to 4" in page
    assert (page.count(">Differs<"), "41.37" in page) == (1, False)
    assert client.get(re.search('<image href="(.*?)"', page)[1]).status_code == 200


def test_a_dispute_on_boxes_alone_shows_words_and_the_earlier_marks(team, unit):
    submit_marked(start(team.first), [mark_on(unit, 44, 20)], {"lesion": [ONE]})
    team.read(team.second, {"lesion": "diffuse"})
    context = room_context(start(team.adjudicator, Role.ADJUDICATOR))
    [step] = context["steps"]
    assert sorted(answer.lines[0][0].text for answer in step.answers) == ["1 box", "Diffuse"]
    assert step.why_here == "One reader drew boxes, and another said “diffuse”."
    assert not context["marking"]["draws"]
    assert [(mark["x"], mark["y"]) for mark in context["state"]["marks"]] == [(44, 20)]


def test_a_dispute_on_the_side_shows_the_boxes_on_which_the_readers_agree(team):
    unit = give_stack(team, pixel_size=(1, 2))[0]
    ask_for_boxes(team, unit)
    team.read(team.first, {"lesion": [ONE]})
    team.read(team.second, {"lesion": [ONE], "laterality": "right"})
    context = room_context(start(team.adjudicator, Role.ADJUDICATOR))
    assert [step.kind.name for step in context["steps"]] == ["laterality"]
    assert context["state"]["marks"] == [mark_on(unit, 40, 5, 10, 10, reader=number) for number in (1, 2)]


@pytest.mark.parametrize(
    ("values", "reason"),
    [
        (["diffuse", "none"], "One reader said “not visible here”, and another said “diffuse”."),
        ([[ONE], [ONE, OTHER]], "The readers boxed different numbers of lesions."),
        ([[ONE], [OTHER]], "The readers' boxes are in different places, or overlap too little."),
        ([[ONE]], ""),
    ],
)
def test_the_reason_for_a_dispute_is_in_plain_words(values, reason):
    assert how_boxes_differ(values) == reason
