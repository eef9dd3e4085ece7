"""Rule 1: a reader never gets another's answer, a model's name or an automatic grade."""

import pytest
from django.test import Client
from django.urls import reverse

from adjudication.releases.freezing import freeze
from adjudication.review import drafts, leases, queue, submitting
from adjudication.review.blinding.first_looks import impression_due
from adjudication.review.blinding.visibility import give_up_blindness
from adjudication.review.eligibility import still_to_read
from adjudication.review.models import ExposureType
from adjudication.review.reads_import import import_reads
from projects.membership import set_roles
from projects.models import Role
from tests import factories
from tests.factories import case_entry, result_entry

OTHERS_ANSWER = "Gliosarcoma with a telltale wording"


def client_of(member):
    client = Client()
    client.force_login(member.user)
    return client


def room(member, role=Role.READER):
    read = queue.next_read(member, role)
    return read, client_of(member).get(reverse("read", args=["bench", read.pk])).text


@pytest.fixture
def both(team):
    """A small team's lead, who reads too."""
    return factories.member(team.project, "Lead who reads", Role.LEAD, Role.READER, Role.ADJUDICATOR)


def test_the_first_impression_shows_only_the_history_and_images(team):
    _, page = room(team.first)
    assert "Three weeks of headache" in page
    assert page.count("/images/") >= 3
    for hidden in ("lioblastoma", "Caption", "Temporal", "Metastasis", "tumour-1", "essential"):
        assert hidden not in page


def test_the_rest_cannot_be_submitted_before_the_first_impression(team):
    read, _ = room(team.first)
    with pytest.raises(submitting.InputError, match="first impression"):
        submitting.submit(read, submitting.Submission(replies=factories.replies(read)))


def test_a_case_read_holds_no_other_answer_and_prefills_nothing(team):
    team.read(team.first, {"diagnosis": OTHERS_ANSWER})
    submitting.give_impression(queue.next_read(team.second, Role.READER), "")
    _, page = room(team.second)
    assert "Glioblastoma" in page
    assert OTHERS_ANSWER not in page
    assert "First reader" not in page
    assert " checked" not in page


def test_a_trajectory_read_names_no_model_even_in_the_models_own_words(team):
    result = result_entry(final="Glioma, says Secret Model")
    result["requests"][0]["request_text"] = "As secret-model, I want a CT"
    result["turns"][0]["raw_model_text"] = "RAW REPLY"
    result["judge"]["by_mode"]["rule"]["final_scores"]["diagnosis"]["reason"] = "JUDGES REASON"
    team.import_run([result], model="vendor/secret-model")
    team.read_twice()
    _, page = room(team.first)
    assert "As [model], I want a CT" in page
    assert "Glioma, says [model]" in page
    for hidden in ("secret", "vendor", "raw reply", "judges reason", "run 1", "imported:"):
        assert hidden not in page.lower()


def test_diagnoses_come_first_and_the_letters_do_not_follow_the_runs(team):
    team.import_run([result_entry(side="right")], model="one")
    team.import_run([result_entry(side="midline", requests=())], model="two")
    team.set_protocol(accept_reference=True, readers=9)
    first_letters = set()
    for number in range(30):
        reader = factories.member(team.project, f"Reader {number}", Role.READER)
        read = queue.next_read(reader, Role.READER)
        context = client_of(reader).get(reverse("read", args=["bench", read.pk])).context
        kinds = [step.kind.name for step in context["steps"]]
        assert kinds == sorted(kinds, key=lambda kind: kind != "diagnosis_grade")
        first_letters.add(context["timelines"][0].location.split()[0])
        leases.set_aside(read)
    assert first_letters == {"right", "midline"}


def test_an_adjudicator_sees_numbered_readers_and_no_names(team):
    team.read(team.first)
    team.read(team.second, {"diagnosis": OTHERS_ANSWER})
    _, page = room(team.adjudicator, Role.ADJUDICATOR)
    case_page = client_of(team.adjudicator).get(reverse("case", args=["bench", team.case().pk])).text
    assert "Reader 1" in page
    assert "Reader 2" in page
    for text in (page, case_page):
        assert "telltale" in text
        assert "First reader" not in text
        assert "Second reader" not in text


