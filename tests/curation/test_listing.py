"""The case list: search, filters, drafts and bulk actions."""

import re
from urllib.parse import urlencode

import pytest
from django.test import Client
from django.urls import reverse

from adjudication.benchmarks.workup.records import WorkupCase
from adjudication.curation.tasks import change_cases_job
from adjudication.curation.views import listing
from adjudication.review.models import TrainingCase
from cases.bulk import BulkChange, change_cases
from cases.formats.spreadsheet import read_table
from cases.models import blind_id
from cases.revisions import revise
from projects.models import Role
from tests import factories
from tests.factories import case_entry

LIST = "/p/bench/cases/"
CASES = {
    "c1": {"tags": ("teaching", "necrosis"), "section": "Brain"},
    "c2": {"history": "A fall, then headache.", "diagnosis": "Subdural haematoma", "title": "Crescent"},
    "c3": {"history": "Back pain and fever.", "diagnosis": "Discitis", "title": "", "section": "Spine"},
}


@pytest.fixture
def team(db, tmp_path):
    team = factories.Team.create(tmp_path, cases=[case_entry(key) for key in CASES])
    for key, changes in CASES.items():
        case = team.case(key)
        revise(case, case.revision.record.model_copy(update=changes), based_on=1, by=team.curator, reason="")
    return team


@pytest.fixture
def both(team):
    return factories.member(team.project, "Lead who reads", Role.LEAD, Role.READER)


def client_of(member):
    client = Client()
    client.force_login(member.user)
    return client


def found(member, **query):
    return [row["case"].key for row in client_of(member).get(LIST, query).context["rows"]]


def act(member, action, keys=(), query=None, **fields):
    ticked = [member.project.cases.get(key=key).pk for key in keys]
    url = f"{reverse('bulk', args=['bench'])}?{urlencode(query or {})}"
    return client_of(member).post(url, {"action": action, "case": ticked, **fields}, follow=True)


def tags(team):
    return [team.case(key).revision.record.tags for key in CASES]


def test_every_word_must_be_somewhere_in_the_case(team, tmp_path):
    factories.Team.create(tmp_path, "other")
    for q, keys in {
        "": ["c1", "c2", "c3"],
        "C3": ["c3"],
        "HEADACHE": ["c1", "c2"],
        "hematoma  fall": ["c2"],
        "crescent": ["c2"],
        "blastoma teach": ["c1"],
        "headache fever": [],
        "%": [],
    }.items():
        assert found(team.lead, q=q) == keys, q


def test_filters_combine_and_follow_changes(team):
    assert found(team.lead, section="Spine") == ["c3"]
    assert found(team.lead, tag="teaching", section="Brain", status="reading", q="weeks") == ["c1"]
    assert found(team.lead, tag="teaching", section="Spine") == found(team.lead, tag="teach") == []
    act(team.lead, "remove_tag", ["c1"], value="Teaching")
    assert found(team.lead, tag="teaching") == found(team.lead, q="teaching") == []
    assert client_of(team.lead).get(LIST).context["tags"] == ["necrosis"]


def test_someone_who_reads_finds_only_ids_and_histories_until_they_have_read_the_case(team, both):
    revealing = [{"q": "glioblastoma"}, {"q": "names"}, {"q": "necrosis"}, {"tag": "necrosis"}]
    assert found(both, q="headache") == ["c1", "c2"]
    assert [found(both, **query) for query in revealing] == [[]] * 4
    assert not re.search("necrosis|Glioblastoma|Spine", client_of(both).get(LIST).text)
    assert not both.exposures.exists()
    assert team.read(both).case.key == "c1"
    assert [found(both, **query) for query in revealing] == [["c1"]] * 4
    assert found(both, q="discitis") == []


def test_nobody_finds_a_case_by_a_name_that_is_hidden_from_them(team):
    team.import_cases([case_entry("c4", clinical_history="Mrs Marrable has vertigo.")])
    adjudicator = factories.member(team.project, "Another adjudicator", Role.ADJUDICATOR)
    assert [found(adjudicator, q=q) for q in ("marrable", "rrab vertigo", "vertigo")] == [[], [], ["c4"]]
    assert found(team.curator, q="marrable") == ["c4"]


