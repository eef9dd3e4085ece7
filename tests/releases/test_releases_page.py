import pytest
from django.urls import reverse

from tests.factories import case_entry

PAGE = reverse("releases", args=["bench"])


@pytest.mark.parametrize("page", ["releases", "checks"])
def test_one_form_licenses_just_the_cases_that_lack_a_licence(team, client, page):
    team.import_cases([case_entry("c1"), case_entry("c2", workup={"licence": "CC0"}), case_entry("c3")])
    client.force_login(team.lead.user)
    address = reverse(page, args=["bench"])
    shown = client.get(address)
    assert "Set it for 2 cases" in shown.text
    form = {"action": "set_licence", "back": page, "value": "CC BY 4.0", "case": shown.context["unlicensed"]}
    assert client.post(reverse("bulk", args=["bench"]), form).url == address
    licences = [team.case(key).revision.record.licence for key in ("c1", "c2", "c3")]
    assert licences == ["CC BY 4.0", "CC0", "CC BY 4.0"]


def test_each_release_says_what_changed_since_the_one_before(team, client, release):
    release("--provisional")
    release("--provisional", version="1.1", out="same")
    team.import_cases([case_entry("c1", case_title="Retitled"), case_entry("c2"), case_entry("c3")])
    team.import_run()
    release("--provisional", version="1.2", out="more")
    client.force_login(team.lead.user)
    assert [each.news for each in client.get(PAGE).context["releases"]] == [
        "Since 1.1: 2 cases added, 1 case revised, 1 run added.",
        "Since 1.0: no case, label or score changed.",
        "",
    ]
    team.import_cases([case_entry("c1", case_title="Retitled again")])
    revisions = reverse("revisions", args=["bench", team.case("c1").pk])
    assert f'See the change to <a href="{revisions}#revision-2">c1</a>' in client.get(PAGE).text
    assert 'id="revision-2"' in client.get(revisions).text
