"""Rule 1 for pictures: who gets which, in each role and state."""

from email import message_from_bytes

import numpy as np
import pytest
from django.db import connection
from django.test import Client
from django.test.utils import CaptureQueriesContext
from django.urls import reverse

from adjudication.episodes import baselines
from adjudication.review import amendments, leases, queue, submitting
from adjudication.review.assignments import recuse
from adjudication.review.blinding.pictures import may_see_picture
from adjudication.review.training import set_training_case
from cases import drafts
from cases.evidence import Evidence
from cases.imaging.frame_values import unpack
from cases.text_search.withholding import notice_png
from projects.membership import set_roles
from projects.models import Member, Role
from tests import factories
from tests.benchmarks import samples
from tests.benchmarks.released import change, start, with_overlay
from tests.room_tab import RoomTab
from tests.stacks import ramp, stack_unit

READER, ADJUDICATOR, CURATOR, LEAD = Role.READER, Role.ADJUDICATOR, Role.CURATOR, Role.LEAD
FIRST_STAGE = {"first"}
C1 = {"first", "later", "series", "key image"}
OPEN = {*C1, "other case"}
ALL = {*OPEN, "unconfirmed", "drafted", "of a new case"}


def fetch(member, sha256, route="image", *more, **options):
    client = Client()
    client.force_login(member.user)
    return client.get(reverse(route, args=[member.project.slug, sha256, *more]), **options)


def fresh(member):
    return Member.objects.select_related("project").get(pk=member.pk)


class World:
    """Two staged cases. What the second stage of c1 reveals is the opening picture of no case."""

    def __init__(self, folder):
        self.team = team = samples.empty_team(folder)
        project, case = team.project, samples.staged_case(team.project)
        series = stack_unit(project, ramp(), 4)
        doubtful = stack_unit(project, ramp() + 1, 5).model_copy(
            update={"unconfirmed": "text", "pictures": ()}
        )
        stages = (case.stages[0], case.stages[1].model_copy(update={"evidence": ("u2", "u3", "u4", "u5")}))
        evidence = (*case.evidence, series, doubtful)
        samples.add_case(project, case.model_copy(update={"evidence": evidence, "stages": stages}))
        other, drafted, new = (samples.picture(project, shade) for shade in (1, 2, 3))
        samples.add_case(project, self.showing(case, other), "c2")
        for draft, picture in (
            (drafts.start_change(team.case(), by=team.curator), drafted),
            (drafts.start_case(team.curator), new),
        ):
            drafts.save(draft, draft.key, self.showing(case, picture), by=team.curator, seen=draft.version)
        named = {
            "first": case.evidence[0].images[0],
            "later": case.evidence[1].images[0],
            "series": series.stack,
            "key image": series.images[0],
            "unconfirmed": doubtful.stack,
            "other case": other,
            "drafted": drafted,
            "of a new case": new,
        }
        self.hashes = {name: each.sha256 for name, each in named.items()}
        self.new_draft, self.case = draft, case

    @staticmethod
    def showing(case, picture):
        unit = Evidence(id="u1", key="Figure 1", modality="CT", pictures=(picture,))
        return case.model_copy(update={"evidence": (unit,), "stages": case.stages[:1]})

    def allowed(self, member):
        return {name for name, sha256 in self.hashes.items() if may_see_picture(fresh(member), sha256)}

    def take(self, member):
        member.assignments.get_or_create(role=READER, case=self.team.case())
        return queue.next_read(fresh(member), READER)

    def open_page(self, member, route, pk):
        assert fetch(member, pk, route).status_code == 200


def idle(world, me):
    pass


def at_the_first_stage(world, me):
    world.take(me)


def at_the_second_stage(world, me):
    submitting.give_impression(world.take(me), "A")


def fetched_ahead(world, me):
    me.assignments.create(role=READER, case=world.team.case("c2"))
    assert queue.hold_next(queue.next_read(me, READER)).case.key == "c1"


def skipped(world, me):
    leases.set_aside(world.take(me))


def submitted(world, me):
    factories.complete(world.take(me))


def recused(world, me):
    at_the_second_stage(world, me)
    assert world.allowed(me) == C1
    recuse(me, [world.team.case().pk], "I know the patient.", by=me)


def no_longer_a_reader(world, me):
    at_the_second_stage(world, me)
    assert world.allowed(me) == C1
    set_roles(me, [Role.AGENT], by=world.team.lead)


def in_training(world, me):
    for reader in (world.team.first, world.team.second):
        submitted(world, reader)
    set_training_case(world.team.case(), True, by=world.team.lead)
    assert queue.next_training(me)


def opened_its_revisions(world, me):
    world.open_page(me, "revisions", world.team.case().pk)


def opened_the_new_draft(world, me):
    world.open_page(me, "editor", world.new_draft.pk)


def in_a_dispute(world, me):
    submitted(world, world.team.first)
    factories.complete(world.take(world.team.second), {"answerable": "no"})
    assert queue.next_read(fresh(me), ADJUDICATOR).case.key == "c1"


