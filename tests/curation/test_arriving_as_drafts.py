import json
from datetime import timedelta

import pytest
from django.conf import settings
from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.management import CommandError
from django.urls import reverse
from django.utils import timezone

from adjudication.purge.purging import purge
from adjudication.review.models import Exposure, ExposureType
from adjudication.trajectories.importing import import_runs
from cases import drafts
from cases.arriving import Arriving, store_drafts
from cases.edits import with_changed_unit, without_unit
from cases.intake import quarantine
from cases.models import Draft, HeldUpload
from cases.text_search.searching import pending_hashes
from cases.uploaders import case_uploaders
from cases.uploads import discard_expired
from projects.models import Job
from projects.storage import UPLOADS, names_under
from scoring.errors import InputError
from tests.benchmarks.file_samples import liveclin_results
from tests.benchmarks.samples import add_case, empty_team, staged_case, tool_case
from tests.curation.test_import_previews import curator, finish_job, held_page, press, upload  # noqa: F401
from tests.curation.test_lesion_picks import BOX, subject
from tests.factories import case_entry, result_entry, write_cases, write_run
from tests.planted import write_series
from tests.slide_decks import lecture
from tests.teaching_files import write_files, zip_bytes

pytestmark = pytest.mark.django_db(transaction=True)

SHEET = b"case_id,history,diagnosis\nc2,Toe pain.,Gout\nc3,Known gout.,Gout\nc4,,Gout\nc5,A fall.,\n"


def open_keys(team):
    return set(team.project.cases.values_list("key", flat=True)) - {"c1"}


def correct(draft, team, **changes):
    drafts.save(
        draft, draft.key, draft.record.model_copy(update=changes), by=team.curator, seen=draft.version
    )


@pytest.mark.parametrize(
    ("drafting", "opened"), [("incomplete", {"c2"}), ("blocked", {"c2", "c4"}), ("all", set())]
)
def test_the_preview_says_which_cases_open(curator, team, drafting, opened):  # noqa: F811
    page = upload(curator, SHEET)
    assert "1 will open, and 3 will be drafts" in page.text
    assert "no history (1)" in page.text
    press(curator, page, "confirm", drafting=drafting)
    assert finish_job()["drafts"] == 4 - len(opened) == Draft.objects.count()
    assert open_keys(team) == opened
    assert (
        reverse("draft-queue", args=["bench"])
        in curator.get(reverse("job", args=["bench", Job.objects.get().pk])).text
    )


def test_a_json_file_with_incomplete_cases_waits_for_its_preview(curator, team, tmp_path):  # noqa: F811
    entries = [case_entry("c2"), case_entry("c3", rubric_0_to_3={})]
    upload(curator, write_cases(tmp_path / "new", entries).read_bytes(), name="cases.json")
    page = held_page(curator, finish_job())
    assert "no site (1); no rubrics (1)" in page.text
    assert not open_keys(team)
    press(curator, page, "confirm")
    finish_job()
    assert (open_keys(team), Draft.objects.get().key) == ({"c2"}, "c3")
    assert not Draft.objects.get().editors.exists()


@pytest.mark.parametrize("kind", ["sheet", "json"])
def test_the_same_file_never_undoes_a_correction(command, team, tmp_path, kind):
    path = write_cases(tmp_path / "new", [case_entry("c2")])
    if kind == "sheet":
        (path := tmp_path / "new/a.csv").write_text(
            "case_id,history,diagnosis,images\nc2,A fit.,Glioma,images/c2/tumour-1.png"
        )
    assert command("import_cases", "bench", path, "--draft")["drafts"] == 1
    correct(draft := Draft.objects.get(), team, history="Corrected.")
    for is_accepted in (False, True):
        if is_accepted:
            drafts.publish(draft, by=team.curator, seen=draft.version, reason="", check_cost=lambda: None)
        for flags in ([], ["--draft"]):
            report = command("import_cases", "bench", path, *flags)
            assert (report["unchanged"], report["created"], report["updated"], report.get("drafts", 0)) == (
                1,
                0,
                0,
                0,
            )
    assert team.project.cases.get(key="c2").revision.record.history == "Corrected."

    path.write_text(path.read_text().replace("A fit.", "Other.").replace("Three weeks", "Days"))
    report = command("import_cases", "bench", path, "--draft")
    assert (report["updated"], report["unchanged"]) == (0, 1)
    assert "Case c2: both the file and a curator have changed “History”" in report["warnings"][-1]
    assert team.project.cases.get(key="c2").revision.record.history == "Corrected."


