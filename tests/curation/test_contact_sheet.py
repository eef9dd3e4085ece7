"""The contact sheet, through its page's requests and the API."""

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.test import Client
from django.urls import reverse

from adjudication.benchmarks.tools.records import Message
from adjudication.purge.purging import purge
from adjudication.review import queue
from cases import edits
from cases.checks.picture_text import sort_lines
from cases.formats.pictures import picture_of_png
from cases.imaging.burned_in.lines import Box, Line
from cases.models import BurnedInText
from cases.pictures import store_picture
from cases.removed_images import owed_purges, shown_as
from cases.revisions import revise
from cases.stacks import frame_values
from cases.text_search.searching import pending_hashes, store_results
from cases.text_search.withholding import withheld_hashes
from projects.authentication import tokens
from projects.models import Role
from tests import factories
from tests.benchmarks import samples
from tests.editor_tab import Tab
from tests.episodes.test_doctors import signed_in
from tests.labelled_pictures import (
    LABEL,
    encoded,
    entry,
    first_picture,
    labelled,
    labelled_team,
    read_in,
    values_of,
)
from tests.stacks import ramp, stack_unit

NAME, CREDIT = ("patient", "OKAFOR^<b>ADA", LABEL), ("credit", "scans.example.org", (2, 26, 20, 4))


class Sheet:
    def __init__(self, member):
        self.client = Client(headers={"Authorization": f"Bearer {tokens.create_token(member.user, 'sheet')}"})

    def get(self):
        return self.client.get(reverse("api-burned-in-text", args=["bench"])).json()

    def words(self):
        return [[line["text"] for line in each["lines"]] for each in self.get()["images"]]

    def post(self, name, **body):
        return self.client.post(reverse(name, args=["bench"]), body, content_type="application/json")


@pytest.fixture
def team(db, tmp_path):
    team = labelled_team(tmp_path, {"c1": 1, "c2": 2, "c3": 3})
    for key, lines in {
        "c1": [CREDIT],
        "c2": [("other", "Glioblastoma", LABEL)],
        "c3": [CREDIT, NAME],
    }.items():
        read_in(team.project, first_picture(team, key).sha256, *lines)
    return team


def test_the_worst_comes_first_and_a_blackout_takes_all_its_boxes_padded(team):
    sheet, original = Sheet(team.curator), first_picture(team, "c3").sha256
    assert sheet.words() == [[NAME[1], CREDIT[1]], ["Glioblastoma"], [CREDIT[1]]]
    page = signed_in(team.curator).get(reverse("contact-sheet", args=["bench"])).text
    assert ("<b>ADA" in page, "Searching: 3 of 9" in page) == (False, True)

    done = sheet.post("api-black-out", image=original).json()

    values = values_of(first_picture(team, "c3").sha256)
    assert (values[:9, :16].any(), values[24:, :24].any(), values[9:24].all()) == (False, False, True)
    assert done["purge_owed"]
    assert done["replacement"] in pending_hashes(team.project)
    assert sheet.post("api-black-out", image=original).status_code == 409
    assert sheet.post("api-undo-text", undo=sheet.get()["recent_blackouts"][0]["undo"]).status_code == 200
    assert (first_picture(team, "c3").sha256, owed_purges(team.project)) == (original, set())
    assert sheet.post("api-undo-text", undo=done["undo"]).status_code == 409


def test_one_waiver_covers_the_project_and_any_waiver_can_be_withdrawn(team):
    sheet, worst = Sheet(team.curator), Sheet(team.curator).get()["images"][0]
    about = {"image": worst["image"], "reason": "Ours."}
    assert [each["images_with_mark"] for each in worst["findings"]] == [None, 2]

    everywhere = sheet.post("api-waive-text", **about, everywhere=True, version=worst["version"]).json()

    assert sheet.words() == [[NAME[1]], ["Glioblastoma"]]
    for name in ("api-waive-text", "api-black-out"):
        assert sheet.post(name, **about, version=worst["version"]).status_code == 409
    assert sheet.post("api-waive-text", **about, everywhere=True).status_code == 400
    here = sheet.post("api-waive-text", **about).json()
    assert worst["image"] not in withheld_hashes(team.project)
    for each in (here, everywhere):
        assert sheet.post("api-undo-text", undo=each["undo"]).status_code == 200
    assert (sheet.get()["images"][0], worst["image"] in withheld_hashes(team.project)) == (worst, True)
    assert sheet.post("api-waive-text", **about | {"reason": "Another."}).json()["waived"] == 2
    assert sheet.post("api-undo-text", undo=here["undo"]).status_code == 409


