"""Purging an identifier or a picture from the other kinds of benchmark."""

import random

import pytest

from adjudication.benchmarks.explained.questions import DIAGNOSIS_MATCH, FINDING_MATCH
from adjudication.benchmarks.explained.records import Explanation, Finding
from adjudication.judges.models import LlmCall, LlmGrade
from adjudication.judges.verdicts import choices_of
from adjudication.purge.purging import preview, purge
from adjudication.purge.text_fields import cells_of
from adjudication.releases.verification import verify_release
from adjudication.results.project_scores import project_scores
from adjudication.review import drafts, queue, submitting
from adjudication.review.loading import case_gold
from cases.project_checks import project_findings, waive
from projects.identifier_pattern import Identifier
from projects.models import Role
from scoring.errors import InputError
from scoring.measurement_rules import MeasurementRule
from tests.benchmarks import samples
from tests.benchmarks.released import RULE, change, passage, read_all, start, with_overlay, written

NAME = "Ann Quillfeather"


def states(team):
    return [
        (label.kind.name, label.gold.state, len(label.answers)) for label in case_gold(team.case()).current
    ]


def purged(team, trace, **what):
    """Nothing holds the trace afterwards, every answer still counts, and the scores are as they were."""
    before = states(team), project_scores(team.project, "best")["runs"][0]["cases"]
    report = purge(team.project, **what, reason="Reported.")
    assert not [cell.place for cell in cells_of(team.project, lambda text: trace in text.lower())]
    assert (states(team), project_scores(team.project, "best")["runs"][0]["cases"]) == before
    assert report["labels_changed"] == 0
    return report


def played(team):
    return team.case().trajectories.get().record


def test_a_passage_that_is_moved_reads_as_it_did():
    chance, identifier = random.Random(1), Identifier(NAME)
    for _ in range(300):
        pieces = chance.choices([NAME, "fever", "ANN\nQUILLFEATHER", "é", "Anna"], k=7)
        first, last = sorted(chance.sample(range(8), 2))
        note, text, start = (
            " ".join(pieces),
            " ".join(pieces[first:last]),
            len(" ".join([*pieces[:first], ""])),
        )
        moved = identifier.moved(note, start, start + len(text))
        assert identifier.removed_from(note)[slice(*moved)] == identifier.removed_from(text)


def test_staged_answers_follow_a_question_that_named_the_patient(crew):
    case = samples.staged_case(crew.project)
    options = case.stages[0].options | {"B": f"Scan {NAME}"}
    case = case.with_stage(case.stages[0].model_copy(update={"question": f"And {NAME}?", "options": options}))
    start(crew, case, samples.staged_trajectory(case, "BB"))
    read_all(crew, {"answer_key": "B"})
    # Or else the release would redact it.
    for row in project_findings(crew.project):
        waive(crew.project, "c1", row.finding.fingerprint, by=crew.curator, reason="Overlooked.")
    version = written(crew).name
    assert purged(crew, "quillfeather", text=NAME)["releases"] == [version]
    assert played(crew).replies[0].option == "Scan [removed]"


def test_findings_highlights_drafts_and_matches_stay_on_their_words(crew):
    note = f"Fever at home. {NAME} vomited. Fever again, and a rash."
    second_fever = {"text": "Fever", "start": note.rindex("Fever")}
    findings = [Finding(**second_fever), Finding(**passage(note, "Quillfeather vomited"))]
    explanations = [Explanation(diagnosis=name, findings=findings) for name in (f"{NAME} disease", "Abscess")]
    claims = {f"Illness of {NAME}": [f"{NAME} was sick", "itch"]}
    start(
        crew,
        samples.explained_case(history=note, explanations=explanations),
        samples.explained_trajectory(claims),
    )
    draft = queue.next_read(crew.second, Role.READER)
    question = draft.questions.filter(kind="support").first()
    drafts.save_draft(draft, {question.pk: submitting.Reply(basis=question.basis, value=[second_fever])})
    diagnosis = "ann quillfeather disease"
    crew.import_reads(
        [
            ("c1", "Reader", "support", "Abscess", "a rash"),
            ("c1", "Reader", "support", diagnosis, "Quillfeather vomited; a rash"),
        ]
    )
    crew.import_reads([("c1", "Reader", "diagnosis_match", f"Illness of {NAME}", diagnosis)])
    crew.import_reads(
        [("c1", "Reader", "finding_match", f"{diagnosis} | {NAME} was sick", "quillfeather vomited")]
    )
    crew.import_reads([("c1", "Reader", "finding_match", f"{diagnosis} | itch", "wrong")])
    omitted = next(subject for question, subject in crew.labels() if question == "finding_missing")
    crew.import_reads([("c1", "Reader", "finding_missing", omitted, "given")])
    gold, subject = case_gold(crew.case()), "illness of ann quillfeather"
    assert "finding_missing" in [name for name, _, answers in states(crew) if answers]
    call = LlmCall.objects.create(case=crew.case(), prompt_version=1, input_tokens=0, output_tokens=0)
    score = choices_of(DIAGNOSIS_MATCH, gold.reference, subject).index(diagnosis)
    call.grades.create(
        kind="diagnosis_match", subject=subject, basis=gold.bases["diagnosis_match"], score=score, sure=True
    )

    purged(crew, "quillfeather", text=NAME)

    gold, note = case_gold(crew.case()), "Fever at home. [removed] vomited. Fever again, and a rash."
    fever, vomited = {"text": "Fever", "start": note.rindex("Fever")}, passage(note, "[removed] vomited")
    assert [each.highlight for each in gold.data.record.explanations[0].findings] == [fever, vomited]
    assert gold.labels["support", "[removed] disease"].gold.value == [vomited, passage(note, "a rash")]
    assert (
        gold.labels["finding_match", "[removed] disease | [removed] was sick"].gold.value
        == "[removed] vomited"
    )
    draft.refresh_from_db()
    assert draft.draft[str(question.pk)]["value"] == [fever]
    grade = LlmGrade.objects.get()
    assert choices_of(DIAGNOSIS_MATCH, gold.reference, grade.subject)[grade.score] == "[removed] disease"


