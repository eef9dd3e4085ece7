"""Withdrawing a run, and restoring it."""

import pytest
from django.core.management import CommandError
from django.urls import reverse

from adjudication.episodes import baselines
from adjudication.episodes.withdrawals import restore, withdraw
from adjudication.judges.audit import audit_judges
from adjudication.purge.purging import purge
from adjudication.releases.verification import verify_release
from adjudication.results.plans import choose_plan, follow_plans
from adjudication.results.project_scores import project_scores
from adjudication.review import queue
from adjudication.review.blinding.masking import name_mask
from adjudication.review.blinding.visibility import EVERYTHING, give_up_blindness
from adjudication.review.drafts import save_draft
from adjudication.review.eligibility import reserved_ids
from adjudication.review.models import Answer
from adjudication.review.training import set_training_case, training_due
from projects.models import Role
from tests import factories
from tests.agents import Agent
from tests.benchmarks import released, samples
from tests.benchmarks.released import holding, written
from tests.factories import case_entry, result_entry
from tests.release_files import document, files_in

RUNS, API = "/p/bench/runs/", "/api/v1/projects/bench/runs/"
OTHER = [result_entry(requests=("Figure 2",), final="Toxoplasmosis", side="midline")]


@pytest.fixture
def team(team):
    """The case is settled, and run 1 waits to be read."""
    team.read_twice()
    team.import_run()
    return team


def withdrawn(team, number=1, reason="The wrong file."):
    return withdraw(team.project, number, reason=reason, by=team.lead)


def scored(team, judge="best"):
    return {run["name"]: run for run in project_scores(team.project, judge)["runs"]}


def subjects(read):
    return set(read.questions.values_list("subject", flat=True))


def test_it_leaves_the_queue_results_audits_and_exports(team, command, client, tmp_path):
    client.force_login(team.lead.user)
    assert "secret-model" in client.get(reverse("results", args=["bench"])).text
    report = command("withdraw_run", "bench", "secret-model", "--reason", "The wrong file.")

    assert (report["number"], report["state"]) == (1, "withdrawn")
    assert report["withdrawn_because"] == "The wrong file."
    assert queue.next_read(team.first, Role.READER) is None
    assert (scored(team), audit_judges(team.project)["judges"]) == ({}, [])
    assert "secret-model" not in client.get(reverse("results", args=["bench"])).text
    for name in ("run-results", "export-run"):
        assert client.get(reverse(name, args=["bench", 1])).status_code == 404
    trajectory = client.get(reverse("trajectory", args=["bench", team.case().pk, 1]), follow=True)
    assert "The wrong file." in trajectory.text
    with pytest.raises(CommandError, match="Run 1 is withdrawn"):
        command("export_run", "bench", "1", "--out", tmp_path / "out")


def test_the_command_explains_its_refusals_and_stores_once(team, command):
    for arguments, said in (
        (["1"], "Say why"),
        (["1", "--reason", " "], "Say why"),
        (["1", "--reason", "x" * 501], "at most 500"),
        (["7", "--reason", "Wrong."], "no run “7”.*1 \\(secret-model\\)"),
        (["1", "--reason", "Wrong.", "--name", "other"], "goes with --restore"),
    ):
        with pytest.raises(CommandError, match=said):
            command("withdraw_run", "bench", *arguments)
    assert "is not withdrawn" in command("withdraw_run", "bench", "1", "--restore")["summary"]
    command("withdraw_run", "bench", "1", "--reason", "Wrong.")
    assert "already" in command("withdraw_run", "bench", "secret-model", "--reason", "Again.")["summary"]
    assert [each.reason for each in team.project.runs.get().withdrawals.all()] == ["Wrong."]
    assert team.project.events.filter(action="run.withdrawn").get().summary == "Withdrew run 1"


@pytest.mark.parametrize("model", ["secret-model", "right-name"])
def test_importing_it_again_takes_a_new_number_and_reuses_every_grade(team, model):
    team.set_protocol(depth="full")
    team.read_twice()
    before, answers = scored(team, "physicians")["secret-model"], Answer.objects.count()
    withdrawn(team)
    assert team.import_run(model=model)["unchanged"] == 0

    after = scored(team, "physicians")[model]
    assert (after["number"], after["metrics"]) == (2, before["metrics"])
    assert after["metrics"]["S_dx"]["mean"] == pytest.approx(1 / 3)
    assert (queue.next_read(team.first, Role.READER), Answer.objects.count()) == (None, answers)