def read_as(team, key, *texts):
    """Sorted as the search sorts them."""
    lines = [Line(text=text, box=Box(0, 100 * row, 70, 20), confidence=1) for row, text in enumerate(texts)]
    rows = [
        BurnedInText(text=e.line.text, kind=e.kind, what=e.what, mark=e.key, box=list(e.line.box))
        for e in sort_lines(lines)
    ]
    store_results(team.project, {(sha256 := first_picture(team, key).sha256): rows})
    return sha256


def test_an_unknown_word_is_waived_everywhere_and_lets_nothing_else_through(db, tmp_path):
    team = labelled_team(tmp_path, {f"c{seed}": seed for seed in range(1, 7)})
    first, second = read_as(team, "c1", "XQORVA"), read_as(team, "c2", "XQORVA 5.2")
    held = {read_as(team, "c3", "XQORVA", "MRN 4471902"), read_as(team, "c4", "XQORVO")}
    held.add(read_as(team, "c5", "XQORVA", "OKONKWO"))
    sheet, about = Sheet(team.curator), {"image": first, "reason": "The vendor's."}
    reach = [each["unknown_words"] for each in sheet.get()["images"]]
    assert (reach[0], reach[2]) == ({"words": ["XQORVA"], "images": 2, "cases": 2}, None)
    assert sheet.post("api-waive-text", **about, everywhere=True).status_code == 400
    numbered = about | {"image": first_picture(team, "c3").sha256}
    assert sheet.post("api-waive-text", **numbered, unknown_words=True).status_code == 400

    done = sheet.post("api-waive-text", **about, unknown_words=True).json()

    assert done["summary"] == "Waived 1 word in 2 images of 2 cases, and in those to come."
    later = read_as(team, "c6", "XQ0RVA")
    assert withheld_hashes(team.project) == held == {each["image"] for each in sheet.get()["images"]}
    assert queue.next_read(team.first, Role.READER).case.key in ("c1", "c2", "c6")
    sheet.post("api-undo-text", undo=done["undo"])
    assert withheld_hashes(team.project) == held | {first, second, later}
    assert queue.next_read(team.second, Role.READER) is None

    sheet.post("api-waive-text", **about, unknown_words=True)
    purge(team.project, text="Xqorva", reason="It was a name after all.")
    assert withheld_hashes(team.project) == held | {first, second, later}
    assert sheet.get()["images"][0]["unknown_words"] is None
    assert "orva" not in str([*BurnedInText.objects.values("mark"), *team.project.mark_waivers.values()])


def test_a_waived_word_that_names_the_diagnosis_still_holds_its_case(db, tmp_path):
    team = labelled_team(tmp_path, {"c1": 1})
    team.import_cases([entry("c1", final_diagnosis="Xqorva")])
    image, sheet = read_as(team, "c1", "XQORVA"), Sheet(team.curator)
    sheet.post("api-waive-text", image=image, reason="A disease.", unknown_words=True)
    assert [each["kind"] for each in sheet.get()["images"]] == ["diagnosis"]
    assert queue.next_read(team.first, Role.READER) is None


def test_a_curator_who_may_yet_read_gets_no_word_and_no_way_in(team):
    both = factories.member(team.project, "Both", Role.CURATOR, Role.READER)
    sheet, image = Sheet(both), first_picture(team, "c2").sha256
    assert (sheet.words(), sheet.get()["hidden_cases"]) == ([], 3)
    assert sheet.post("api-waive-text", image=image, reason="Unseen.").status_code == 409
    assert sheet.post("api-black-out", image=image, boxes=[LABEL]).status_code == 400
    assert not both.exposures.exists()


@pytest.mark.parametrize(
    "boxes", [[], [[40, 40, 5, 5]], [[1, 1, -3, 3]], [[1, 2, 3]], [["NaN", 0, 1, 1]], "all"]
)
def test_boxes_that_make_no_sense_change_nothing(team, boxes):
    refused = Sheet(team.curator).post("api-black-out", image=first_picture(team).sha256, boxes=boxes)
    assert (refused.status_code, team.project.blackouts.count()) == (400, 0)