def test_nothing_that_a_reading_lead_can_open_gives_anything_away(team, both):
    team.import_run()
    team.read(team.first, {"diagnosis": OTHERS_ANSWER})
    freeze(team.project, "0.1", provisional=True)
    case, client = team.case().pk, client_of(both)
    refused = [("results",), ("run-results", 1), ("case", case), ("trajectory", case, 1), ("download", "0.1")]
    refused += [("api-gold",), ("api-scores",), ("api-download", "0.1")]
    allowed = [
        "project",
        "cases",
        "progress",
        "audit",
        "team",
        "imports",
        "releases",
        "api-agreement",
        "api-releases",
    ]
    for name, *arguments in (*refused, *((name,) for name in allowed)):
        response = client.get(reverse(name, args=["bench", *arguments]))
        assert response.status_code == (200 if name in allowed else 403), name
        for hidden in ("telltale", "secret-model", "Glioblastoma"):
            assert hidden not in response.text, name
    assert not both.exposures.exists()


def test_a_reading_lead_cannot_tell_which_case_another_reader_sent_back(team, both):
    team.read(team.first, {"usable": "no"})
    cases = reverse("cases", args=["bench"])
    assert client_of(team.curator).get(cases, {"status": "sent_back"}).context["rows"]
    assert not client_of(both).get(cases, {"status": "sent_back"}).context["rows"]
    home = client_of(both).get(reverse("project", args=["bench"])).text
    assert "1 case that you may still read blind is on hold" in home
    assert f"/cases/{team.case().pk}/" not in home
    opened = client_of(both).post(reverse("unblind", args=["bench"]), {"held": ""}, follow=True)
    assert (opened.context["case"], still_to_read(both).exists()) == (team.case(), False)


def test_the_notice_on_a_case_that_was_sent_back_says_who_and_why(team):
    team.read(team.first, {"usable": "no"})
    page = client_of(team.curator).get(reverse("case", args=["bench", team.case().pk])).text
    notice = page.partition("A reader found this case unusable")[2].partition("<form")[0]
    assert "First reader" in notice
    assert 'class="note"' in notice


def test_giving_up_blindness_is_recorded_and_ends_eligibility(team, both):
    team.import_run()
    team.set_protocol(accept_reference=True)
    read = queue.next_read(both, Role.READER)
    client, results = client_of(both), reverse("results", args=["bench"])
    response = client.post(
        reverse("unblind", args=["bench"]), {"what": "run_identity", "next": results}, follow=True
    )
    assert "secret-model" in response.text
    assert team.project.events.filter(action="blindness.given_up", actor=both).exists()
    assert queue.next_read(both, Role.READER) is None
    with pytest.raises(drafts.ReadClosedError):
        factories.complete(read)


def test_a_run_that_comes_later_can_still_be_read_blind(team):
    team.import_run()
    team.set_protocol(accept_reference=True)
    results = reverse("results", args=["bench"])
    assert client_of(team.lead).get(results).status_code == 200
    set_roles(team.lead, [Role.LEAD, Role.READER], by=team.lead)
    assert queue.next_read(team.lead, Role.READER) is None

    team.import_run([result_entry(final="Tuberculoma")], model="later")
    read = queue.next_read(team.lead, Role.READER)
    assert [q.subject for q in read.questions.filter(kind="diagnosis_grade")] == ["tuberculoma"]
    assert client_of(team.lead).get(results).status_code == 403


def test_whoever_has_seen_answers_cannot_become_a_reader_of_that_case(team):
    team.import_cases([case_entry(), case_entry("c2")])
    team.read(team.first)
    for key in ("c1", "c2"):
        client_of(team.curator).get(reverse("case", args=["bench", team.case(key).pk]))
    set_roles(team.curator, [Role.READER], by=team.lead)
    read = queue.next_read(team.curator, Role.READER)
    assert {question.case.key for question in still_to_read(team.curator)} == {"c2"}
    assert impression_due(read) is None


def test_a_reader_who_adjudicates_gets_a_dispute_only_after_their_own_reading(team, both):
    team.read(team.first, {"laterality": "right", "supported": None})
    team.read(team.second)
    assert queue.next_read(both, Role.ADJUDICATOR) is None
    team.read(both)
    assert [question.kind for question in queue.next_read(both, Role.ADJUDICATOR).questions.all()] == [
        "laterality"
    ]
    assert both.exposures.filter(of=ExposureType.CASE_ANSWERS).exists()