def test_an_id_that_may_tell_the_diagnosis_is_kept_from_those_who_read(db, tmp_path):
    team = factories.Team.create(tmp_path, cases=[case_entry("gbm_03", clinical_history="Headache.")])
    both = factories.member(team.project, "Lead who reads", Role.LEAD, Role.READER)
    client, stand_in = client_of(both), f"ref-{team.case('gbm_03').pk}"
    given = {"action": "assign", "who": f"reader-{both.number}", "cases": stand_in}
    pages = [client.post(reverse("assignments", args=["bench"]), given, follow=True), client.get(LIST)]
    assert (found(both, q="gbm"), found(both, q=stand_in)) == ([], ["gbm_03"])
    pages.append(client.post(reverse("start-reading", args=["bench"]), follow=True))
    assert [(stand_in in page.text, "gbm" in page.text) for page in pages] == [(True, False)] * 3
    assert found(team.curator, q="gbm") == found(team.curator, q=stand_in) == ["gbm_03"]


def test_a_telling_id_is_kept_from_the_audit_trail_training_and_releases_of_a_lead_who_reads(db, tmp_path):
    team = factories.Team.create(tmp_path, cases=[case_entry("gbm_03", clinical_history="Headache.")])
    both = factories.member(team.project, "Lead who reads", Role.LEAD, Role.READER)
    client, stand_in = client_of(both), f"ref-{team.case('gbm_03').pk}"
    trail, releases = reverse("audit", args=["bench"]), reverse("releases", args=["bench"])
    seen = client.get(releases).context["placed_version"]
    given = {"part": "held_out", "case": stand_in, "seen": seen}
    pages = [client.post(reverse("place-cases", args=["bench"]), given, follow=True)]
    assert team.case("gbm_03").is_held_out
    TrainingCase.objects.create(case=team.case("gbm_03"))
    pages += [client.get(trail), client.get(trail, {"text": stand_in})]
    pages.append(client.get(reverse("training", args=["bench"])))
    assert [(stand_in in page.text, "gbm" in page.text) for page in pages] == [(True, False)] * 4
    assert not client.get(trail, {"text": "gbm"}).context["entries"]
    assert "gbm_03" in client_of(team.lead).get(trail, {"text": "gbm"}).text
    assert not both.exposures.exists()
    assert b"gbm_03" in b"".join(client.get(trail, {"export": "csv"}).streaming_content)
    assert [each.of for each in both.exposures.all()] == ["reference"]


def test_only_an_id_without_a_word_of_its_own_is_shown_blind():
    plain = ["18821", "c1", "Case 12b", "PMC123", "MPX1009_3", "3fa9c1d2-77aa"]
    telling = ["glioblastoma_03", "MS4", "case-normal-7", "C71.9_2", "脑膜瘤1", "cad1"]
    assert [blind_id(key, 5) for key in plain + telling] == plain + ["ref-5"] * len(telling)


@pytest.mark.parametrize("action", ["csv", "xlsx", "add_tag", "remove_tag"])
def test_an_action_that_gives_a_case_away_needs_a_readers_consent_and_is_recorded(team, both, action):
    assert "would give away 1 case" in act(both, action, ["c1"], value="necrosis").text
    assert (both.exposures.count(), team.case().revision.number) == (0, 2)
    act(both, action, ["c1"], value="necrosis", unblind="on")
    assert [(each.case.key, each.of) for each in both.exposures.all()] == [("c1", "reference")]


@pytest.mark.parametrize("format", ["csv", "xlsx"])
def test_an_export_holds_the_cases_that_match(team, format):
    response = act(team.lead, format, query={"q": "headache"}, all="2")
    rows = read_table(response.content, name="export", required=["case_id", "diagnosis"])
    assert [tuple(row.cells.values()) for row in rows] == [
        ("c1", "Glioblastoma"),
        ("c2", "Subdural haematoma"),
    ]
    assert team.lead.exposures.count() == 2


