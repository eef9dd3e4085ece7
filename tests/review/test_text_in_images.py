"""Burned-in text, read by the real models: its findings, and who and what it keeps a picture from."""

import io
import json
import os
import signal
from functools import cache
from importlib import import_module

import numpy as np
import pytest
from django.apps import apps
from django.core.management import CommandError
from django.urls import reverse
from PIL import Image, ImageDraw

from adjudication.benchmarks.tools.records import Message
from adjudication.curation.contact_sheet import black_out_image, waive_image
from adjudication.curation.text_search import in_reading_order, search_everywhere
from adjudication.episodes.tasks import act_on
from adjudication.episodes.withheld import awaited_by_doctors
from adjudication.purge.purging import purge
from adjudication.releases.freezing import freeze
from adjudication.releases.placements import LEFT_OUT, place
from adjudication.review import queue
from adjudication.review.drafts import ReadClosedError
from adjudication.review.refreshing import refresh_stale
from cases import drafts, edits
from cases.blackouts import black_out
from cases.formats.pictures import picture_of_png
from cases.models import BurnedInText, TextSearch
from cases.pictures import delete_unused, store_picture
from cases.project_checks import findings_for, waive, waive_everywhere
from cases.revisions import revise
from cases.text_search import reader_process, withholding
from cases.text_search.findings import text_findings
from cases.text_search.searching import finish_search, pending_hashes, search_progress, store_results
from cases.text_search.withholding import withheld_hashes
from projects.models import Role
from projects.storage import store_blob
from scoring.errors import InputError
from tests import factories
from tests.agents import Agent
from tests.benchmarks import samples
from tests.episodes.test_doctors import Doctor, signed_in
from tests.factories import Team, case_entry
from tests.fake_endpoint import FakeEndpoint
from tests.labelled_pictures import LABEL, read_in
from tests.model_player import asks_for, case_of
from tests.site import wait_until
from tests.stacks import stack_unit

pytestmark = pytest.mark.real_search
NAME, CREDIT, DIAGNOSIS = "OKAFOR^ADAEZE", "Courtesy of scans.example.org", "Glioblastoma"


@cache
def lettered(text, shade=0):
    picture = Image.new("L", (352, 64), shade)
    ImageDraw.Draw(picture).text((10, 20), text, fill=255, font_size=20)
    return picture


def stored(project, text, shade=0):
    lettered(text, shade).save(png := io.BytesIO(), "PNG")
    return store_picture(project, picture_of_png(png.getvalue()))


def change_unit(team, key, **changes):
    case = team.case(key)
    record = edits.with_changed_unit(case.revision.record, "u1", **changes)
    revise(case, record, based_on=case.revision.number, by=None, reason="Another picture")


def show(team, text, key="c1", shade=0):
    change_unit(team, key, pictures=(picture := stored(team.project, text, shade),))
    return picture.sha256


def open_findings(team):
    finish_search(team.project)
    return [each for each in text_findings(team.project, with_drafts=True) if not each.waived]


def waive_all(team):
    for each in open_findings(team):
        waive(team.project, each.key, each.fingerprint, by=team.curator, reason="It is a phantom's name.")


@pytest.fixture
def team(db, tmp_path):
    return Team.create(tmp_path, cases=[case_entry(key, workup={"licence": "CC0"}) for key in ("c1", "c2")])


def test_check_cases_says_on_standard_error_how_many_images_it_has_to_search(team, command, capsys):
    show(team, NAME)
    pending = search_progress(team.project)["pending"]
    assert pending > 1
    for said in (f"Searching images for text: {pending} images to go.\n", ""):
        command("check_cases", "bench")
        assert capsys.readouterr().err == said


def test_check_cases_searches_first_and_never_quotes_an_identifier(team, command):
    show(team, NAME)
    show(team, DIAGNOSIS, "c2")
    report = command("check_cases", "bench")

    found = [each for each in report["findings"] if each["check"] == "burned_in_text"]
    assert [(each["case_id"], each["blocks"]) for each in found] == [("c1", True), ("c2", True)]
    assert "“Glioblastoma”, which gives the diagnosis away" in found[1]["message"]
    assert search_progress(team.project) == {"searched": 8, "pending": 0}
    waive_all(team)
    assert "OKAFOR" not in json.dumps([report, list(team.project.events.values_list("summary"))])
    assert command("check_cases", "bench")["counts"]["burned_in_text"] == 0


