"""An identifier is planted by each route, taken out, and brought back by each way. All are made up."""

import base64
import gzip
import html
import io
import json
import re
import zipfile

import numpy as np
import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.management import CommandError
from django.urls import reverse
from PIL import Image, ImageDraw

from adjudication.benchmarks.explained.records import Explanation, Finding
from adjudication.purge.purging import purge
from adjudication.review import amendments, queue
from adjudication.review.training import set_training_case
from adjudication.trajectories.importing import import_runs
from cases import drafts
from cases.blackouts import black_out
from cases.checks.redaction import redact
from cases.project_checks import project_findings, waive
from cases.revisions import revise
from cases.text_search.searching import pending_hashes, store_results
from projects.models import Role
from tests import factories, planted
from tests.agents import Agent
from tests.benchmarks import samples
from tests.editor_tab import Tab
from tests.episodes.test_doctors import Doctor
from tests.fake_endpoint import FakeEndpoint
from tests.model_player import asks_for
from tests.release_files import files_in
from tests.results.test_results import Viewer
from tests.test_access import IN_PROJECT, routes
from tests.test_text_stays_text import addresses

pytestmark = pytest.mark.real_search
# Nothing else in these pictures is yellow, so any picture that has yellow shows the label.
INK, LABEL, BOX = (255, 255, 0), "OKAFOR^ADAEZE", (0, 10, 220, 44)
TYPED = "Ottoline Quillfeather"
WORDS = ("okafor", "quillfeather", "marrable", "4471902", "thistlewood", *map(str.lower, planted.MARKERS))


def labelled(kind="PNG"):
    picture = Image.new("RGB", (352, 128), (20, 20, 60))
    ImageDraw.Draw(picture).text((10, 20), LABEL, fill=INK, font_size=20)
    picture.save(file := io.BytesIO(), kind)
    return file.getvalue()


def leaks_in(data):
    if data.startswith(b"PK\3\4"):
        with zipfile.ZipFile(io.BytesIO(data)) as packed:
            return [
                leak
                for name in packed.namelist()
                for leak in leaks_in(name.encode()) + leaks_in(packed.read(name))
            ]
    if data.startswith(b"\x1f\x8b"):
        return leaks_in(gzip.decompress(data))
    found = [word for word in WORDS if word.encode() in data.lower()]
    if data.startswith((b"\x89PNG", b"\xff\xd8")):
        red, green, blue = np.array(Image.open(io.BytesIO(data)).convert("RGB"), int).transpose(2, 0, 1)
        found += ["the label"] * bool(((red + green) / 2 - blue > 100).any() and abs(red - green).max() < 60)
    return found


def leaks_among(named):
    return {
        name: found for name, data in named.items() if (found := leaks_in(name.encode()) + leaks_in(data))
    }


def everything_served(team, hashes, *members):
    """Every page, download and API document, and every picture that the project has ever had."""
    values = {
        "slug": ["bench"],
        "case_id": [team.case().pk],
        "number": [1],
        "version": list(team.project.releases.filter(withdrawn_at=None).values_list("version", flat=True)),
        "draft_id": list(team.project.drafts.values_list("pk", flat=True)),
        "sha256": sorted(
            {*hashes, *(each.sha256 for each in (*team.project.images.all(), *team.project.stacks.all()))}
        ),
        "frame": [0],
        "ending": ["csv", "xlsx"],
        "table": ["leaderboard"],
    }
    of_the_api = [
        reverse(name, args=["bench"])
        for name, parameters in routes()
        if name.startswith("api-") and IN_PROJECT.get(name, ("",))[0] == "GET" and set(parameters) == {"slug"}
    ]
    served = {}
    for member in members:
        client = Viewer(member).client
        reads = [reverse("read", args=["bench", read.pk]) for read in member.reads.all()]
        for address in (*addresses(values), *of_the_api, *reads):
            served[f"{member} {address}"] = client.get(address, follow=True).getvalue()
    return served


def sent_to(fake):
    texts = {f"request {number}": request.text.encode() for number, request in enumerate(fake.requests)}
    images = (url.partition(",")[2] for request in fake.requests for url in request.images)
    return texts | {f"picture {number}": base64.b64decode(each) for number, each in enumerate(images)}


def test_the_search_sees_a_planted_label_and_word():
    assert leaks_in(labelled()) == leaks_in(labelled("JPEG")) == ["the label"]
    assert leaks_in(gzip.compress(TYPED.encode())) == ["quillfeather"]