def test_the_proposal_is_recorded_as_seen_with_the_first_impression(team):
    read, _ = room(team.first)
    assert not team.first.exposures.exists()
    url = reverse("impression", args=["bench", read.pk])
    for diagnosis in ("Abscess", "Glioblastoma, with hindsight"):
        client_of(team.first).post(url, {"diagnosis": diagnosis, "side": "left"})
    assert [answer.value for answer in team.first.answers.all()] == ["Abscess | left"]
    assert [exposure.of for exposure in team.first.exposures.all()] == ["reference"]


def test_dropping_the_readers_role_for_a_moment_is_no_way_round(team, both):
    team.read(team.first)
    queue.next_read(both, Role.READER)
    set_roles(both, [Role.LEAD], by=team.lead)
    assert client_of(both).get(reverse("case", args=["bench", team.case().pk])).status_code == 403


def test_uploading_others_answers_ends_ones_own_read_of_those_cases(team, both):
    team.import_cases([case_entry(), case_entry("c2")])
    read = queue.next_read(both, Role.READER)
    sheet = factories.write_reads(team.folder / "sheet.csv", [("c1", "Outside", "laterality", "", "left")])
    import_reads(team.project, sheet, by=both)
    with pytest.raises(drafts.ReadClosedError, match="no longer blind"):
        factories.complete(read)
    assert queue.next_read(both, Role.READER).case.key == "c2"


def test_no_page_shows_gold_to_someone_whose_read_of_it_is_still_open(team, both):
    team.import_run()
    leases.pause(queue.next_read(both, Role.READER))
    team.read_twice({"diagnosis": OTHERS_ANSWER})
    give_up_blindness(both, [ExposureType.RUN_IDENTITY])
    for name, *more in (("reconfirm",), ("trajectory", 1)):
        assert client_of(both).get(reverse(name, args=["bench", team.case().pk, *more])).status_code == 403


def test_a_read_that_asks_only_for_need_shows_the_diagnosis_that_stands(team):
    third = factories.member(team.project, "Third", Role.READER)
    team.read(team.first, {"diagnosis": "Lymphoma, primary", "evidence_need": None, "laterality": None})
    team.read(team.second, {"diagnosis": "Lymphoma, primary", "laterality": "right"})
    submitting.give_impression(queue.next_read(third, Role.READER), "")
    facts = room(third)[1].split('class="diagnosis">')[1]
    assert facts.startswith("Lymphoma, primary")
    assert "Left · Temporal lobe" in facts


def test_an_adjudicator_who_reads_is_told_of_a_held_case_that_only_they_can_release(team):
    both = factories.member(team.project, "Both", Role.READER, Role.ADJUDICATOR)
    team.read(team.first)
    team.read(team.second, {"usable": "no", "supported": None})
    assert client_of(both).get(reverse("project", args=["bench"])).context["held"] == 1
    client_of(both).post(reverse("unblind", args=["bench"]), {"held": ""})
    assert queue.next_read(both, Role.ADJUDICATOR).questions.get().kind == "usable"


def test_a_reader_is_not_told_what_a_request_was_matched_to_and_an_adjudicator_is(team):
    team.import_run([result_entry(requests=("Figure 1", None))])
    team.set_protocol(accept_reference=True, depth="full")
    read = queue.next_read(team.first, Role.READER)
    page = client_of(team.first).get(reverse("read", args=["bench", read.pk]))
    assert "nothing matched" not in page.text
    assert 'class="got"' not in page.text

    factories.complete(read, {"request_match": "u1"})
    team.read(team.second, {"request_match": "inappropriate"})
    ruling = queue.next_read(team.adjudicator, Role.ADJUDICATOR)
    page = client_of(team.adjudicator).get(reverse("read", args=["bench", ruling.pk]))
    assert ("nothing matched" in page.text, page.context["has_more"]) == (True, False)


def test_the_still_blind_page_says_only_what_applies(team, client):
    client.force_login(factories.member(team.project, "Both", Role.READER, Role.CURATOR).user)
    page = client.get(reverse("case", args=["bench", team.case().pk])).text
    assert "to read 1 case blind, and this would give it away. Finish it first" in page
    assert "other readers take over your questions on it. Your choice is recorded." in page