def test_restoring_brings_back_its_grades_under_a_name_that_is_free(team, command):
    team.read_twice()
    before = scored(team, "physicians")["secret-model"]["metrics"]
    withdrawn(team)
    team.import_run(OTHER)
    withdrawn(team, 2)
    team.import_run(OTHER)
    with pytest.raises(CommandError, match="Give one's number: 1, 2"):
        command("withdraw_run", "bench", "secret-model", "--restore")
    with pytest.raises(CommandError, match="has a run of that name"):
        command("withdraw_run", "bench", "2", "--restore", "--name", "secret-model")

    assert command("withdraw_run", "bench", "1", "--restore")["name"] == "secret-model (run 1)"
    assert command("withdraw_run", "bench", "secret-model", "--restore", "--name", "mine")["number"] == 2
    after = scored(team, "physicians")
    assert {name: run["number"] for name, run in after.items()} == {
        "secret-model (run 1)": 1,
        "mine": 2,
        "secret-model": 3,
    }
    assert after["secret-model (run 1)"]["metrics"] == before
    assert [each.restores for each in team.project.runs.get(number=1).withdrawals.order_by("pk")] == [
        False,
        True,
    ]


def test_an_open_read_loses_its_questions_and_keeps_the_rest_of_its_draft(team):
    # Only diagnoses and sites, which stay questions for as long as someone has graded them.
    team.set_protocol(depth="final")
    team.import_run(OTHER, model="other")
    team.read(team.second)
    read = queue.next_read(team.first, Role.READER)
    save_draft(read, factories.replies(read))
    assert "toxoplasmosis" in subjects(read)
    withdrawn(team, 2)

    again = queue.next_read(team.first, Role.READER)
    assert subjects(again) == {"high-grade glioma", "right | temporal lobe"}
    assert set(again.draft) == {str(each.pk) for each in again.questions.all()}


def test_a_read_that_it_does_not_concern_keeps_its_hold(team):
    read = queue.next_read(team.first, Role.READER)
    team.import_run(OTHER, model="other")
    withdrawn(team, 2)
    assert queue.next_read(team.first, Role.READER) == read


def test_a_read_fetched_ahead_is_not_served(team):
    team.import_cases([case_entry("c2")])
    current = queue.next_read(team.first, Role.READER)
    assert queue.hold_next(current).phase == "trajectory"
    withdrawn(team)
    factories.complete(current)
    assert queue.next_read(team.first, Role.READER) is None


def test_answers_sent_late_stay_on_record_and_count_once_it_is_restored(team):
    reads = [queue.next_read(reader, Role.READER) for reader in (team.first, team.second)]
    withdrawn(team)
    for read in reads:
        factories.complete(read)
    assert scored(team) == {}
    restore(team.project, 1, by=team.lead)
    assert queue.next_read(team.first, Role.READER) is None
    assert scored(team, "physicians")["secret-model"]["metrics"]["S_dx"]["mean"] == pytest.approx(1 / 3)


def test_its_disputes_end(team):
    team.read(team.first)
    team.read(team.second, {"diagnosis_grade": 2})
    dispute = queue.next_read(team.adjudicator, Role.ADJUDICATOR)
    save_draft(dispute, factories.replies(dispute))
    withdrawn(team)
    assert queue.next_read(team.adjudicator, Role.ADJUDICATOR) is None
    assert verify_release(written(team))["files"]
    restore(team.project, 1, by=team.lead)
    assert subjects(queue.next_read(team.adjudicator, Role.ADJUDICATOR)) == subjects(dispute)


def test_nobody_trains_on_it_and_its_plan_waits(team):
    team.read_twice()
    choose_plan(team.lead, 1, kind="sample", size=10)
    set_training_case(team.case(), True, by=team.lead)
    trainee = factories.member(team.project, "Trainee", Role.READER)

    def phases():
        follow_plans({})
        queue.next_read(team.first, Role.READER)
        return [questions[0].phase for questions in training_due(trainee)]

    withdrawn(team)
    assert phases() == ["case"]
    restore(team.project, 1, by=team.lead)
    assert phases() == ["case", "trajectory"]