@pytest.mark.django_db(transaction=True)
def test_nothing_planted_in_a_workup_gets_out(tmp_path, command, monkeypatch):
    team = samples.empty_team(tmp_path)
    entry = factories.case_entry(
        clinical_history=f"Patient: {TYPED}. Three weeks of headache (c1).",
        workup={"licence": "CC0"},
        **{"Patient name": "Marrable, Zebediah", "MRN": "4471902"},
    )
    entry["imaging_examinations"][0]["image_paths"] = [path := "images/THISTLEWOOD_Ann_MRN4471902.png"]
    (team.folder / "images").mkdir(parents=True)
    (team.folder / path).write_bytes(labelled())
    team.import_cases([entry])
    series = planted.write_series(tmp_path / "series", ScanOptions="MARRABLE")
    command("import_images", "bench", "c1", series)
    first_revision = team.case().revisions.earliest("number")
    original = first_revision.record.evidence[0].pictures[0].sha256

    with FakeEndpoint(then=asks_for("CT head")) as fake:
        fake.configure(monkeypatch)

        def play(name):
            return command("run_model", "bench", "--endpoint", "fake", "--model", name)

        # Before anyone has done anything about it.
        waits = Viewer(team.first).client.post(reverse("start-reading", args=["bench"]), follow=True)
        assert "Checking this case" in waits.text
        assert leaks_in(waits.client.get(reverse("image", args=["bench", original])).content) == []
        assert play("early")["missing"] == 1
        assert leaks_among(sent_to(fake)) == {}
        assert queue.next_read(team.first, Role.READER) is None
        for flags in ((), ("--public",)):
            with pytest.raises(CommandError):
                command("release", "bench", "0", "--provisional", "--out", tmp_path / "refused", *flags)

        black_out(original, [BOX], by=team.curator)
        purge(team.project, text=TYPED, reason="A name.")

        # Each way back in.
        draft = drafts.start_change(
            team.case(), by=team.curator, back_to=team.case().revisions.earliest("number")
        )
        tab = Tab(team.curator, draft_id=draft.pk)
        tab.save("add-pictures:u2", [SimpleUploadedFile("Thistlewood.bmp", labelled("BMP"))])
        tab.save(history=f"Three weeks of headache (c1). Seen with {TYPED.upper()}.")
        revisions = team.case().revisions.count()
        tab.publish()
        assert team.case().revisions.count() == revisions + 1
        team.import_cases([entry | {"section": "Neuroradiology"}])
        command("import_images", "bench", "c1", series)
        team.import_run([factories.result_entry(final=f"Glioblastoma in {TYPED}")])

        assert play("late")["finished"] == 1
        assert any(request.images for request in fake.requests)
        assert leaks_among(sent_to(fake)) == {}

    assert queue.next_read(team.first, Role.READER)
    command("state_faces", "bench", "defaced", "--all")
    out = tmp_path / "out"
    command("release", "bench", "1", "--provisional", "--dicom", "--out", out / "internal")
    command("release", "bench", "2", "--provisional", "--dicom", "--public", "--out", out / "public")
    command("export_cases", "bench", "--out", out / "cases")
    command("export_training", "bench", "--out", out / "training")
    assert list((out / "public").glob("dicom/*/*/*.dcm"))
    assert leaks_among(files_in(out)) == {}
    served = everything_served(team, [original], team.first, team.lead)
    assert sum(data.startswith(b"\x89PNG") for data in served.values()) > 3
    assert leaks_among(served) == {}


@pytest.mark.django_db(transaction=True)
def test_a_name_that_nobody_has_dealt_with_goes_to_no_model_or_agent(tmp_path, command, monkeypatch):
    entry = factories.case_entry(clinical_history=f"Patient: {TYPED}, MRN 4471902. Headache (c1).")
    team = factories.Team.create(tmp_path, cases=[entry])
    store_results(team.project, {each: [] for each in pending_hashes(team.project)})
    with FakeEndpoint(then=asks_for("CT head")) as fake:
        fake.configure(monkeypatch)
        for setting in ("official", "all-images-at-once"):
            assert command("run_model", "bench", "--model", "m", "--setting", setting)["finished"] == 1
    assert leaks_among(sent_to(fake)) == {}
    redacted = "Patient: [redacted], MRN [redacted]. Headache (c1)."
    assert all(redacted in request.text for request in fake.requests)
    assert Agent(team).start().json()["observation"]["history"] == redacted

    (name,) = (row.finding for row in project_findings(team.project) if row.finding.quote == TYPED)
    waive(team.project, "c1", name.fingerprint, by=team.curator, reason="It is made up.")
    history = Agent(team, "later").start().json()["observation"]["history"]
    assert history == f"Patient: {TYPED}, MRN [redacted]. Headache (c1)."


