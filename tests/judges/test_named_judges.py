"""A team's own judges: imported sheets, named language models, the jury, and their ranking."""

import json

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.management import CommandError
from django.test import Client
from django.urls import reverse

from adjudication.gold.case_data import QuestionKey
from adjudication.judges.audit import audit_judges, audit_of
from adjudication.judges.grade_sheets import import_grades
from adjudication.judges.jury import jury_grades
from adjudication.judges.models import LlmGrade, LlmJudge
from adjudication.judges.panel import Panel, set_jury
from adjudication.judges.ranking import SettledAnswer, ranking, rankings
from adjudication.judges.tasks import import_grades_job, start_importing
from adjudication.judges.verdicts import LlmGrades
from adjudication.purge.purging import purge
from adjudication.releases.verification import verify_release
from adjudication.results.leaderboard import how_ranked
from adjudication.results.plans import choose_plan
from adjudication.review.blinding.visibility import StillBlindError
from adjudication.review.models import ExposureType, Selected
from adjudication.trajectories.records import Remark
from cases.formats.spreadsheet import write_sheet
from projects.membership import set_roles
from projects.models import Job, Role
from projects.versions import StaleError
from scoring.errors import InputError
from tests.benchmarks import samples
from tests.cases.bad_input import refused
from tests.factories import case_entry, result_entry
from tests.fake_endpoint import FakeEndpoint
from tests.judges.test_llm_judge import answers_of
from tests.judges.test_rule_judge import bearer
from tests.release_files import document, files_in
from tests.results.test_first_impressions import read_case

HEADER = ("case_id", "diagnosis", "location", "grade")
FINAL = ("c1", "high-grade  GLIOMA", "", 1)


def by_model(request):
    """The last character of a model's name is the grade that it gives."""
    given = {"reason": "So.", "grade": int(request.json["model"][-1]), "sure": True}
    return dict.fromkeys(answers_of(request), given)


@pytest.fixture
def fake(monkeypatch):
    with FakeEndpoint(then=by_model) as endpoint:
        endpoint.configure(monkeypatch, retries=1)
        yield endpoint


@pytest.fixture
def judge(command, fake):
    return lambda name, model, *more: command("judge", "bench", "--model", model, "--name", name, *more)


@pytest.fixture
def grades(team):
    def imported(*rows, name="theirs", format="csv", header=HEADER, **more):
        return import_grades(
            team.project, write_sheet([header, *rows], format), f"grades.{format}", name, **more
        )

    return imported


@pytest.fixture
def score(command):
    return lambda judge, run=0, project="bench": command("score", project, "--judge", judge)["runs"][run]


def mean(run, metric="S_dx"):
    return run["metrics"][metric]["mean"]


def signed_in(member):
    (client := Client()).force_login(member.user)
    return client


@pytest.mark.parametrize("format", ["csv", "xlsx"])
def test_a_sheet_of_final_diagnoses_gives_s_dx_and_leaves_the_rest_null(team, grades, score, format):
    team.import_run()
    before = score("best")
    report = grades(
        FINAL, FINAL, ("c1", "Migraine", "", "0.00E+00"), ("c1", "Abscess", "", ""), format=format
    )
    assert [report[key] for key in ("grades", "matched", "waiting", "ungraded")] == [2, 1, 1, 4]
    assert "grade is empty: row 5" in report["warnings"][0]
    run = score("imported:theirs")
    assert (mean(run), mean(run, "S_loc"), run["metrics"]["S_loc"]["ungraded"]) == (1 / 3, None, 1)
    assert run["metric_sources"]["S_dx"] == {"imported:theirs": 1}
    assert score("best") == before
    team.import_run([result_entry(final="Migraine")], model="later")
    assert mean(score("imported:theirs", 1)) == 0
    team.set_protocol(fallback_judge="imported:theirs")
    assert mean(score("best")) == 1 / 3


