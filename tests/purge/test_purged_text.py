"""Removed stays removed: purged text is replaced in whatever arrives later."""

import gzip
import io
import json
import random
import sys
from dataclasses import replace

import pytest
from django.core.files.storage import default_storage
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import reverse

from adjudication.curation.imports.tasks import import_reads_job, start_import
from adjudication.episodes.models import Runner
from adjudication.purge.purging import purge
from adjudication.purge.text_fields import cells_of
from adjudication.releases.freezing import freeze
from adjudication.releases.importing import import_release
from adjudication.releases.placements import LEFT_OUT, place
from adjudication.releases.statements import save_statement, statement_of
from adjudication.releases.stored import write_folder
from adjudication.review import queue, submitting
from adjudication.review.assignments import recuse
from adjudication.review.drafts import save_draft
from adjudication.trajectories.importing import import_runs
from cases.formats.spreadsheet import write_sheet
from cases.importing import import_cases
from cases.stacks import frame_header, store_stack
from cases.terms.terminologies import load_terminology
from projects import jobs, purged_text
from projects.identifier_pattern import Identifier
from projects.jobs import lease_end
from projects.models import Job, PurgedText, Role
from projects.purged_text import KEY_LOST, REPLACED, purged_texts, remember
from projects.transactions import writing
from scoring.errors import InputError
from scoring.text import normalise
from tests import factories
from tests.agents import Agent
from tests.benchmarks import file_samples
from tests.editor_tab import Tab
from tests.factories import Team, case_entry, result_entry
from tests.fake_endpoint import FakeEndpoint, error
from tests.model_player import says
from tests.stacks import found_stack, ramp

NAME = "Quillfeather"


def purged(team, *texts):
    for text in texts or [NAME]:
        purge(team.project, text=text, reason="Reported.")
    return team


def places_holding(team, text=NAME):
    return [cell.place for cell in cells_of(team.project, Identifier(text).is_in)]


def sheet(team, name, rows):
    team.folder.mkdir(exist_ok=True)
    (team.folder / name).write_bytes(write_sheet(rows, "csv"))
    return team.folder / name


def test_the_hashes_find_just_what_the_purge_would(team):
    texts = [
        "Ann Strauß",
        "Zoë",
        "O'Neill",
        "123-4567",
        "王伟",
        "김민수",
        "a.b+c@x.org",
        'Bob "Tim" Ng',
        "Ann",
        "Nancy",
        "Sean O'Hara",
    ]
    with writing(team.project):
        for text in texts:
            remember(team.project, Identifier(text), {})
    forms = [
        *texts,
        "ANN\nSTRAUSS",
        "ann^strauss",
        r"Ann\nStrau\u00df",
        "Zoe\u0308",
        "O\u2019NEILL",
        "123 4567",
        "Ann B. Strauss",
        "strauss_mary_ann",
        "AnnStrauss",
        "O'Hara, J Sean",
        "Mrs",
        "Zo&euml;",
        "Ann%20Strau%C3%9F",
        "ZoÃ«",
    ]
    others = [
        "Anna",
        "Strauss",
        "9",
        "患者",
        "수",
        "x",
        " ",
        " ",
        " ",
        "_",
        "\\n",
        "\\",
        "\f",
        ".",
        "/",
        "'",
        '"',
    ]
    chance, remembered = random.Random(1), purged_texts(team.project)
    for number in range(600):
        text = expected = "".join(chance.choice(chance.choice([forms, others, others])) for _ in range(6))
        for identifier in map(Identifier, texts):
            expected = identifier.removed_from(expected)
        # A new one has recognised nothing yet.
        cleaner = purged_text.PurgedTexts(remembered._rows)
        assert (cleaner.cleaned(text) if number % 2 else cleaner.cleaned({"note": text})["note"]) == expected


SURNAME = "Szczepańska"
DISGUISED = [
    (SURNAME, "MrsSzczepanska"),
    (SURNAME, "AnnaSzczepanska"),
    (SURNAME, "SZCZEPANSKATEMITOPE"),
    ("Anna Szczepańska", "MrsAnnaSzczepanska"),
    ("Anna Nowak", "MrsAnna B. Nowak"),
    ("Nowak", "MrsAnnaNowak"),
    ("Lee", "MrLee"),
    ("O'Neill", "MrsO&#39;Neill"),
    (SURNAME, "Szczepa&nacute;ska"),
    (SURNAME, "Szczepa&amp;#x144;ska"),
    ("Anna Szczepańska", "Anna+Szczepa%C5%84ska"),
    ("Müller", "M%FCller"),
    ("Müller", "M\ufffdller"),
    (SURNAME, "Szczepa?ska"),
    *((SURNAME, SURNAME.encode().decode(codec)) for codec in ("cp1252", "latin-1", "cp1250", "mac_roman")),
    ("Müller", "Müller".encode().decode("cp1252").encode().decode("cp1252")),
    ("Šimek", "Šimek".encode().decode("cp1252")),
    ("Nguyễn", "Nguyễn".encode().decode("latin-1")),
    ("王伟", "王伟".encode().decode("cp1252")),
    ("Wałęsa", "Wałęsa".encode("cp1250").decode("cp1252")),
    ("Иванов", "Иванов".encode("cp1251").decode("cp1252")),
    # One that was purged as it was garbled.
    ("SzczepaÅ„ska", "SzczepaÅ„ska"),
]


