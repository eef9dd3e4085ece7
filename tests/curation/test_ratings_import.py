import io
import json

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.management import CommandError
from django.urls import reverse

from adjudication.curation.imports.ratings.question_proposals import proposed_question, split_title
from adjudication.curation.imports.ratings.tasks import import_ratings_job
from adjudication.review.models import Answer, Ruling
from adjudication.trajectories.runs import published_runs
from cases.models import ImportMapping
from projects.models import Project, Role
from projects.protocols import current_protocol
from tests import factories
from tests.rater_books import ABOVE, HEADER, book, rated, row, study

COUNTS = ("cases", "trajectories", "questions", "answers", "rulings")


def counts(report):
    return [report[name] for name in COUNTS]


def labels(command, question="Q1", slug="study"):
    found = [each for each in command("gold", slug)["labels"] if each["question"] == question]
    return sorted((each["case_id"], each["state"], each["value"] or "") for each in found)


STUDY = [("a", "open", "")] * 2 + [("b", "agreed", "no"), ("b", "ruled", "no")] + [("c", "open", "")] * 2


def test_an_empty_project_gets_all_that_the_workbooks_hold_once(command, tmp_path):
    files = study(tmp_path)
    assert counts(command("import_ratings", "study", *files, "--dry-run")) == [3, 6, 1, 8, 1]
    assert not Project.objects.exists()
    report = command("import_ratings", "study", tmp_path)
    assert counts(report) == [3, 6, 1, 8, 1]
    assert any("Too few answers to settle 4 questions" in each for each in report["warnings"])
    assert labels(command) == STUDY
    assert {each.source for each in (*Answer.objects.all(), *Ruling.objects.all())} == {"imported"}
    (question,) = current_protocol(Project.objects.get()).settings.questions
    assert (question.prompt, question.type, question.about) == (
        "Is the history complete?",
        "yes_no",
        "trajectory",
    )
    for again in (files, files[:1]):
        assert counts(command("import_ratings", "study", *again)) == [0] * 5


@pytest.mark.parametrize("order", [(0, 1, 2), (2, 1, 0)])
def test_one_at_a_time_gives_the_same_labels(order, command, tmp_path):
    files = study(tmp_path)
    for at in order:
        command("import_ratings", "study", files[at])
    assert labels(command) == STUDY
    assert [run.trajectories.count() for run in published_runs(Project.objects.get())] == [3, 3]


def changed(**cells):
    return [
        cells.get(title.replace(" ", "_"), cell)
        for title, cell in zip(HEADER, row("b", "GPT-4", "No"), strict=True)
    ]


@pytest.mark.parametrize("together", [True, False])
@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([changed(case_vignette="A dark patch.")], "cell B5: the history of case b differs"),
        ([changed(correct_diagnosis="Tinea")], "cell E5: the diagnosis of case b differs"),
        ([changed(conversation="Doctor: Hi. Patient: No.")], "cell C5: the .*conversation"),
        ([changed(Q1="Yse"), row("c", "GPT-4", "No"), row("a", "GPT-4", "No")], "cell F5: .*Yse"),
        ([changed(), changed(Q1="Yes")], "cell F6 and rater-2.xlsx, tab “GPT-4”, cell F5 give different"),
        ([changed(case_id=None)], "cell A5: the row needs a case id"),
    ],
)
def test_a_conflict_names_its_cell_and_nothing_is_stored(rows, message, together, command, tmp_path):
    first = study(tmp_path)[0]
    second = book(tmp_path / "rater-2.xlsx", {"GPT-4": [*ABOVE, HEADER, *rows]})
    if not together:
        command("import_ratings", "study", first)
    with pytest.raises(CommandError, match=f"rater-2.xlsx, tab “GPT-4”, {message}"):
        command("import_ratings", "study", second, *[first] * together)
    stored = [each.cases.count() for each in Project.objects.all()], Answer.objects.count()
    assert stored == (([], 0) if together else ([2], 4))


def test_a_tie_breaker_does_not_overrule_readers_who_agree(command, tmp_path):
    study(tmp_path)
    rated(tmp_path / "tie-breaker.xlsx", {"GPT-4": {"b": "No"}, "Mistral-v2": {"b": "Yes"}})
    warnings = command("import_ratings", "study", tmp_path)["warnings"]
    assert any("readers agree (1): tie-breaker.xlsx, tab “Mistral-v2”, cell F5" in each for each in warnings)
    assert labels(command) == STUDY


GRADED = "case,model,history,gold,prediction,grade\n" + "".join(
    f"7,{model},A pale patch.,Vitiligo,{said},{{}}\n"
    for model, said in (("one", "Leukoderma"), ("two", "Acne"))
)
WIDE = ["id", "vignette", "diagnosis", "GPT-4", "GPT-4 grade", "Claude", "Claude grade"]
CASE = ["7", "A pale patch.", "Vitiligo"]


def a_csv_each(folder):
    for name in ("Reader A", "Reader B"):
        (folder / f"{name}.csv").write_text(GRADED.format(2, 0))


def a_tab_each(folder):
    rows = [WIDE, [*CASE, "Leukoderma", 2, "Acne", 0]]
    book(folder / "grades.xlsx", {"Read me": [["Grade each."]], "Rater 1": rows, "Rater 2": rows})