def test_a_diagnosis_that_was_taken_for_a_name_outlasts_the_waiver_of_the_name(team):
    line = BurnedInText(text=DIAGNOSIS, kind="patient", what="a surname", box=[0, 0, 8, 8])
    store_results(team.project, {show(team, ""): [line]})
    assert [each.kind for each in open_findings(team)] == ["identifier"]
    waive_all(team)
    assert [each.kind for each in open_findings(team)] == ["diagnosis"]


def test_what_earlier_rules_passed_is_searched_again(team):
    passed, held = pending_hashes(team.project)[:2]
    for sha256, kind in ((passed, "other"), (held, "patient")):
        store_results(team.project, {sha256: [BurnedInText(text="OKONKWO", kind=kind, box=[0, 0, 8, 8])]})
    import_module("cases.migrations.0010_search_again").forget_searches(apps, None)
    assert pending_hashes(team.project, {passed, held}) == [passed]


def test_text_that_could_not_be_read_is_not_quoted_and_cannot_be_waived_everywhere(team):
    line = BurnedInText(text="", kind="other", what="text that could not be read", box=[0, 0, 8, 8])
    store_results(team.project, {pending_hashes(team.project)[0]: [line]})
    (found,) = open_findings(team)
    assert " shows text that could not be read. Black it out" in found.message
    with pytest.raises(InputError, match="Only a watermark"):
        waive_everywhere(team.project, found, by=team.curator, reason="No matter.")


def test_side_markers_and_window_values_are_no_finding(team):
    show(team, "R      W: 80  L: 40")
    assert open_findings(team) == []


@pytest.mark.parametrize(
    ("make", "text"),
    [
        (samples.staged_case, "CT angiography"),
        (lambda project, **more: samples.explained_case(**more), "Meningitis"),
    ],
)
def test_other_kinds_of_case_must_not_show_their_answers(db, tmp_path, make, text):
    team = samples.empty_team(tmp_path)
    unit = samples.tool_case(team.project).evidence[0]
    unit = unit.model_copy(update={"pictures": (stored(team.project, text),)})
    samples.add_case(team.project, make(team.project, evidence=(unit,)))
    assert [each.kind for each in open_findings(team)] == ["diagnosis"]


def test_a_credit_holds_only_a_public_release_and_one_waiver_covers_every_picture(team, client):
    show(team, CREDIT)
    freeze(team.project, "internal", provisional=True)
    assert queue.next_read(team.first, Role.READER).case.key == "c1"
    assert Agent(team, cases=["c1"]).start().status_code == 200
    with pytest.raises(InputError, match="text in an image in 1 case"):
        freeze(team.project, "1", provisional=True, public=True)

    client.force_login(team.curator.user)
    (found,) = open_findings(team)
    assert "Waive everywhere" in client.get(reverse("checks", args=["bench"])).text
    form = {"fingerprint": found.fingerprint, "reason": "The source asks for it.", "everywhere": ""}
    client.post(reverse("waive", args=["bench", found.case_id]), form)
    show(team, CREDIT, "c2", shade=30)
    freeze(team.project, "1", provisional=True, public=True)
    assert [each.waived for each in text_findings(team.project)] == ["The source asks for it."] * 2


def test_an_identifier_leaves_in_no_release_or_export_until_its_case_is_left_out(team, command, tmp_path):
    show(team, NAME)
    for arguments in (("release", "bench", "1", "--provisional"), ("export_cases", "bench")):
        with pytest.raises(CommandError, match="1 image shows text that may identify a patient"):
            command(*arguments, "--out", tmp_path / "out")
        assert not (tmp_path / "out").exists()
    ready = signed_in(team.lead).get(reverse("releases", args=["bench"]))
    assert 'data-obstacle="burned_in_text"' in ready.text
    with pytest.raises(InputError, match="Only a watermark"):
        waive_everywhere(team.project, open_findings(team)[0], by=team.curator, reason="No matter.")

    place(team.project, LEFT_OUT, cases=["c1"], reason="Its picture")
    assert freeze(team.project, "1", provisional=True, public=True).case_count == 1


