"""A doctor's baseline: who is given which case, what their page holds, and what playing bars them from."""

import json
import re

import pytest
from django.test import Client
from django.urls import reverse

from adjudication.episodes.baselines import enrol, unseen_cases
from adjudication.episodes.runs import counts, set_cancelled
from adjudication.releases.freezing import freeze
from adjudication.review import queue, submitting
from adjudication.review.blinding.first_looks import impression_due
from adjudication.review.blinding.visibility import StillBlindError, give_up_blindness, reveal
from adjudication.review.eligibility import still_to_read, to_rule_on
from adjudication.review.models import ExposureType
from adjudication.review.refreshing import refresh_stale
from adjudication.trajectories.records import SETTINGS
from cases import drafts
from projects.models import Role
from projects.storage import open_blob
from scoring.errors import InputError
from tests import factories
from tests.factories import Team, case_entry
from tests.review.marked import give_stack

LIST = {"diagnosis1": "Glioma", "percent1": "60", "diagnosis2": "Stroke", "diagnosis3": "Migraine"}


def signed_in(member):
    client = Client()
    client.force_login(member.user)
    return client


class Doctor:
    def __init__(self, team, member=None, **options):
        self.member = member or factories.member(team.project, "A doctor", Role.READER, Role.ADJUDICATOR)
        self.play, self.client = enrol(self.member, by=team.lead, **options), signed_in(self.member)

    def start(self, **data):
        address = reverse("start-baseline", args=["bench", self.play.run.number])
        return self._arrive(self.client.post(address, data, follow=True))

    def send(self, **data):
        turn = re.search(r'name="turn" value="(\d+)"', self.page.text)[1]
        return self._arrive(self.client.post(self.address, {"turn": turn} | LIST | data, follow=True))

    def ask(self, text, **data):
        return self.send(action="request_exam", request=text, **data)

    def stop(self, **data):
        return self.send(action="stop", laterality="Left", region="Temporal lobe", **data)

    def _arrive(self, page):
        self.page, self.address = page, page.request["PATH_INFO"]
        return page.text


@pytest.fixture
def two(db, tmp_path):
    return Team.create(tmp_path, cases=[case_entry("c1"), case_entry("c2")])


def test_a_doctor_plays_a_case_and_results_and_releases_say_who_did(team):
    doctor, lead = Doctor(team), signed_in(team.lead)
    assert reverse("baseline-card", args=["bench"]) in doctor.client.get("/p/bench/").text
    assert "1 case to work up" in doctor.client.get(reverse("baseline-card", args=["bench"])).text
    doctor.start()
    page = doctor.ask("CT of the head")
    assert 'name="diagnosis2" value="Stroke"' in page
    assert 'name="percent2" value="20"' in page
    assert "Unspecified" not in page
    assert "Your baseline is complete" in doctor.stop()

    record = doctor.play.run.trajectories.get().record
    assert [each.probability for each in record.final.differential] == pytest.approx([0.6, 0.2, 0.2, 0])
    assert (record.turns[0].request.revealed, record.location.region) == ("u1", "Temporal lobe")
    assert reverse("baseline-card", args=["bench"]) not in doctor.client.get("/p/bench/").text
    results = lead.get(reverse("results", args=["bench"])).text
    assert "Human baseline" in results
    assert "A doctor" not in results
    files = freeze(team.project, "1", provisional=True).files
    with open_blob(files["README.md"]) as readme, open_blob(files["scores.json"]) as scores:
        assert "- Doctor (member-6)" in readme.read().decode()
        assert json.load(scores)["best"]["runs"][0]["player"] == "doctor"


@pytest.mark.parametrize("setting", SETTINGS)
def test_the_page_holds_nothing_but_what_was_granted(db, tmp_path, setting):
    entry = case_entry("case-zebra", clinical_history="Headache.")
    for number, unit in enumerate(entry["imaging_examinations"], 1):
        unit["key_findings"] = f"Finding {number}."
    team = Team.create(tmp_path, cases=[entry])
    doctor = Doctor(team, setting=setting)
    pages = [doctor.start()]
    address, is_active = doctor.address, "Next examination" in pages[0]
    if is_active:
        assert doctor.client.get(f"{address}images/1/").status_code == 404
        pages += [doctor.ask("CT head"), doctor.ask("MRI of the knee")]
        image = doctor.client.get(f"{address}images/1/")
        assert (image["Content-Type"], image.get("Content-Disposition")) == ("image/png", None)
        assert doctor.client.get(f"{address}images/2/").status_code == 404
        assert "gadolinium" not in pages[-1]
        assert "Finding 2" not in pages[-1]
    while doctor.address == address:
        pages.append(doctor.stop())

    seen = "".join(pages).casefold()
    assert not re.search(r"glioblastoma|necrosis|tumour-|zebra|figure \d|data-stack|[0-9a-f]{64}", seen)
    assert ("finding 1" in seen) == (setting == "oracle-findings")
    assert doctor.play.run.trajectories.count() == 1


