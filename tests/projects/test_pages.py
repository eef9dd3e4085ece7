import pytest
from django.urls import reverse

from adjudication.review.forms import ProtocolForm
from cases.benchmark_types import benchmark_type
from projects.models import User


def test_the_first_project_is_created_from_the_home_page(db, client):
    client.force_login(User.objects.create(username="owner", is_owner=True))
    assert f'action="{reverse("new-project")}"' in client.get("/").text


@pytest.mark.parametrize(("address", "warns"), [("", True), ("https://workup.example.org", False)])
def test_an_invitation_that_only_this_computer_can_open_says_so(team, client, settings, address, warns):
    settings.WORKUP_URL, settings.ALLOWED_HOSTS = address, ["127.0.0.1"]
    client.force_login(team.lead.user)
    page = client.post(reverse("team", args=["bench"]), {"roles": "reader"}, HTTP_HOST="127.0.0.1:8000").text
    assert "/join/" in page
    assert ("only on this computer" in page) == warns


def test_every_setting_of_the_protocol_is_in_one_section():
    form = ProtocolForm(benchmark_type("workup"))
    placed = [field.name for _, fields in form.sections() for field in fields]
    assert sorted([*placed, "reason", "seen"]) == sorted(form.fields)
