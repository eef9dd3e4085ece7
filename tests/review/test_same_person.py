"""Rule 2 across two accounts that a lead has declared one person."""

import json

import pytest
from django.urls import reverse

from adjudication.gold.agreement import agreement_by_kind
from adjudication.review import queue, same_person
from adjudication.review.assignments import recuse
from adjudication.review.eligibility import known_to
from adjudication.review.loading import project_gold
from adjudication.review.models import Answer, ExposureType, Read
from projects import invitations
from projects.append_only import AppendOnlyError
from projects.membership import set_roles
from projects.models import Role
from scoring.errors import InputError
from tests import factories


def declare(team, member, other, is_same=True):
    effect = same_person.declare(member, other, is_same=is_same, reason="She said so.", by=team.lead)
    for each in (member, other):
        each.refresh_from_db()
    return effect


def side(team):
    row = next(row for (kind, _), row in team.labels().items() if kind == "laterality")
    return row["state"], row["value"], len(row["answers"])


def states(team):
    return {row["state"] for row in team.labels().values()}


@pytest.fixture
def third(team):
    return factories.member(team.project, "Third reader", Role.READER)


@pytest.fixture
def api(team, client):
    client.force_login(team.lead.user)

    def post(**given):
        url = reverse("api-same-person", args=["bench", team.second.number])
        return client.post(url, {"other": team.first.number} | given)

    return post


def test_what_someone_settled_alone_reopens_and_goes_to_someone_else(team, third, api):
    team.read_twice()
    settled, stored = len(team.labels()), list(Answer.objects.values())
    counted = api(dry_run=True).json()
    assert (counted["reopened"], states(team)) == (settled, {"agreed"})
    assert api(version=counted["version"]).status_code == 400
    assert api(reason="She said so.", version=counted["version"]).json() == counted

    assert (states(team), side(team)) == ({"open"}, ("open", None, 1))
    assert agreement_by_kind(project_gold(team.project)) == {}
    assert queue.next_read(team.second, Role.READER) is None
    team.read(third)
    assert (states(team), side(team)) == ({"agreed"}, ("agreed", "left", 2))
    assert list(Answer.objects.values())[: len(stored)] == stored
    assert "one person: She said so." in team.project.events.get(action="member.same_person").summary


def test_a_count_that_has_gone_stale_is_refused(team, api):
    team.read(team.first)
    counted = api(dry_run=True).json()
    team.read(team.second)
    assert (counted["reopened"], api(reason="So.", version=counted["version"]).status_code) == (0, 409)
    assert states(team) == {"agreed"}


def test_undoing_is_a_new_record_that_brings_labels_and_roles_back(team):
    team.read_twice()
    set_roles(team.first, [Role.READER, Role.CURATOR], by=team.lead)
    before = team.labels()
    declare(team, team.second, team.first)
    assert (team.second.roles, team.first.roles) == (["curator", "reader"], [])
    assert declare(team, team.second, team.first, is_same=False).settled == len(before)
    assert (team.labels(), team.second.roles, team.first.roles) == (before, ["reader"], ["curator", "reader"])
    assert list(team.project.declarations.order_by("pk").values_list("is_same", flat=True)) == [True, False]
    with pytest.raises(AppendOnlyError):
        team.project.declarations.all().delete()


def test_the_page_undoes_and_keeps_the_reason_if_it_was_stale(team, third, client):
    team.read_twice()
    declare(team, team.second, team.first)
    client.force_login(team.lead.user)
    pair = {"member": team.second.number, "other": team.first.number, "undo": "on"}
    url = reverse("same-person", args=["bench"], query=pair)
    seen = client.get(url).context["effect"]
    team.read(third)
    page = client.post(url, {"reason": "A mix-up.", "version": seen["version"]})
    assert ("Nothing was declared" in page.text, page.context["reason"]) == (True, "A mix-up.")
    assert (seen["settled"], page.context["effect"]["settled"]) == (12, 0)
    client.post(url, {"reason": "A mix-up.", "version": page.context["effect"]["version"]})
    assert side(team) == ("agreed", "left", 3)


