"""From an upload to a downloaded release, in a browser, against the real server and worker."""

import json
import shutil
import zipfile
from collections import Counter

import pytest
from playwright.sync_api import expect

from tests.conftest import SHARED
from tests.release_files import files_in
from tests.site import running_site, workup
from workup.demo.files import write_demo_files

pytestmark = pytest.mark.browser

NEW_DIAGNOSIS = "Tumefactive demyelination, Marburg type"
WRONG_MODEL = "mistyped-model"


@pytest.fixture
def data(tmp_path):
    """The real sample where there is one, and otherwise the demo's files, which have the same formats."""
    if (SHARED / "neuro12").is_dir():
        return SHARED / "neuro12"
    write_demo_files(tmp_path / "demo")
    return tmp_path / "demo"


def test_a_team_goes_from_upload_to_release(data, person, tmp_path):
    cases = {case["case_id"]: case for case in json.loads((data / "cases.json").read_text())}
    runs = [json.loads(file.read_text()) for file in sorted(data.glob("runs/*/benchmark_full.json"))]
    run_name, case_id, figure, recall_before, recall_after = a_need_that_matters(cases, runs)
    home = tmp_path / "home"

    def gold():
        labels = json.loads(workup(home, "gold", "neuro", "--json").stdout)["labels"]
        return {(each["case_id"], each["question"], each["subject"]): each for each in labels}

    with running_site(home) as site:
        lead = person(site.link("Create the lead's account")).sign_up("The lead")
        lead.page.get_by_label("Name", exact=True).fill("Neuro")
        lead.click("Create project")
        assert f"{len(cases)} cases created" in lead.upload(
            "cases", shutil.make_archive(tmp_path / "cases", "zip", data)
        )
        assert f"{len(runs)} runs" in lead.upload(
            "runs", shutil.make_archive(tmp_path / "runs", "zip", data / "runs")
        )
        wrong = runs[0] | {"run_config": runs[0]["run_config"] | {"target_model": WRONG_MODEL}}
        (tmp_path / "benchmark_full.json").write_text(json.dumps(wrong))
        assert "1 run" in lead.upload("runs", tmp_path / "benchmark_full.json")
        first, second = (
            person(lead.invite("Reader")).sign_up(name) for name in ("First reader", "Second reader")
        )
        adjudicator = person(lead.invite("Adjudicator")).sign_up("The adjudicator")
        # These readers are quicker than the worker's search for text, which this finishes.
        assert "counts" in json.loads(workup(home, "check_cases", "neuro", "--json").stdout)

        # The readers agree with the file, except that the second finds one more unit essential.
        names = [run["run_config"]["target_model"] for run in runs]
        offline_case = read_through_a_dropped_connection(first, cases)
        assert read_everything(first, cases, names) == {"Case read": len(cases) - 1}
        read_everything(second, cases, names, also_essential=(case_id, figure))
        assert [key for key, label in gold().items() if label["state"] == "disputed"] == [
            (case_id, "evidence_need", figure)
        ]

        lead.go("Runs")
        lead.page.locator(f"#withdraw-{len(runs) + 1}").click()
        lead.page.get_by_label("Reason").fill("The model's name was mistyped.")
        lead.click(f"Withdraw run {len(runs) + 1}")
        lead.go("Results")
        assert WRONG_MODEL not in lead.page.content()

        # A ruling that changes a unit's need changes S_ER.
        assert essential_recall(lead, run_name, case_id) == f"{recall_before:.2f}"
        assert adjudicator.start()
        adjudicator.enter_room()
        assert sorted(adjudicator.step.locator(".answer mark").all_inner_texts()) == ["Essential", "Optional"]
        adjudicator.press("1")
        adjudicator.page.keyboard.type("I would not report without it.")
        adjudicator.press("Enter")
        adjudicator.submit()
        assert essential_recall(lead, run_name, case_id) == f"{recall_after:.2f}"

        # Where the file names no side, gold has changed the reference, and the curator's word is needed.
        reconfirm_everything(lead)
        for reader in (first, second):
            read_everything(reader, cases, names)
        settled = gold()
        assert {label["state"] for label in settled.values()} == {"agreed", "ruled"}

        # A later change of the diagnosis reopens just the grades that rest on it.
        adjudicator.open_case(case_id)
        adjudicator.page.locator("[data-kind=diagnosis]").get_by_role("button", name="Rule").click()
        adjudicator.enter_room()
        adjudicator.press("2")
        for text in (NEW_DIAGNOSIS, "Histology has come back."):
            adjudicator.page.keyboard.type(text)
            adjudicator.press("Enter")
        adjudicator.submit()
        resting = {(case_id, "diagnosis_grade"), (case_id, "differential_grade")}
        for key, label in gold().items():
            if key[:2] in resting:
                assert label["state"] == "open", key
            elif key[:2] != (case_id, "diagnosis"):
                assert label == settled[key]
        assert not first.start()
        assert reconfirm_everything(lead) == 1
        for reader in (first, second):
            assert read_everything(reader, cases, names) == {"Trajectory read": 1}

        lead.go("Releases")
        lead.page.get_by_label("Version").fill("1.0")
        lead.click("Freeze")
        lead.job_outcome()
        with lead.page.expect_download() as download:
            lead.page.get_by_role("link", name="Download").click()
        zipfile.ZipFile(download.value.path()).extractall(tmp_path / "download")

    release = tmp_path / "download" / "neuro-1.0"
    verified = workup(tmp_path / "unused", "verify_release", release)
    assert verified.returncode == 0, verified.stderr
    released = {case["case_id"]: case for case in json.loads((release / "cases.json").read_text())}
    assert released[case_id]["final_diagnosis"] == NEW_DIAGNOSIS
    assert essential(released[case_id]) == essential(cases[case_id]) | {figure}
    for key, case in cases.items():
        for ours, theirs in zip(
            released[key]["imaging_examinations"], case["imaging_examinations"], strict=True
        ):
            pictures = [(release / path).read_bytes() for path in ours["image_paths"]]
            assert pictures == [(data / path).read_bytes() for path in theirs["image_paths"]]
    labels = [json.loads(line) for line in (release / "labels.jsonl").read_text().splitlines()]
    assert {label["provenance"] for label in labels} == {"physicians"}
    assert [path for path, data in files_in(release).items() if WRONG_MODEL.encode() in data] == []
    assert {label["state"] for label in labels if label["case_id"] == offline_case} <= {"agreed", "ruled"}
    scored = json.loads((release / "scores.json").read_text())["physicians"]["runs"]
    assert sorted(run["model"] for run in scored) == sorted(names)
    for run in scored:
        assert run["rank"] in (1, 2)
        assert run["metrics"]["S_dx"]["n"] == run["trajectories"] > 0


