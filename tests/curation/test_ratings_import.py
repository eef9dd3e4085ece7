import io
import json

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.management import CommandError
from django.urls import reverse

from adjudication.curation.imports.ratings.question_proposals import proposed_question, split_title
from adjudication.curation.imports.ratings.tasks import import_ratings_job
from adjudication.purge.text_fields import cells_of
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
        ("Tact", "2 4", "tact", {"type": "scale", "options": list("12345")}),
        ("Size", "12.5 40", "size", {"type": "number"}),
        ("Harm", "mild none Mild n/a", "harm", {"type": "choice", "options": ["mild", "none"]}),
        ("Faults", "a;b a", "faults", {"type": "multiple", "options": ["a", "b"]}),
    ],
)
def test_a_question_is_proposed_from_its_column(title, cells, name, expected):
    assert split_title(title)[0] == name
    assert proposed_question(name, [title], cells.split(), []) == {"prompt": title} | expected


ONE = {"GPT-4": {"a": "Yes", "b": "No"}}
OTHER = {"GPT-4": {"a": "Yes", "b": "Yes"}}


def answers_by():
    return sorted(Answer.objects.values_list("member__name", flat=True))


@pytest.mark.parametrize("name", ["rater-1 corrected", "Rater1_2024-05-01", "Copy of rater 1 FINAL v2 (1)"])
def test_a_corrected_file_is_no_second_reader(name, command, tmp_path):
    first, later = rated(tmp_path / "rater-1.xlsx", ONE), rated(tmp_path / f"{name}.xlsx", OTHER)
    with pytest.raises(CommandError, match="If one file corrects the other, remove the older"):
        command("import_ratings", "study", first, later)
    for each in (first, later):
        command("import_ratings", "study", each)
    assert answers_by() == ["rater-1"] * 3


def many(path, differing=0):
    rows = [[n, f"Itch {n}.", "Scabies", "yes" if n % 2 or n < differing else "no"] for n in range(20)]
    return book(path, {"Sheet1": [["case", "history", "gold", "Clear"], *rows]})


@pytest.mark.parametrize(("name", "differing"), [("rater-2", 0), ("rater-2", 1), ("R1", 9)])
def test_one_rater_under_two_names_is_refused_until_the_lead_says_otherwise(
    name, differing, command, tmp_path
):
    command("import_ratings", "study", many(tmp_path / "rater-1.xlsx"))
    second = many(tmp_path / f"{name}.xlsx", differing)
    with pytest.raises(CommandError, match="seems to be rater-1's"):
        command("import_ratings", "study", second)
    assert set(answers_by()) == {"rater-1"}
    (tmp_path / "m.json").write_text(json.dumps({"files": {second.name: {"reader": name, "distinct": True}}}))
    assert command("import_ratings", "study", second, "--mapping", tmp_path / "m.json")["answers"] == 20


@pytest.mark.parametrize(
    "name", ["ratings", "John Smith MRN 1234567", "Smith_DOB_1961-03-02", "Patient John Smith"]
)
def test_a_file_that_names_no_rater_is_asked_about_each_time(name, command, tmp_path):
    path, kept = rated(tmp_path / f"{name}.xlsx", ONE), name if name == "ratings" else "[name withheld]"
    (tmp_path / "m.json").write_text(json.dumps({"files": {f"{kept}.xlsx": {"reader": "First"}}}))
    report = command("import_ratings", "study", path, "--mapping", tmp_path / "m.json")
    assert "Smith" not in json.dumps([report, ImportMapping.objects.get().values])
    with pytest.raises(CommandError, match="say whose it is"):
        command("import_ratings", "study", rated(path, OTHER))


@pytest.mark.parametrize("together", [True, False])
@pytest.mark.parametrize(
    "name", ["final v2", "skin study", "Alice", "rater-1 for Monday", "Dr Lee", "Reader A"]
)
def test_an_edited_copy_is_no_second_reader_whatever_its_name(name, together, command, tmp_path):
    first, copy = rated(tmp_path / "rater-1.xlsx", ONE), rated(tmp_path / f"{name}.xlsx", OTHER)
    if not together:
        command("import_ratings", "study", first)
    with pytest.raises(CommandError, match=r"whose it is.*--rater FILE=NAME"):
        command("import_ratings", "study", copy, *[first] * together)
    command("import_ratings", "study", first)
    command("import_ratings", "study", copy, "--rater", f"{copy}=rater-1")
    assert answers_by() == ["rater-1"] * 3
    assert {state for _, state, _ in labels(command)} == {"open"}