@pytest.mark.parametrize("flags", [[], ["--draft"]])
def test_a_corrected_draft_whose_source_changed_is_not_called_unchanged(command, team, tmp_path, flags):
    (path := tmp_path / "a.csv").write_text("case_id,history,diagnosis\nc2,Toe pain.,Gout\nc3,A fit.,Glioma")
    command("import_cases", "bench", path, "--draft")
    for draft in Draft.objects.all():
        correct(draft, team, history="Corrected.")
    path.write_text(path.read_text().replace("Gout", "Pseudogout"))
    report = command("import_cases", "bench", path, *flags)
    assert (report["unchanged"], report["not_applied"]) == (1, 1)
    assert "1 unchanged, 1 changed in the source but kept as a curator left it." in report["summary"]


def test_without_the_flag_an_untouched_draft_opens_and_gaps_are_errors(command, team, tmp_path):
    (path := tmp_path / "a.csv").write_text("case_id,history,diagnosis\nc2,Toe pain.,Gout")
    command("import_cases", "bench", path, "--draft")
    assert (command("import_cases", "bench", path)["created"], Draft.objects.count()) == (1, 0)
    path.write_text("case_id,notes\nc3,Nothing yet.")
    with pytest.raises(CommandError, match="no column for the diagnosis"):
        command("import_cases", "bench", path)
    assert command("import_cases", "bench", path, "--draft")["drafts"] == 1


def test_an_open_case_cannot_lose_its_diagnosis(command, team, tmp_path):
    path = write_cases(tmp_path / "new", [case_entry(final_diagnosis=""), case_entry("c2")])
    with pytest.raises(CommandError, match="c1 is open, and so needs a diagnosis"):
        command("import_cases", "bench", path, "--draft")
    assert not Draft.objects.exists()


def test_with_only_drafts_the_import_page_says_to_accept_one(command, client, db, tmp_path):
    lead = empty_team(tmp_path).lead
    client.force_login(lead.user)
    assert "Import the cases first" in client.get(reverse("imports", args=["bench"])).text
    command("import_cases", "bench", write_cases(tmp_path / "new", [case_entry("c2")]), "--draft")
    assert "Accept a draft</a> first" in client.get(reverse("imports", args=["bench"])).text


def test_a_run_of_a_draft_says_so(command, team, tmp_path):
    command("import_cases", "bench", write_cases(tmp_path / "new", [case_entry("c2")]), "--draft")
    with pytest.raises(InputError, match="1 case is still a draft: c2"):
        import_runs(team.project, write_run(tmp_path / "run", [result_entry(), result_entry("c2")]))


def test_pages_are_worded_for_the_kind_of_the_drafts(client, db, tmp_path):
    team = empty_team(tmp_path)
    drafts.start_case(team.curator, "staged")
    client.force_login(team.lead.user)
    page = client.get(reverse("imports", args=["bench"])).text
    assert "LiveClin" in page.partition("Or start another")[0]
    assert "slide deck" not in page
    client.force_login(team.first.user)
    assert "proposed keys" in client.get(reverse("project", args=["bench"])).text


@pytest.mark.parametrize("others", [[], ["99"]])
def test_a_draft_is_not_also_called_unknown(db, tmp_path, others):
    team, results = empty_team(tmp_path), liveclin_results()
    add_case(team.project, staged_case(team.project), "77")
    Draft.objects.filter(pk=drafts.start_case(team.curator).pk).update(key="88")
    results["cases"] += [liveclin_results(case_id=key)["cases"][0] for key in ("88", *others)]
    (path := tmp_path / "results.json").write_text(json.dumps(results))
    warnings = import_runs(team.project, path)["warnings"]
    unknown = [f"results.json has 1 case unknown to the project: {key}. It was left out." for key in others]
    assert [each for each in warnings if "unknown" in each] == unknown
    assert [each[:29] for each in warnings if "88" in each] == ["1 case is still a draft: 88. "]


