"""What blocks a release, and what a public one may hold."""

import json
import re
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import connection
from django.urls import reverse

from adjudication.releases import freezing
from adjudication.releases.contents.member_names import MemberNames
from adjudication.releases.readiness import readiness
from adjudication.releases.stored import write_folder
from adjudication.trajectories.importing import import_runs
from cases.revisions import revise
from projects.membership import set_roles
from projects.models import Role
from scoring.errors import InputError
from tests.agents import Agent
from tests.cases.bad_input import refused
from tests.factories import Team, case_entry, result_entry, write_run
from tests.open_form import OpenForm
from tests.release_files import document, files_in
from tests.results.test_results import Viewer
from tests.stacks import ramp, stack_unit

LICENSED = {"licence": "CC BY 4.0"}


def licensed(key="c1", **changes):
    return case_entry(key, **{"workup": LICENSED} | changes)


@pytest.fixture
def team(db, tmp_path):
    return Team.create(tmp_path, cases=[licensed()])


def obstacles(team):
    return {each.kind: [case["case_id"] for case in each.cases] for each in readiness(team.lead)["obstacles"]}


def everything_in(folder):
    return b"".join(path.encode() + data for path, data in files_in(folder).items()).decode(errors="ignore")


def edit(case, by, **changes):
    record = case.revision.record.model_copy(update=changes)
    revise(case, record, based_on=case.revision.number, by=by, reason="An edit.")


def test_each_obstacle_is_listed_with_its_fix_and_blocks_until_its_case_is_left_out(team, release, command):
    team.read_twice()
    team.import_cases(
        [
            licensed("leaky", clinical_history="Known glioblastoma."),
            case_entry("unlicensed"),
            licensed("burnt"),
        ]
    )
    unit = stack_unit(team.project, ramp()).model_copy(update={"unconfirmed": "it is a screenshot"})
    edit(team.case("burnt"), team.curator, evidence=(unit,))
    assert obstacles(team) == {
        "unsettled": ["leaky", "unlicensed", "burnt"],
        "unconfirmed_images": ["burnt"],
        "face": ["burnt"],
        "leak": ["leaky"],
        "missing_licence": ["unlicensed"],
    }
    lead = Viewer(team.lead)
    section = lead.get("releases").text.partition('id="readiness"')[2].partition("</section>")[0]
    links = {link for link in re.findall('href="(.*?)"', section) if link.startswith("/")}
    assert (len(links), {lead.client.get(link).status_code for link in links}) == (8, {200})

    with refused("1 case has images that nobody has checked"):
        release()
    with refused("A public release is blocked: .*in 1 case; .*in 1 case; .*in 1 case"):
        release("--public", "--provisional")
    with refused("Say why"):
        command("place_cases", "bench", "left_out", "leaky")
    given = {"part": "left_out", "case": ["leaky", "unlicensed", "burnt"], "reason": "Not ready."}
    OpenForm(lead.client, reverse("releases", args=["bench"]), "at_random").send(**given)
    assert obstacles(team) == {}
    manifest = document(release("--public"), "manifest.json")
    assert (manifest["cases"], manifest["left_out"]) == (1, dict.fromkeys(given["case"], "Not ready."))


def test_unfinished_grading_blocks_nothing_and_the_scores_say_what_they_cover(team, release):
    team.read_twice()
    team.import_run()
    assert obstacles(team) == {}
    scores = document(release("--public"), "scores.json")
    assert scores["physicians"]["runs"][0]["metrics"]["S_dx"] == dict.fromkeys(("mean", "low", "high")) | {
        "n": 0,
        "ungraded": 1,
    }
    assert scores["best"]["runs"][0]["metric_sources"]["S_dx"] == {"rules": 1}


def test_a_lead_who_reads_is_not_told_which_case_leaks(team):
    team.import_cases([licensed("leaky", clinical_history="Known glioblastoma.")])
    set_roles(team.lead, [Role.LEAD, Role.READER], by=team.lead)
    assert (list(obstacles(team)), readiness(team.lead)["not_checked"]) == (["unsettled"], 2)


