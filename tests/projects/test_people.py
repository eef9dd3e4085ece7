"""Invitations, roles, tokens and the protocol page."""

from datetime import timedelta

import pytest
from django.test import Client
from django.urls import reverse
from django.utils import timezone

from projects import invitations
from projects.authentication import tokens
from projects.membership import add_member, create_project, set_roles
from projects.models import ApiToken, Invitation, Role, User
from projects.protocols import current_protocol
from scoring.errors import InputError
from tests import factories
from tests.open_form import OpenForm


def sign_up(path, username="newcomer", password="a long enough phrase"):
    client = Client()
    data = {"name": "Newcomer", "username": username, "password1": password, "password2": password}
    return client, client.post(path, data)


def test_an_invitation_creates_one_account_with_its_roles(team, client):
    client.force_login(team.lead.user)
    link = client.post(reverse("team", args=["bench"]), {"roles": ["reader", "curator"]}).context["link"]
    assert Client().get(link).status_code == 200
    newcomer, response = sign_up(link)
    assert newcomer.get(response.url).context["me"].roles == ["curator", "reader"]
    assert sign_up(link, "second")[1].status_code == 404
    assert not User.objects.filter(username="second").exists()
    assert link.split("/")[-2] not in str(list(Invitation.objects.values()))
    assert Client().login(username="newcomer", password="a long enough phrase")


def test_joining_cancels_the_other_links_in_that_name_that_would_give_nothing_more(team):
    def link(label, role=Role.READER):
        return invitations.invite(by=team.lead, roles=[role], label=label)

    others = [link("newcomer"), link("Newcomer", Role.CURATOR), link("Jo Newcomer"), link("")]
    sign_up(link("Newcomer"))
    assert [Client().get(path).status_code for path in others] == [404, 200, 200, 200]
    assert team.project.events.last().summary == "Joined as reader, which cancelled 1 other link in that name"


@pytest.mark.parametrize("label", ["", "Resident"])
def test_links_that_share_a_label_but_name_nobody_each_work(team, label):
    used, other = (invitations.invite(by=team.lead, roles=[Role.READER], label=label) for _ in range(2))
    assert sign_up(used)[1].status_code == 302
    assert Client().get(other).status_code == 200


def test_a_weak_password_does_not_spend_the_link(team):
    path = invitations.invite(by=team.lead, roles=[Role.READER])
    assert "too short" in sign_up(path, password="short")[1].text
    assert sign_up(path)[1].status_code == 302


def test_an_expired_or_withdrawn_link_is_dead(team):
    expired, withdrawn = (invitations.invite(by=team.lead, roles=[Role.READER]) for _ in range(2))
    Invitation.objects.filter(pk=Invitation.objects.first().pk).update(
        expires_at=timezone.now() - timedelta(1)
    )
    invitations.withdraw(Invitation.objects.last(), by=team.lead)
    assert [sign_up(path)[1].status_code for path in (expired, withdrawn)] == [404, 404]


def test_a_member_who_follows_an_invitation_gains_its_roles(team, client):
    client.force_login(team.first.user)
    client.post(invitations.invite(by=team.lead, roles=[Role.ADJUDICATOR]))
    team.first.refresh_from_db()
    assert team.first.roles == ["reader", "adjudicator"]


def test_a_reader_from_a_spreadsheet_can_take_over_their_answers_but_a_colleague_cannot(team, client):
    imported = add_member(team.project, name="From a sheet", roles=[Role.READER])
    path = invitations.invite_member(imported, by=team.lead)
    client.force_login(team.first.user)
    assert "cannot be joined" in client.post(path).text
    sign_up(path)
    imported.refresh_from_db()
    assert imported.user.username == "newcomer"


def test_the_first_account_leads_the_projects_that_commands_make(db):
    before = create_project(slug="before", lead=None)
    stale, path = invitations.first_account_path(), invitations.first_account_path()
    assert sign_up(stale)[1].status_code == 404
    sign_up(path)
    after = create_project(slug="after", lead=None)
    assert [project.members.get().roles for project in (before, after)] == [["lead"], ["lead"]]
    assert invitations.first_account_path() is None


def test_a_project_keeps_a_lead(team):
    with pytest.raises(InputError, match="needs a lead"):
        set_roles(team.lead, [Role.READER], by=team.lead)


def test_only_a_lead_creates_projects_and_a_short_name_is_used_once(team, client):
    client.force_login(team.first.user)
    assert client.post(reverse("new-project"), {"name": "Mine"}).status_code == 403
    assert client.post(reverse("api-projects"), {"slug": "mine"}).status_code == 403
    client.force_login(team.lead.user)
    assert client.post(reverse("new-project"), {"name": "Spine 2"}).url == reverse(
        "imports", args=["spine-2"]
    )
    assert "exists already" in client.post(reverse("api-projects"), {"slug": "Spine-2"}).json()["detail"]
    assert client.post(reverse("api-projects"), {"slug": "third"}).json()["roles"] == ["lead"]


def test_a_project_may_be_named_in_any_script(team, client):
    client.force_login(team.lead.user)
    slugs = {"神经影像": "project", "Нейро": "project-2", "Голова 1": "1", "Спина 1": "1-2"}
    for name, slug in slugs.items():
        assert client.post(reverse("new-project"), {"name": name}).url == reverse("imports", args=[slug])
        assert name in client.get(reverse("imports", args=[slug])).text
    assert "exists already" in client.post(reverse("new-project"), {"name": "Нейро"}).text