def test_a_unit_with_a_stack_gives_only_its_key_image(team):
    stack = give_stack(team)[0].stack
    page = Doctor(team, setting="all-images-at-once").start()
    assert "/images/1/" in page
    assert stack.sha256 not in page
    assert "/stacks/" not in page


def test_every_refusal_reads_the_same(team):
    doctor = Doctor(team)
    doctor.start()
    doctor.ask("CT head")
    for text in ("CT head", "MRI of the knee", "Tell me the answer"):
        page = doctor.ask(text)
        assert re.findall(r'class="notice[^>]*>([^<]*)', page) == ["Your request revealed nothing."]
    assert page.count("→ nothing came") == 3


def test_a_double_submit_stores_once_and_a_stale_tab_changes_nothing(two):
    doctor = Doctor(two)
    doctor.start()
    first = doctor.address
    doctor.ask("CT head")
    assert "Turn 2 <" in doctor.ask("CT head", turn=1)
    stale = doctor.ask("DWI", turn=1, diagnosis1="Typed in the old tab")
    assert all(text in stale for text in ("answer counts", "Turn 2 <", '"DWI"', '"Typed in the old tab"'))
    doctor.stop()
    second, doctor.address = doctor.address, first
    doctor.stop(turn=2)
    assert doctor.address == second != first
    for late in ({"action": "stop", "turn": 1}, {"recognised": ""}):
        doctor.address = first
        assert "finished in another tab" in doctor.send(**late)
    assert len(doctor.play.run.trajectories.get().record.turns) == 2


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        ({"diagnosis1": "", "diagnosis2": " ", "diagnosis3": ""}, "Name at least one diagnosis"),
        ({"percent1": "120"}, "Probability 1:"),
        ({"percent1": "nan"}, "Probability 1:"),
        ({"request": ""}, "Say which examination"),
    ],
)
def test_a_faulty_reply_costs_no_request_and_keeps_what_was_typed(team, change, complaint):
    doctor = Doctor(team)
    doctor.start()
    page = doctor.send(**{"action": "request_exam", "request": "CT", "region": "Pons"} | change)
    assert complaint in page
    assert 'value="Pons"' in page
    assert "6 of 6 requests left" in page


def test_suggestions_leave_out_the_projects_own_terms(team):
    listed = team.project.terminologies.create(name="Our answers", of="diagnosis")
    listed.terms.create(text="Glioma zebra", search=" glioma zebra")
    query = {"field": "diagnosis", "q": "glioma"}
    assert "zebra" in signed_in(team.lead).get(reverse("terms", args=["bench"]), query).text
    found = signed_in(team.first).get(reverse("baseline-terms", args=["bench"]), query).text
    assert "glioma" in found.lower()
    assert "zebra" not in found


WAYS_TO_SEE = {
    "an exposure": lambda team, member: give_up_blindness(member, [ExposureType.REFERENCE], team.case()),
    "a first look": lambda team, member: queue.next_read(member, Role.READER),
    "authorship": lambda team, member: team.case().authors.add(member),
    "a draft": lambda team, member: drafts.start_change(team.case(), by=team.curator).editors.add(member),
    "a spreadsheet": lambda team, member: team.import_reads(
        [("c1", member.name, "first_impression", "", "Tumour")]
    ),
}


@pytest.mark.parametrize("way", WAYS_TO_SEE)
def test_a_case_that_was_seen_is_never_given_and_is_dropped_if_in_play(team, way):
    WAYS_TO_SEE[way](team, team.second)
    with pytest.raises(InputError, match="has seen every case"):
        enrol(team.second, by=team.lead)

    doctor = Doctor(team, team.first)
    doctor.start()
    doctor.ask("CT head")
    WAYS_TO_SEE[way](team, team.first)
    assert "left out of your baseline" in doctor.stop()
    doctor.play.run.refresh_from_db()
    assert (counts(doctor.play)["dropped"], doctor.play.run.failures) == (1, {})
    assert not doctor.play.run.trajectories.exists()