@pytest.mark.parametrize(
    "form", ["{} | {} | {}", "{}, {}, {}", '{{"laterality": "{}", "region": "{}", "substructure": "{}"}}']
)
def test_a_location_is_found_however_its_parts_are_joined(team, grades, score, form):
    team.import_run()
    site = team.project.runs.get().trajectories.get().record.location
    grades(FINAL, ("c1", "", form.format(site.laterality, site.region, site.substructure), 2))
    assert mean(score("imported:theirs"), "S_loc") == 2 / 3


def test_a_location_with_commas_waits_for_its_run_and_sits_on_the_jury(
    team, grades, score, judge, command, tmp_path
):
    team.import_run()
    site = team.project.runs.get().trajectories.get().record.location
    team.import_cases([case_entry("c2")])
    rows = [(case, "", f"{site.laterality}, {site.region}, {site.substructure}", 2) for case in ("c1", "c2")]
    assert grades(*rows)["waiting"] == 1
    grades(*rows, FINAL, name="other")
    team.import_run([result_entry("c1"), result_entry("c2")], model="later")
    assert [grades(*rows)[key] for key in ("changed", "matched", "waiting")] == [False, 2, 0]
    assert mean(score("imported:theirs", 1), "S_loc") == 2 / 3
    judge("a", "m-2")
    for members in (["theirs", "a"], ["theirs", "other"]):
        set_jury(team.project, members)
        assert mean(score("jury", 1), "S_loc") == 2 / 3
    command("release", "bench", "1", "--provisional", "--out", tmp_path / "release")
    command("import_release", "copy", tmp_path / "release")
    assert score("jury", 1, "copy")["cases"] == score("jury", 1)["cases"]


def test_beside_a_prediction_the_diagnosis_is_the_reference(team, grades, score):
    team.import_run()
    grades(
        ("c1", "Glioblastoma", "High-grade glioma", 2), header=("Case", "Diagnosis", "Prediction", "Score")
    )
    assert mean(score("imported:theirs")) == 2 / 3


def test_what_r_writes_in_an_empty_cell_is_empty(team, grades):
    team.import_run()
    report = grades(
        ("c1", "High-grade glioma", "NA", 2), ("c1", "NA", "left", 1), ("c1", "Abscess", "NA", "NA")
    )
    assert (report["grades"], report["matched"]) == (2, 1)


def test_right_or_wrong_is_not_taken_for_a_scale(team, grades):
    rows = [("c1", f"Answer {n}", "", n % 2) for n in range(10)]
    with pytest.raises(InputError, match="where 1 means right, write 3"):
        grades(*rows[:1], ("c1", "Glioblastoma", "", 1))
    assert "No grade is above 1" in grades(*rows)["warnings"][0]


def test_only_a_new_grade_or_the_leads_word_follows_a_changed_reference(team, grades, score):
    team.import_run()
    grades(FINAL, ("c1", "Abscess", "", 0))
    team.import_cases([case_entry(final_diagnosis="Lymphoma")])
    assert grades(FINAL, ("c1", "Abscess", "", 2))["lapsed"] == 1
    grades(("c1", "Migraine", "", 0))
    assert grades(FINAL)["lapsed"] == 1
    assert mean(score("imported:theirs")) is None

    lead, file = signed_in(team.lead), SimpleUploadedFile("g.csv", write_sheet([HEADER, FINAL], "csv"))
    preview = lead.post(reverse("upload-grades", args=["bench"]), {"file": file, "judge": "theirs"}).url
    assert 'name="regraded"' in lead.get(preview).text
    lead.post(preview, {"action": "confirm", "regraded": "on"})
    import_grades_job(Job.objects.get(task=import_grades_job.name).pk)
    assert mean(score("imported:theirs")) == 1 / 3
    assert [grades(FINAL, regraded=again)["changed"] for again in (False, True)] == [False, False]
    team.import_cases([case_entry()])
    assert mean(score("imported:theirs")) == 1 / 3