def test_a_release_from_before_the_search_is_not_written_out_with_an_identifier(team, command, tmp_path):
    sha256 = show(team, NAME)
    store_results(team.project, {sha256: []})
    freeze(team.project, "1", provisional=True)
    TextSearch.objects.all().delete()
    change_unit(team, "c1", pictures=(samples.picture(team.project),))

    page = signed_in(team.lead).get(reverse("download", args=["bench", "1"]), follow=True)
    assert "may identify a patient" in page.text
    with pytest.raises(CommandError, match="must be waived or purged"):
        command("release", "bench", "1", "--provisional", "--out", tmp_path / "out")
    # The case itself is clean now.
    freeze(team.project, "2", provisional=True, public=True)
    assert [each.origin for each in open_findings(team)] == ["earlier"]
    waive_all(team)
    assert command("release", "bench", "1", "--provisional", "--out", tmp_path / "out")["cases"] == 2


def test_a_deep_picture_from_an_earlier_version_is_judged_by_its_own_finding_and_waiver(team):
    Image.fromarray(np.asarray(lettered(NAME)).astype(np.uint16) * 16).save(png := io.BytesIO(), "PNG")
    sha256 = team.project.images.create(sha256=store_blob(png.getvalue()), media_type="image/png").sha256
    change_unit(team, "c1", pictures=(samples.picture(team.project).model_copy(update={"sha256": sha256}),))
    with pytest.raises(InputError, match="1 image shows text that may identify a patient"):
        freeze(team.project, "1", provisional=True)
    waive_all(team)
    assert sha256 not in freeze(team.project, "1", provisional=True).files.values()


def test_a_download_does_not_wait_long_for_the_search(team, monkeypatch):
    monkeypatch.setattr(withholding, "_PATIENCE_SECONDS", -1)
    client = signed_in(team.curator)
    page = client.get(reverse("export-cases", args=["bench"]), follow=True)
    assert "6 images have yet to be searched" in page.text
    assert "0 of 6 done" in client.get(reverse("checks", args=["bench"])).text
    assert client.get(reverse("api-checks", args=["bench"])).json()["unsearched_images"] == 6
    search_everywhere()
    assert "Every image has been searched" in client.get(reverse("text-search", args=["bench"])).text
    assert client.get(reverse("export-cases", args=["bench"]))["Content-Type"] == "application/zip"


def test_a_read_that_is_open_takes_no_answer_once_the_search_finds_an_identifier(team):
    sha256 = show(team, NAME)
    read = queue.next_read(team.first, Role.READER)
    assert (read.case.key, sha256 in withheld_hashes(team.project)) == ("c1", False)

    search_everywhere()
    with pytest.raises(ReadClosedError, match="waits for a curator"):
        factories.complete(read)
    page = signed_in(team.first).get(reverse("read", args=["bench", read.pk]), follow=True)
    assert "waits for a curator" in page.text
    assert [team.read(reader).case.key for reader in (team.first, team.second)] == ["c2", "c2"]
    assert queue.next_read(team.second, Role.READER) is None

    waive_all(team)
    assert sha256 not in withheld_hashes(team.project)
    assert queue.next_read(team.second, Role.READER).case.key == "c1"


def test_blacking_out_the_proposed_boxes_gives_the_case_back_and_the_copy_is_searched_too(team):
    show(team, NAME)
    team.import_run()
    (found,) = open_findings(team)
    assert team.read(team.first).case.key == "c2"

    copy = black_out(found.sha256, found.boxes, by=team.curator).replacement
    assert (pending_hashes(team.project), open_findings(team)) == ([copy], [])
    assert queue.next_read(team.first, Role.READER).case.key == "c1"
    files = freeze(team.project, "1", provisional=True, public=True).files.values()
    assert (copy in files, found.sha256 in files) == (True, False)


@pytest.mark.parametrize("text", [NAME, DIAGNOSIS])
def test_a_doctor_gets_the_case_only_when_it_has_been_cleared(team, text):
    show(team, text)
    doctor = Doctor(team)
    page = doctor.start()
    assert ("Checking this case" in page, "(c1)" in page) == (True, False)
    assert [len(hashes) for _, hashes in awaited_by_doctors()] == [3]
    search_everywhere(awaited_by_doctors)
    assert "(c2)" in doctor.start()
    assert "1 case waits for a curator" in doctor.stop()
    waive_all(team)
    assert "(c1)" in doctor.start()