def test_a_name_stays_out_when_run_together_escaped_or_garbled(team):
    with writing(team.project):
        for name in dict(DISGUISED):
            remember(team.project, Identifier(name), {})
    rows = purged_texts(team.project)._rows
    for name, written in DISGUISED:
        text, expected = f"Café &amp; 5%20: {written}, 54", "Café &amp; 5%20: [removed], 54"
        assert Identifier(name).removed_from(text) == expected
        assert Identifier(name).may_be_in(json.dumps(text))
        own = [row for row in rows if purged_text.PurgedTexts([row]).found_in(name)]
        assert any(purged_text.PurgedTexts([row]).cleaned([text]) == [expected] for row in own), written


@pytest.mark.parametrize(
    "written", ["AnnaSzczepanska", "SzczepaÅ„ska", "Szczepa%C5%84ska", "Szczepa&#324;ska"]
)
def test_a_subject_loses_a_disguised_name_as_its_source_does(written):
    assert Identifier(SURNAME).removed_from(normalise(f"Cyst of {written}")) == "cyst of [removed]"


def test_a_word_that_only_holds_a_name_stays():
    text = "Leeds, asleep, parkinsonism, Sanderson, Williamson, planning, Annals, 50% &c"
    for name in ("Lee", "Parkinson", "Anderson", "William", "Ann", "Anna"):
        assert Identifier(name).removed_from(text) == text


def test_the_same_files_again_change_nothing_and_reopen_no_answer(db, tmp_path):
    key = f"{NAME}_1"
    entry = case_entry(key, clinical_history=f"Mrs Ann {NAME.upper()}, headache.", mrn=90817263)
    entry["imaging_examinations"][0]["image_paths"] = [f"images/{NAME}-ct.png"]
    team = Team.create(tmp_path, cases=[entry])
    run = [result_entry(key, final=f"Glioma of {NAME}") | {"remark": f"Ask {NAME}"}]
    answers = sheet(team, "answers.csv", [["case_id", "model", "diagnosis"], [key, "m", f"{NAME} cyst"]])
    reads = [(key, "Outsider", "diagnosis_grade", f"Glioma of {NAME}", "1", "", f"Ask {NAME}")]
    team.import_run(run, model=f"tuned-on-{NAME}")
    import_runs(team.project, answers)
    team.read_twice()
    team.import_reads(reads)
    before = purged(team, f"Ann {NAME}", NAME, "90817263").labels("[removed]_1")

    cases = team.import_cases([entry])
    runs = team.import_run(run, model=f"tuned-on-{NAME}"), import_runs(team.project, answers)
    longer = team.import_reads([*reads, (key, "Outsider", "diagnosis_grade", "Abscess", "0")])

    assert [each["unchanged"] for each in (cases, *runs)] == [1, 1, 1]
    assert all(REPLACED in each["warnings"] for each in (cases, *runs, longer))
    assert (longer["answers"], places_holding(team)) == (1, [])
    changed = {key for key, row in team.labels("[removed]_1").items() if row != before.get(key)}
    assert changed == {("diagnosis_grade", "abscess")}


def test_ids_that_read_the_same_once_cleaned_stay_their_own_cases(db, tmp_path):
    team = Team.create(tmp_path, cases=())
    header = ["case_id", "history", "diagnosis"]
    rows = [
        [key, f"History {number} of {key}", "Glioma"] for number, key in enumerate(["Okonkwo", NAME, "Varga"])
    ]
    import_cases("bench", sheet(team, "cases.csv", [header, *rows[:2]]))
    purged(team, NAME, "Okonkwo", "Varga")
    for expected in ((1, 0, 2), (0, 0, 3)):
        report = import_cases("bench", sheet(team, "cases.csv", [header, *rows[::-1]]))
        assert (report["created"], report["updated"], report["unchanged"]) == expected
    histories = {case.key[:11]: case.revision.record.history for case in team.project.cases.all()[:2]}
    assert histories == {"[removed]-2": "History 0 of [removed]", "[removed]": "History 1 of [removed]"}
    assert places_holding(team, "Varga") == []