@pytest.mark.parametrize(
    ("row", "told"),
    [
        (("c1", "High-grade glioma", "", 2), "row 3: row 2 gives the same answer another grade"),
        (("c9", "Abscess", "", 2), "row 3: the project has no case"),
        (("c1", "Abscess", "", 4), "row 3: the grade is not"),
        (("c1", "Abscess", "", 1.5), "row 3: the grade is not"),
        (("c1", "Abscess", "left", 1), "row 3: it has both"),
        (("c1", "", "", 1), "row 3: there is nothing to grade"),
    ],
)
def test_a_faulty_row_is_named_and_nothing_is_stored(grades, row, told):
    with pytest.raises(InputError, match=told):
        grades(FINAL, row)
    assert (LlmJudge.objects.count(), LlmGrade.objects.count()) == (0, 0)


def test_answers_with_two_grades_are_named_all_at_once(grades):
    with pytest.raises(InputError, match=r"row 4: row 2 gives .* So do: row 3 with row 5"):
        grades(FINAL, ("c1", "Abscess", "", 0), (*FINAL[:3], 2), ("c1", "abscess", "", 1))


def test_ids_and_answers_are_read_as_a_sheet_of_answers_has_them(team, grades, score):
    team.import_cases([case_entry("18812")])
    team.import_run([result_entry("18812", final="Rosai–Dorfman disease")])
    report = grades(("18812.0", "Rosaiâ€“Dorfman disease", "", 1), ("18812", "Glioblastoma", "", 2))
    assert mean(score("imported:theirs")) == 1 / 3
    assert report["warnings"][0].startswith("Overruled: 1 grade.")


def test_a_ranking_says_when_it_mixes_judges(team, judge, command):
    team.import_run()
    judge("", "m-2")
    assert "mixes" not in how_ranked(command("score", "bench")["runs"])
    team.import_run([result_entry(final="Migraine")], model="later")
    assert how_ranked(command("score", "bench")["runs"]).endswith("mixes automatic judges: llm, rules.")


def test_a_lead_who_still_reads_blind_cannot_upload_grades(team):
    team.import_run()
    set_roles(team.lead, [Role.LEAD, Role.READER], by=team.lead)
    team.lead.refresh_from_db()
    with pytest.raises(StillBlindError):
        start_importing(team.lead, SimpleUploadedFile("g.csv", write_sheet([HEADER, FINAL], "csv")), "theirs")
    assert not Job.objects.exists()


def test_names_cannot_mix(grades, command):
    grades(FINAL)
    for name in ("rule", "LLM", "imported:llm", "Theirs", "a b", ""):
        with pytest.raises(InputError, match=r"[Nn]ame"):
            grades(FINAL, name=name)
    with refused("imported:theirs"):
        command("score", "bench", "--judge", "imported:their")


def test_a_changed_sheet_is_a_new_version_and_no_import_revives_a_lapsed_grade(team, grades, score):
    team.import_run()
    first = grades(FINAL)
    assert (grades(FINAL)["changed"], LlmGrade.objects.count()) == (False, 1)
    second = grades((*FINAL[:3], 2))
    assert (second["replaces"], mean(score("imported:theirs"))) == (first["judge_version"], 2 / 3)
    assert Panel.of(team.project).described()["judges"][0]["earlier_versions"] == [first["judge_version"]]
    grades(FINAL)
    assert mean(score("imported:theirs")) == 1 / 3

    team.import_cases([case_entry(final_diagnosis="Lymphoma")])
    assert mean(score("imported:theirs")) is None
    assert grades(FINAL)["lapsed"] == grades(FINAL, ("c1", "Abscess", "", 0))["lapsed"] == 1
    assert mean(score("imported:theirs")) is None
    grades(FINAL, name="again")
    assert mean(score("imported:again")) == 1 / 3


