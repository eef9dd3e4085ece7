import pytest
from django.conf import settings
from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.management import CommandError
from django.urls import reverse

from adjudication.purge.purging import purge
from adjudication.trajectories.importing import import_runs
from cases import drafts
from cases.models import Draft
from cases.text_search.searching import pending_hashes
from cases.uploaders import case_uploaders
from projects.models import Job
from scoring.errors import InputError
from tests.curation.test_import_previews import curator, finish_job, held_page, press, upload  # noqa: F401
from tests.factories import case_entry, result_entry, write_cases, write_run
from tests.slide_decks import lecture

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
    assert command("import_cases", "bench", path, "--draft")["updated"] == 1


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


def test_a_run_of_a_draft_says_so(command, team, tmp_path):
    command("import_cases", "bench", write_cases(tmp_path / "new", [case_entry("c2")]), "--draft")
    with pytest.raises(InputError, match="1 case is still a draft: c2"):
        import_runs(team.project, write_run(tmp_path / "run", [result_entry(), result_entry("c2")]))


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
