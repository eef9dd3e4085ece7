import io

import pytest
from django.core.management import call_command
from django.urls import reverse
from rest_framework.test import APIRequestFactory, force_authenticate

from adjudication.curation.api import Checks
from adjudication.curation.views import checks
from adjudication.review.models import ExposureType
from cases.project_checks import project_findings
from projects.models import Role
from tests.factories import Team, case_entry, member


@pytest.fixture
def team(db, tmp_path):
    return Team.create(tmp_path, cases=[case_entry(clinical_history="Known GBM."), case_entry("c2")])


def page(client, who, **query):
    client.force_login(who.user)
    return client.get(reverse("checks", args=["bench"]), query).text


def api(who):
    request = APIRequestFactory().get("/")
    force_authenticate(request, who.user)
    return Checks.as_view()(request, slug="bench").data


def waive_leak(client, team, who, **changes):
    client.force_login(who.user)
    data = {"fingerprint": project_findings(team.project)[0].finding.fingerprint, "reason": "Her father's."}
    return client.post(reverse("waive", args=["bench", team.case().pk]), data | changes, follow=True).text


def test_findings_are_counted_by_check_and_link_to_their_case(client, team):
    text = page(client, team.curator)
    assert "Diagnosis given away · 1" in text
    assert "Missing licence · 2" in text
    assert reverse("edit-case", args=["bench", team.case().pk]) in text
    assert "“GBM”" in text
    assert "“GBM”" not in page(client, team.curator, check="missing_licence")


def test_only_the_cases_on_the_page_count_as_seen(client, team, monkeypatch):
    monkeypatch.setattr(checks, "PAGE_SIZE", 1)
    assert "Page 1 of 3" in page(client, team.curator)
    assert [each.case.key for each in team.curator.exposures.filter(of=ExposureType.REFERENCE)] == ["c1"]


def test_a_waived_finding_moves_to_the_waived_with_its_reason(client, team):
    assert "“GBM”" not in waive_leak(client, team, team.curator)
    text = page(client, team.curator, check="waived")
    assert "“GBM”" in text
    assert "Her father&#x27;s." in text


@pytest.mark.parametrize(
    ("changes", "message"), [({"reason": ""}, "Say why"), ({"fingerprint": "0" * 32}, "no longer has")]
)
def test_a_waiver_without_a_reason_or_a_present_finding_is_refused(client, team, changes, message):
    assert message in waive_leak(client, team, team.curator, **changes)
    assert not team.project.waivers.exists()


def test_a_curator_who_reads_blind_learns_nothing_of_a_case_until_they_have_read_it(client, team):
    both = member(team.project, "Reading curator", Role.CURATOR, Role.READER)
    text = page(client, both)
    assert "2 cases that you may still read blind" in text
    assert "GBM" not in text
    assert "Diagnosis given away" not in text
    assert (api(both)["findings"], api(both)["counts"]["leak"], api(both)["hidden_cases"]) == ([], 0, 2)
    assert "Leave its findings" in waive_leak(client, team, both)
    assert not team.project.waivers.exists()
    team.read(both)
    team.read(both)
    assert "“GBM”" in page(client, both)


def test_the_command_and_the_api_give_the_same_findings(team, command):
    report = command("check_cases", "bench")
    assert [(each["case_id"], each["check"], each["blocks"]) for each in report["findings"]] == [
        ("c1", "leak", True),
        ("c1", "missing_licence", False),
        ("c2", "missing_licence", False),
    ]
    assert api(team.lead) == report | {"hidden_cases": 0, "unsearched_images": 0}
    assert team.lead.exposures.count() == 2


def test_the_command_prints_a_table_and_a_total(team):
    out = io.StringIO()
    call_command("check_cases", "bench", stdout=out)
    assert "“GBM” in the history" in out.getvalue()
    assert "3 open findings, and 0 waived." in out.getvalue()