def essential(case):
    return {step["source"] for step in case["diagnostic_steps"] if step["essential"] == "essential"}


def a_need_that_matters(cases, runs):
    """An optional unit that a run left out, with the run's recall before and after it is essential."""
    for run in runs:
        for result in run["case_results"]:
            pool = {exam["exam_id"] for exam in result["debug"]["official_exam_pool"]}
            needed = essential(cases[result["case_id"]]) & pool
            seen = {request["matched_exam_id"] for request in result["requests"]}
            if (unseen := pool - needed - seen) and (found := len(needed & seen)):
                recalls = found / len(needed), found / (len(needed) + 1)
                return run["run_config"]["target_model"], result["case_id"], min(unseen), *recalls
    raise AssertionError("No run leaves an optional unit out.")


def read_everything(reader, cases, model_names, also_essential=None):
    done = Counter()
    reader.start()
    while reader.in_room:
        reader.enter_room()
        page, case = reader.page.content(), cases[reader.case]
        assert not any(name in page for name in model_names)
        done[" ".join(reader.page.inner_text("h1").split()[:2])] += 1
        reader.answer_all(lambda kind, pane, subject, case=case: keys_for(case, kind, pane, also_essential))
        reader.submit()
    return done


def read_through_a_dropped_connection(reader, cases):
    """The side is put right offline, and the tab is closed. Were that lost, the readers would disagree."""
    reader.start()
    reader.enter_room()
    key, address, context = reader.case, reader.page.url, reader.page.context
    side = keys_for(cases[key], "laterality", "", None)
    slip = "6" if side != "6" else "5"
    reader.answer_all(
        lambda kind, pane, _: slip if kind == "laterality" else keys_for(cases[key], kind, pane, None)
    )
    expect(reader.page.locator("#save-state")).to_have_text("Draft saved")
    context.set_offline(True)
    reader.page.locator(".checklist li:visible", has_text="Side").click()
    reader.press(side)
    expect(reader.page.locator("#save-state")).to_contain_text("No connection")
    reader.page.close()
    context.set_offline(False)
    reader.page = context.new_page()
    reader.page.goto(address)
    reader.enter_room()
    reader.submit()
    return key


def keys_for(case, kind, pane, also_essential):
    if kind == "laterality":
        side = case["rubric_0_to_3"]["Localisation"]["reference_answer"]["Laterality"].lower() or "right"
        return str(["left", "right", "bilateral", "midline"].index(side) + 3)
    if kind not in ("evidence_need", "reveal_order"):
        return None
    exam = case["imaging_examinations"][int(pane[1:]) - 1]
    if kind == "reveal_order":
        return str(min(exam["preferred_order"] or 1, 2))
    is_follow_up = (exam["meta_info"]["time_past"] or 0) < 0
    needed = exam["figure"] in essential(case) or (case["case_id"], exam["figure"]) == also_essential
    return "1" if needed and not is_follow_up else "2"


def essential_recall(lead, run_name, case_id):
    lead.go("Results")
    lead.page.get_by_role("link", name=run_name, exact=True).click()
    return lead.page.locator(f"[data-case='{case_id}'] [data-metric=S_ER]").inner_text()


def reconfirm_everything(curator):
    curator.go("Home")
    waiting = curator.page.get_by_role("link", name="Reconfirm rubrics")
    count = waiting.count()
    if count:
        waiting.first.click()
    for _ in range(count):
        curator.click("Confirm")
    expect(curator.page.get_by_role("heading", name="What waits for you")).to_be_visible()
    expect(waiting).to_have_count(0)
    return count