@pytest.mark.parametrize(("case", "has_column"), [(staged_case, False), (tool_case, True)])
def test_the_list_counts_trajectory_questions_only_where_any_are_asked(
    client, db, tmp_path, case, has_column
):
    team = empty_team(tmp_path)
    add_case(team.project, case(team.project))
    client.force_login(team.lead.user)
    assert ("Trajectory questions" in client.get(reverse("cases", args=["bench"])).text) == has_column


def test_a_deck_by_api_waits_in_quarantine_and_its_drafts_are_searched(curator, command, team, tmp_path):  # noqa: F811
    data, route = lecture().saved(tmp_path).read_bytes(), reverse("api-import-cases", args=["bench"])
    assert curator.post(route, {"file": SimpleUploadedFile("a.pptx", data)}).status_code == 400
    assert curator.post(route, {"file": SimpleUploadedFile("a.pptx", data), "draft": True}).status_code == 202
    assert not Job.objects.get().upload
    assert finish_job()["drafts"] == 2
    assert not list(settings.WORKUP_QUARANTINE.iterdir())
    draft = Draft.objects.latest("pk")
    assert draft.record.evidence[0].pictures[0].sha256 in pending_hashes(team.project)

    drafts.publish(draft, by=team.lead, seen=draft.version, reason="", check_cost=lambda: None)
    assert case_uploaders(team.project)[draft.key] == {team.curator.pk}
    assert list(team.project.cases.get(key=draft.key).authors.all()) == [team.lead]


def test_a_purge_reaches_a_draft_and_the_same_file_does_not_undo_it(command, team, tmp_path):
    (path := tmp_path / "a.csv").write_text(
        "case_id,history,diagnosis\nc2,Zebulon Quarrie has toe pain.,Gout"
    )
    command("import_cases", "bench", path, "--draft")
    purge(team.project, text="Zebulon Quarrie", reason="Reported.")
    assert command("import_cases", "bench", path, "--draft")["drafts"] == 0
    assert Draft.objects.get().record.history.endswith("] has toe pain.")


def test_a_finished_benchmark_can_be_opened_whole(curator, team):  # noqa: F811
    page = press(curator, upload(curator, SHEET.replace(b"c5,A fall.,\n", b"")), "preview", drafting="none")
    assert "3 will open, and 0 will be drafts" in page.text
    press(curator, page, "confirm")
    assert (finish_job()["created"], Draft.objects.count()) == (3, 0)


def accept(team):
    draft = Draft.objects.get()
    return drafts.publish(draft, by=team.lead, seen=draft.version, reason="", check_cost=lambda: None)


def test_a_changed_sheet_is_merged_with_an_accepted_drafts_corrections(command, team, tmp_path):
    def bring(title, rows):
        files = {
            "cases.csv": f"case_id,history,diagnosis,title\nc2,A fit.,Glioma,{title}\n",
            "evidence.csv": f"case_id,file,unit,description,plane\n{rows}",
        }
        write_files(tmp_path / "in", files | dict.fromkeys(("a.png", "b.png", "c.png")))
        return command("import_cases", "bench", tmp_path / "in", "--draft")

    rows = "c2,a.png,A,CT head,axial\nc2,b.png,B,MRI brain T2,axial\n"
    bring("First", rows)
    edited = with_changed_unit(
        without_unit((draft := Draft.objects.get()).record, "u2"), "u1", view="coronal"
    )
    correct(draft, team, history="Corrected.", evidence=edited.evidence)
    before = accept(team).revision.record
    report = bring("Second", f"{rows}c2,c.png,C,CT chest,axial\n")
    assert (report["updated"], report["warnings"]) == (1, [])
    after = team.project.cases.get(key="c2").revision.record
    assert [(unit.key, unit.view) for unit in after.evidence] == [("A", "coronal"), ("C", "axial")]
    assert after == before.model_copy(update={"title": "Second", "evidence": after.evidence})


