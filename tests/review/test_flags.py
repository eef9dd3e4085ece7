"""A flag that is typed in the room reaches the curator once, in its latest words."""

import pytest
from django.urls import reverse

from adjudication.curation.concerns import close_concern
from adjudication.review import amendments, queue
from adjudication.review.models import Concern, Read
from adjudication.review.replies import Submission
from projects.models import Role
from tests import factories


def type_flag(read, text, **more):
    question = read.questions.get(kind="laterality")
    draft = {str(question.pk): {"basis": question.basis, "concern": text, **more}}
    Read.objects.filter(pk=read.pk).update(draft=draft)


def leave(client, read, route="leave", **fields):
    client.force_login(read.member.user)
    assert client.post(reverse(route, args=["bench", read.pk]), fields).status_code == 302


def flags():
    return list(Concern.objects.order_by("pk").values_list("text", "about"))


@pytest.fixture
def read(team, client):
    read = queue.next_read(team.first, Role.READER)
    type_flag(read, "Flipped? ")
    leave(client, read)
    assert flags() == [("Flipped?", "case")]
    return read


@pytest.mark.parametrize("is_skipped", [False, True])
@pytest.mark.parametrize(
    ("text", "more", "left"),
    [
        ("Flipped? ", {}, [("Flipped?", "case")]),
        ("Figure 2 is flipped.", {}, [("Figure 2 is flipped.", "case")]),
        ("Flipped?", {"about_instructions": True}, [("Flipped?", "instructions")]),
        ("", {}, []),
    ],
)
def test_an_edit_replaces_what_was_sent(team, client, read, is_skipped, text, more, left):
    if is_skipped:
        leave(client, read, skip="")
        read = queue.next_read(team.first, Role.READER)
    type_flag(read, text, **more)
    leave(client, read)
    assert flags() == left


def test_a_closed_flag_stays_on_record_and_only_new_words_are_raised(team, client, read):
    close_concern(team.curator, Concern.objects.get().pk)
    leave(client, read)
    assert flags() == [("Flipped?", "case")]
    type_flag(read, "Still flipped.")
    leave(client, read, "recuse", reason="My patient.")
    assert flags() == [("Flipped?", "case"), ("Still flipped.", "case")]


def test_a_stale_page_does_not_close_words_that_it_never_showed(team, client, read):
    close = reverse("close-concern", args=["bench", Concern.objects.get().pk])
    type_flag(read, "Figure 2 is flipped.")
    leave(client, read)
    client.force_login(team.curator.user)
    assert "reworded or withdrawn" in client.post(close, follow=True).text
    assert Concern.objects.get().closed_by is None


def test_an_amendment_adds_its_flag_and_withdraws_none(read):
    factories.complete(read)
    read.refresh_from_db()
    before = Concern.objects.create(case=read.case, raised_by=read.member, read=read, text="Blurred.")
    Concern.objects.filter(pk=before.pk).update(question=read.questions.get(kind="region"))
    replies = factories.replies(read)
    replies[read.questions.get(kind="laterality").pk].concern = "Cropped."
    amendments.amend(read, Submission(key=amendments.begin(read).pk.hex, replies=replies))
    assert flags() == [("Blurred.", "case"), ("Cropped.", "case")]