def test_an_export_leaves_held_out_cases_out_and_the_list_says_so_first(team):
    assert 'id="held-out"' not in client_of(team.curator).get(LIST).text
    team.project.cases.filter(key="c2").update(is_held_out=True)
    page = client_of(team.curator).get(LIST).text
    assert "the export will lack them. This list has 1." in page
    assert re.findall(r'"Tick (\w+)" data-held-out', page) == ["c2"]
    rows = read_table(act(team.curator, "csv", ["c1", "c2"]).content, name="export", required=["case_id"])
    assert [row.cells["case_id"] for row in rows] == ["c1"]
    assert "Held-out cases are not exported" in act(team.curator, "csv", ["c2"]).text


def test_filing_makes_one_revision_and_no_author(team):
    assert (
        "Changed 1 case. 1 needed no change."
        in act(team.lead, "add_tag", ["c1", "c2"], value="Teaching").text
    )
    act(team.lead, "set_licence", ["c3"], value=" CC BY 4.0 ")
    assert tags(team) == [("teaching", "necrosis"), ("Teaching",), ()]
    assert team.case("c3").revision.record.licence == "CC BY 4.0"
    assert [team.case(key).revision.number for key in CASES] == [2, 3, 3]
    assert not team.lead.authored.exists()


def test_retiring_needs_a_reason_and_can_be_undone(team):
    assert "Say why" in act(team.lead, "retire", ["c1"], value=" ").text
    act(team.lead, "retire", ["c1"], value="Duplicate")
    act(team.lead, "retire", ["c1", "c2"], value="Poor images")
    assert [team.case(key).retired_because for key in CASES] == ["Duplicate", "Poor images", ""]
    assert (found(team.lead, status="retired"), found(team.lead, status="reading")) == (["c1", "c2"], ["c3"])
    act(team.lead, "restore", query={"status": "retired"}, all="2")
    assert found(team.lead, status="retired") == []


def test_nothing_is_done_to_cases_that_the_member_did_not_choose(team, tmp_path):
    foreign = factories.Team.create(tmp_path, "other").case()
    assert "have changed" in act(team.lead, "retire", query={"q": "headache"}, all="1", value="Why").text
    assert "Tick at least one" in act(team.lead, "retire", case=[foreign.pk, "x", "9" * 30], value="Why").text
    assert change_cases([foreign.pk], BulkChange.RETIRE, "Why", by=team.lead).startswith("Changed 0")
    assert not type(foreign).objects.filter(is_retired=True).exists()


def test_a_large_change_becomes_a_job(team, monkeypatch):
    monkeypatch.setattr(listing, "MOST_WITHOUT_A_JOB", 2)
    job = act(team.lead, "add_tag", all="3", value="pilot").context["job"]
    change_cases_job(job.pk)
    job.refresh_from_db()
    assert job.result == {"summary": "Changed 3 cases."}
    assert tags(team) == [("teaching", "necrosis", "pilot"), ("pilot",), ("pilot",)]


def test_drafts_are_listed_for_managers_and_keep_their_diagnosis_from_one_who_reads(team, both):
    data = WorkupCase(history="Vertigo.", diagnosis="Schwannoma").model_dump(mode="json")
    draft = team.project.drafts.create(key="new", data=data, updated_by=team.curator)
    link = reverse("editor", args=["bench", draft.pk])
    for member, query, is_listed in (
        (team.lead, {}, True),
        (team.lead, {"status": "draft", "q": "schwann"}, True),
        (team.lead, {"status": "reading"}, False),
        (both, {"q": "vertigo"}, True),
        (both, {"q": "schwann"}, False),
        (team.adjudicator, {"status": "draft"}, False),
    ):
        assert (link in client_of(member).get(LIST, query).text) == is_listed, query
    assert found(team.lead, status="draft") == []


def test_an_adjudicator_sees_the_list_with_thumbnails_but_no_actions(team):
    client = client_of(team.adjudicator)
    page = client.get(LIST).text
    assert not re.search('type="checkbox"|New case', page)
    assert client.get(re.search(r'<img src="([^"]+)', page)[1])["Content-Type"] == "image/jpeg"
    assert act(team.adjudicator, "retire", ["c1"], value="Why").status_code == 403