def test_named_models_stand_beside_the_plain_one_and_make_a_jury(team, judge, fake, grades, score, command):
    team.import_run()
    judge("", "plain-3")
    judge("a", "m-1")
    assert judge("twin", "m-1")["graded"] == 0
    with refused("no jury yet"):
        score("jury")
    judge("b", "m-2")
    assert [mean(score(name)) for name in ("llm", "best", "llm:a", "llm:b", "jury")] == [
        1,
        1,
        1 / 3,
        2 / 3,
        None,
    ]
    judge("c", "other-2")
    assert mean(score("jury")) == 2 / 3
    assert score("jury")["judge_versions"]["jury"].startswith("majority of llm:a, llm:b, llm:c;")

    grades(FINAL)
    grades(FINAL, name="copy")
    for pair in (["llm:a", "llm:twin"], ["imported:copy", "imported:theirs"]):
        with pytest.raises(InputError, match="one judge under two names"):
            set_jury(team.project, pair)
    command("set_jury", "bench", "llm:a", "llm:b", "imported:theirs")
    assert (mean(score("jury")), mean(score("jury"), "S_loc")) == (1 / 3, None)
    with pytest.raises(StaleError):
        set_jury(team.project, [], seen=0)


@pytest.mark.parametrize(
    ("votes", "on_a_scale", "decided"),
    [
        ((2, 2, 2), True, (2, True)),
        ((2, 2, 0), True, (2, False)),
        ((2, 2, None), True, (2, False)),
        ((2, None, None), True, None),
        ((2, 1, None), True, None),
        ((3, 0, 1), True, (1, False)),
        ((3, 0, 1), False, None),
        ((3, 3, 1, 1), True, None),
        ((2, 2, None, None), True, None),
    ],
)
def test_the_jurys_rule(votes, on_a_scale, decided):
    key = QuestionKey("grade", "answer", "basis")
    members = {
        f"llm:{seat}": LlmGrades(
            str(seat),
            {}
            if vote is None
            else {"c1": {key: Remark(kind="grade", subject="answer", score=vote, sure=True, reason="")}},
        )
        for seat, vote in enumerate(votes)
    }
    found = jury_grades(members, ["grade"] * on_a_scale).by_case["c1"].get(key)
    assert (found and (found.score, found.sure)) == decided


def test_instructions_are_checked_sent_kept_and_part_of_the_version(team, judge, fake, tmp_path):
    team.import_run()
    (file := tmp_path / "own.txt").write_text("Be strict.\nPatient name: John Smith, MRN 12345678")
    with refused("Line 2 of the instructions may identify"):
        judge("a", "m-1", "--instructions", file)
    assert not fake.requests
    plain = judge("a", "m-1")
    file.write_bytes(b"\xef\xbb\xbfBe strict.\r\nUse the WHO 2021 names.\r\n")
    strict = judge("a", "m-1", "--instructions", file)
    assert (strict["graded"], strict["judge_version"] != plain["judge_version"]) == (5, True)
    assert fake.requests[-1].json["messages"][0]["content"].endswith("Be strict.\nUse the WHO 2021 names.")
    assert judge("a", "m-1")["judge_version"] == strict["judge_version"]


def test_the_unsure_plan_and_a_sample_follow_the_fallback(team, judge, score):
    team.set_protocol(accept_reference=True)
    team.import_run()
    for name, model in (("a", "m-1"), ("b", "m-2"), ("c", "other-2")):
        judge(name, model)
    team.set_protocol(fallback_judge="llm:a")
    choose_plan(team.lead, 1, kind="unsure")
    assert not Selected.objects.exists()
    team.set_protocol(fallback_judge="jury")
    choose_plan(team.lead, 1, kind="everything")
    choose_plan(team.lead, 1, kind="unsure")
    assert len(Selected.objects.get().answers) == 5
    choose_plan(team.lead, 1, kind="sample", size=10)
    assert [score(name)["sample"]["judge"] for name in ("best", "physicians", "llm:a")] == [
        "jury",
        "jury",
        "llm:a",
    ]


