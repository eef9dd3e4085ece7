"""Who else may have given an answer, and who may know a case from its file."""

import json

import pytest

from adjudication.episodes.baselines import unseen_cases
from adjudication.releases.freezing import freeze
from adjudication.releases.stored import write_folder
from adjudication.trajectories.importing import import_runs
from cases.importing import import_cases
from projects.authentication import resets
from tests.factories import case_entry, result_entry, write_cases, write_run


@pytest.mark.parametrize(("steps", "count"), [("read lead", 0), ("lead read", 1), ("lead operator read", 0)])
def test_the_card_counts_who_answered_on_a_password_from_a_leads_link(team, command, tmp_path, steps, count):
    user = team.first.user
    user.set_password("a first phrase")
    user.save()
    for step in steps.split():
        if step == "read":
            team.read_twice()
            continue
        by_lead = step == "lead"
        link = (
            resets.issue_for_member(team.first, by=team.lead)
            if by_lead
            else resets.issue_by_command(user.username)
        )
        resets.use(resets.find_reset(link.split("/")[-2]), "another phrase")
    write_folder(freeze(team.project, "1.0", provisional=True), out := tmp_path / "release")
    assert json.loads((out / "manifest.json").read_text())["members_on_a_leads_link"] == count
    assert ("1 member gave answers or rulings after" in (out / "README.md").read_text()) == bool(count)
    assert command("verify_release", out)["labels"]


def test_a_doctor_is_not_given_a_case_whose_file_they_uploaded(team, tmp_path):
    import_cases("bench", write_cases(tmp_path / "more", [case_entry("c2")]), by=team.first)
    import_runs(team.project, write_run(tmp_path / "run", [result_entry()]), by=team.second)
    unseen = [
        {case.key for case in unseen_cases(each)} for each in (team.first, team.second, team.adjudicator)
    ]
    assert unseen == [{"c1"}, {"c2"}, {"c1", "c2"}]