@pytest.mark.parametrize("looks_first", [True, False])
def test_whoever_saw_its_grades_is_not_blind_to_them_in_a_later_run(team, looks_first):
    curious = factories.member(team.project, "Curious", Role.LEAD, Role.READER)
    team.read(team.first)
    if looks_first:
        give_up_blindness(curious, EVERYTHING)
    withdrawn(team)
    give_up_blindness(curious, EVERYTHING)
    team.import_run(model="right-name")
    assert queue.next_read(curious, Role.READER) is None
    assert "high-grade glioma" in subjects(queue.next_read(team.second, Role.READER))

    team.import_run(OTHER, model="other")
    assert "toxoplasmosis" in subjects(queue.next_read(curious, Role.READER))


def test_a_lead_who_reads_is_told_no_name(team, client):
    blind = factories.member(team.project, "Blind", Role.LEAD, Role.READER)
    client.force_login(blind.user)
    page = client.get(f"{RUNS}1/withdraw/")
    sent = {"reason": "Not secret-model.", "version": page.context["run"]["version"]}
    seen = [page, client.post(f"{RUNS}1/withdraw/", sent, follow=True)]
    team.import_run()
    seen += [client.get(each) for each in (f"{RUNS}1/", f"{RUNS}1/restore/", API, f"{API}1/")]
    seen += [client.post(f"{API}1/restore/"), client.get(reverse("audit", args=["bench"]))]

    assert [(each.status_code, "secret" in each.text) for each in seen] == [(200, False)] * len(seen)
    assert "Withdrew run 1" in seen[-1].text
    assert queue.next_read(blind, Role.READER).phase == "trajectory"


def test_its_name_is_still_masked(team):
    withdrawn(team)
    assert name_mask(team.project)("Says secret-model") == "Says [model]"


def test_the_api_and_the_page_refuse_a_run_that_has_changed(team, client):
    client.force_login(team.curator.user)
    old = {"reason": "Too short.", "version": client.get(f"{API}1/").json()["version"]}
    team.import_cases([case_entry("c2")])
    team.import_run([result_entry(), result_entry("c2")])

    assert client.post(f"{API}1/withdraw/", old).status_code == 409
    page = client.post(f"{RUNS}1/withdraw/", old)
    assert all(text in page.text for text in ("has changed since", 'value="Too short."', "2 of 2 cases"))
    assert client.post(f"{API}1/withdraw/").status_code == 400
    assert client.post(f"{API}9/withdraw/", {"reason": "None."}).status_code == 404
    assert len(scored(team)) == 1

    client.post(f"{RUNS}1/withdraw/", old | {"version": page.context["form"]["version"].value()})
    listed = client.get(API).json()
    assert (listed["runs"], listed["withdrawn"][0]["withdrawn_by"]) == ([], "Curator")
    assert client.post(f"{API}1/", {"action": "resume"}).status_code == 409
    assert client.post(f"{API}1/restore/").json()["state"] == "finished"


def test_an_agents_token_stops_until_the_run_is_restored_and_resumed(team, client):
    agent = Agent(team)
    agent.start()
    agent.ask("CT non-contrast")
    image = agent.sees["evidence"][0]["images"][0]
    withdrawn(team, 2)
    for response in (agent.stop(), agent.start(), agent.get(image)):
        assert (response.status_code, "withdrawn" in response.json()["detail"]) == (409, True)
    assert Agent(team).play.run.number == 3

    client.force_login(team.lead.user)
    assert client.post(reverse("api-agent-token", args=["bench", 2])).status_code == 404
    assert "Resume it" in restore(team.project, 2, by=team.lead)
    client.post(f"{API}2/", {"action": "resume"})
    assert agent.stop().json()["finished"]


def test_a_doctors_cases_are_no_longer_kept_for_them(team, client):
    doctor = factories.member(team.project, "Doctor", Role.READER)
    team.import_cases([case_entry("c2")])
    episode = baselines.next_case(baselines.enrol(doctor, by=team.lead))
    assert reserved_ids(doctor)
    withdrawn(team, 2)

    client.force_login(doctor.user)
    assert not reserved_ids(doctor)
    assert "baseline" not in client.get(reverse("baseline-card", args=["bench"])).text
    turn = {"turn": 1, "action": "stop", "diagnosis1": "Glioma"}
    page = client.post(reverse("baseline-room", args=["bench", episode.token]), turn, follow=True)
    assert "has been cancelled" in page.text
    assert not episode.play.run.trajectories.exists()