def test_undoing_does_not_bring_back_someone_who_was_removed(team):
    declare(team, team.second, team.first)
    set_roles(team.second, [], by=team.lead)
    declare(team, team.second, team.first, is_same=False)
    assert (team.second.roles, team.first.roles) == ([], [])


def test_the_closed_account_cannot_come_back(team, client):
    declare(team, team.second, team.first)
    client.force_login(team.first.user)
    assert client.get(reverse("project", args=["bench"])).status_code == 404
    assert "you now work as Second reader" in client.get("/").text
    assert "Sign in with that account" in client.post(invitations.invite(by=team.lead, roles=["reader"])).text
    with pytest.raises(InputError, match="counts as"):
        set_roles(team.first, [Role.READER], by=team.lead)
    for pair in ((team.first, team.second), (team.lead, team.first), (team.lead, team.lead)):
        with pytest.raises(InputError):
            declare(team, *pair)


def test_three_accounts_are_one_person_and_part_as_they_were_joined(team, third):
    team.set_protocol(readers=3)
    for reader in (team.first, team.second, third):
        team.read(reader)
    declare(team, team.second, team.first)
    declare(team, third, team.second)
    assert side(team) == ("open", None, 1)
    declare(team, third, team.second, is_same=False)
    assert (side(team), team.project.members.get(pk=team.first.pk).same_as) == (
        ("open", None, 2),
        team.second,
    )


def test_a_dispute_with_oneself_ends_and_the_later_answer_stands(team, third, client):
    team.read(team.first, {"laterality": "right"})
    team.read(team.second)
    declare(team, team.first, team.second)
    team.read(third, {"laterality": "bilateral"})
    ruling = queue.next_read(team.adjudicator, Role.ADJUDICATOR)
    client.force_login(team.adjudicator.user)
    (step,) = client.get(reverse("read", args=["bench", ruling.pk])).context["steps"]
    assert sorted(each.value for each in step.answers) == ["bilateral", "left"]


@pytest.mark.parametrize("allowed", [False, True])
def test_a_ruling_on_ones_own_answer_counts_only_where_the_protocol_allowed_it(team, client, allowed):
    team.set_protocol(readers_may_rule=allowed)
    team.read(team.first, {"laterality": "right"})
    team.read(team.second)
    team.rule({"laterality": "right"})
    assert declare(team, team.adjudicator, team.first).reopened == (not allowed)
    assert side(team) == (("ruled", "right", 2) if allowed else ("disputed", None, 2))
    assert queue.next_read(team.adjudicator, Role.ADJUDICATOR) is None
    client.force_login(team.lead.user)
    assert ("does not count" in client.get(reverse("case", args=["bench", team.case().pk])).text) != allowed
    if not allowed:
        team.adjudicator = factories.member(team.project, "Another", Role.ADJUDICATOR)
        team.rule()
        assert side(team) == ("ruled", "left", 2)
        assert [each.supersedes for each in project_gold(team.project)[0].data.rulings] == [None]


def know(team, member, how):
    case = team.case()
    if how == "wrote":
        case.revisions.create(number=2, kind="workup", data=case.revision.data, author=member)
        case.authors.add(member)
    elif how == "recused":
        recuse(member, [case.pk], "My patient.", by=team.lead)
    else:
        member.exposures.create(case=case, of=ExposureType.CASE_ANSWERS)


@pytest.mark.parametrize("how", ["wrote", "recused", "exposed"])
def test_one_account_is_not_asked_what_the_other_knows(team, how):
    know(team, team.curator, how)
    in_hand = queue.next_read(team.first, Role.READER)
    declare(team, team.first, team.curator)
    assert queue.next_read(team.first, Role.READER) is None
    assert Read.objects.get(pk=in_hand.pk).state == Read.State.SET_ASIDE
    with pytest.raises(InputError):
        factories.complete(in_hand)
    declare(team, team.second, team.first)
    assert team.project.cases.filter(known_to(team.second)).exists()


