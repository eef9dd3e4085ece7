"""Rule 5: every number names its source."""

from django.urls import reverse

from adjudication.results.project_scores import project_scores
from projects.models import Project
from scoring.judging.reference import VERSION


def only_run(team, judge="best"):
    (run,) = project_scores(team.project, judge)["runs"]
    return run


def test_scores_on_a_proposal_say_that_they_are_provisional(team):
    team.import_run()
    assert (only_run(team)["provisional"], set(only_run(team)["reference_sources"])) == (True, {"proposed"})
    team.read_twice()
    assert (only_run(team)["provisional"], set(only_run(team)["reference_sources"])) == (
        False,
        {"physicians"},
    )


def test_an_accepted_reference_is_not_called_the_physicians(team):
    team.import_run()
    team.set_protocol(accept_reference=True)
    assert (only_run(team)["provisional"], set(only_run(team)["reference_sources"])) == (False, {"accepted"})


def test_one_imported_answer_makes_the_label_imported(team):
    team.import_reads(
        [("c1", "From a sheet", "diagnosis", "", "Glioblastoma"), ("c1", "From a sheet", "usable", "", "yes")]
    )
    team.read_twice()
    assert team.labels()["diagnosis", None]["provenance"] == "imported"
    assert team.labels()["region", None]["provenance"] == "physicians"


def test_whatever_is_answered_in_a_synthetic_project_is_simulated(team):
    Project.objects.update(is_synthetic=True)
    team.project.refresh_from_db()
    team.read_twice()
    team.rule_again("laterality", "right")
    assert {label["provenance"] for label in team.labels().values()} == {"simulated"}


def test_the_results_page_shows_the_mix_the_coverage_and_a_dash_for_what_is_undefined(team, client):
    team.import_run()
    client.force_login(team.lead.user)
    page = client.get(reverse("results", args=["bench"])).text
    for expected in (f"rules (version {VERSION})", "by definition", "n = 1", "Provisional", "proposed"):
        assert expected in page
    page = client.get(reverse("results", args=["bench"]), {"judge": "physicians"}).text
    cell = page.split('data-metric="S_dx"')[1].split("</td>")[0]
    assert "1 ungraded" in cell
    assert "0.00" not in cell


def test_an_imported_grade_against_a_changed_reference_is_flagged(team):
    team.set_protocol(fallback_judge="imported:rule")
    team.import_run()
    team.read_twice()
    assert only_run(team)["graded_against_old_reference"] == 0
    team.rule_again("diagnosis", "Gliosarcoma")
    assert only_run(team)["graded_against_old_reference"] == 1