def test_a_release_holds_them_verifies_and_comes_back(team, judge, grades, score, command, tmp_path):
    team.import_run()
    (file := tmp_path / "own.txt").write_text("Be *strict*.")
    judge("a", "m-1", "--instructions", file)
    judge("b", "m-2")
    grades(FINAL)
    set_jury(team.project, ["llm:a", "llm:b", "imported:theirs"])
    team.set_protocol(fallback_judge="jury")
    command("release", "bench", "1", "--provisional", "--out", path := tmp_path / "release")
    verify_release(path)
    files = files_in(path)
    names = ["imported:theirs", "jury", "llm:a", "llm:b"]
    assert list(document(path, "scores.json")) == ["best", "physicians", "imported:rule", *names, "rules"]
    assert b"> Be \\*strict\\*." in files["README.md"]
    command("import_release", "copy", path)
    for name in ("best", *names):
        here, there = score(name), score(name, project="copy")
        assert (there["cases"], there["judge_versions"]) == (here["cases"], here["judge_versions"])
        assert (
            command("score", "copy", "--judge", name, "--release", "1")["runs"][0]["cases"] == here["cases"]
        )
    assert LlmJudge.objects.get(project__slug="copy", name="a").instructions == "Be *strict*."


def test_they_grade_first_impressions_too(team, judge, grades, command, tmp_path):
    read_case(team, "Lymphoma", "Lymphoma")
    judge("a", "m-1")
    judge("b", "other-1")
    assert grades(("c1", "lymphoma", "", 2))["waiting"] == 0
    command("release", "bench", "1", "--provisional", "--out", tmp_path / "release")
    command("import_release", "copy", tmp_path / "release")
    for project in ("bench", "copy"):
        rows = (command("score", project, "--judge", name) for name in ("llm:a", "jury", "imported:theirs"))
        assert [mean(each["first_impressions"]) for each in rows] == [1 / 3, 1 / 3, 2 / 3]


def test_a_jury_matches_explained_differentials(db, tmp_path, monkeypatch, command, score):
    def first_option(request):
        return {
            key: {"reason": "So.", "choice": next(iter(each["options"])), "sure": True}
            for key, each in answers_of(request).items()
        }

    project = samples.empty_team(tmp_path).project
    samples.add_case(project, samples.explained_case())
    samples.add_run(project, {"c1": samples.explained_trajectory({"Brain infection": ["rash"]})})
    with FakeEndpoint(then=first_option) as endpoint:
        endpoint.configure(monkeypatch)
        for name in "ab":
            command("judge", "bench", "--model", name, "--name", name)
    jury = score("jury")
    assert (jury["cases"], jury["grade_sources"]) == (score("llm:a")["cases"], {"jury": 2})
    command("release", "bench", "1", "--provisional", "--out", tmp_path / "release")
    verify_release(tmp_path / "release")


def test_a_purge_reaches_names_instructions_and_waiting_grades(team, judge, grades, score, tmp_path):
    team.import_run([result_entry(final="Glioma of Zebulon")])
    (file := tmp_path / "own.txt").write_text("Mark as for zebulon.")
    judge("a", "m-1", "--instructions", file)
    grades(("c1", "Glioma of Zebulon", "", 2), ("c1", "Abscess of Zebulon", "", 1), name="zebulon")
    team.set_protocol(fallback_judge="imported:zebulon")
    purge(team.project, text="Zebulon", reason="A name", by=team.lead)
    assert (
        "zebulon"
        not in json.dumps([*LlmGrade.objects.values(), *LlmJudge.objects.values()], default=str).lower()
    )
    assert mean(score("best")) == 2 / 3
    team.import_run([result_entry(final="Abscess of Zebulon")], model="later")
    assert mean(score("best", 1)) == 1 / 3


def test_judges_are_ranked_on_the_same_answers_beside_the_readers(team, grades):
    team.set_protocol(accept_reference=True)
    team.import_run()
    read = {"High-grade glioma": (2, 2), "Abscess": (0, 1), "Metastasis": (1, 1)}
    team.import_reads(
        [("c1", f"R{n}", "diagnosis_grade", text, both[n]) for text, both in read.items() for n in (0, 1)]
    )
    team.rule_again("diagnosis_grade", 0, "abscess")
    grades(*(("c1", text, "", both[0]) for text, both in read.items()), name="good")
    grades(("c1", "High-grade glioma", "", 0), ("c1", "Abscess", "", 2), name="bad")
    (table,) = audit_judges(team.project)["rankings"]
    rows = {row["judge"]: row for row in table["judges"]}
    good, bad = rows["imported:good"], rows["imported:bad"]
    assert (table["settled"], table["n"], good["rank"], bad["rank"], bad["ungraded"]) == (
        3,
        2,
        1,
        len(rows),
        1,
    )
    assert (good["with_settled"]["kappa"], bad["with_settled"]["kappa"]) == (1, -1)
    assert (good["with_a_reader"]["exact"], table["between_readers"]["exact"]) == (0.75, 0.5)
    page = signed_in(team.lead).get(reverse("judge-audit", args=["bench"]), {"judge": "imported:good"}).text
    assert ("Another reader" in page, "Another physician" in page, "Never sure" in page) == (
        True,
        False,
        False,
    )


