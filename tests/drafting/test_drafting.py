import json

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.management import CommandError
from django.urls import reverse
from django.utils import timezone

from adjudication.drafting.tasks import draft_case_work
from adjudication.purge.purging import purge
from cases import drafts
from cases.models import Draft
from cases.records import ModelDraft
from cases.revisions import revise
from projects.jobs import run_job
from projects.models import AuditEvent, Job
from scoring.errors import InputError
from tests.fake_endpoint import FakeEndpoint, error, refuse, reply
from tests.labelled_pictures import encoded, labelled, read_in

REPORT = """A 58-year-old man presented with left arm weakness. He was sent to us with a glioblastoma.
He smokes. MRI showed a mass in the right frontal lobe (Figure 2). Biopsy confirmed glioblastoma.

Figure 1. Axial CT of the head without contrast.
Figure 2. Coronal FLAIR MRI of the brain.
"""
GOOD = {
    "diagnosis": "Glioblastoma",
    "region": "frontal lobe",
    "side": "right",
    "differential": [],
    "leave_out": [2],
}
LEAKING = GOOD | {"leave_out": []}
LEFT_OUT = "The model left 1 sentence out of the history."
HISTORY = "A 58-year-old man presented with left arm weakness. He smokes."


@pytest.fixture
def fake(monkeypatch):
    with FakeEndpoint(then=GOOD) as endpoint:
        endpoint.configure(monkeypatch, retries=0)
        yield endpoint


@pytest.fixture
def draft_case(team, command, tmp_path):
    def run(*options, text=REPORT, pictures=()):
        (tmp_path / "report.txt").write_text(text, encoding="utf-8")
        for seed, name in enumerate(pictures):
            labelled(seed).save(tmp_path / name)
        return command(
            "draft_case", "bench", tmp_path / "report.txt", *(tmp_path / n for n in pictures), *options
        )

    return run


def record():
    return Draft.objects.get().record


def test_a_model_drafts_the_case_and_is_on_record(draft_case, fake):
    report = draft_case("--model", "small", pictures=["fig2.png", "other.png"])
    case = record()
    assert (case.history, case.diagnosis, case.site.side) == (HISTORY, "glioblastoma", "right")
    assert {place for place, by in case.proposed.items() if by == "model"} == {
        *("history", "diagnosis", "side", "region")
    }
    assert (case.drafted_by.model, case.drafted_by.date) == ("small", str(timezone.now().date()))
    assert case.extra["case_report"] == REPORT.strip()
    assert [
        (unit.caption[:7], unit.images[0].sha256 != "", len(unit.findings)) for unit in case.evidence
    ] == [
        ("Axial C", True, 0),
        ("Coronal", True, 1),
    ]
    (request,) = fake.requests
    assert (request.format, request.images, report["warnings"]) == ("json_schema", [], [LEFT_OUT])

    assert "already" in draft_case(pictures=["fig2.png", "other.png"])["summary"]
    assert record() == case


def test_pictures_are_not_matched_by_a_guess(draft_case):
    warnings = draft_case(pictures=["one.png"])["warnings"]
    assert [unit.caption for unit in record().evidence] == [""]
    assert "No picture was given for Figure 1" in warnings[1]
    assert record().drafted_by is None


@pytest.mark.parametrize("name", ["Mr. John Carter, MRN 4471234,", "Mr.\nJohn\nCarter", "Mr John\n  Carter"])
def test_an_identifier_is_neither_stored_nor_sent(draft_case, fake, name):
    text = f"{name} came in. {REPORT}"
    with pytest.raises(CommandError, match="Carter"):
        draft_case("--model", "small", text=text)
    assert (fake.requests, Draft.objects.count()) == ([], 0)
    draft_case("--model", "small", "--redact", text=text)
    assert "Carter" not in f"{[each.text for each in fake.requests]} {record()}"


def test_purged_text_is_never_sent_and_a_purge_reaches_the_report(team, draft_case, fake):
    text = f"{REPORT}\nHe lives in the old quillmill."
    draft_case(text=text)
    purge(team.project, text="quillmill", reason="An address")
    assert "quillmill" not in str(record())
    draft_case("--model", "small", text=text)
    assert "lives in the old" in fake.requests[0].text
    assert "quillmill" not in fake.requests[0].text


@pytest.mark.parametrize("is_clean", [True, False])
def test_pictures_go_only_when_asked_for_and_clean(team, draft_case, fake, is_clean):
    draft_case(pictures=["one.png"])
    lines = [] if is_clean else [("patient", "DOE JOHN", (0, 0, 9, 9))]
    read_in(team.project, record().evidence[0].images[0].sha256, *lines)
    fake.then = GOOD | {"pictures": ["Axial FLAIR MRI of a glioblastoma"]}
    warnings = draft_case("--model", "small", "--send-pictures")["warnings"]
    assert len(fake.requests[0].images) == is_clean
    assert any("No picture was sent" in each for each in warnings) != is_clean
    assert record().proposed.get("u1.acquisition") == ("model" if is_clean else None)
    assert "glioblastoma" not in str(record().evidence)