@pytest.mark.django_db(transaction=True)
def test_a_purge_reaches_it_and_its_answers_follow(team):
    team.import_run([result_entry(final="Glioma, says Quillfeather")], model="Quillfeather's")
    team.read_twice()
    withdrawn(team, 2, reason="It names Quillfeather.")
    assert purge(team.project, text="Quillfeather", reason="A name.")["labels_changed"] == 0

    restore(team.project, 2, by=team.lead)
    run = team.project.runs.get(number=2)
    stored = [run.name, run.values, run.trajectories.get().data, *run.withdrawals.values_list("reason")]
    assert "Quillfeather" not in str(stored)
    assert queue.next_read(team.first, Role.READER) is None


@pytest.mark.django_db(transaction=True)
@pytest.mark.parametrize(
    "changes", [{"final": "Glioma, says Quillfeather"}, {"extra": "Ask Quillfeather, Quillfeather knows"}]
)
def test_importing_its_file_again_does_not_undo_a_purge(team, changes):
    def import_with(name, model):
        said = {key: text.replace("Quillfeather", name) for key, text in changes.items()}
        entry = result_entry(final=said.get("final", "Abscess")) | {"remark": said.get("extra")}
        return team.import_run([entry], model=model)

    import_with("Quillfeather", "named")
    purge(team.project, text="Quillfeather", reason="A name.")
    withdrawn(team, 2)
    assert import_with("Quillfeather", "right-name")["runs"] == ["right-name"]
    stored = team.project.runs.get(name="right-name").trajectories.values_list("data", "extra").get()
    assert ("Quillfeather" in str(stored), "[removed]" in str(stored)) == (False, True)
    assert team.import_run(OTHER, model="other")["runs"] == ["other"]


def test_readers_can_still_open_and_amend_their_reads_of_it(team, client):
    team.set_protocol(depth="full")
    read = team.read(team.first)
    withdrawn(team)
    client.force_login(team.first.user)
    page = reverse("own-read", args=["bench", read.pk])
    assert "igh-grade glioma" in client.get(page).text
    page = reverse("amendment", args=["bench", read.pk])
    assert "Grade this diagnosis" in client.post(page, {"reason": "A slip."}, follow=True).text


def test_the_next_release_says_so_and_the_earlier_one_is_untouched(team):
    team.import_run(OTHER, model="mistyped")
    team.read_twice()
    first = written(team)
    before = files_in(first)
    withdrawn(team, 1, reason="A private remark.")
    withdrawn(team, 2)
    team.import_run()
    second = written(team)

    released.write_folder(team.project.releases.earliest("pk"), team.folder / "again")
    assert files_in(team.folder / "again") == before
    assert verify_release(first)["files"]
    assert verify_release(second)["files"]
    assert [(run["number"], run["name"]) for run in document(second, "runs.jsonl")] == [(3, "secret-model")]
    assert document(second, "changes.json")["runs"] == {
        "added": ["secret-model"],
        "removed": ["secret-model", "mistyped"],
        "withdrawn": ["secret-model", "mistyped"],
        "rescored": [],
    }
    card = (second / "README.md").read_text()
    assert "has withdrawn 2 other runs" in card
    assert "2 removed, of which 2 withdrawn" in card
    assert (holding(second, "mistyped"), holding(second, "private remark")) == (["changes.json"], [])
    assert len(document(second, "answers.jsonl")) == len(document(first, "answers.jsonl"))


@pytest.mark.parametrize("kind", ["staged", "explained", "tools"])
def test_every_kind_of_benchmark(kind, db, tmp_path, command, client):
    crew = samples.empty_team(tmp_path)
    crew.folder.mkdir()
    crew.set_protocol(readers=1, depth="full")
    samples.add_case_and_run(crew.project, kind)
    released.read_all(crew)
    before = scored(crew)
    command("withdraw_run", "bench", "1", "--reason", "Wrong.")

    assert scored(crew) == {}
    assert verify_release(folder := written(crew))["files"]
    assert document(folder, "manifest.json")["withdrawn_runs"] == 1
    client.force_login(crew.lead.user)
    pages = [reverse(name, args=["bench"]) for name in ("runs", "results", "progress", "exports")]
    for page in (*pages, reverse("case", args=["bench", crew.case().pk])):
        assert client.get(page).status_code == 200
    client.force_login(crew.first.user)
    for read in crew.first.reads.all():
        assert client.get(reverse("own-read", args=["bench", read.pk])).status_code == 200

    command("withdraw_run", "bench", "1", "--restore")
    assert (scored(crew), queue.next_read(crew.first, Role.READER)) == (before, None)
