"""Rolling releases: only the cases that were published within a window."""

import json

import pytest
from django.core.management import CommandError
from django.urls import reverse

from adjudication.releases.contents.manifest import absence_of
from adjudication.releases.placements import place
from adjudication.releases.verification import verify_release
from scoring.dates import PublicationWindow
from scoring.errors import InputError
from tests.benchmarks import samples
from tests.benchmarks.released import change, holding, read_all, written
from tests.release_files import document, update_checksums


@pytest.mark.parametrize(
    ("published", "absence"),
    [
        ("2025-02-15", None),
        ("2025-06", None),
        ("2025-02-14", "outside"),
        ("2025-07", "outside"),
        ("2025-02", "vague"),
        ("2025", "vague"),
        ("", "undated"),
        ("spring", "undated"),
    ],
)
def test_why_a_case_is_kept_out(published, absence):
    assert absence_of(published, PublicationWindow("2025-02-15", "2025-06")) == absence


@pytest.fixture
def dated(crew):
    """Only the newest case has been read, and only that one does the run get right."""
    crew.set_protocol(readers=1)
    case = samples.staged_case(crew.project, published="2025-03-04")
    samples.add_case(crew.project, case, "c1")
    read_all(crew)
    for key, published in (("elder", "2023"), ("undated", ""), ("sealed", "2022")):
        samples.add_case(crew.project, case.model_copy(update={"published": published}), key)
    played = {"c1": samples.staged_trajectory(case), "elder": samples.staged_trajectory(case, "AB")}
    samples.add_run(crew.project, played, failures={"undated": "Timed out."})
    place(crew.project, "held_out", cases=["sealed"])
    return crew


def test_only_the_window_is_released_scored_and_required_to_be_settled(dated, command, tmp_path):
    folder = tmp_path / "out"
    command("release", "bench", "1", "--out", folder, "--published-from", "2025")

    manifest = document(folder, "manifest.json")
    stated = {"published_from": "2025", "published_to": "", "outside": 2, "undated": 1, "vague": 0}
    assert (manifest["window"], manifest["cases"], manifest["held_out"]) == (stated, 1, 0)
    run = document(folder, "scores.json")["best"]["runs"][0]
    assert (run["metrics"]["case_accuracy"]["mean"], run["failed"]) == (1.0, 0)
    assert not holding(folder, "elder")
    assert not holding(folder, "sealed")
    assert "2 published outside the window; 1 without a date" in (folder / "README.md").read_text()
    assert "4 cases in the project. 3 excluded; 2: published outside" in (folder / "flow.svg").read_text()
    assert verify_release(folder)["labels"]

    with pytest.raises(CommandError, match="not frozen with that window"):
        command("release", "bench", "1", "--out", tmp_path / "again", "--published-from", "2023")
    for window, message in (
        (stated | {"published_from": "2026"}, "does not hold case c1"),
        (None, "damaged"),
    ):
        (folder / "manifest.json").write_text(json.dumps(manifest | {"window": window}))
        update_checksums(folder)
        with pytest.raises(InputError, match=message):
            verify_release(folder)


def test_the_page_and_the_api_take_a_window(dated, client):
    client.force_login(dated.lead.user)
    page, api = reverse("releases", args=["bench"]), reverse("api-releases", args=["bench"])
    assert "Not settled: 3 cases" in client.get(page).text
    looked = client.post(page, {"check": "", "published_from": "2025"}).text
    assert "1 case was published from 2025 on" in looked
    assert "Not settled" not in looked
    assert "import_cases --published" in client.post(page, {"version": "1", "published_to": "2001"}).text
    for window in ({"published_from": "2030"}, {"published_to": "May"}):
        assert (
            client.post(api, {"version": "1", **window}, content_type="application/json").status_code == 400
        )
    assert not dated.project.jobs.exists()
    ready = client.get(reverse("api-readiness", args=["bench"]), {"published_to": "2023"}).json()
    assert [case["case_id"] for case in ready["obstacles"][0]["cases"]] == ["elder", "sealed"]

    written(dated, published_from="2025-01", published_to="2025-06")
    assert client.get(api).json()[0]["window"] == {"published_from": "2025-01", "published_to": "2025-06"}
    assert "1 case published from 2025-01 to 2025-06" in client.get(page).text


def test_workups_can_have_a_window_too(team):
    with pytest.raises(InputError, match=r"1 without a date.*import_cases --published"):
        written(team, provisional=True, published_to="2024")
    change(team, published="2024-12-31")
    folder = written(team, provisional=True, published_to="2024")
    manifest = document(folder, "manifest.json")
    assert (manifest["format_version"], manifest["benchmark"]) == (3, "workup")
    assert "only the cases **published up to 2024**" in (folder / "README.md").read_text()
    assert verify_release(folder)["labels"]