def a_column_each(folder):
    header = [*WIDE[:3], "answer", "Rater 1", "Rater 2", "Tie-breaker"]
    tabs = {"one": [header, [*CASE, "Leukoderma", 2, 2, "-"]], "two": [header, [*CASE, "Acne", 0, 0]]}
    book(folder / "grades.xlsx", tabs)


@pytest.mark.parametrize("write", [a_csv_each, a_tab_each, a_column_each])
def test_other_layouts_grade_diagnoses(write, command, tmp_path):
    write(tmp_path)
    assert counts(command("import_ratings", "study", tmp_path)) == [1, 2, 0, 4, 0]
    graded = [each for each in command("gold", "study")["labels"] if each["question"] == "diagnosis_grade"]
    assert {each["subject"]: each["value"] for each in graded} == {"leukoderma": 2, "acne": 0}


def test_grades_alone_find_the_leading_answer_of_an_existing_run(team, command, tmp_path):
    team.import_run()
    run = published_runs(team.project).get()
    path = book(tmp_path / "Reader Z.xlsx", {run.name: [["case_id", "Diagnosis grade"], ["c1", 1]]})
    assert counts(command("import_ratings", "bench", path)) == [0, 0, 0, 1, 0]
    assert Answer.objects.get().question.subject == run.trajectories.get().record.final.diagnoses[0].lower()


def test_the_next_import_uses_the_mapping_and_a_purge_reaches_all(command, tmp_path, monkeypatch):
    rows = [
        ["Nr", "Text", "Truth", "Talk", "Fine?"],
        ["1", "Itch.", "Scabies", "User: Zyxwald here.\nAI: Mites.", "y"],
    ]
    holds = {"Nr": "case_id", "Text": "history", "Truth": "diagnosis", "Talk": "conversation"}
    mapping = {"columns": {title: {"holds": each} for title, each in holds.items()}}
    (tmp_path / "mapping.json").write_text(json.dumps(mapping))
    first, second = (book(tmp_path / f"R{n}.xlsx", {"m": rows, "Zyxwald": [["Notes"]]}) for n in (1, 2))
    command("import_ratings", "study", first, "--mapping", tmp_path / "mapping.json")
    monkeypatch.setattr("sys.stdin", io.StringIO("Zyxwald\n"))
    command("purge", "study", "--text", "--reason", "A name", "--confirm")
    assert "Zyxwald" not in json.dumps(ImportMapping.objects.get().values)
    assert counts(command("import_ratings", "study", second)) == [0, 0, 0, 1, 0]
    assert labels(command, "fine") == [("1", "agreed", "yes")]
    assert "Zyxwald" not in json.dumps(published_runs(Project.objects.get()).get().trajectories.get().data)


def uploads(files):
    return [SimpleUploadedFile(each.name, each.read_bytes()) for each in files]


def test_the_api_imports_and_only_a_lead_adds_questions(team, client, tmp_path):
    files, url = study(tmp_path), reverse("api-import-ratings", args=["bench"])
    curator = factories.member(team.project, "Keeper", Role.CURATOR)
    for member, state in ((curator, "failed"), (team.lead, "done")):
        client.force_login(member.user)
        job = team.project.jobs.get(pk=client.post(url, {"file": uploads(files)}).json()["id"])
        import_ratings_job(job.pk)
        job.refresh_from_db()
        assert (job.state, "only a lead" in job.error) == (state, member is curator)
    assert counts(job.result) == [3, 6, 1, 8, 1]


def test_a_lead_who_reads_sees_no_model_and_a_stale_page_changes_nothing(team, client, tmp_path):
    files, url = study(tmp_path), reverse("ratings-preview", args=["bench"])
    client.force_login(factories.member(team.project, "Both", Role.LEAD, Role.READER).user)
    page = client.post(url, {"files": uploads(files[:2])}, follow=True)
    assert "8 ratings of 3 cases" in page.text
    assert not any(word in page.text for word in ("GPT", "Mistral", "Psoriasis", "Eczema"))
    client.post(url, {"files": uploads(files[2:])})
    stale = client.post(url, {"version": page.context["version"], "action": "confirm"}, follow=True)
    assert "have changed" in stale.text
    assert not team.project.jobs.filter(task="import_ratings").exists()


@pytest.mark.parametrize(
    ("title", "cells", "name", "expected"),
    [
        ("Question 2. Safe?", "Yes No no y Yse", "Q2", {"prompt": "Safe?", "type": "yes_no"}),
        ("Empathy (1-5)", "2 3 NaN two", "empathy_1_5", {"type": "scale", "options": list("12345")}),
        ("Size", "12.5 40", "size", {"type": "number"}),
        ("Harm", "mild none Mild n/a", "harm", {"type": "choice", "options": ["mild", "none"]}),
        ("Faults", "a;b a", "faults", {"type": "multiple", "options": ["a", "b"]}),
    ],
)
def test_a_question_is_proposed_from_its_column(title, cells, name, expected):
    assert split_title(title)[0] == name
    assert proposed_question(name, [title], cells.split(), []) == {"prompt": title} | expected