def test_a_token_is_shown_once_stored_hashed_and_revocable(team, client):
    client.force_login(team.lead.user)
    secret = client.post(reverse("account"), {"name": "Script"}).context["secret"]
    script = Client(headers={"Authorization": f"Bearer {secret}"})
    assert [project["slug"] for project in script.get(reverse("api-projects")).json()] == ["bench"]
    assert secret not in client.get(reverse("account")).text + str(list(ApiToken.objects.values()))
    assert script.get(reverse("project", args=["bench"])).status_code == 302
    client.post(reverse("revoke-token", args=[ApiToken.objects.get().pk]))
    assert script.get(reverse("api-projects")).status_code == 401


def test_nobody_revokes_anothers_token(team, client):
    tokens.create_token(team.lead.user, "Script")
    client.force_login(team.first.user)
    assert client.post(reverse("revoke-token", args=[ApiToken.objects.get().pk])).status_code == 404


def test_the_protocol_page_makes_a_version_only_for_a_change(team, client):
    client.force_login(team.lead.user)
    form = OpenForm(client, reverse("protocol", args=["bench"]), "readers")
    form.send(reason="None really.")
    assert current_protocol(team.project).version == 1
    form.send(readers=3, consensus="majority", reason="A third reader joined.")
    protocol = current_protocol(team.project)
    assert (protocol.version, protocol.settings.readers, protocol.created_by) == (2, 3, team.lead)
    assert "changing: readers, consensus" in client.get(reverse("audit", args=["bench"])).text


def test_a_reader_from_a_spreadsheet_cannot_join_again_as_a_second_person(team, client):
    add_member(team.project, name="newcomer", roles=[Role.READER])
    client.force_login(team.lead.user)
    page = client.post(reverse("team", args=["bench"]), {"roles": "reader", "label": "Newcomer"})
    assert ("two readers" in page.text, page.context["link"]) == (True, "")
    path = invitations.invite(by=team.lead, roles=[Role.READER])
    assert "If that is you" in sign_up(path)[1].text
    assert not User.objects.filter(username="newcomer").exists()


def test_a_removed_leads_links_die_with_the_role(team):
    path = invitations.invite(by=team.lead, roles=[Role.LEAD])
    set_roles(team.curator, [Role.LEAD], by=team.lead)
    set_roles(team.lead, [], by=team.curator)
    assert sign_up(path)[1].status_code == 404


def test_removing_a_member_cancels_the_invitations_that_are_meant_for_them(team):
    jane, sheet = (
        factories.member(team.project, "Jane Smith", Role.READER),
        add_member(team.project, name="R1", roles=[Role.READER]),
    )
    paths = [
        invitations.invite(by=team.lead, roles=[Role.CURATOR], label="Dr Smith", is_someone_else=True),
        invitations.invite_member(sheet, by=team.lead),
        invitations.invite(by=team.lead, roles=[Role.READER], label="John Smith"),
    ]
    for member in (jane, sheet):
        set_roles(member, [], by=team.lead)
    assert [Client().get(path).status_code for path in paths] == [404, 404, 200]
    assert team.project.events.last().summary == "Removed R1, and cancelled 1 link"


@pytest.mark.parametrize("left", [[], [Role.READER]])
def test_a_link_from_before_they_lost_a_role_does_not_give_it_back(team, client, left):
    member = factories.member(team.project, "Deputy", Role.LEAD, Role.READER)
    kept = invitations.invite(by=team.lead, roles=[Role.LEAD])
    set_roles(member, left, by=team.lead)
    client.force_login(member.user)
    assert "after this link was made" in client.post(kept).text
    assert team.project.members.get(pk=member.pk).roles == left
    client.post(invitations.invite(by=team.lead, roles=[Role.ADJUDICATOR]))
    assert team.project.members.get(user=member.user).roles == [*left, "adjudicator"]


@pytest.mark.parametrize("newer", [[], ["reader", "adjudicator"]])
@pytest.mark.parametrize("route", ["set-roles", "invite-member"])
def test_a_stale_row_of_the_team_page_undoes_nothing(team, client, route, newer):
    member = add_member(team.project, name="From a sheet", roles=[Role.READER])
    client.force_login(team.lead.user)
    assert (seen := member.version) in client.get(reverse("team", args=["bench"])).text
    set_roles(member, newer, by=team.lead)
    url, form = reverse(route, args=["bench", member.number]), {"roles": ["curator", "reader"]}
    assert "Nothing was changed" in client.post(url, form | {"version": seen}, follow=True).text
    assert (team.project.members.get(pk=member.pk).roles, Invitation.objects.count()) == (newer, 0)
    assert "Nothing was" not in client.post(url, form | {"version": member.version}, follow=True).text


def test_withdrawing_a_link_that_was_used_meanwhile_says_so(team, client):
    sign_up(invitations.invite(by=team.lead, roles=[Role.READER]))
    client.force_login(team.lead.user)
    page = client.post(reverse("withdraw", args=["bench", Invitation.objects.get().pk]), follow=True)
    assert "has been used meanwhile" in page.text


def test_the_roles_form_cannot_make_a_person_an_agent(team, client):
    client.force_login(team.lead.user)
    form = {"roles": ["reader", "agent"], "version": team.first.version}
    client.post(reverse("set-roles", args=["bench", team.first.number]), form)
    assert team.project.members.get(pk=team.first.pk).roles == ["reader"]