def test_a_reader_who_came_round_with_hindsight_does_not_raise_the_readers_agreement(team):
    team.set_protocol(accept_reference=True)
    team.import_run()
    team.import_reads([("c1", f"R{n}", "diagnosis_grade", "High-grade glioma", n) for n in (1, 2)])
    swayed = team.project.members.get(name="R1")
    swayed.exposures.create(case=team.case(), of=ExposureType.TRAJECTORY_ANSWERS, through_run=1)
    team.import_reads([("c1", "R1", "diagnosis_grade", "High-grade glioma", 2)])
    (table,) = audit_judges(team.project)["rankings"]
    assert (table["settled"], table["between_readers"]["exact"]) == (1, 0)


def test_a_judge_of_few_answers_does_not_narrow_the_others_ranking(team):
    question = audit_of(team.project).questions[0]
    answers = [SettledAnswer(f"c{n}", "", n % 4, "", [], {"a": n % 4, "b": 2}) for n in range(9)]
    assert len(rankings(question, answers, ["a", "b"])) == 1
    answers[2].by_judge["trial"] = 2
    tables = rankings(question, answers, ["a", "b", "trial"])
    assert [(table["n"], [row["rank"] for row in table["judges"]]) for table in tables] == [
        (9, [1, 2]),
        (1, [None] * 3),
    ]


def test_a_ranking_of_one_answer_or_none_claims_nothing(team):
    question = audit_of(team.project).questions[0]
    answers = [
        SettledAnswer("c1", "", 2, "physicians", [2], {"a": 1}),
        SettledAnswer("c2", "", 2, "", [], {"b": 2}),
    ]
    table = ranking(question, answers, ["a", "b", "c"])
    assert [
        (row["rank"], row["with_settled"]["exact"], row["with_settled"]["kappa"]) for row in table["judges"]
    ] == [
        (None, 0, None),
        (None, None, None),
        (None, None, None),
    ]
    assert (table["n"], table["between_readers"]["exact"]) == (1, None)
    assert ranking(question, answers, ["c"])["n"] == 0


def test_the_pages_and_the_api_call_the_same_functions(team, score, judge):
    team.import_run()
    lead, sheet = signed_in(team.lead), write_sheet([HEADER, FINAL], "csv")

    def upload(client, route, name):
        given = {"file": SimpleUploadedFile("grades.csv", sheet), "judge": name}
        return client.post(reverse(route, args=["bench"]), given)

    preview = upload(lead, "upload-grades", "page").url
    assert "has 1 grade of 1 case" in lead.get(preview).text
    assert not LlmJudge.objects.exists()
    lead.post(preview, {"action": "confirm"})
    assert "imported or discarded already" in lead.post(preview, {"action": "confirm"}, follow=True).text
    api = Client(headers=bearer(team.lead))
    assert upload(api, "api-import-grades", "api").status_code == 202
    for job in Job.objects.order_by("pk"):
        import_grades_job(job.pk)
    assert mean(score("imported:page")) == mean(score("imported:api")) == 1 / 3
    judge("a", "m-1")
    chosen = {"members": ["imported:api", "llm:a"]}
    jury = api.put(reverse("api-jury", args=["bench"]), chosen, content_type="application/json").json()[
        "jury"
    ]
    assert jury["members"] == chosen["members"]
    assert "?judge=imported%3Apage" in lead.get(reverse("results", args=["bench"]), {"judge": "jury"}).text
    assert "imported:page" in lead.get(reverse("trajectory-grades", args=["bench", team.case().pk, 1])).text
    assert '<option value="jury"' in lead.get(reverse("protocol", args=["bench"])).text
    typed = {"model": "m-1", "instructions": "Ask for MRN 12345678"}
    assert "Ask for MRN 12345678</textarea>" in lead.post(reverse("start-llm", args=["bench"]), typed).text


