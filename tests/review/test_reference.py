"""Physicians set the written parts of a reference, and may give the diagnosis and site unaided."""

import json
from io import StringIO

import pytest
from django.urls import reverse

from adjudication.curation.decisions import reconfirm
from adjudication.gold.agreement import agreement_by_kind
from adjudication.gold.labels import label_rows
from adjudication.gold.protocol import first_case_kinds
from adjudication.gold.standing import Grading, rubrics_basis, standing
from adjudication.review import amendments, leases, queue, submitting
from adjudication.review.blinding.first_looks import unaided_due
from adjudication.review.loading import case_gold, project_gold
from adjudication.review.unaided import lock_answers
from projects.models import Project, Role
from projects.versions import StaleError
from scoring.entries import Entries, RubricLines
from scoring.errors import InputError
from scoring.own_questions import parse_questions
from tests.agents import Agent
from tests.factories import PROPOSAL, Team, case_entry, complete
from tests.release_files import document

WORDING = ("differential", "diagnosis_rubric", "location_rubric", "findings")
CONFIRMS = dict.fromkeys(WORDING, PROPOSAL)
UNAIDED = {
    "unaided": "yes",
    "diagnosis": "Glioblastoma",
    "side": "left",
    "region": "temporal lobe.",
    "substructure": "White matter",
    "other_sites": "",
}


def with_findings():
    entry = case_entry()
    entry["imaging_examinations"][1]["key_findings"] = ["Ring enhancement.", "No oedema."]
    return entry


@pytest.fixture
def checking(db, tmp_path):
    team = Team.create(tmp_path, cases=[with_findings()])
    team.set_protocol(case_kinds=(*first_case_kinds(), *WORDING))
    return team


def read_unaided(reader, **changes):
    read = queue.next_read(reader, Role.READER)
    lock_answers(read, UNAIDED | changes)
    return complete(queue.next_read(reader, Role.READER))


def test_order_and_trivial_spelling_make_no_dispute_but_signs_and_numbers_do():
    same = Entries().agree
    assert same(["High-grade glioma.", "Abscess"], ["abscess", "high grade glioma"])
    assert not same(["CD20- cells"], ["CD20 cells"])
    assert not same(["1.5 cm"], ["15 cm"])
    assert RubricLines().parse("1: Other | 3: This; or that", {}) == ["3: This; or that", "1: Other"]
    with pytest.raises(InputError, match="Begin each line with its grade"):
        RubricLines().parse("Glioma", {})


def test_corrected_wording_becomes_the_reference_and_reopens_grades(checking, release, command):
    checking.import_run()
    before = case_gold(checking.case()).bases["diagnosis_grade"]
    answers = {
        "differential": ["Glioblastoma", "Metastasis"],
        "diagnosis_rubric": ["2: Any glioma. For example: Astrocytoma; Oligodendroglioma."],
        "findings": ["Ring enhancement.", "Marked oedema."],
    }
    checking.read(checking.first, answers)
    checking.read(checking.second, answers | {"differential": ["metastasis.", "Glioblastoma", "Abscess"]})
    assert standing(case_gold(checking.case())).grading == Grading.AWAITS_REFERENCE
    checking.rule(answers)
    gold = case_gold(checking.case())
    assert standing(gold).grading == Grading.OPEN
    assert gold.reference.differential == ("Glioblastoma", "Metastasis")
    assert gold.reference.diagnosis_examples == {"2": ("Astrocytoma", "Oligodendroglioma")}
    assert gold.bases["diagnosis_grade"] != before
    assert agreement_by_kind([gold])["findings"]["confirmed"] == 0

    folder = release()
    command("verify_release", folder)
    assert "Marked oedema." in (folder / "cases.json").read_text()
    assert document(folder, "manifest.json")["reference_parts"]["differential"] == {"physicians": 1}
    assert "No physician was asked to confirm: location rubric." in (folder / "README.md").read_text()


def test_a_rubric_that_was_confirmed_for_an_overruled_diagnosis_does_not_count(checking):
    checking.read_twice(CONFIRMS | {"diagnosis": "Abscess"})
    gold = case_gold(checking.case())
    assert checking.labels()["diagnosis_rubric", None]["state"] == "open"
    assert standing(gold).grading == Grading.AWAITS_CURATOR
    assert queue.next_read(checking.first, Role.READER) is None

    shown = {"revision": 1, "reference": rubrics_basis(gold.reference), "ask_again": False}
    reconfirm(checking.case(), by=checking.curator, **shown)
    assert standing(case_gold(checking.case())).grading == Grading.AWAITS_REFERENCE
    reads = checking.read_twice(CONFIRMS)
    assert {each.kind for each in reads[0].questions.all()} == {"differential", "diagnosis_rubric"}
    assert standing(case_gold(checking.case())).grading == Grading.OPEN