@pytest.mark.parametrize(("text", "why"), [(NAME, "may identify a patient"), (DIAGNOSIS, "diagnosis away")])
def test_an_agent_needs_no_worker_and_a_held_case_is_missing_until_the_run_is_resumed(team, text, why):
    show(team, text)
    agent = Agent(team)
    agent.start()
    assert "(c2)" in agent.sees["history"]
    agent.stop()
    assert agent.start().status_code == 204
    run = team.project.runs.get()
    assert (why in run.failures["c1"], run.own_failures) == (True, [])
    assert Agent(team, "blind", setting="history-only").start().json()["observation"]["history"].count("(c1)")

    waive_all(team)
    act_on(run, "resume", by=team.lead)
    assert "(c1)" in agent.start().json()["observation"]["history"]


@pytest.mark.parametrize("remedy", ["waive", "black out"])
def test_a_diagnosis_that_holds_an_episode_is_a_finding_though_the_case_has_moved_on(team, remedy):
    picture = stored(team.project, "R", shade=30)
    change_unit(team, "c1", pictures=(picture,))
    read_in(team.project, picture.sha256, ("harmless", DIAGNOSIS, LABEL))
    store_results(team.project, {each: [] for each in pending_hashes(team.project)})
    agent = Agent(team, cases=["c1"])
    assert agent.start().status_code == 204
    change_unit(team, "c1", pictures=())

    (found,) = open_findings(team)
    assert (found.key, found.origin, found.finding.blocks) == ("c1", "earlier", False)
    assert "Black it out, or waive this" in found.message
    if remedy == "waive":
        waive_image(team.curator, picture.sha256, "It is on the request too.")
    else:
        store_results(team.project, {black_out_image(team.curator, picture.sha256)["replacement"]: []})
    assert open_findings(team) == []
    act_on(team.project.runs.get(), "resume", by=team.lead)
    assert "(c1)" in agent.start().json()["observation"]["history"]


@pytest.mark.django_db(transaction=True)
@pytest.mark.parametrize("text", [NAME, DIAGNOSIS])
def test_a_model_is_asked_nothing_about_a_case_that_is_held(team, command, monkeypatch, text):
    show(team, text)
    with FakeEndpoint(then=asks_for("CT non-contrast")) as fake:
        fake.configure(monkeypatch)
        command("run_model", "bench", "--model", "m")
    assert {case_of(request) for request in fake.requests} == {"c2"}
    assert len(fake.requests[-1].images) == 1
    run = team.project.runs.get()
    assert ("held back" in run.failures["c1"], run.own_failures) == (True, [])


def test_a_tool_s_picture_is_a_finding_and_holds_only_the_grading(db, tmp_path):
    team = samples.empty_team(tmp_path)
    case = samples.add_case(team.project, samples.tool_case(team.project, licence="CC0"))
    played = samples.tool_trajectory(case.revision.record)
    shown = Message(role="user", pictures=(stored(team.project, NAME).sha256,))
    samples.add_run(team.project, {"c1": played.model_copy(update={"messages": (*played.messages, shown)})})

    assert [(each.key, each.origin, each.kind) for each in open_findings(team)] == [
        ("c1", "tool", "identifier")
    ]
    with pytest.raises(InputError, match="may identify a patient"):
        freeze(team.project, "1", provisional=True)
    team.read_twice()
    assert queue.next_read(team.first, Role.READER) is None
    waive_all(team)
    assert queue.next_read(team.first, Role.READER).phase == "trajectory"


def test_text_in_a_stack_holds_its_key_image_and_its_dicom(team):
    volume = np.zeros((3, 64, 352), np.int16)
    volume[0] = np.asarray(lettered(NAME)) * np.int16(4)
    unit = stack_unit(team.project, volume)
    change_unit(team, "c1", stack=unit.stack, pictures=unit.pictures)

    page = signed_in(team.curator).get(reverse("dicom", args=["bench", unit.stack.sha256]), follow=True)
    assert "may identify a patient" in page.text
    (found,) = open_findings(team)
    assert (found.is_stack, found.frames[0], found.boxes[0].x < 10 < 150 < found.boxes[0].right) == (
        True,
        0,
        True,
    )
    assert Agent(team, cases=["c1"]).start().status_code == 204