def test_a_case_that_an_earlier_version_renamed_is_found_but_not_taken_for_another_patients(db, tmp_path):
    team, header = Team.create(tmp_path, cases=()), ["case_id", "history", "diagnosis"]
    import_cases("bench", sheet(team, "cases.csv", [header, ["[removed]_1", "Headache", "Glioma"]]))
    purged(team, NAME, "Varga")
    assert import_cases("bench", sheet(team, "cases.csv", [header, [f"{NAME}_1", "Headache", "Glioma"]]))[
        "unchanged"
    ]
    with pytest.raises(InputError, match="another history"):
        import_cases("bench", sheet(team, "cases.csv", [header, ["Varga_1", "Fever", "Abscess"]]))


def test_a_note_keeps_its_findings_and_a_run_still_finds_it(db, tmp_path):
    team = Team.create(tmp_path, cases=())

    def named(rows):
        notes = {row[1] for row in file_samples.XDDX[1:]}
        return [[f"Mr {NAME}. {cell}" if cell in notes else cell for cell in row] for row in rows]

    cases, run = (
        sheet(team, "x.csv", named(file_samples.XDDX)),
        sheet(team, "gpt.csv", named(file_samples.DUAL_INF)),
    )
    count = import_cases("bench", cases)["created"]
    trajectories = import_runs(team.project, run)["trajectories"]
    assert purged(team).project.cases.first().revision.record.history.startswith("Mr [removed]. ")
    assert import_cases("bench", cases)["unchanged"] == count
    again = import_runs(team.project, run)
    assert (again["unchanged"], again["trajectories"]) == (1, trajectories)


def test_nothing_that_people_type_or_upload_brings_it_back(team):
    said = f"Of {NAME.lower()}"
    purged(team).set_protocol(instructions=said)
    tab = Tab(team.curator, team.case())
    assert REPLACED in tab.save(title=said)["panel"]
    tab.publish(reason=said)
    read = queue.next_read(team.first, Role.READER)
    submitting.give_impression(read, said)
    replies = factories.replies(read, {"substructure": said})
    for reply in replies.values():
        reply.note = reply.concern = said
    save_draft(read, replies)
    assert places_holding(team) == []
    submitting.submit(read, submitting.Submission(replies=replies))
    recuse(team.second, [team.case().pk], said, by=team.lead)
    save_statement({"description": said}, by=team.lead)
    load_terminology(
        team.project, f"term\n{said}\n".encode(), file_name="t.csv", name=said, of="site", by=team.lead
    )
    upload = SimpleUploadedFile(f"{NAME}.csv", f"case_id,reader,question,value\nc1,A,{NAME},yes\n".encode())
    import_reads_job((job := start_import(team.lead, "reads", upload)).pk)
    agent = Agent(team, model=said)
    agent.start()
    assert [agent.ask(said, turn=1).status_code for _ in "twice"] == [200] * 5
    agent.stop()
    header = gzip.compress(f"T1 {NAME}".encode())
    store_stack(team.project, replace(found_stack(ramp()), header=lambda frame: header))

    job.refresh_from_db()
    assert (places_holding(team), frame_header(team.project.stacks.get(), 0)) == ([], b"")
    assert "“[removed]” is not one of" in job.error
    assert team.first.answers.get(question__kind="substructure").value == "Of [removed]"
    assert statement_of(team.project)["description"] == team.case().revision.record.title == "Of [removed]"


def test_a_models_reply_is_cleaned_before_it_is_stored_or_sent_back(
    transactional_db, tmp_path, command, monkeypatch
):
    team, replies = purged(Team.create(tmp_path)), iter([says(f"CT head of {NAME}"), says()])
    with FakeEndpoint(then=lambda request: next(replies)) as endpoint:
        endpoint.configure(monkeypatch)
        command("run_model", "bench", "--model", "model-7b")
        with pytest.raises(Exception, match="model's name holds"):
            command("run_model", "bench", "--model", f"{NAME}-7b")
    assert team.case().trajectories.get().record.turns[0].request.text == "CT head of [removed]"
    assert (places_holding(team), NAME in endpoint.requests[-1].text) == ([], False)
    assert command("verify_audit", "bench")


def test_an_endpoints_error_does_not_bring_it_back(transactional_db, tmp_path, command, monkeypatch):
    team = purged(Team.create(tmp_path))
    with FakeEndpoint(then=lambda request: error(404, f"No model for {NAME}")) as endpoint:
        endpoint.configure(monkeypatch)
        with pytest.raises(Exception, match="No model for"):
            command("run_model", "bench", "--model", "model-7b")
    assert "No model for [removed]" in Runner.objects.get().error
    assert places_holding(team) == []