def test_a_sheet_imported_again_does_not_confirm_the_rubric_for_another_diagnosis(checking):
    checking.set_protocol(case_kinds=("diagnosis", "diagnosis_rubric"))
    said = (("diagnosis", "", "Abscess"), ("diagnosis_rubric", "", "confirmed"))
    rows = [("c1", reader, *each) for reader in ("Ann", "Bob") for each in said]
    checking.import_reads(rows)
    gold = case_gold(checking.case())
    shown = {"revision": 1, "reference": rubrics_basis(gold.reference), "ask_again": False}
    reconfirm(checking.case(), by=checking.curator, **shown, diagnosis_rubric={"2": "Infection."})
    more = [("c1", "Ann", "findings", "Figure 2", "A | B"), ("c1", "Bob", "findings", "Figure 2", "b.\na")]
    checking.import_reads([*rows, *more])
    assert checking.labels()["diagnosis_rubric", None]["state"] == "open"
    assert checking.labels()["findings", "Figure 2"]["value"] == ["A", "B"]


def test_nothing_of_the_proposal_is_sent_until_the_answers_are_locked(team, client):
    team.import_cases([case_entry("c2")])
    team.set_protocol(hide_proposal=True)
    read = queue.next_read(team.first, Role.READER)
    client.force_login(team.first.user)
    room, ahead = (reverse(name, args=["bench", read.pk]) for name in ("read", "ahead"))
    # From a page that was opened before the mode was switched on.
    submitting.give_impression(read, "A mass")
    sent = (client.get(room).content + client.post(ahead).content).decode().lower()
    assert sent.count("lock my answers") == 2
    for word in ("glioblastoma", "temporal", "white matter", "metastasis", "necrosis", "high-grade"):
        assert word not in sent
    with pytest.raises(InputError, match="Lock your diagnosis"):
        submitting.submit(read, submitting.Submission(replies={}))

    for _ in range(2):
        lock_answers(read, UNAIDED)
    assert team.first.answers.filter(proposal_hidden=True).count() == 5
    page = client.get(room).content.decode()
    assert "Metastasis" in page
    assert 'data-kind="diagnosis"' not in page
    with pytest.raises(StaleError, match="those stand"):
        lock_answers(read, UNAIDED | {"diagnosis": "Abscess"})


def test_labels_and_the_card_say_under_which_mode_answers_were_given(team, release, command):
    team.read(team.first)
    team.set_protocol(hide_proposal=True)
    read_unaided(team.second)
    assert team.second.answers.get(question__kind="first_impression").value == "Glioblastoma | left"
    team.import_cases([case_entry("c2")])
    for reader in (team.first, team.second):
        read_unaided(reader)
    assert [team.labels(key)["region", None]["mode"] for key in ("c1", "c2")] == ["mixed", "proposal_hidden"]
    found = agreement_by_kind([case_gold(team.case(key)) for key in ("c1", "c2")])["diagnosis"]
    assert (found["identical"], found["confirmed"]) == (1, None)

    folder = release()
    command("verify_release", folder)
    modes = document(folder, "manifest.json")["reference_modes"]
    assert modes["diagnosis"] == {"mixed": 1, "proposal_hidden": 1}
    assert "| Diagnosis | 1 | 0 | 1 |" in (folder / "README.md").read_text()
    answers = map(json.loads, (folder / "answers.jsonl").read_text().splitlines())
    assert sum(each.get("proposal_hidden", False) for each in answers) == 15


@pytest.mark.parametrize(("proof", "state"), [("histology", "disputed"), ("", "agreed")])
def test_unaided_readers_who_agree_against_the_proposal_are_checked_as_any_others(db, tmp_path, proof, state):
    team = Team.create(tmp_path, cases=[case_entry(workup={"proof": proof})])
    team.set_protocol(hide_proposal=True)
    for reader in (team.first, team.second):
        read_unaided(reader, diagnosis="Abscess")
    assert team.labels()["diagnosis", None]["state"] == state
    waits = Grading.AWAITS_REFERENCE if proof else Grading.AWAITS_CURATOR
    assert standing(case_gold(team.case())).grading == waits


def test_a_sheet_says_for_itself_whether_the_proposal_was_hidden(team, command, tmp_path):
    team.set_protocol(hide_proposal=True)
    rows = ["case_id,reader,question,value,proposal_hidden"]
    rows += [f"c1,{who},{said}" for who in ("Ann", "Bob") for said in ("diagnosis,GBM,yes", "region,yes,")]
    (tmp_path / "reads.csv").write_text("\n".join(rows))
    command("import_reads", "bench", tmp_path / "reads.csv")
    modes = [team.labels()[kind, None]["mode"] for kind in ("diagnosis", "region")]
    assert modes == ["proposal_hidden", "proposal_shown"]


def test_an_agent_is_given_the_findings_that_physicians_corrected(checking):
    checking.read_twice(CONFIRMS | {"findings": ["Marked oedema."]})
    agent = Agent(checking, setting="oracle-findings")
    agent.start()
    told = agent.ask("MRI T1 post-gadolinium").text
    assert "Marked oedema." in told
    assert "No oedema." not in told