def test_a_draft_s_picture_is_searched_first_stops_it_opening_and_takes_its_text_along(team):
    draft = drafts.start_change(team.case("c2"), by=team.curator)
    picture = stored(team.project, NAME)
    record = edits.with_changed_unit(draft.record, "u1", pictures=(picture,))
    drafts.save(draft, draft.key, record, by=team.curator, seen=draft.version)
    team.project.cases.filter(key="c1").update(is_retired=True)
    refresh_stale(team.project)
    of_c2 = [each.sha256 for each in team.case("c2").revision.record.all_pictures()]
    assert in_reading_order(team.project)[:4] == [picture.sha256, *of_c2[1:], of_c2[0]]

    search_everywhere()
    assert [each.place for each in findings_for(team.project, "c2", record) if each.blocks] == ["u1"]
    assert "readers and models do not get it" in " ".join(drafts.obstacles(draft))
    drafts.discard(draft, by=team.curator, seen=draft.version)
    delete_unused(team.project, [picture.sha256])
    assert not BurnedInText.objects.exists()


def test_purged_text_is_forgotten_and_its_picture_is_withheld(team):
    sha256 = show(team, "Courtesy of Ingrid Vasquez")
    waive_everywhere(team.project, open_findings(team)[0], by=team.curator, reason="An author.")
    purge(team.project, text="Ingrid Vasquez", reason="She was the patient.")

    rows = [*BurnedInText.objects.values(), *team.project.mark_waivers.values("text", "mark")]
    assert "vasquez" not in json.dumps(rows).lower()
    assert sha256 in withheld_hashes(team.project)
    assert [each.kind for each in open_findings(team)] == ["identifier"]


def test_a_picture_is_read_once_for_all_projects(team, tmp_path, monkeypatch):
    show(team, NAME)
    finish_search(team.project)
    monkeypatch.setattr(reader_process, "read_text", lambda *_: pytest.fail("It was read again."))
    other = Team.create(tmp_path, "other")
    show(other, NAME)
    assert open_findings(other)[0].texts == open_findings(team)[0].texts


def test_a_damaged_picture_stops_no_other_and_does_not_count_as_clean(team):
    lettered(NAME, 7).save(png := io.BytesIO(), "PNG")
    sha256 = store_blob(png.getvalue()[:200])
    team.project.images.create(sha256=sha256, media_type="image/png")
    change_unit(team, "c1", pictures=(samples.picture(team.project).model_copy(update={"sha256": sha256}),))
    show(team, DIAGNOSIS, "c2")

    search_everywhere()
    assert pending_hashes(team.project) == []
    assert [each.kind for each in open_findings(team)] == ["unsearchable", "diagnosis"]
    assert "could not be searched" in withholding.why_held_back(team.project, [sha256])
    assert queue.next_read(team.first, Role.READER) is None
    waive_all(team)
    assert withholding.why_held_back(team.project, [sha256]) == ""
    assert queue.next_read(team.first, Role.READER).case.key == "c1"


def test_a_child_that_was_killed_is_replaced_and_one_that_cannot_start_leaves_all_pending(team, monkeypatch):
    monkeypatch.setattr(reader_process, "read_text", reader_process.read_text.__wrapped__)
    Image.new("L", (64, 64)).save(png := io.BytesIO(), "PNG")
    assert reader_process.read_text(png.getvalue()) == []
    process = reader_process._children.queue[-1]._process
    assert (
        os.getpriority(os.PRIO_PROCESS, process.pid) > os.getpriority(os.PRIO_PROCESS, 0) or os.nice(0) == 19
    )
    process.send_signal(signal.SIGKILL)
    wait_until(lambda: process.returncode)

    sha256 = show(team, NAME)
    with monkeypatch.context() as broken:
        broken.setattr("sys.executable", "false")
        with pytest.raises(InputError, match="cannot run on this server"):
            finish_search(team.project)
    assert sha256 in pending_hashes(team.project)
    assert reader_process.read_text(png.getvalue()) == []