@pytest.mark.django_db(transaction=True)
def test_a_name_in_a_note_goes_to_no_scripted_model_or_judge(tmp_path, command, monkeypatch):
    team = samples.empty_team(tmp_path)
    samples.add_case(team.project, samples.explained_case(history=f"{samples.NOTE} Patient: {TYPED}."))
    answer = {"diagnoses": [{"diagnosis": "Meningitis", "findings": ["cannot bear the light"]}]}
    match = {"answer_1": {"reason": "So.", "choice": "1", "sure": True}}
    with FakeEndpoint(answer, then=match) as fake:
        fake.configure(monkeypatch)
        command("run_model", "bench", "--model", "m")
        command("judge", "bench", "--model", "marker")
    assert sum("Patient: [redacted]." in request.text for request in fake.requests) == 2
    assert leaks_among(sent_to(fake)) == {}


def bars(text):
    return "░" * len(text)


def room(read):
    page = Viewer(read.member).get("read", read.pk)
    assert (page.status_code, leaks_in(page.content)) == (200, [])
    return page


def send(read, values, route="submit", key="key"):
    """As the room would. `values` are by kind, or by kind and subject."""
    replies = {str(pk): each.model_dump() for pk, each in factories.replies(read, values).items()}
    address, body = reverse(route, args=["bench", read.pk]), {"key": key, "replies": replies}
    response = Viewer(read.member).client.post(address, body, content_type="application/json")
    assert leaks_in(response.content) == []
    return response


def searched(team):
    store_results(team.project, {each: [] for each in pending_hashes(team.project)})
    return team


def test_a_name_that_nobody_has_dealt_with_is_on_no_physicians_screen(db, tmp_path):
    history = f"Patient: {TYPED}, MRN 4471902. A 93-year-old with headache (c1)."
    entry = factories.case_entry(clinical_history=history, final_diagnosis=f"Glioma of Mrs {TYPED}")
    team = searched(factories.Team.create(tmp_path, cases=[entry]))
    team.import_run([factories.result_entry(final=f"Abscess in {TYPED.upper()}")])
    shown = f"Patient: {bars(TYPED)}, MRN {bars('4471902')}. A 93-year-old with headache (c1)."
    assert shown in Doctor(team).start()

    read = queue.next_read(team.first, Role.READER)
    assert shown in room(read).text
    Viewer(team.first).client.post(reverse("impression", args=["bench", read.pk]), {"q": "A mass"})
    confirmed = re.search('value="(Glioma[^"]*)" data-confirm', room(read).text)[1]
    send(read, {"diagnosis": confirmed})
    assert team.first.answers.get(question__kind="diagnosis").value == entry["final_diagnosis"]

    team.read(team.second, {"diagnosis": f"Lymphoma of {TYPED}"})
    dispute = queue.next_read(team.adjudicator, Role.ADJUDICATOR)
    (answers,) = room(dispute).context["state"]["answers"].values()
    send(dispute, {"diagnosis": min(each["value"] for each in answers)})
    assert team.adjudicator.rulings.get().value == entry["final_diagnosis"]

    assert "Abscess in ░" in room(queue.next_read(team.first, Role.READER)).text
    set_training_case(team.case(), True, by=team.lead)
    pupil = factories.member(team.project, "Pupil", Role.READER)
    lesson = factories.complete(queue.next_training(pupil))
    pages = {
        "feedback": Viewer(pupil).get("feedback", lesson.pk),
        "own reads": Viewer(team.first).get("own-reads"),
        "own read": Viewer(team.first).get("own-read", read.pk),
        "cases": Viewer(team.adjudicator).get("cases"),
        "case": Viewer(team.adjudicator).get("case", team.case().pk),
    }
    assert [name for name, page in pages.items() if "░" not in page.text] == []
    assert leaks_among({name: page.content for name, page in pages.items()}) == {}
    assert history in Viewer(team.curator).get("case", team.case().pk).text

    (name,) = (e.finding for e in project_findings(team.project) if e.finding.quote == "4471902")
    waive(team.project, "c1", name.fingerprint, by=team.curator, reason="It is made up.")
    assert f"{bars(TYPED)}, MRN 4471902" in Viewer(team.first).get("own-reads").text