def test_a_public_release_holds_no_name_note_unredacted_history_or_unlisted_field(team, release, command):
    # Made up for this test: no such person exists.
    name, address = "Placeholder Readername", "reader@hospital.example"
    team.first.name = team.first.user.name = name
    team.first.user.email = address
    team.first.save(), team.first.user.save()
    source = {"original_clinical_history": "SECRET original history.", "unknown_field": "SECRET field"}
    team.import_cases([licensed(clinical_history="SECRET history that a curator took out.", **source)])
    team.import_cases([licensed("c2")])
    run = write_run(
        team.folder, [result_entry() | {"debug": {"note": "SECRET debugging"}}], api_key="SECRET key"
    )
    failures = [{"case_id": "c2", "error": "SECRET error"}]
    run.write_text(json.dumps(json.loads(run.read_text()) | {"failures": failures}))
    import_runs(team.project, run)
    edit(team.case(), team.curator, history="Three weeks of headache.")
    team.set_protocol(instructions=f"Ask Dr Readername, at {address}.")
    team.import_reads(
        [
            ("c1", "Outside Readername", "laterality", "", "left", "", "SECRET note"),
            ("c1", "Outside adjudicator", "laterality", "", "left", "yes", f"SECRET reason, says {name}"),
        ]
    )
    team.read_twice()
    OpenForm(Viewer(team.lead).client, reverse("releases", args=["bench"]), "ethics").send(
        ethics=f"Ask {name}."
    )

    public = release("--public", "--provisional")
    assert re.findall(r"SECRET \w+|Readername|hospital\.example|tumour-\d", everything_in(public)) == []
    assert command("verify_release", public)["labels"] > 0
    canary = document(public, "manifest.json")["canary"]
    for path in ("cases.json", "cases.jsonl", "tables/cases.jsonl"):
        assert {case["canary"] for case in document(public, path)} == {canary}
    assert all(canary in (public / path).read_text() for path in ("README.md", "croissant.json"))

    internal = release("--provisional", version="internal", out="internal")
    found = set(re.findall(r"SECRET \w+|Readername|hospital\.example", everything_in(internal)))
    assert found == {"SECRET field", "SECRET reason", "SECRET error"}
    assert (
        document(internal, "scores.json")["best"]["runs"][0]["cases"]
        == (document(public, "scores.json")["best"]["runs"][0]["cases"])
    )


def test_what_names_someone_is_listed_and_blocks_a_public_release(team, release, command):
    team.first.name = "Placeholder Readername"
    team.first.save()
    team.import_cases(
        [licensed("c2", case_title="Seen by Dr Readername"), licensed("c3", note="Dr Readername")]
    )
    assert obstacles(team)["member_named"] == ["c2"]
    command("place_cases", "bench", "left_out", "c2", "--reason", "It shows MRN 12345678.")
    assert (obstacles(team)["identifier_in_reason"], "member_named" in obstacles(team)) == (["c2"], False)
    with refused("reason for leaving out or retiring c2 seems to hold an identifier"):
        release("--public", "--provisional")
    command("place_cases", "bench", "left_out", "c2", "--reason", "Readername objects.")
    team.project.name = "Placeholder Readername's cases"
    team.project.save()
    with refused("name or address is in the project's name"):
        release("--public", "--provisional")


def test_a_members_name_in_a_trajectory_blocks_a_public_release(team, release):
    team.first.name = "Placeholder Readername"
    team.first.save()
    team.import_run([result_entry(final="Glioma, as placeholder  readername thought")])
    with refused("a member's name or address is in case c1"):
        release("--public", "--provisional")


@pytest.mark.parametrize(
    ("text", "is_in", "left"),
    [
        ("Wilson disease, and Wilson's sign", False, "Wilson disease, and Wilson's sign"),
        ("As Dr. wilson said", True, "As [a team member] said"),
        ("First, the first reader disagrees", False, "First, the first reader disagrees"),
        ("Mail W@X.EXAMPLE.", True, "Mail [a team member]."),
        ("Ask Givenname or Sürname", False, "Ask [a team member] or [a team member]"),
        ("By Su\u0308rname, Givenname.", True, "By [a team member]."),
        ("givenname_sürname2.png", True, "[a team member]2.png"),
        ("Prof Givenname Q. Sürname", True, "[a team member]"),
        ("请问某某某医生", True, "请问[a team member]医生"),
    ],
)
def test_an_eponym_is_no_name_in_a_case_but_is_taken_out_of_the_teams_own_words(text, is_in, left):
    names = MemberNames(["Wilson", "w@x.example", "First reader", "", "Dr Givenname Sürname, MD", "某某某"])
    assert (names.are_in(text), names.removed_from(text)) == (is_in, left)


@pytest.fixture
def divided(team, command):
    """The case "sealed" is held out. Run 1 has both cases, run 2 only that one."""
    history = "A sealed story of vertigo."
    team.import_cases([case_entry("sealed", clinical_history=history, final_diagnosis="Sealedoma")])
    team.import_run([result_entry(final="Glioblastoma"), result_entry("sealed", final="Sealed guess")])
    team.import_run([result_entry("sealed")], model="narrow-model")
    team.import_reads(
        [("sealed", reader, "region", "", "Sealed lobe") for reader in ("Reader A", "Reader B")]
    )
    command("place_cases", "bench", "held_out", "sealed")
    return team