def test_nor_does_a_jobs_stage_or_the_reason_for_leaving_a_case_out(team):
    job = Job.objects.create(project=purged(team).project, started_by=team.lead, lease_until=lease_end())
    jobs.run_job(job.pk, lambda _, progress: progress(f"Trying again. {NAME}", 0, 1) or {})
    place(team.project, LEFT_OUT, cases=["c1"], reason=f"{NAME} withdrew", by=team.lead)
    assert Job.objects.get(pk=job.pk).stage == "Trying again. [removed]"
    assert team.case().left_out_because == "[removed] withdrew"


def test_a_release_is_purged_as_it_is_imported_and_keeps_its_gold(db, tmp_path):
    source = Team.create(tmp_path, "source", [case_entry(clinical_history=f"Headache, says {NAME.lower()}.")])
    source.read_twice()
    write_folder(freeze(source.project, "1.0", provisional=True), tmp_path / "out")
    team = purged(Team.create(tmp_path, cases=()))
    assert REPLACED in import_release("bench", tmp_path / "out")["warnings"]
    assert (places_holding(team), team.project.releases.get().files) == ([], {})
    assert [row["state"] for row in team.labels().values()] == [
        row["state"] for row in source.labels().values()
    ]


def test_a_lead_can_allow_a_text_again_by_typing_it(team, client, command, monkeypatch):
    purged(team, "Wilson", "Crohn", "Graves", NAME)
    client.force_login(team.lead.user)
    url = reverse("purge", args=["bench"])
    assert "does not remember" in client.post(url, {"forget": "Wilson disease"}).text
    assert "Workup cannot list what was purged" in client.post(url, {"forget": "WILSON"}, follow=True).text
    assert len(purged_texts(team.project)) == 3
    sent = {"text": "crohn", "forget": True}
    assert client.post(reverse("api-purge", args=["bench"]), sent, "application/json").json()["forgotten"]
    monkeypatch.setattr(sys, "stdin", io.StringIO("Graves\n"))
    assert command("purge", "bench", "--forget")["forgotten"]
    assert (
        purged_texts(team.project).cleaned(f"Wilson, Crohn, Graves, {NAME}")
        == "Wilson, Crohn, Graves, [removed]"
    )
    assert team.project.events.filter(action="purge.forgotten").count() == 3


def test_the_database_alone_cannot_test_a_guess_and_a_lost_key_is_told(team, tmp_path, settings):
    other = purged(Team.create(tmp_path, "other", ()))
    ours, theirs = (each.project.purged_texts.get() for each in (purged(team), other))
    assert ours.digest != theirs.digest
    assert NAME.lower() not in str(PurgedText.objects.values()).lower()
    settings.SECRET_KEY = "another" * 10
    assert purged_texts(team.project).cleaned(NAME) == "[removed]"

    default_storage.delete(ours.key_file)
    purged_text._stored_key.cache_clear()
    assert KEY_LOST in team.import_cases([case_entry()])["warnings"]
    again = purged_texts(purged(team).project)
    assert (again.cleaned(NAME), again.warnings) == ("[removed]", [REPLACED])


def test_a_word_that_later_records_may_need_is_refused(team):
    with pytest.raises(InputError, match="fixed word"):
        purged(team, "Male")


def test_without_purges_a_whole_write_asks_once(team):
    read = queue.next_read(team.first, Role.READER)
    submitting.give_impression(read, "Tumour")
    with CaptureQueriesContext(connection) as queries:
        submitting.submit(read, submitting.Submission(replies=factories.replies(read)))
    assert sum("purgedtext" in each["sql"] for each in queries) == 1


@pytest.mark.parametrize("given", ["Tobiah Winterbourne", "WINTERBOURNE, Tobiah"])
def test_a_name_is_purged_and_stays_out_in_either_order(team, given):
    ways = ["Tobiah Winterbourne", "WINTERBOURNE, Tobiah", "WINTERBOURNE^TOBIAH", "tobiah.winterbourne"]
    history = f"Headache. {'; '.join(ways)}. Tobiah's aunt Winterbourne-Ash."
    expected = f"Headache. {'; '.join(['[removed]'] * 4)}. Tobiah's aunt Winterbourne-Ash."
    team.import_cases([case_entry(clinical_history=history)])
    assert purged(team, given).case().revision.record.history == expected
    assert [purged_texts(team.project).cleaned(each) for each in ways] == ["[removed]"] * 4
    with writing(team.project):
        assert purged_text.forget(team.project, Identifier("tobiah winterbourne"))
    assert not PurgedText.objects.exists()