def test_a_withdrawn_judge_is_on_offer_no_more_until_it_is_imported_again(
    team, grades, score, command, release
):
    team.import_run()
    for name, row in (("theirs", FINAL), ("other", (*FINAL[:3], 2))):
        grades(row, name=name)
    set_jury(team.project, ["theirs", "other"])
    assert mean(score("imported:theirs")) == 1 / 3
    for fallback in ("imported:theirs", "jury"):
        team.set_protocol(fallback_judge=fallback)
        with pytest.raises(CommandError, match="fallback judge rests on"):
            command("withdraw_judge", "bench", "theirs", "--reason", "Wrong file")
    team.set_protocol(fallback_judge=None)
    for _ in range(2):
        report = command("withdraw_judge", "bench", "theirs", "--reason", "Wrong file")
    assert ([each["reason"] for each in report["withdrawn"]], report["jury"]["members"]) == (
        ["Wrong file"],
        [],
    )
    assert team.project.events.filter(action="judge.withdrawn").count() == 1
    with pytest.raises(CommandError, match="is not a judge"):
        score("imported:theirs")
    assert "imported:theirs" not in signed_in(team.lead).get(reverse("protocol", args=["bench"])).text
    command("verify_release", folder := release("--provisional"))
    for name in ("manifest.json", "scores.json", "trajectories.jsonl"):
        text = (folder / name).read_text()
        assert ("imported:other" in text, "imported:theirs" in text) == (True, False)
    assert grades(FINAL)["changed"]
    assert mean(score("imported:theirs")) == 1 / 3


def test_a_mistaken_language_model_is_withdrawn_from_the_best_scores_and_comes_back_for_nothing(
    team, judge, fake, score, command, release
):
    team.import_run()
    by_rules = mean(score("best"))
    judge("", "m-0")
    judge("mine", "m-1")
    assert mean(score("best")) == 0 != by_rules
    version = Panel.of(team.project).judges["llm"].version
    page = signed_in(team.lead)
    assert f'<option value="llm {version}">' in page.get(reverse("judges", args=["bench"])).text
    page.post(reverse("withdraw-judge", args=["bench"]), {"judge": f"llm {version}", "reason": "Wrong model"})
    assert mean(score("best")) == by_rules
    assert command("withdraw_judge", "bench", "mine", "--reason", "A trial")["judges"] == []
    with pytest.raises(CommandError, match="“rules” cannot be withdrawn"):
        command("withdraw_judge", "bench", "rules", "--reason", "Wrong")
    command("verify_release", folder := release("--provisional"))
    assert "m-0" not in (folder / "scores.json").read_text()
    paid = len(fake.requests)
    judge("", "m-0")
    assert (mean(score("best")), len(fake.requests)) == (0, paid)


def test_a_withdrawal_needs_a_reason_and_spares_a_sheet_that_came_meanwhile(team, grades):
    seen, now = (grades(row)["judge_version"] for row in (FINAL, (*FINAL[:3], 2)))
    page, url = signed_in(team.lead), reverse("withdraw-judge", args=["bench"])
    for version, reason, said in ((seen, "Wrong", "meanwhile"), (now, " ", "Say why")):
        assert (
            said
            in page.post(url, {"judge": f"imported:theirs {version}", "reason": reason}, follow=True).text
        )
    given = {"judge": "imported:theirs", "reason": "Wrong", "version": now}
    done = page.post(reverse("api-withdraw-judge", args=["bench"]), given, content_type="application/json")
    assert done.json()["judges"] == []
    assert "imported:theirs was withdrawn: Wrong" in page.get(reverse("judges", args=["bench"])).text
