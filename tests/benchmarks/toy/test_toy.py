"""A new kind is one folder and one line in the registry, and the core does all the rest for it."""

import json
import re

import pytest
from django.core.management import CommandError
from django.test import Client
from django.urls import NoReverseMatch, resolve, reverse

from adjudication.releases.verification import verify_release
from adjudication.review.models import Read
from cases.benchmark_types import REGISTRY
from projects.authentication.tokens import create_token
from projects.membership import find_project
from tests.benchmarks import samples
from tests.editor_tab import Tab
from tests.release_files import document
from tests.room_tab import RoomTab
from tests.test_access import IN_PROJECT, LEAD

CASES = [
    {"case_id": "c1", "referral": "Sudden weakness of the left arm.", "urgency": "now", "ward": "Stroke"},
    {"case_id": "c2", "referral": "Back pain, and new retention of urine.", "urgency": "soon"},
    {"case_id": "c3", "referral": "A knee that has ached for a year.", "urgency": "routine"},
]
RUN = [
    {"case_id": "c1", "triaged_as": "now", "reason": "As secret-model, I suspect a stroke."},
    {"case_id": "c2", "triaged_as": "now", "reason": "The cauda equina may be compressed."},
    {"case_id": "c3", "triaged_as": "soon", "reason": "Knees are always urgent."},
]
# The first reader confirms each urgency, and the second corrects that of c2.
FIRST = {"c1": ("now", "sound"), "c2": ("soon", "sound"), "c3": ("routine", "unsound")}
SECOND = FIRST | {"c2": ("now", "sound")}


def lines(path, entries):
    path.write_text("".join(f"{json.dumps(entry)}\n" for entry in entries))
    return path


@pytest.fixture
def toy(db, tmp_path, monkeypatch, command):
    monkeypatch.setitem(REGISTRY, "toy", "tests.benchmarks.toy")
    team = samples.empty_team(tmp_path)
    command("import_cases", "bench", lines(tmp_path / "cases.jsonl", CASES))
    command("import_run", "bench", lines(tmp_path / "secret-model.jsonl", RUN))
    return team


def signed_in(member):
    client = Client()
    client.force_login(member.user)
    return client


def read_all(member, answers, start="start-reading"):
    """Answers whatever the queue gives, in the room. Returns each read's page."""
    client, pages = signed_in(member), []
    while read_id := resolve(client.post(reverse(start, args=["bench"])).url).kwargs.get("read_id"):
        tab = RoomTab(read := Read.objects.get(pk=read_id))
        pages.append(client.get(reverse("read", args=["bench", read_id])).text)
        values = dict(zip(("usable", "urgency", "reason"), ("yes", *answers[read.case.key]), strict=True))
        for id_, step in tab.steps.items():
            tab.enter(id_, value=values[step.kind.name], note="A red flag." if read.is_ruling else "")
        assert tab.submit().status_code == 200
    return pages


def gold(command, project="bench"):
    rows = command("gold", project)["labels"]
    return {(row["case_id"], row["question"]): (row["state"], row["value"]) for row in rows}


def accuracy(command, project="bench"):
    (run,) = command("score", project)["runs"]
    return run["metrics"]["accuracy"]["count"], run["metrics"]["accuracy"]["out_of"]