def test_a_language_models_match_follows_its_finding_or_lapses_and_never_names_another(crew):
    note, words = f"{NAME} vomited. Fever.", "quillfeather vomited"
    # Only the passage is reworded, and it then sorts before the other finding.
    listed = {"flu": Finding(**passage(note, "Quillfeather vomited")), "gout": Finding(text=words)}
    explanations = [
        Explanation(diagnosis=name, findings=[finding, Finding(text="fever")])
        for name, finding in listed.items()
    ]
    case = samples.explained_case(history=note, explanations=explanations)
    start(crew, case, samples.explained_trajectory({name: ["sick"] for name in listed}))
    gold = case_gold(crew.case())
    call = LlmCall.objects.create(case=crew.case(), prompt_version=1, input_tokens=0, output_tokens=0)
    for subject in ("flu | sick", "gout | sick"):
        score = choices_of(FINDING_MATCH, gold.reference, subject).index(words)
        basis = gold.bases["finding_match"]
        call.grades.create(kind="finding_match", subject=subject, basis=basis, score=score, sure=True)

    purge(crew.project, text=NAME, reason="Reported.")

    gold = case_gold(crew.case())
    assert {
        grade.subject: choices_of(FINDING_MATCH, gold.reference, grade.subject)[grade.score]
        for grade in LlmGrade.objects.filter(basis=gold.bases["finding_match"])
    } == {"flu | sick": "[removed] vomited"}


def test_answers_about_calls_follow_a_result_that_named_the_patient(crew):
    case = samples.tool_case(crew.project, history=f"{NAME} is breathless.")
    rule = MeasurementRule(measurement=("CTR",), not_on=("AP", NAME))
    start(crew, case, samples.tool_trajectory(case, result=f"{NAME}: 0.58"), measurement_rules=(rule,))
    read_all(crew, {"measurement_valid": "invalid"})
    purged(crew, "quillfeather", text=NAME)
    assert played(crew).calls[0].result == "[removed]: 0.58"
    assert verify_release(written(crew))["labels"] == len(states(crew))
    with pytest.raises(InputError, match="fixed word"):
        preview(crew.project, text="assistant")


def test_an_answer_does_not_pass_to_the_next_call_when_a_result_loses_its_only_number(crew):
    case = samples.tool_case(crew.project)
    data = samples.tool_trajectory(case, result="Patient 48213377").model_dump()
    data["messages"][1]["calls"][1]["result"] = "The limit is 0.5."
    start(crew, case, samples.ToolTrajectory.model_validate(data))
    first = next(key for key in case_gold(crew.case()).labels if key[0] == "measurement_valid")
    read_all(crew, {first: "not_a_measurement"})
    purge(crew.project, text="48213377", reason="Reported.")
    labels = case_gold(crew.case()).current
    assert [each.gold.value for each in labels if each.kind.name == "measurement_valid"] == ["valid"]


@pytest.mark.parametrize("by_its_film", [False, True])
def test_a_tools_picture_goes_by_itself_or_with_the_film_that_it_was_drawn_on(crew, client, by_its_film):
    case = samples.tool_case(crew.project)
    trajectory, overlay = with_overlay(crew.project, samples.tool_trajectory(case))
    start(crew, case, trajectory, measurement_rules=(RULE,))
    version, film = written(crew, provisional=True).name, case.evidence[0]
    if by_its_film:
        change(crew, evidence=(film.model_copy(update={"pictures": (samples.picture(crew.project, 7),)}),))
    else:
        client.force_login(crew.lead.user)
        page = client.post("/p/bench/purge/", {"image": f"http://testserver/p/bench/images/{overlay}/"})
        assert f"withdraw release {version}" in page.text
    read_all(crew)
    report = purged(crew, overlay, image=film.pictures[0].sha256 if by_its_film else overlay)
    assert report["releases"] == [version]
    assert played(crew).pictures == []
    assert not crew.project.images.filter(sha256=overlay).exists()