@pytest.mark.parametrize("flags", [(), ("--public",)])
def test_nothing_of_a_held_out_case_is_in_a_release_but_it_can_be_scored(divided, release, command, flags):
    out = release("--provisional", *flags)
    assert not re.search("sealed|narrow-model", everything_in(out), re.IGNORECASE)
    pictures = {picture.sha256 for picture in divided.case("sealed").revision.record.all_pictures()}
    assert len(pictures) == 3
    assert not any(sha256 in everything_in(out) for sha256 in pictures)
    assert (document(out, "manifest.json")["held_out"], command("verify_release", out)["labels"] > 0) == (
        1,
        True,
    )

    def scored(*more):
        runs = command("score", "bench", "--release", "1.0", *more)["runs"]
        return {run["name"]: list(run["cases"]) for run in runs}

    assert scored() == {"secret-model": ["c1"]}
    assert scored("--held-out") == {"secret-model": ["sealed"], "narrow-model": ["sealed"]}


def test_a_case_that_is_now_held_out_is_not_named_in_the_changes(divided, release, command):
    command("place_cases", "bench", "exported", "sealed")
    release("--provisional")
    command("place_cases", "bench", "held_out", "sealed")
    later = release("--provisional", version="2.0", out="later")
    assert not re.search("sealed", everything_in(later), re.IGNORECASE)
    assert document(later, "changes.json")["cases"]["now_held_out"] == 1


@pytest.mark.parametrize("is_left_out", [False, True])
def test_a_held_out_case_stays_sealed_until_it_is_exported_again(
    divided, release, command, tmp_path, is_left_out
):
    if is_left_out:
        command("place_cases", "bench", "left_out", "sealed", "--reason", "A duplicate.")

    def sheet():
        given = {"action": "csv", "all": "2"}
        return Viewer(divided.curator).client.post(reverse("bulk", args=["bench"]), given).text

    command("export_run", "bench", "1", "--out", tmp_path / "run.json")
    exports = [sheet(), (tmp_path / "run.json").read_text(), everything_in(release("--provisional"))]
    assert [("c1" in each, "sealed" in each.lower()) for each in exports] == [(True, False)] * 3
    command("place_cases", "bench", "exported", "sealed")
    assert "Sealedoma" in sheet()


def test_a_random_draw_takes_no_case_that_is_public_already(team, release, command):
    release("--public", "--provisional")
    team.import_cases([licensed("c2"), licensed("c3")])
    with refused("2 cases can be drawn"):
        command("place_cases", "bench", "held_out", "--at-random", 3)
    assert sorted(command("place_cases", "bench", "held_out", "--at-random", 2)["cases"]) == ["c2", "c3"]
    assert "comes too late" in command("place_cases", "bench", "held_out", "c1")["warnings"][0]
    with refused("no case to release"):
        release("--provisional", version="2.0", out="empty")
    with refused("no active case c9"):
        command("place_cases", "bench", "exported", "c1", "c9")


@pytest.mark.django_db(transaction=True)
@pytest.mark.parametrize("when", ["Loading cases", "Deriving gold"])
def test_work_that_arrives_during_freezing_goes_on_and_stays_out(team, command, tmp_path, when):
    team.read_twice()

    def work():
        team.rule_again("laterality", "right")
        team.import_cases([licensed("c2")])
        team.import_run()
        connection.close()

    def meanwhile(stage, done, total):
        # Before the first case.
        if (stage, done) == (when, 0):
            with ThreadPoolExecutor() as pool:
                pool.submit(work).result()

    write_folder(
        freezing.freeze(team.project, "1.0", provisional=False, progress=meanwhile), out := tmp_path / "out"
    )
    assert team.labels()["laterality", None]["value"] == "right"
    assert [case["laterality"] for case in document(out, "tables/cases.jsonl")] == ["left"]
    assert (document(out, "rulings.jsonl"), document(out, "runs.jsonl")) == ([], [])
    assert command("verify_release", out)["labels"] > 0


def test_episodes_against_a_release_get_its_cases_and_are_scored_on_its_gold(team, release, command):
    team.read_twice()
    release()
    team.import_cases([licensed(clinical_history="A rewritten history.", final_diagnosis="Lymphoma")])
    team.import_cases([licensed("c2")])
    agent = Agent(team, release="1.0")
    agent.start()
    assert "Three weeks of headache" in json.dumps(agent.sees)
    agent.ask("MRI T1 post-gadolinium")
    final = [{"diagnosis": text, "probability": 0.25} for text in ("Glioblastoma", "Stroke", "Gout", "Flu")]
    assert agent.stop(current_differential=final).status_code == 200
    assert agent.start().status_code != 200

    (run,) = command("score", "bench", "--release", "1.0")["runs"]
    assert (run["trajectories"], run["metrics"]["S_dx"]["mean"], run["metrics"]["S_ER"]["mean"]) == (1, 1, 1)
    with pytest.raises(InputError, match=r"no release “2\.0”"):
        Agent(team, release="2.0")
