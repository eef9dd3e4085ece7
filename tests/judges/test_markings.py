from django.urls import reverse

from cases.benchmark_types import benchmark_type
from tests.benchmarks import samples


def test_a_kind_without_markings_of_its_own_shows_what_is_settled(db, tmp_path, client, monkeypatch):
    monkeypatch.setitem(vars(benchmark_type("explained").pages), "markings", None)
    team = samples.empty_team(tmp_path)
    team.set_protocol(accept_reference=True, readers=1)
    samples.add_case_and_run(team.project, "explained")
    samples.add_run(team.project, {"c1": samples.explained_trajectory({"Stroke": []})}, "another")
    team.import_reads([("c1", "Reader", "diagnosis_match", "SAH", "Subarachnoid haemorrhage")])
    client.force_login(team.lead.user)
    page = client.get(reverse("trajectory-grades", args=["bench", team.case().pk, 1]))
    marked = {each.text: each.lines[0][:2] for each in page.context["markings"]}
    assert marked["SAH"] == ("Subarachnoid haemorrhage", "imported")
    assert marked["Migraine"] == ("Not judged", "")
    assert "Stroke" not in marked
