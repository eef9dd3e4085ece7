"""An imported run's matches are checked again."""

from adjudication.benchmarks.workup.formats import ddx_trace_runs
from adjudication.trajectories.importing import import_runs
from adjudication.trajectories.runs import published_trajectories
from cases.revisions import add_alias
from projects.models import Project
from tests.factories import case_entry, result_entry


def asking(*pairs, case_id="c1"):
    result = result_entry(case_id, requests=[key for _, key in pairs])
    for request, (text, _) in zip(result["requests"], pairs, strict=True):
        request |= {"request_text": text, "ambiguity_resolved": True}
    return result


def doubted(project):
    return {
        (each.case.key, turn.request.text)
        for each in published_trajectories(project)
        for turn in each.record.turns
        if turn.request and turn.request.doubtful
    }


def test_a_wrong_unit_and_a_wrong_refusal_go_to_readers(team):
    pairs = [
        ("MRI brain", "Figure 3"),
        ("DWI", None),
        ("NCCT", None),
        ("MRI knee", "Figure 2"),
        ("EEG", None),
    ]
    report = team.import_run([asking(*pairs)])
    assert doubted(team.project) == {("c1", "NCCT"), ("c1", "MRI knee")}
    assert any("doubts the answer to 2 requests" in warning for warning in report["warnings"])
    team.read_twice()
    asked = team.case().questions.filter(kind="request_match", asked=True)
    assert asked.count() == 2


def test_a_new_alias_changes_nothing_about_a_stored_run(team):
    team.import_cases([case_entry(), case_entry("c2")])
    results = [asking(("Tumour protocol", "Figure 2"), case_id=key) for key in ("c1", "c2")]
    first = team.import_run(results[:1])
    for key in ("c1", "c2"):
        add_alias(team.case(key), "u2", "tumour protocol", based_on=1, by=team.curator)
    again = team.import_run(results[:1])
    assert (again["unchanged"], again["warnings"]) == (1, first["warnings"])
    team.import_run(results)
    assert doubted(team.project) == {("c1", "Tumour protocol")}


def test_another_matcher_changes_nothing_about_a_stored_run(team, monkeypatch):
    results = [asking(("MRI knee", "Figure 2"))]
    with monkeypatch.context() as earlier:
        earlier.setattr(ddx_trace_runs, "_with_doubts", lambda record, case: record)
        team.import_run(results)
    assert team.import_run(results)["unchanged"] == 1
    assert doubted(team.project) == set()


def test_the_brain_mri_that_got_the_thoracic_spine_is_doubted(shared, command):
    command("import_cases", "neuro", shared / "neuro12" / "cases.json")
    project = Project.objects.get(slug="neuro")
    import_runs(project, shared / "neuro12" / "runs")
    found = doubted(project)
    assert any(key == "2046" and "MRI of the brain" in text for key, text in found)
    # Every request of these cases was answered fairly.
    assert not {key for key, _ in found} & {"1563", "1609", "2384"}
    assert len(found) == 15
