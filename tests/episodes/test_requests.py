"""Trying requests, aliases, and the page of unmatched requests."""

import json

import pytest
from django.core.management import CommandError
from django.urls import reverse

from cases import agent_view
from cases.diffs import differences
from projects.authentication import tokens
from projects.models import Role
from tests import factories


def lines(folder, *entries, encoding="utf-8"):
    path = folder / "requests.jsonl"
    path.write_bytes("\r\n\r\n".join(map(json.dumps, entries)).encode(encoding))
    return path


def by_api(client, member, *entries):
    headers = {"Authorization": f"Bearer {tokens.create_token(member.user, 'test')}"}
    url = reverse("api-match", args=["bench"])
    return client.post(url, {"requests": entries}, content_type="application/json", headers=headers)


def refused(*texts):
    result = factories.result_entry(requests=[None] * len(texts))
    for request, text in zip(result["requests"], texts, strict=True):
        request["request_text"] = text
    return [result]


def test_the_command_and_the_api_give_the_same(team, command, client, tmp_path):
    entries = [
        {"case_id": "c1", "request": "MRI brain"},
        {"Case_ID": "c1", "request": "MRI brain", "revealed": ["fig 3"], "note": 1},
        {"case_id": "c1", "request": "CT head", "revealed": "Figure 1"},
        {"case_id": "c1", "request": "", "revealed": None},
    ]
    report = command("match", "bench", lines(tmp_path, *entries, encoding="utf-16"))
    assert [(each["evidence"], each["refusal"]) for each in report["results"]] == [
        ("Figure 3", None),
        ("Figure 2", None),
        (None, "already_revealed"),
        (None, "empty"),
    ]
    assert by_api(client, team.curator, *entries).json() == report


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ({"request": "CT"}, "case_id is missing"),
        ({"case_id": "c9", "request": "CT"}, "no case “c9”"),
        ({"case_id": "c1", "request": ["CT"]}, "request is missing, or is not text"),
        ({"case_id": "c1", "request": "CT", "revealed": ["Figure 9"]}, "no evidence “Figure 9”"),
    ],
)
def test_a_bad_line_is_named(team, command, tmp_path, entry, message):
    with pytest.raises(CommandError, match=rf"requests\.jsonl, line 3.*{message}"):
        command("match", "bench", lines(tmp_path, {"case_id": "c1", "request": "CT"}, entry))


def test_an_unmatched_request_becomes_an_alias_and_reopens_nothing(team, client, command, tmp_path):
    team.import_run(refused("Tumour protocol", "MR spectroscopy", "NCCT"))
    team.import_run(refused("tumour  protocol", "MRS", "MRS"), model="other-model")
    team.read_twice()
    labels, before = team.labels(), team.case().revision.record
    client.force_login(team.curator.user)
    url = reverse("unmatched", args=["bench"])
    assert url in client.get(reverse("checks", args=["bench"])).text
    page = client.get(url)
    assert [(group.reading, group.count) for group in page.context["frequent"]] == [
        ("MRI, spectroscopy", 3),
        ("", 2),
    ]
    assert "secret-model" not in page.text

    add = reverse("add-alias", args=["bench", team.case().pk])
    form = {"unit": "u2", "wording": "Tumour protocol", "revision": 1}
    assert "now gets Figure 2" in client.post(add, form, follow=True).text
    assert "Someone else" in client.post(add, form | {"wording": "MRS"}, follow=True).text
    assert "Tumour protocol" not in client.get(url).text
    after = team.case().revision.record
    assert [change.label for change in differences(before, after)] == ["Figure 2, aliases"]
    assert team.labels() == labels
    assert agent_view.reveal(after.evidence[1]) == agent_view.reveal(before.evidence[1])

    team.import_cases([factories.case_entry()])
    tried = command("match", "bench", lines(tmp_path, {"case_id": "c1", "request": "tumor protocol"}))
    assert tried["results"][0]["evidence"] == "Figure 2"


def test_a_curator_who_may_still_read_the_case_sees_none_of_it(team, client):
    team.import_run(refused("MR spectroscopy"))
    both = factories.member(team.project, "Both", Role.CURATOR, Role.READER)
    client.force_login(both.user)
    page = client.get(reverse("unmatched", args=["bench"]))
    assert "spectroscopy" not in page.text
    assert "1 case that you may still read blind" in page.text
    assert not both.exposures.exists()
    team.read_twice()
    assert "spectroscopy" not in client.get(reverse("unmatched", args=["bench"])).text
    assert by_api(client, both, {"case_id": "c1", "request": "CT"}).status_code == 403
