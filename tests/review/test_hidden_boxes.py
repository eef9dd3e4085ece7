"""Boxes that arrive after a curator has blacked out the place where they lie."""

import pytest

from adjudication.gold.lesions import gold_lesions
from adjudication.purge.purging import purge
from adjudication.review import amendments, leases, queue, submitting
from adjudication.review.loading import case_gold
from adjudication.review.models import Answer, Read, Ruling
from adjudication.review.placing import HiddenBoxError
from adjudication.review.replies import Submission
from cases.blackouts import black_out, undo_blackout
from projects.models import Role
from scoring.errors import InputError
from tests import factories
from tests.review.marked import give_stack
from tests.review.test_lesions import LEFT, box, said

# On Figure 2, which is 8 by 8. The patch hides four ninths of LEFT, and nothing of BELOW.
PATCH, BELOW = (5, 1, 2, 2), box(5, 5, 3, 3)


@pytest.fixture
def team(team):
    give_stack(team)
    team.set_protocol(ask_lesion=True)
    return team


def picture(team, unit=1):
    return team.case().revision.record.evidence[unit].images[0].sha256


def hide(team, patch=PATCH, unit=1):
    return black_out(picture(team, unit), [patch], by=team.curator)


def opened(member, role=Role.READER):
    read = queue.next_read(member, role)
    if role == Role.READER:
        submitting.give_impression(read, "Tumour")
    return read


def send(read, boxes):
    read = Read.objects.get(pk=read.pk)
    submitting.receive(read, Submission(key=read.pk.hex, replies=factories.replies(read, {"lesion": boxes})))


def stored(model=Answer):
    return list(model.objects.filter(question__kind="lesion").order_by("pk").values_list("value", flat=True))


@pytest.mark.parametrize("is_purged", [False, True])
def test_an_open_reads_box_under_a_blackout_is_refused_and_its_draft_is_kept(team, is_purged):
    read, original = opened(team.first), picture(team)
    assert hide(team).keeps_answers
    if is_purged:
        purge(team.project, image=original, reason="A name.", by=team.lead)
    with pytest.raises(HiddenBoxError, match="Lesion: a curator has blacked out") as refusal:
        send(read, [BELOW, LEFT])
    read.refresh_from_db()
    assert refusal.value.question_id == read.questions.get(kind="lesion").pk
    assert (stored(), len(read.draft)) == ([], read.questions.count())
    send(read, [BELOW])
    assert stored() == [[BELOW]]


def test_a_draft_that_is_carried_to_a_later_read_is_refused_too(team):
    leases.set_aside(first := opened(team.first))
    hide(team)
    later = queue.next_read(team.first, Role.READER)
    assert later.revision != first.revision
    with pytest.raises(HiddenBoxError):
        send(later, [LEFT])


def test_an_undone_blackout_refuses_nothing(team):
    read = opened(team.first)
    undo_blackout(hide(team).pk, by=team.curator)
    send(read, [LEFT])
    assert stored() == [[LEFT]]


def test_a_reader_who_sees_the_patch_may_box_round_it_but_not_the_patch_itself(team):
    team.read_twice({"lesion": [LEFT]})
    assert not hide(team).keeps_answers
    with pytest.raises(HiddenBoxError):
        team.read(team.first, {"lesion": [box(*PATCH)]})
    team.read_twice({"lesion": [LEFT]})
    assert hide(team, (0, 7, 1, 1)).keeps_answers
    assert [each.label.gold.value for each in gold_lesions(case_gold(team.case()))] == [[LEFT]]


def test_a_late_box_on_a_picture_that_was_replaced_is_kept_and_makes_no_gold(team):
    team.read(team.first, {"lesion": [LEFT]})
    read = opened(team.second)
    hide(team)
    send(read, [LEFT])
    assert (stored(), gold_lesions(case_gold(team.case()))) == ([[LEFT], [LEFT]], [])


def test_an_amendment_and_a_ruling_cannot_put_a_box_under_a_blackout(team):
    read = team.read(team.first, {"lesion": [BELOW]})
    key = amendments.begin(read, "Higher.").pk.hex
    team.read(team.second, {"lesion": "diffuse"})
    dispute = opened(team.adjudicator, Role.ADJUDICATOR)
    hide(team)
    with pytest.raises(HiddenBoxError):
        amendments.amend(read, Submission(key=key, replies=factories.replies(read, {"lesion": [LEFT]})))
    with pytest.raises(HiddenBoxError):
        send(dispute, [LEFT])
    assert (stored(), stored(Ruling)) == ([[BELOW], "diffuse"], [])


@pytest.mark.parametrize("is_ruling", ["", "yes"])
@pytest.mark.parametrize(
    ("unit", "patch", "value"), [(1, PATCH, "5,1,3,3"), (0, (40, 20, 6, 4), "40,20,10,8")]
)
def test_a_sheets_box_under_a_blackout_is_refused(team, unit, patch, value, is_ruling):
    hide(team, patch, unit)
    with pytest.raises(InputError, match=f"row 2.*the box {value} lies where a curator has blacked"):
        team.import_reads([("c1", "Ann", "lesion", f"Figure {unit + 1}", f"0,6,2,2; {value}", is_ruling)])
    said(team, f"Figure {unit + 1}", "0,6,2,2")
    assert (stored(), stored(Ruling)) == ([[box(0, 6, 2, 2)]], [])


def test_a_sheet_that_has_grown_may_hold_a_hidden_box_that_was_corrected(team):
    rows = [("c1", "Ann", "lesion", "Figure 2", value) for value in ("5,1,3,3", "5,5,3,3")]
    team.import_reads(rows)
    assert hide(team).keeps_answers
    team.import_reads([*rows, ("c1", "Bob", "lesion", "Figure 2", "5,5,3,3")])
    assert stored() == [[LEFT], [BELOW], [BELOW]]
