"""Each of the other benchmarks in a browser, from import through a dispute to a release."""

import json
import zipfile

import pytest
from PIL import Image
from playwright.sync_api import expect

from adjudication.releases.verification import verify_release
from tests.homes import empty_home
from tests.site import running_site, workup
from workup.demo.other_benchmarks import Script

pytestmark = pytest.mark.browser

# Inviting people is tested in test_whole_job.py.
_MAKE_TEAMS = """
import json, pathlib
from projects.models import User
from tests.benchmarks.samples import empty_team
from workup.demo.sign_in import sign_in_path
teams = {kind: empty_team(pathlib.Path(), kind) for kind in ("staged", "explained", "tools")}
User.objects.update(is_demo=True)
people = ("lead", "first", "second", "adjudicator")
links = {kind: [sign_in_path(getattr(team, each).user) for each in people] for kind, team in teams.items()}
print(json.dumps(links))
"""


@pytest.fixture(scope="module")
def links(tmp_path_factory):
    home = empty_home(tmp_path_factory.mktemp("site"))
    made = workup(home, "shell", "--no-imports", "-c", _MAKE_TEAMS)
    assert made.returncode == 0, made.stderr
    with running_site(home) as site:
        yield {kind: [site.url + path for path in paths] for kind, paths in json.loads(made.stdout).items()}


@pytest.fixture
def begin(links, person, tmp_path):
    """The lead uploads one case of the demo's script, and one run. Returns the four people."""

    def with_case(kind, key, model):
        data = Script.of(kind).data
        script = Script(
            kind, {"cases": {key: data["cases"][key]}, "runs": {model: {key: data["runs"][model][key]}}}
        )
        with zipfile.ZipFile(tmp_path / "cases.zip", "w") as archive:
            archive.write(script.write_cases(tmp_path), "cases.jsonl")
            for shade, picture in enumerate(script.case(key).all_pictures()):
                with archive.open(picture.name, "w") as file:
                    Image.new("L", (16, 16), shade).save(file, "PNG")
        lead, *physicians = map(person, links[kind])
        lead.upload("cases", tmp_path / "cases.zip")
        lead.upload("runs", script.write_runs(tmp_path)[model])
        return lead, *physicians

    return with_case


def answer_blind(reader, *keys):
    assert reader.start()
    for key in keys:
        reader.page.wait_for_selector("#impression[data-ready]")
        assert "proposed" not in reader.page.content()
        reader.press("1", "2", "a", "Shift+X")
        expect(reader.page.locator(".step :checked")).to_have_count(0)
        reader.page.locator(".step .option").first.click()
        reader.press("ArrowRight")
        expect(reader.page.locator(".step :checked")).to_have_value("A")
        reader.press(key)
        reader.submit()
    reader.enter_room()


def read(reader, keys):
    """`keys` has a list for each kind of question that does not take the usual key, in the order asked."""
    left = {kind: iter(each) for kind, each in keys.items()}
    reader.enter_room()
    reader.answer_all(lambda kind, *_: next(left[kind]) if kind in left else None)
    reader.submit()


def rule(adjudicator, kind, key):
    assert adjudicator.start()
    adjudicator.enter_room()
    assert (adjudicator.kind, adjudicator.step.locator(".answer").count()) == (kind, 2)
    if kind == "answer_key":
        adjudicator.press("2", "a", "b", "Shift+O", "Shift+X")
        expect(adjudicator.step.locator(":checked")).to_have_count(0)
    adjudicator.press(key)
    adjudicator.page.keyboard.type("The case shows this.")
    adjudicator.press("Enter")
    adjudicator.submit()


def release(lead, folder):
    """The run's figures in a release that verifies, and whose labels are all the physicians'."""
    lead.go("Releases")
    lead.page.get_by_label("Version").fill("1.0")
    lead.click("Freeze")
    lead.job_outcome()
    with lead.page.expect_download() as download:
        lead.page.get_by_role("link", name="Download").click()
    zipfile.ZipFile(download.value.path()).extractall(folder / "download")
    (root,) = (folder / "download").iterdir()
    verify_release(root)
    labels = [json.loads(line) for line in (root / "labels.jsonl").read_text().splitlines()]
    assert {label["provenance"] for label in labels} == {"physicians"}
    (run,) = json.loads((root / "scores.json").read_text())["best"]["runs"]
    return {name: each["mean"] for name, each in run["metrics"].items()}


def test_a_corrected_key_rescores_a_staged_run(begin, tmp_path):
    lead, first, second, adjudicator = begin("staged", "stroke", "scripted-careful")
    answer_blind(first, "Shift+B", "Shift+C")
    read(first, {"answer_key": [["1"], ["b", "Shift+C"]]})
    answer_blind(second, "x", "Shift+A")
    read(second, {"answer_key": "11"})
    rule(adjudicator, "answer_key", "Shift+C")
    figures = release(lead, tmp_path)
    assert (figures["case_accuracy"], figures["question_accuracy"]) == (1, 1)


def drag_over(page, words):
    box = page.evaluate(
        """(words) => {
          const walker = document.createTreeWalker(document.getElementById("note"), NodeFilter.SHOW_TEXT);
          while (!walker.nextNode().data.includes(words));
          const [range, at] = [new Range(), walker.currentNode.data.indexOf(words)];
          range.setStart(walker.currentNode, at);
          range.setEnd(walker.currentNode, at + words.length);
          return range.getClientRects()[0].toJSON();
        }""",
        words,
    )
    page.mouse.move(box["left"] + 1, box["top"] + 8)
    page.mouse.down()
    page.mouse.move(box["right"] - 1, box["top"] + 8)
    page.mouse.up()


def test_highlights_are_disputed_and_a_models_findings_matched(begin, tmp_path):
    lead, first, second, adjudicator = begin("explained", "headache", "scripted-careful")
    assert first.start()
    read(first, {})
    assert second.start()
    second.enter_room()
    for words in ("orst heada", "gardening"):
        drag_over(second.page, words)
    second.page.locator("#note mark", has_text="gardening").click()
    expect(second.page.locator("#note mark")).to_have_text(["worst headache"])
    second.page.reload()
    second.enter_room()
    second.press("ArrowUp")
    expect(second.page.locator("#note mark")).to_have_text(["worst headache"])
    second.press("ArrowDown")
    read(second, {})
    rule(adjudicator, "support", "3")

    for reader in (first, second):
        assert reader.start()
        read(reader, {"diagnosis_match": "2", "finding_match": "z"})
    for reader in (first, second):
        assert reader.start()
        read(reader, {"finding_match": "1"})
    figures = release(lead, tmp_path)
    assert (figures["diagnostic_accuracy"], figures["interpretation_accuracy"]) == (1, 3 / 5)


def test_a_measurement_is_disputed_and_ruled_invalid(begin, tmp_path):
    lead, first, second, adjudicator = begin("tools", "cavity", "scripted-hasty")
    for reader in (first, second):
        answer_blind(reader, "Shift+B")
        read(reader, {"answer_key": "1"})
    for reader, validity in ((first, "1"), (second, "2")):
        assert reader.start()
        reader.enter_room()
        expect(reader.page.locator(".pane:visible")).to_contain_text("Mean 210 HU.")
        read(reader, {"measurement_valid": validity})
    rule(adjudicator, "measurement_valid", "2")
    figures = release(lead, tmp_path)
    assert (figures["accuracy"], figures["reward"], figures["invalid_used"]) == (0, 0, 1)