@pytest.mark.parametrize("how", ["wrote", "recused", "exposed"])
@pytest.mark.parametrize("beforehand", [True, False])
def test_an_answer_counts_only_if_it_came_before_the_other_account_knew(team, how, beforehand):
    if beforehand:
        know(team, team.curator, how)
    team.read_twice()
    if not beforehand:
        know(team, team.curator, how)
    declare(team, team.first, team.curator)
    assert side(team) == (("open", None, 1) if beforehand else ("agreed", "left", 2))


def test_whoever_saw_the_settled_diagnosis_in_a_trajectory_read_is_not_asked_it(team, third):
    team.read_twice()
    team.import_run()
    assert team.read(third).phase == "trajectory"
    declare(team, team.second, team.first)
    assert queue.next_read(third, Role.READER) is None
    assert queue.next_read(team.adjudicator, Role.ADJUDICATOR).phase == "case"


def test_a_lead_who_may_be_asked_what_reopens_learns_nothing_of_it(db, tmp_path):
    figures = []
    for slug, answer in (("alike", "left"), ("unlike", "right")):
        team = factories.Team.create(tmp_path, slug)
        set_roles(team.lead, [Role.LEAD, Role.READER], by=team.lead)
        team.read(team.first)
        team.read(team.second, {"laterality": answer})
        effect = same_person.preview(team.second, team.first, is_same=True, by=team.lead)
        figures.append((effect.reopened, effect.changed, effect.settled, effect.cases_left_out))
        assert not team.lead.exposures.exists()
    assert figures == [(0, 0, 0, 1)] * 2


def test_progress_a_release_and_its_import_show_one_person(team, third, client, command, tmp_path):
    team.read(team.first, {"laterality": "right"})
    team.read(team.second)
    team.rule()
    declare(team, team.second, team.first)
    declare(team, team.second, team.adjudicator)
    team.read(third)
    assert (states(team), side(team)) == ({"agreed"}, ("agreed", "left", 2))

    client.force_login(team.lead.user)
    progress = client.get(reverse("api-progress", args=["bench"])).json()
    pairs = {
        tuple(r["number"] for r in pair["readers"])
        for kind in progress["agreement"]
        for pair in kind["pairs"]
    }
    assert pairs == {(team.second.number, third.number)}

    out = tmp_path / "release"
    command("release", "bench", "1.0", "--out", out)
    people = {team.second.pseudonym, third.pseudonym}
    assert {json.loads(line)["person"] for line in (out / "answers.jsonl").read_text().splitlines()} == people
    assert set(json.loads((out / "manifest.json").read_text())["qualifications"]) == people
    command("verify_release", out)
    command("import_release", "copy", out)

    def gold(slug):
        rows = command("gold", slug)["labels"]
        return [
            (row["question"], row["subject"], row["state"], row["value"], len(row["answers"])) for row in rows
        ]

    assert gold("copy") == gold("bench")


@pytest.mark.parametrize("variant", ["Dr. Núñez", "NUNEZ, Zoe", "Z. Nunez", "ZN"])
def test_a_sheet_does_not_make_a_second_reader_of_a_variant_of_a_name(team, variant):
    rows = [("c1", name, "laterality", "", "left") for name in ("Zoë Núñez", variant)]
    with pytest.raises(InputError, match="may be Zoë Núñez"):
        team.import_reads(rows)
    team.import_reads(rows[:1])
    with pytest.raises(InputError, match="may be Zoë Núñez"):
        team.import_reads(rows[1:])
    assert side(team) == ("open", None, 1)
    team.import_reads([("c1", f"{variant} 2", "laterality", "", "left")])
    assert side(team) == ("agreed", "left", 2)


def test_a_sheet_knows_both_names_of_one_person(team):
    team.import_reads([("c1", "R7", "laterality", "", "right")])
    from_sheet = team.project.members.get(name="R7")
    declare(team, team.first, from_sheet)
    with pytest.raises(InputError, match="both answers this question and rules"):
        team.import_reads([("c1", "First reader", "laterality", "", "left", "yes")])
    team.import_reads(
        [("c1", name, "rarity", "", value) for name, value in (("R7", "rare"), ("First reader", "common"))]
    )
    assert states(team) == {"open"}
    declare(team, team.first, from_sheet, is_same=False)
    assert (states(team), from_sheet.answers.count()) == ({"open", "disputed"}, 2)