def test_a_stack_and_its_key_image_are_one_entry(db, tmp_path):
    team, volume = factories.Team.create(tmp_path), ramp(3, 16, 32)
    unit = stack_unit(team.project, volume, pixel_size=(1, 2))
    record = edits.with_changed_unit(
        team.case().revision.record, "u1", stack=unit.stack, pictures=unit.pictures
    )
    revise(team.case(), record, based_on=1, by=None, reason="A series.")
    read_in(team.project, unit.stack.sha256, NAME)
    read_in(team.project, unit.pictures[0].sha256, ("patient", NAME[1], (2, 4, 12, 10)), CREDIT)
    sheet = Sheet(team.curator)

    (entry,) = sheet.get()["images"]
    assert [(each["box"], each["frame"]) for each in entry["lines"]] == [
        ([0, 0, 16, 9], 0),
        ([0, 11, 24, 6], 1),
    ]
    frame = signed_in(team.curator).get(reverse("contact-sheet-frame", args=["bench", entry["image"], 2]))
    assert (values_of(frame.content)[0, 0], values_of(frame.content)[-1, -1]) == (0, 255)
    done = sheet.post("api-black-out", image=entry["image"]).json()

    copy = team.project.stacks.get(sha256=done["replacement"])
    assert all((frame_values(copy, each)[11:, :24] == volume[each].min()).all() for each in range(3))
    assert sheet.words() == []
    sheet.post("api-undo-text", undo=done["undo"])
    assert team.case().revision.record == record


def test_a_tools_picture_and_a_drafts_are_on_it_too(db, tmp_path, django_capture_on_commit_callbacks):
    team = samples.empty_team(tmp_path)
    case = samples.add_case(team.project, samples.tool_case(team.project))
    played, drawn = samples.tool_trajectory(case.revision.record), picture_of_png(encoded(labelled()))
    shown = Message(role="user", pictures=(store_picture(team.project, drawn).sha256,))
    samples.add_run(team.project, {"c1": played.model_copy(update={"messages": (*played.messages, shown)})})
    (tab := Tab(team.curator)).save("add-pictures:", [SimpleUploadedFile("a.png", encoded(labelled(1)))])
    for sha256 in (drawn.sha256, tab.draft.record.all_pictures()[0].sha256):
        read_in(team.project, sha256, NAME)
    sheet = Sheet(team.curator)
    entries = sheet.get()["images"]
    assert [each["is_final"] for each in entries] == [False, True]

    with django_capture_on_commit_callbacks(execute=True):
        for each in entries:
            sheet.post("api-black-out", image=each["image"])

    assert not values_of(shown_as(team.project, drawn.sha256))[2:7, 2:14].any()
    assert (sheet.words(), owed_purges(team.project)) == ([], {drawn.sha256})


def test_each_text_of_a_series_is_shown_once_in_its_own_frame(db, tmp_path):
    team = factories.Team.create(tmp_path)
    unit = stack_unit(team.project, ramp(3, 32, 32))
    record = edits.with_changed_unit(
        team.case().revision.record, "u1", stack=unit.stack, pictures=unit.pictures
    )
    revise(team.case(), record, based_on=1, by=None, reason="A series.")
    read_in(team.project, unit.stack.sha256, NAME, ("patient", "DOB 1961-07-22", (2, 24, 20, 4)))
    BurnedInText.objects.filter(text__startswith="DOB").update(frame=2)
    read_in(team.project, unit.pictures[0].sha256, ("patient", NAME[1], (2, 2, 12, 8)))

    (entry,) = Sheet(team.curator).get()["images"]

    assert [each["frame"] for each in entry["lines"]] == [0, 2]
    assert entry["lines"][0]["box"] == [0, 0, 16, 12]
    assert "frame 3" in signed_in(team.curator).get(reverse("contact-sheet", args=["bench"])).text


def test_the_editor_and_its_last_look_lead_to_it(db, tmp_path):
    team = factories.Team.create(tmp_path)
    (tab := Tab(team.curator)).save("add-pictures:", [SimpleUploadedFile("a.png", encoded(labelled(1)))])
    client, link = signed_in(team.curator), f'href="{reverse("contact-sheet", args=["bench"])}"'
    pages = [reverse(name, args=["bench", tab.draft.pk]) for name in ("editor", "publish")]
    assert not any(link in client.get(page).text for page in pages)

    read_in(team.project, tab.draft.record.all_pictures()[0].sha256, NAME)

    assert all(link in client.get(page).text for page in pages)
    assert link in tab.save("refresh")["panel"]