def where_another_case_shares_it(world, me):
    later = world.case.evidence[1].images[0]
    me.assignments.create(
        role=READER, case=samples.add_case(me.project, world.showing(world.case, later), "c3")
    )
    queue.next_read(fresh(me), READER)


@pytest.mark.parametrize(
    ("roles", "state", "expected"),
    [
        ([READER], idle, set()),
        ([READER], at_the_first_stage, FIRST_STAGE),
        ([READER], at_the_second_stage, C1),
        ([READER], fetched_ahead, {*FIRST_STAGE, "other case"}),
        ([READER], skipped, FIRST_STAGE),
        ([READER], submitted, C1),
        ([READER], recused, set()),
        ([READER], no_longer_a_reader, set()),
        ([READER], in_training, C1),
        ([READER], where_another_case_shares_it, {"later"}),
        ([ADJUDICATOR], idle, OPEN),
        ([ADJUDICATOR, READER], idle, set()),
        ([ADJUDICATOR, READER], at_the_first_stage, FIRST_STAGE),
        ([ADJUDICATOR, READER], in_a_dispute, C1),
        ([CURATOR], idle, ALL),
        ([LEAD], idle, ALL),
        ([LEAD, READER], idle, set()),
        ([LEAD, READER], at_the_first_stage, FIRST_STAGE),
        ([CURATOR, READER], submitted, {*C1, "unconfirmed", "drafted"}),
        ([CURATOR, READER], opened_its_revisions, {*C1, "unconfirmed", "drafted"}),
        ([CURATOR, READER], opened_the_new_draft, {"of a new case"}),
    ],
    ids=lambda value: getattr(value, "__name__", "+".join(value) if isinstance(value, list) else ""),
)
def test_a_person_gets_what_their_pages_show_and_no_more(db, tmp_path, roles, state, expected):
    world = World(tmp_path)
    me = factories.member(world.team.project, "Me", *roles)
    state(world, me)
    assert world.allowed(me) == expected


def test_every_route_refuses_as_if_there_were_no_such_picture_until_the_stage_comes(db, tmp_path):
    world = World(tmp_path)
    me = factories.member(world.team.project, "Me", LEAD, READER)
    read, later, series = world.take(me), world.hashes["later"], world.hashes["series"]
    asked = [
        (later, "image"),
        (later, "thumbnail"),
        (series, "stack"),
        (series, "frame", 0),
        (series, "dicom"),
    ]
    for sha256, *route in asked:
        refused, absent = fetch(me, sha256, *route), fetch(me, "0" * 64, *route)
        assert (refused.status_code, len(refused.content)) == (404, len(absent.content))
    assert not me.exposures.exists()
    submitting.give_impression(read, "A")
    assert [fetch(me, *each).status_code for each in asked] == [200] * 5


def test_a_frame_costs_one_query_to_authorise(db, tmp_path):
    world = World(tmp_path)
    at_the_second_stage(world, world.team.first)
    me = fresh(world.team.first)
    assert may_see_picture(me, world.hashes["series"])
    with CaptureQueriesContext(connection) as queries:
        assert may_see_picture(me, world.hashes["series"])
    assert len(queries) == 1


def test_a_past_read_gives_no_picture_that_was_added_since_until_it_is_amended(team):
    read, record, added = team.read(team.first), team.case().revision.record, samples.picture(team.project)
    first, *rest = record.evidence
    # With the same pixels, so that the answers stay in force.
    saved_again = first.images[0].model_copy(update={"sha256": added.sha256})
    change(team, evidence=(first.model_copy(update={"pictures": (saved_again,)}), *rest))
    assert fetch(team.first, added.sha256).status_code == 404
    amendments.begin(read, "A slip.")
    assert fetch(team.first, added.sha256).status_code == 200


def test_a_tools_picture_comes_with_the_read_of_its_trajectory(db, tmp_path):
    team = samples.empty_team(tmp_path)
    case = samples.tool_case(team.project)
    trajectory, overlay = with_overlay(team.project, samples.tool_trajectory(case))
    start(team, case, trajectory)
    team.read(team.first)
    assert fetch(team.first, overlay).status_code == 404
    read = queue.next_read(fresh(team.first), READER)
    assert fetch(team.first, overlay).status_code == 200
    factories.complete(read)
    assert [fetch(each, overlay).status_code for each in (team.first, team.second)] == [200, 404]


def test_a_trajectory_read_has_the_pictures_of_the_revision_that_the_model_saw(team):
    team.set_protocol(depth="full", accept_reference=True)
    team.import_run()
    first, *rest = team.case().revision.record.evidence
    change(team, evidence=(first.model_copy(update={"pictures": (samples.picture(team.project),)}), *rest))
    read = queue.next_read(fresh(team.first), READER)
    # It came with the model's request, which the reader has yet to judge.
    assert fetch(team.first, first.images[0].sha256).status_code == 404
    RoomTab(read).answer_rest().submit(locks=True)
    assert first.images[0].sha256 in fetch(team.first, read.pk, "read").text
    assert fetch(team.first, first.images[0].sha256).status_code == 200