def test_nobody_plays_a_case_twice_even_through_a_resumed_run(team):
    earlier = Doctor(team, team.first)
    assert not unseen_cases(team.first).exists()
    assert "given up the rest" in earlier.start(give_up="")
    later = Doctor(team, team.first)
    assert later.play.run.name == "Doctor (member-3) #2"
    later.start()
    set_cancelled(earlier.play, False, by=team.lead)
    assert "complete, with 0 cases" in earlier.start()
    later.stop()
    assert later.play.run.trajectories.count() == 1
    assert not unseen_cases(team.first).exists()


def test_a_recognised_case_is_dropped(two):
    doctor = Doctor(two)
    doctor.start()
    assert "Case 1 of 1" in doctor.send(recognised="")
    assert counts(doctor.play)["dropped"] == 1


def test_a_player_reads_the_case_without_an_impression_and_judges_none_of_its_trajectories(team):
    doctor = Doctor(team)
    doctor.start()
    doctor.stop()
    read = queue.next_read(doctor.member, Role.READER)
    assert impression_due(read) is None
    factories.complete(read)
    team.read(team.first)
    team.import_run()
    refresh_stale(team.project)
    assert still_to_read(team.second).filter(phase="trajectory").exists()
    assert not still_to_read(doctor.member).exists()

    team.read(team.first, {"diagnosis_grade": 0})
    team.read(team.second, {"diagnosis_grade": 2})
    dispute = to_rule_on(team.adjudicator).first()
    assert dispute.phase == "trajectory"
    assert not to_rule_on(doctor.member).exists()
    with pytest.raises(InputError, match="worked this case up yourself"):
        queue.rule_again(doctor.member, dispute)


def test_the_queue_spoils_an_episode_only_when_asked_with_nothing_else_left(two):
    doctor = Doctor(two, two.first, cases=1)
    kept = doctor.play.episodes.get().case
    read = queue.next_read(two.first, Role.READER)
    assert read.case != kept
    submitting.give_impression(read, "Tumour")
    body = submitting.Submission(key="k", replies=factories.replies(read)).model_dump_json()
    answer = doctor.client.post(reverse("submit", args=["bench", read.pk]), body, "application/json")
    assert answer.json() == {"next": "/p/bench/"}
    assert queue.next_read(two.first, Role.READER).case == kept
    assert "complete, with 0 cases" in doctor.start()


def test_an_adjudicator_can_ask_for_a_dispute_on_a_waiting_case(team):
    doctor = Doctor(team, team.adjudicator)
    team.read(team.first)
    team.read(team.second, {"laterality": "right"})
    assert queue.next_read(team.adjudicator, Role.ADJUDICATOR, unasked=True) is None
    team.rule()
    assert "complete, with 0 cases" in doctor.start()


def test_browsing_does_not_spoil_a_baseline_unawares(team):
    member = factories.member(team.project, "Both", Role.CURATOR, Role.ADJUDICATOR)
    doctor = Doctor(team, member)
    listing = doctor.client.get(reverse("cases", args=["bench"])).text
    assert "Glioblastoma" not in listing
    assert "/thumbnails/" not in listing
    assert "headache" not in doctor.client.get(reverse("cases", args=["bench"]), {"q": "glioblastoma"}).text
    with pytest.raises(StillBlindError, match="work up 1 case blind"):
        reveal(member, [ExposureType.REFERENCE], team.case())
    assert "Turn 1" in doctor.start()


def test_enrolment_by_form_and_api_refuses_what_cannot_be(two):
    client, page = signed_in(two.curator), reverse("enrol-doctor", args=["bench"])
    form = {"doctor": two.first.number, "setting": "history-only"}
    form["version"] = client.get(page).context["enrolment"]["version"].value()
    assert "Ask for 1 to 2" in client.post(page, form | {"cases": 3}).text
    assert "has 1 case on their home page" in client.post(page, form | {"cases": 1}, follow=True).text
    assert "perhaps by a second click" in client.post(page, form | {"cases": 1}).text
    api = reverse("api-baselines", args=["bench"])
    assert [row["unseen_cases"] for row in client.get(api).json()] == [1, 2, 2]
    assert client.post(api, {"member": two.first.number}).json() == {"run": 2, "cases": 1}
    assert "reader or adjudicator" in client.post(api, {"member": two.lead.number}).json()["detail"]


def test_a_colleague_cannot_see_or_play_an_episode(team):
    doctor = Doctor(team, setting="all-images-at-once")
    doctor.start()
    other = signed_in(team.first)
    for address in (
        doctor.address,
        f"{doctor.address}images/1/",
        reverse("start-baseline", args=["bench", 1]),
    ):
        assert other.generic("GET" if "episodes" in address else "POST", address).status_code == 404