def test_highlights_and_choices_in_a_masked_note_are_stored_in_its_real_words(db, tmp_path):
    note = f"Patient: {TYPED}. Fever on 12 March 2021. Fever on 14 March 2021. Stiff neck."
    shown = note.replace(TYPED, bars(TYPED)).replace("12 March 2021", "░" * 13)
    shown = shown.replace("14 March 2021", "░" * 13)

    def passages(*texts):
        return [{"text": text, "start": note.index(text)} for text in texts]

    def selected(text):
        return {"text": shown[note.index(text) :][: len(text)], "start": note.index(text)}

    proposed = passages(f"{TYPED}. Fever", "on 12 March 2021", "on 14 March 2021")
    explanation = Explanation(diagnosis="Meningitis", findings=[Finding(**each) for each in proposed])
    team = samples.empty_team(tmp_path)
    samples.add_case(team.project, samples.explained_case(history=note, explanations=[explanation]))
    samples.add_run(team.project, {"c1": samples.explained_trajectory({"Meningitis": [f"{TYPED} is hot"]})})

    page = room(read := queue.next_read(team.first, Role.READER))
    assert (shown in page.text, "March" in page.text) == (True, False)
    send(read, {"support": [selected("on 14 March"), selected("Stiff neck")]})
    answers = team.first.answers.filter(question__kind="support").order_by("pk")
    assert answers.get().value == passages("on 14 March 2021", "Stiff neck")

    amendment = amendments.begin(team.first.reads.get(), "A slip.")
    amending = Viewer(team.first).get("amendment", read.pk)
    draft = Viewer(team.first).client.post(
        reverse("amendment-draft", args=["bench", read.pk]), {"replies": {}}, content_type="application/json"
    )
    assert ("on \\u2591" in draft.text, "March" in amending.text + draft.text) == (True, False)
    confirmed = json.loads(html.unescape(re.search('data-key="1" data-set="([^"]*)"', page.text)[1]))
    send(read, {"support": confirmed}, "amendment-submit", amendment.pk.hex)
    assert answers.last().value == proposed

    team.read(team.second)
    page = room(read := queue.next_read(team.first, Role.READER))
    offered = [each.value for each in page.context["steps"][0].options]
    assert "march" not in (page.text + send(read, {"finding_match": "another"}).text).lower()
    send(read, {"finding_match": offered[1]})
    assert team.first.answers.get(question__kind="finding_match").value == "on 14 march 2021"


@pytest.mark.parametrize("kind", ["staged", "tools"])
def test_a_redacted_name_is_not_shown_in_a_run_that_quotes_it(db, tmp_path, kind):
    team, history = samples.empty_team(tmp_path), "Patient: Zoë Quillfeather. Breathless."
    case = (samples.staged_case if kind == "staged" else samples.tool_case)(team.project, history=history)
    samples.add_case(searched(team).project, case)
    read = queue.next_read(team.first, Role.READER)
    assert "Patient: ░" in room(read).text
    if kind == "tools":
        factories.complete(read)
        result = json.dumps({"report": "Of\nQuillfeather, Zoë"})
        samples.add_run(team.project, {"c1": samples.tool_trajectory(case, result=result)})
        (name,) = (row.finding for row in project_findings(team.project) if row.finding.quote)
        revise(team.case(), redact(case, name.fingerprint), based_on=1, by=None, reason="A name.")
        team.read_twice()
        page = room(queue.next_read(team.first, Role.READER))
        assert f"report: Of\n  {bars('Quillfeather')}, {bars('Zoë')}<" in page.text
        assert "Zo" not in page.text.replace("Zoom", "")


def test_nothing_planted_in_a_tools_result_gets_out(db, tmp_path, command):
    team = samples.empty_team(tmp_path)
    samples.add_case(team.project, samples.tool_case(team.project, licence="CC0"))
    picture = {"url": f"data:image/png;base64,{base64.b64encode(labelled()).decode()}"}
    result = [
        {"type": "text", "text": json.dumps({"ratio": 0.58, "PatientName": "Marrable^Z", "mrn": 4471902})},
        {"type": "image_url", "image_url": picture},
    ]
    messages = [
        {"role": "assistant", "tool_calls": [{"id": "1", "function": {"name": "view", "arguments": "{}"}}]},
        {"role": "tool", "tool_call_id": "1", "content": result},
        {"role": "assistant", "content": "A"},
    ]
    (log := tmp_path / "log.jsonl").write_text(json.dumps({"question_id": "c1", "messages": messages}))
    import_runs(team.project, log)
    [original] = team.case().trajectories.get().record.pictures
    with pytest.raises(CommandError):
        command("release", "bench", "0", "--provisional", "--public", "--out", tmp_path / "refused")

    black_out(original, [BOX], by=team.curator)
    import_runs(team.project, log, name="again")
    out = tmp_path / "out"
    command("release", "bench", "1", "--provisional", "--public", "--out", out / "release")
    command("export_training", "bench", "--out", out / "training")
    assert list(out.glob("release/images/_tools/*"))
    assert leaks_among(files_in(out)) == {}
    assert leaks_among(everything_served(team, [original], team.first, team.lead)) == {}