def test_it_is_read_disputed_ruled_scored_and_released(toy, command, release):
    assert accuracy(command) == (1, 3)
    pages = read_all(toy.first, FIRST) + read_all(toy.second, SECOND)
    assert gold(command)["c2", "urgency"] == ("disputed", None)
    pages += read_all(toy.adjudicator, SECOND, "start-ruling")
    pages += read_all(toy.first, FIRST) + read_all(toy.second, SECOND)
    assert any("I suspect a stroke" in page for page in pages)
    assert not any("secret-model" in page for page in pages)

    labels = gold(command)
    assert labels == {
        **{(key, "usable"): ("agreed", "yes") for key in FIRST},
        ("c1", "urgency"): ("agreed", "now"),
        ("c2", "urgency"): ("ruled", "now"),
        ("c3", "urgency"): ("agreed", "routine"),
        ("c1", "reason"): ("agreed", "sound"),
        ("c2", "reason"): ("agreed", "sound"),
        ("c3", "reason"): ("agreed", "unsound"),
    }
    # Of six answers three are "now", one "soon" and two "routine", so chance agrees 14 times in 36.
    # Kappa is then (24 - 14) / (36 - 14). Alpha is 1 - (2 / 6) / (22 / 30).
    agreement = command("agreement", "bench")["questions"]["urgency"]
    figures = [agreement[name] for name in ("n", "percent", "fleiss", "alpha")]
    assert figures == pytest.approx([3, 2 / 3, 5 / 11, 6 / 11])
    # The ruling has made the model right about c2.
    assert accuracy(command) == (2, 3)

    folder = release()
    assert verify_release(folder)["labels"] == 9
    command("import_release", "copy", folder)
    assert (gold(command, "copy"), accuracy(command, "copy")) == (labels, (2, 3))
    with pytest.raises(CommandError, match="this project holds triaged referrals"):
        release("--public", version="1.1", out="public")


def test_every_page_of_a_lead_opens_and_none_is_worded_for_another_kind(toy):
    toy.read_twice({"urgency": "now"})
    client, case = signed_in(toy.lead), toy.case().pk
    headers = {"Authorization": f"Bearer {create_token(toy.lead.user, 'test')}"}
    answers = {}
    for name, (method, roles) in IN_PROJECT.items():
        for more in dict.fromkeys([(), (1,), (case,), (case, 1)]) if LEAD in roles else ():
            try:
                address = reverse(name, args=["bench", *more])
            except NoReverseMatch:
                continue
            answers[name, *more] = client.generic(method, address, headers=headers)
            # A refusal names the kinds that have the feature, and would show on the next page.
            client.cookies.pop("messages", None)
    assert [key for key, answer in answers.items() if answer.status_code >= 500] == []
    pages = {
        key: answer.text
        for key, answer in answers.items()
        if answer.status_code == 200 and answer["Content-Type"].startswith("text/html")
    }
    assert {("cases",), ("case", case), ("trajectory", case, 1), ("results",), ("run-results", 1)} <= set(
        pages
    )
    assert "this project holds triaged referrals" in pages.pop(("try-grade", case))
    # Its lists of diagnoses are the same for every project.
    del pages["terminologies",]
    foreign = re.compile(r"(?i)\b(differential|rubric|ddx|workups|diagnos[ie]s|tier\b).{,40}")
    texts = {key: re.sub("<[^>]*>", "", page) for key, page in pages.items()}
    assert {key: found[0] for key, text in texts.items() if (found := foreign.search(text))} == {}


def test_its_own_fields_are_edited_compared_checked_and_exported(toy, command, tmp_path):
    tab = Tab(toy.curator, toy.case())
    tab.save(urgency="")
    assert tab.draft.record.urgency == "now"
    tab.save(urgency="soon", advice="Ring the stroke team.")
    assert "is open for reading" in tab.publish()
    changes = tab.client.get(tab.url("revisions", toy.case().pk)).text
    assert "Urgency" in changes
    assert "Ring the stroke team." in changes

    command("export_cases", "bench", "--out", tmp_path / "export")
    exported = document(tmp_path / "export", "referrals.jsonl")
    assert exported[0].pop("workup_revision").startswith("r2")
    assert exported == [
        CASES[0] | {"urgency": "soon", "workup": {"advice": "Ring the stroke team."}},
        *CASES[1:],
    ]
    command("import_cases", "copy", tmp_path / "export")
    assert find_project("copy").cases.get(key="c1").revision.record == toy.case().revision.record

    tab = Tab(toy.curator, toy.case())
    tab.save(advice="Write to someone@example.org.")
    assert "is open for reading" not in tab.publish()


def test_a_case_is_written_in_the_editor(toy):
    tab = Tab(toy.curator)
    tab.save(key="c4", history="A fall from a ladder.", urgency="now")
    assert "is open for reading" in tab.publish()
    assert toy.case("c4").revision.record.urgency == "now"