def test_corrected_findings_that_name_the_diagnosis_go_to_the_adjudicator(checking):
    checking.read_twice(CONFIRMS | {"findings": ["Typical of glioblastoma."]})
    assert checking.labels()["findings", "Figure 2"]["state"] == "disputed"


def test_a_follow_up_that_a_locked_answer_rules_out_is_not_asked(team):
    asks = {"name": "crosses", "prompt": "Does it cross?", "about": "case", "type": "yes_no"}
    team.set_protocol(
        hide_proposal=True, questions=parse_questions([asks | {"only_if": {"laterality": "right"}}])
    )
    for reader, side in ((team.first, "right"), (team.second, "left")):
        read = queue.next_read(reader, Role.READER)
        lock_answers(read, UNAIDED | {"side": side})
        assert read.questions.filter(kind="crosses").exists() == (side == "right")
        complete(queue.next_read(reader, Role.READER), {"crosses": "yes"})
    team.rule({"laterality": "right"})
    assert [each.kind for each in queue.next_read(team.second, Role.READER).questions.all()] == ["crosses"]


def test_a_purge_and_an_imported_release_keep_the_corrections_and_the_mode(
    checking, release, command, monkeypatch
):
    checking.set_protocol(hide_proposal=True)
    for reader in (checking.first, checking.second):
        lock_answers(queue.next_read(reader, Role.READER), UNAIDED)
        checking.read(reader, CONFIRMS | {"findings": ["Oedema, says Zebulon Quist."]})
    monkeypatch.setattr("sys.stdin", StringIO("Zebulon Quist\n"))
    command("purge", "bench", "--text", "--reason", "A name.", "--confirm")
    label = checking.labels()["findings", "Figure 2"]
    assert label["state"] == "agreed"
    assert "Quist" not in label["value"][0]
    command("import_release", "copy", release())
    labels = {each["question"]: each for each in label_rows(project_gold(Project.objects.get(slug="copy")))}
    assert (labels["diagnosis"]["mode"], labels["findings"]["value"]) == ("proposal_hidden", label["value"])


def amend_to(read, **replies):
    """The steps of the amendment's room, all sent back, with these changed."""
    page = amendments.amendment_context(amendments.begin(read, "A slip of the finger."))
    draft = page["state"]["draft"]
    for step in page["steps"]:
        draft[str(step.id)] |= replies.get(step.kind.name, {})
    return amendments.amend(read, submitting.Submission(key=page["submission_key"], replies=draft))


def test_a_slip_in_a_locked_answer_is_amended_but_not_as_blind(team, client, release, command):
    team.set_protocol(hide_proposal=True)
    read = queue.next_read(team.first, Role.READER)
    lock_answers(read, UNAIDED | {"diagnosis": "Glioblastmoa"})
    client.force_login(team.first.user)
    assert "Glioblastmoa · Left · temporal lobe" in client.get(reverse("read", args=["bench", read.pk])).text
    read = complete(queue.next_read(team.first, Role.READER))
    read_unaided(team.second)
    assert team.labels()["diagnosis", None]["state"] == "disputed"

    assert amend_to(read, diagnosis={"value": "Glioblastoma"}, region={"note": "Mesial."}) == 2
    labels = team.labels()
    assert (labels["diagnosis", None]["state"], labels["diagnosis", None]["mode"]) == ("agreed", "mixed")
    assert labels["region", None]["mode"] == "proposal_hidden"
    found = agreement_by_kind([case_gold(team.case())])
    assert (found["diagnosis"]["identical"], found["region"]["identical"]) == (0, 1)
    folder = release()
    command("verify_release", folder)
    assert "that was hidden, which agreement leaves out | 1 |" in (folder / "README.md").read_text()


def test_answers_that_were_locked_in_a_skipped_read_are_amended_with_the_next(team):
    team.set_protocol(hide_proposal=True, readers=1, case_kinds=(*first_case_kinds(), "diagnosis_rubric"))
    locked = queue.next_read(team.first, Role.READER)
    lock_answers(locked, UNAIDED | {"diagnosis": "Glioblastmoa"})
    leases.set_aside(locked)
    read = complete(queue.next_read(team.first, Role.READER))
    assert read != locked
    amend_to(read, diagnosis={"value": "Glioblastoma"})
    label = team.labels()["diagnosis", None]
    assert (label["value"], label["mode"]) == ("Glioblastoma", "proposal_shown")


def test_a_hidden_repeat_opens_blind_and_comes_only_once(team):
    team.set_protocol(hide_proposal=True, repeat_share=1, repeat_after_days=0)
    read_unaided(team.first)
    repeat = queue.next_read(team.first, Role.READER)
    assert (repeat.purpose, len(unaided_due(repeat))) == ("repeat", 5)
    read_unaided(team.first, diagnosis="Abscess")
    assert queue.next_read(team.first, Role.READER) is None