def test_a_changed_case_file_keeps_what_the_curator_added_to_its_draft(command, team, tmp_path):
    path = write_cases(tmp_path / "new", [case_entry("c2", rubric_0_to_3={})])
    command("import_cases", "bench", path, "--draft")
    correct(Draft.objects.get(), team, diagnosis="Corrected", tags=("seen",))
    before = accept(team).revision.record
    path.write_text(path.read_text().replace("Three weeks", "Days"))
    assert command("import_cases", "bench", path)["warnings"] == []
    history = before.history.replace("Three weeks", "Days")
    assert history != before.history
    assert team.project.cases.get(key="c2").revision.record == before.model_copy(update={"history": history})


@pytest.mark.parametrize("is_proposed", [True, False])
def test_who_uploads_a_drafts_lesion_has_seen_it(team, is_proposed):
    record = team.case().revision.record
    if is_proposed:
        record = record.with_lesion_images({subject(record, "Figure 3"): [BOX]})
    store_drafts(team.project, [Arriving(record, "c2")], by=team.curator)
    seen = Exposure.objects.filter(member=team.curator, case=accept(team), of=ExposureType.CASE_ANSWERS)
    assert seen.exists() is is_proposed


@pytest.fixture
def with_dicom(tmp_path):
    files = {
        "cases.csv": "case_id,history,diagnosis\nc2,A fit.,Glioma\n",
        "evidence.csv": "case_id,file\nc2,t2\n",
    }
    write_series(write_files(tmp_path / "in", files) / "t2", slices=2)
    return zip_bytes(tmp_path / "in")


def test_a_zip_with_dicom_waits_only_in_quarantine(curator, with_dicom):  # noqa: F811
    def waiting():
        quarantine.sweep()
        assert not list(names_under(UPLOADS))
        return len(list(settings.WORKUP_QUARANTINE.iterdir()))

    page = upload(curator, with_dicom, name="cases.zip")
    assert "kept for an hour" in page.text
    assert waiting() == 1
    press(curator, page, "confirm")
    assert waiting() == 1
    assert finish_job()["drafts"] == 1
    assert (waiting(), Draft.objects.get().record.evidence[0].stack.frames) == (0, 2)


@pytest.mark.parametrize("end", ["cancel", "expiry", "purge"])
def test_a_zip_with_dicom_that_is_not_confirmed_is_deleted(curator, team, with_dicom, end):  # noqa: F811
    page = upload(curator, with_dicom, name="cases.zip")
    if end == "cancel":
        press(curator, page, "cancel")
    elif end == "expiry":
        HeldUpload.objects.update(created_at=timezone.now() - timedelta(minutes=61))
        discard_expired()
    else:
        purge(team.project, text="Three weeks", reason="Reported.")
    assert not HeldUpload.objects.exists()
    assert not list(settings.WORKUP_QUARANTINE.iterdir())


def test_a_series_that_was_removed_from_a_draft_does_not_come_back(command, team, with_dicom, tmp_path):
    command("import_cases", "bench", folder := tmp_path / "in", "--draft")
    correct(Draft.objects.get(), team, evidence=())
    accept(team)
    for history in ("Two fits.", "Three fits."):
        write_files(folder, {"cases.csv": f"case_id,history,diagnosis\nc2,{history},Glioma\n"})
        command("import_cases", "bench", folder)
        record = team.project.cases.get(key="c2").revision.record
        assert (record.history, record.evidence) == (history, ())


def test_the_preview_does_not_say_that_a_patients_name_is_kept(curator):  # noqa: F811
    page = upload(curator, b"case_id,history,diagnosis,Patient name\nc2,Toe pain.,Gout,Zebulon Quarrie\n")
    assert "Left out, as likely identifiers" in page.text
    assert "Stored with each case" not in page.text