def test_an_adjudicator_who_is_to_play_a_case_gets_none_of_its_pictures(team):
    sha256 = team.case().revision.record.evidence[0].images[0].sha256
    assert fetch(team.adjudicator, sha256).status_code == 200
    baselines.enrol(team.adjudicator, by=team.lead)
    assert fetch(team.adjudicator, sha256).status_code == 404


def test_a_browsers_copy_gives_way_to_a_notice_and_then_to_the_blacked_out_copy(team):
    original, copy = team.case().revision.record.evidence[0].images[0].sha256, samples.picture(team.project)
    queue.next_read(team.first, READER)
    first = fetch(team.first, original)
    kept = {"headers": {"If-None-Match": first["ETag"]}}
    assert (first["Cache-Control"], fetch(team.first, original, **kept).status_code) == (
        "private, no-cache",
        304,
    )
    assert fetch(team.second, original, **kept).status_code == 404

    withhold(team.project, image=team.project.images.get(sha256=original))
    assert fetch(team.first, original, **kept).content == notice_png()
    assert fetch(team.first, original, "thumbnail").content != fetch(team.lead, original, "thumbnail").content
    assert fetch(team.curator, original).content == first.content

    team.project.blackouts.create(original=original, replacement=copy.sha256, member=team.curator)
    clean = fetch(team.first, copy.sha256).content
    assert clean not in (first.content, notice_png())
    for member in (team.first, team.curator, team.lead):
        assert fetch(member, original, **kept).content == clean
        asked_for = fetch(member, original, data={"original": ""}).content
        assert asked_for == (first.content if member.leads else clean)


def together(member, hashes, **options):
    """The response, and each picture's type and contents by its hash."""
    client = Client()
    client.force_login(member.user)
    response = client.get(reverse("images", args=[member.project.slug]), {"of": ",".join(hashes)}, **options)
    form = message_from_bytes(
        f"Content-Type: {response.get('Content-Type')}\r\n\r\n".encode() + response.getvalue()
    )
    parts = [part for part in form.walk() if part.get_filename()]
    return response, {
        part.get_filename(): (part.get_content_type(), part.get_payload(decode=True)) for part in parts
    }


def test_pictures_that_are_fetched_together_are_those_that_would_come_one_by_one(db, tmp_path):
    world = World(tmp_path)
    me, hashes, project = world.team.first, world.hashes, world.team.project
    asked, tags = [*hashes.values(), "0" * 64, "no hash"], [""]

    def check(*names):
        response, got = together(me, asked, headers={"If-None-Match": tags[-1]})
        alone = {each: fetch(me, each) for each in hashes.values()}
        assert got == {
            each: (one["Content-Type"], one.content) for each, one in alone.items() if one.status_code == 200
        }
        assert got.keys() == {hashes[name] for name in names}
        tags.append(response["ETag"])
        assert together(me, asked, headers={"If-None-Match": tags[-1]})[0].status_code == 304
        return got

    check()
    read = world.take(me)
    check("first")
    submitting.give_impression(read, "A")
    shown = ("first", "later", "key image")
    withhold(project, image=project.images.get(sha256=hashes["later"]))
    assert check(*shown)[hashes["later"]] == ("image/png", notice_png())
    copy = samples.picture(project, 9).sha256
    project.blackouts.create(original=hashes["later"], replacement=copy, member=world.team.curator)
    assert check(*shown)[hashes["later"]][1] == fetch(me, copy).content


def test_the_purge_page_shows_a_lead_who_reads_no_picture_of_a_case_to_come(team, client):
    original, copy = team.case().revision.record.evidence[0].images[0].sha256, samples.picture(team.project)
    team.project.blackouts.create(original=original, replacement=copy.sha256, member=team.curator)
    client.force_login(team.lead.user)
    assert f"{original}/?original" in client.get(reverse("purge", args=["bench"])).text
    set_roles(team.lead, [LEAD, READER], by=team.lead)
    page = client.get(reverse("purge", args=["bench"])).text
    assert ("/images/" in page, "picture is not shown" in page) == (False, True)


def withhold(project, **row):
    (held,) = row.values()
    project.text_searches.update_or_create(sha256=held.sha256, defaults={"identifier": "f" * 32, **row})


def test_the_frames_of_a_withheld_stack_are_a_notice_in_its_own_window(team):
    unit = stack_unit(team.project, ramp(rows=256, columns=256))
    change(team, evidence=(unit,))
    stack = team.project.stacks.get()
    withhold(team.project, stack=stack)
    values = unpack(fetch(team.adjudicator, stack.sha256, "frame", 2).content, stack.manifest)
    assert (np.median(values), values.max()) == (-100, 900)
    assert fetch(team.adjudicator, stack.sha256, "frame", 5).status_code == 404