def test_two_raters_who_agree_on_everything_take_one_step(command, tmp_path):
    files = [many(tmp_path / f"{name}.xlsx") for name in ("Alice", "Bob")]
    with pytest.raises(CommandError, match=r"as FILE=NAME.*Alice\.xlsx, Bob\.xlsx"):
        command("import_ratings", "study", *files, "--rater", "Bob")
    command("import_ratings", "study", *files, *(f"--new-rater={each.name}={each.stem}" for each in files))
    assert {state for _, state, _ in labels(command, "clear")} == {"agreed"}
    assert command("import_ratings", "study", *files)["answers"] == 0


@pytest.mark.parametrize(
    ("names", "raters"),
    [
        (("John Smith_rater1", "John Smith_rater2"), {"rater1", "rater2"}),
        (("Dr Lee", "Dr. Kim final"), {"Dr Lee", "Dr. Kim"}),
    ],
)
def test_only_the_label_in_a_name_becomes_the_raters(names, raters, command, tmp_path):
    for _ in range(2):
        for name in names:
            command("import_ratings", "study", rated(tmp_path / f"{name}.xlsx", ONE))
    assert (set(answers_by()), len(answers_by())) == (raters, 4)


def test_a_later_version_is_of_whoever_the_lead_named(command, tmp_path):
    command("import_ratings", "study", rated(tmp_path / "rater-2.xlsx", ONE), "--rater", "rater-2.xlsx=Bob")
    command("import_ratings", "study", rated(tmp_path / "Rater 2 corrected.xlsx", OTHER))
    assert answers_by() == ["Bob"] * 3


def test_a_patients_bare_name_is_not_taken_for_a_raters_nor_kept(command, tmp_path):
    path = rated(tmp_path / "John Zyxwald.xlsx", ONE)
    with pytest.raises(CommandError, match="say whose it is"):
        command("import_ratings", "study", path)
    command("import_ratings", "study", path, "--rater", f"{path.name}=First")
    assert answers_by() == ["First"] * 2
    assert not list(cells_of(Project.objects.get(), lambda text: "Zyxwald" in text))


def test_a_renamed_tab_is_no_second_run(command, tmp_path):
    rows = [[*HEADER, "Any comments?"], row("a", "GPT-4", "Yes", "Terse")]
    notes = [["case", "remark"], ["a", "Odd"]]
    first = rated(tmp_path / "rater-1.xlsx", ONE)
    second = book(tmp_path / "rater-2.xlsx", {"gpt4": rows, "Notes": notes})
    assert counts(command("import_ratings", "study", first, second)) == [2, 2, 1, 3, 0]
    assert Answer.objects.get(member__name="rater-2").note == "Terse"
    with pytest.raises(CommandError, match="“Model A” has the same conversations as “GPT-4”"):
        command("import_ratings", "study", book(tmp_path / "rater-3.xlsx", {"Model A": rows}))


def test_a_preview_stops_for_someone_who_is_saving(team, client, tmp_path, monkeypatch):
    monkeypatch.setattr("projects.transactions._is_waited_for", lambda: Answer.objects.exists())
    client.force_login(team.lead.user)
    page = client.post(
        reverse("ratings-preview", args=["bench"]), {"files": uploads(study(tmp_path))}, follow=True
    )
    assert "9 ratings of 3 cases" in page.text
    assert "Someone was saving" in page.text
    assert not Answer.objects.exists()
    assert not current_protocol(team.project).settings.questions


@pytest.mark.parametrize("is_begun", [False, True])
def test_references_are_accepted_in_one_step_unless_readers_have_begun(
    is_begun, team, client, command, tmp_path
):
    if is_begun:
        command(
            "import_ratings",
            "bench",
            book(tmp_path / "Reader Z.xlsx", {"Sheet1": [["case", "usable"], ["c1", "yes"]]}),
        )
    client.force_login(team.lead.user)
    url = reverse("releases", args=["bench"])
    assert ("Accept the references" in client.get(url).text) != is_begun
    for _ in range(2):
        page = client.post(url, {"accept": ""}, follow=True)
    assert ("Not settled" in page.text) == is_begun
    assert current_protocol(team.project).settings.accept_reference != is_begun