def test_a_leak_gets_a_second_try(draft_case, fake):
    fake.script = [LEAKING]
    assert draft_case("--model", "small", pictures=["1.png", "2.png"])["warnings"] == [LEFT_OUT]
    assert "“glioblastoma”" in fake.requests[1].json["messages"][-1]["content"]
    assert record().history == HISTORY


@pytest.mark.parametrize("second", [LEAKING, LEAKING | {"diagnosis": ""}, "Sorry.", error(500)])
def test_a_leak_that_stays_is_shown_and_blocks_the_draft(draft_case, fake, second):
    fake.script = [LEAKING, second]
    assert "still gives the diagnosis away" in " ".join(draft_case("--model", "small")["warnings"])
    assert "gives the diagnosis away" in " ".join(drafts.obstacles(Draft.objects.get()))
    assert len(fake.requests) == 2


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        ("Here is a poem.", "not the JSON"),
        (reply('{"leave_out": [1', finish_reason="length"), "cut the reply off"),
        (refuse(), "declined"),
        (error(401), "check its key"),
    ],
)
def test_a_failed_reply_loses_nothing(draft_case, fake, answer, message):
    fake.then = answer
    with pytest.raises(CommandError, match=f"{message}.*Nothing is lost"):
        draft_case("--model", "small", pictures=["1.png"])
    assert (record().drafted_by, record().extra["case_report"]) == (None, REPORT.strip())
    fake.then = GOOD
    draft_case("--model", "small")
    assert (record().history, len(record().all_pictures())) == (HISTORY, 1)


def start(client, team):
    client.force_login(team.curator.user)
    picture = SimpleUploadedFile("John Carter.png", encoded(labelled()))
    data = {"text": REPORT, "model": "small", "picture": [picture], "figure": ["2"]}
    response = client.post(reverse("api-import-report", args=["bench"]), data)
    assert response.status_code == 202
    return Job.objects.get(pk=response.json()["id"])


def test_the_job_holds_none_of_the_report_and_is_started_once(team, client, fake):
    job = start(client, team)
    assert start(client, team) == job
    run_job(job.pk, draft_case_work)
    job.refresh_from_db()
    assert (job.state, record().history, record().evidence[0].caption[:7]) == ("done", HISTORY, "Coronal")
    stored = json.dumps([job.arguments, job.result, *AuditEvent.objects.values_list("summary", flat=True)])
    assert not any(word in stored for word in ("weakness", "glioblastoma", "Carter"))
    assert list(Draft.objects.get().editors.all()) == [team.curator]
    assert 'value="small"' in client.get(reverse("paste-report", args=["bench"])).text


def test_a_model_never_overwrites_a_curator(team, client, fake):
    job = start(client, team)

    def edit(stage, *_):
        if stage == "Storing the draft":
            draft = Draft.objects.get()
            drafts.save(draft, draft.key, record().with_history("Mine."), by=team.curator, seen=draft.version)

    with pytest.raises(InputError, match="has been edited"):
        draft_case_work(job, edit)
    assert (record().history, record().drafted_by) == ("Mine.", None)


@pytest.mark.parametrize(("model", "warns"), [("maker/Secret-Model", True), ("another", False)])
def test_a_runs_results_say_that_its_model_drafted_cases(team, client, model, warns):
    case = team.case("c1")
    drafted = case.revision.record.model_copy(
        update={"drafted_by": ModelDraft(model=model, date="2026-01-01")}
    )
    revise(case, drafted, based_on=1, by=team.curator, reason="Drafted")
    team.import_run()
    client.force_login(team.lead.user)
    assert ("drafted 1 of these cases" in client.get(reverse("run-results", args=["bench", 1])).text) == warns


ALARM = f"{REPORT}\nMiss Fisher syndrome was thought of. Mr John\nCarter came alone."


def test_a_false_alarm_is_kept_and_lets_nothing_else_through(draft_case, fake):
    with pytest.raises(CommandError, match="Carter") as refused:
        draft_case("--model", "small", "--keep", "Fisher", "--keep", "John", text=ALARM)
    assert ("Fisher" in str(refused.value), fake.requests) == (False, [])

    draft_case("--model", "small", "--keep", "Fisher", "--redact", text=ALARM)
    for text in (fake.requests[0].text, record().extra["case_report"]):
        assert ("Miss Fisher syndrome" in text, "Carter" in text) == (True, False)
    assert (
        AuditEvent.objects.get(action="finding.waived").summary
        == "Kept 1 likely identifier in the report of case-2"
    )


def test_the_page_remembers_what_is_kept_and_the_job_holds_none_of_it(team, client, fake):
    client.force_login(team.curator.user)
    form = {"text": ALARM, "keep": ["Fisher"], "by": "model", "model": "small"}
    address = reverse("paste-report", args=["bench"])
    assert 'value="Fisher" checked' in client.post(address, form).text
    assert client.post(address, form | {"redact": "1"}).status_code == 200
    job = Job.objects.get()
    assert "Fisher" not in json.dumps(job.arguments)
    assert draft_case_work(job, lambda *_: None)["summary"].endswith("with a model.")
