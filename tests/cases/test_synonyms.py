"""A project's own synonyms, in the rule judge, the leak check and releases."""

import json

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse

from adjudication.benchmarks.explained.matching import match_diagnosis
from adjudication.benchmarks.workup.records import WorkupCase
from adjudication.judges.trials import grade_answers
from adjudication.purge.purging import purge
from adjudication.releases.freezing import freeze
from adjudication.releases.importing import import_release
from adjudication.results.project_scores import board_of_release
from cases.checks.leaks import leaks, mentions_of
from cases.checks.redaction import redact
from cases.project_checks import project_findings
from cases.terms.grading import grade_diagnosis, grade_list, grade_location
from cases.terms.term_files import read_terms
from cases.terms.terminologies import change_synonym, listed_terms, load_terminology
from cases.terms.thesaurus import thesaurus_of
from projects.models import Role
from scoring.errors import InputError
from scoring.judging.reference import DiagnosisReference, Place, SiteReference
from scoring.terms.synonyms import NO_THESAURUS, Edit, Synonyms, Thesaurus
from tests import factories
from tests.factories import case_entry, result_entry

DISEASES = Synonyms(
    [
        (
            "Glioblastoma",
            ["Zorn tumour", "ZT", "QX", "胶质母细胞瘤", "Глиобластома", "Hirnkrebs", "Right quux"],
        ),
        ("Abscess", ["Eiterherd", "QX"]),
        ("Kessler disease", ["Velm syndrome", "AS", "no glioma"]),
        ("Atypical Zorn tumour", ["AZT"]),
        ("AIDS", ["Slim wasting"]),
    ]
)
SITES = Synonyms(
    [("Temporal lobe", ["Schläfenlappen", "颞叶"]), ("Left", ["links", "左"]), ("Right", ["rechts"])]
)
TERMS = Thesaurus(1, "abc", DISEASES, SITES)
GLIOBLASTOMA = DiagnosisReference("Glioblastoma", ("Abscess", "Lymphoma"), side="left")
OBO = r"""format-version: 1.2
ontology: mondo

[Term]
id: MONDO:1
name: glioblastoma ! a comment
synonym: "Zorn \"giant\" tumour" EXACT [NCIT:1] {source="x"}
synonym: "ZT" EXACT ABBREVIATION []
synonym: "brain growth" BROAD []
synonym: "quux" RELATED []
synonym: "no scope" []

[Term]
id: MONDO:2
name: obsolete thing
is_obsolete: true

[Term]
id: UBERON:1
name: brain

[Typedef]
id: part_of
name: part of
"""


@pytest.mark.parametrize(
    "answer",
    [
        "Zorn tumor",
        "ZT",
        "zt",
        "Probable left Zorn's tumour",
        "胶质母细胞瘤",
        "ГЛИОБЛАСТОМА",
        "Hirnkrebs with oedema",
    ],
)
def test_a_synonym_earns_what_the_references_words_do(answer):
    assert grade_diagnosis(answer, GLIOBLASTOMA, NO_THESAURUS).score < 3
    found = grade_diagnosis(answer, GLIOBLASTOMA, TERMS)
    assert found.score == 3
    assert "as “Glioblastoma”, by version 1" in found.reason


@pytest.mark.parametrize(
    "answer",
    [
        *(
            "QX",
            "Not Zorn tumour",
            "Zorn tumour excluded",
            "Right Zorn tumour",
            "Right quux",
            "ZT or abscess",
        ),
        *("Kein Hirnkrebs", "Hirnkrebs rechts", "Sans Hirnkrebs", "不是胶质母细胞瘤", "Не глиобластома"),
        *("Atypical Zorn tumour", "Velm syndrome", "Eiterherd mimicking ZT"),
    ],
)
def test_no_synonym_overrides_a_doubt_a_denial_or_a_side(answer):
    assert grade_diagnosis(answer, GLIOBLASTOMA, TERMS).score < 3


def test_the_reference_may_use_the_synonym_and_a_list_counts_them():
    assert grade_diagnosis("Kessler disease", DiagnosisReference("Velm syndrome"), TERMS).score == 3
    assert grade_diagnosis("Hirnkrebs", DiagnosisReference("胶质母细胞瘤"), TERMS).score == 3
    assert grade_diagnosis("Hirnkrebs", DiagnosisReference("GBM"), TERMS).score == 3
    assert grade_diagnosis("No glioma", DiagnosisReference("Kessler disease"), TERMS).score == 0
    assert grade_list(["ZT", "Eiterherd", "Lymphoma"], GLIOBLASTOMA, TERMS).score == 3
    assert match_diagnosis("Velm syndrome", ["Abscess", "Kessler disease"], TERMS).choice == "Kessler disease"


@pytest.mark.parametrize(
    ("answer", "grade"),
    [
        (("left", "Schlafenlappen"), 3),
        (("links", "Schläfenlappen"), 3),
        (("", "左颞叶"), 3),
        (("rechts", "颞叶"), 1),
    ],
)
def test_a_sites_synonym_keeps_its_side(answer, grade):
    assert grade_location(Place(*answer), SiteReference(Place("left", "Temporal lobe")), TERMS).score == grade


@pytest.mark.parametrize(
    ("diagnosis", "history", "quotes"),
    [
        ("Glioblastoma, IDH-wildtype", "Known ZT. A Zorn tumor, or QX.", ["ZT", "Zorn tumor"]),
        ("Glioblastoma", "患者有胶质母细胞瘤病史", ["胶质母细胞瘤"]),
        ("Glioblastoma", "An atypical Zorn tumour, and Eiterherd.", []),
        ("Velm syndrome", "As tired as ever, with AS.", ["AS"]),
        ("Toxoplasmosis in AIDS", "He has slim wasting.", []),
    ],
)
def test_the_leak_check_finds_the_diagnosis_by_its_synonyms_alone(diagnosis, history, quotes):
    record = WorkupCase(history=history, diagnosis=diagnosis)
    found = list(leaks(record, DISEASES))
    assert ([each.quote for each in found], list(leaks(record))) == (quotes, [])
    for each in found:
        assert each.quote not in redact(record, each.fingerprint, DISEASES).history


def test_the_other_kinds_leak_checks_take_them_too():
    assert [each.is_whole for each in mentions_of("Kessler disease", "It is Velm syndrome.", DISEASES)] == [
        True
    ]


def test_the_leads_own_word_goes_before_a_lists():
    listed = [("A disease", ["QX", "Old"]), ("B disease", ["QX"]), ("C disease", ["Cee"])]
    edits = [Edit("A disease", "QX"), Edit("A disease", "Old", True), Edit("B disease", "C disease")]
    names = Synonyms(listed, edits)
    assert [names.concept_of(each) for each in ("QX", "Old", "Cee")] == ["a disease", None, "b disease"]
    assert Synonyms(listed, [*edits, Edit("B disease", "C disease", True)]).concept_of("Cee") == "c disease"


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_only_an_obo_files_exact_synonyms_count(ending):
    ((key, names),) = read_terms(OBO.replace("\n", ending).encode(), "mondo.obo").terms.items()
    assert (key, names.exact) == (("glioblastoma", "MONDO:1"), ['Zorn "giant" tumour', "ZT"])
    assert names.others == ["brain growth", "quux", "no scope"]


@pytest.mark.parametrize(
    "text",
    [
        "Class ID,Preferred Label,Synonyms,Obsolete\n,Glioma,Zorn|ZT,FALSE\n,Gone,Quux,TRUE\n",
        "Term,Synonym 1,Abbreviation\nGlioma,Zorn,ZT\n",
        "term,synonym,scope\nGlioma,Zorn,EXACT\nGlioma,ZT,\nGlioma,Growth,hasBroadSynonym\n",
        'term,synonyms\nGlioma,"Zorn; ZT;"\n',
    ],
)
def test_sheets_as_people_have_them(text):
    found = read_terms(text.encode(), "terms.csv")
    assert ({key: sorted(each.exact) for key, each in found.terms.items()}, found.warnings) == (
        {("Glioma", ""): ["ZT", "Zorn"]},
        [],
    )


def test_commas_between_synonyms_are_pointed_out():
    assert "row 2: a comma" in read_terms(b'term,synonyms\nGlioma,"Zorn, ZT"\n', "terms.csv").warnings[0]


def graded(project, answer="Zorn tumour"):
    report = grade_answers(project, [("", {"case_id": "c1", "diagnosis": answer})])
    return report["results"][0]["score"] == 3, report["judge_version"].rpartition(".")[0]


def zorn_run(team, model="secret-model"):
    entry = json.loads(json.dumps(result_entry()).replace("High-grade glioma", "Zorn tumour"))
    team.import_run([entry], model)


def test_stored_scores_and_findings_follow_each_version_in_their_own_project(team, tmp_path, command):
    other = factories.Team.create(tmp_path, "other")
    team.import_cases([case_entry("c2", clinical_history="A known Zorn tumour.")])
    zorn_run(team)

    def state():
        (run,) = command("score", "bench", "--judge", "rules")["runs"]
        found = [each.key for each in project_findings(team.project) if each.finding.check == "leak"]
        return run["metrics"]["S_dx"]["mean"] == 1, found, run["judge_versions"]["rules"].rpartition(".")[0]

    assert state() == (False, [], "")
    for _ in range(2):
        assert command("terms", "bench", "--add", "Glioblastoma", "Zorn tumour")["version"] == 1
    assert (state(), graded(other.project)) == ((True, ["c2"], "4+terms.1"), (False, ""))
    command("terms", "bench", "--remove", "Zorn tumour", "Glioblastoma")
    assert state() == (False, [], "4+terms.2")
    trail = list(team.project.events.filter(action="synonym.changed").values_list("summary", flat=True))
    assert (len(trail), "Zorn" in str(trail)) == (2, False)


def test_a_release_names_its_terms_and_keeps_its_grades(team, command, release, tmp_path):
    zorn_run(team)
    (file := tmp_path / "Ours.csv").write_text(
        "term,synonyms\nGlioblastoma,Zorn tumour\nGout,Licensed words\n"
    )
    for _ in range(2):
        assert command("terms", "bench", "--load", file)["synonyms"] == 2
    folder = release("--provisional")
    command("terms", "bench", "--unload", "ours")
    assert graded(team.project) == (False, "")

    command("verify_release", folder)
    terms = json.loads((folder / "manifest.json").read_text())["terms"]
    assert (terms["version"], terms["terminologies"][0]["name"]) == (1, "Ours")
    assert (
        json.dumps("Reads “Zorn tumour” as “Glioblastoma”")[1:-1]
        in (folder / "trajectories.jsonl").read_text()
    )
    assert "version 1 of the team's synonyms" in (folder / "README.md").read_text()
    assert not [path for path in folder.rglob("*.*") if path.is_file() and b"Licensed" in path.read_bytes()]
    assert "used synonyms" in import_release("again", folder)["warnings"][-1]


def test_an_imported_release_scores_as_it_did_with_its_synonyms(team, command, release):
    site = "temporal lobe"
    for name in ("Zorn tumour", "Quux growth"):
        entry = json.dumps(result_entry()).replace("High-grade glioma", name).replace(site, "Zorn area")
        team.import_run([json.loads(entry)], name[:4])
        change_synonym(team.project, "Glioblastoma", name, of="diagnosis", by=None)
    change_synonym(team.project, site, "Zorn area", of="site", by=None)
    import_release("again", release("--provisional"))
    restored = {(each["of"], each["synonym"]) for each in command("terms", "again")["history"]}
    assert restored == {("diagnosis", "Zorn tumour"), ("diagnosis", "Quux growth"), ("site", "Zorn area")}
    before, after = (
        [run["metrics"] for run in command("score", slug, "--judge", "rules")["runs"]]
        for slug in ("bench", "again")
    )
    assert after == before
    assert [each["S_dx"]["mean"] for each in after] == [1, 1]


def test_a_later_run_gets_synonyms_only_on_a_release_that_had_some(team, command):
    freeze(team.project, "plain", provisional=True)
    command("terms", "bench", "--add", "Glioblastoma", "Zorn tumour")
    freeze(team.project, "termed", provisional=True)
    for version in ("plain", "termed"):
        zorn_run(team, version)
        run = team.project.runs.latest("number")
        team.project.runs.filter(pk=run.pk).update(values=run.values | {"release": version})
        (scored,) = board_of_release(team.project, version, "rules", held_out=False).summaries
        assert (scored["metrics"]["S_dx"]["mean"] == 1) is (version == "termed")


def test_a_list_from_an_earlier_version_changes_no_grade(team):
    earlier = team.project.terminologies.create(name="Old", of="diagnosis")
    earlier.terms.create(text="Glioblastoma", search=" glioblastoma zorn tumour ")
    assert graded(team.project) == (False, "")


def test_a_purge_reaches_synonyms(team):
    load_terminology(
        team.project, b"term,synonym\nGout,Okonkwo toe\n", file_name="a.csv", of="diagnosis", by=None
    )
    change_synonym(team.project, "Glioblastoma", "Okonkwo tumour", of="diagnosis", by=None)
    assert graded(team.project, "Okonkwo tumour")[0]
    purge(team.project, text="Okonkwo", reason="A name.", by=team.lead)
    assert thesaurus_of(team.project).diseases.concept_of("Okonkwo toe") is None
    assert "Okonkwo" not in str(listed_terms(team.project))


def test_a_lead_adds_one_beside_a_grade_and_a_reading_lead_is_not_shown_it(team, client):
    zorn_run(team)
    client.force_login(team.lead.user)
    page = reverse("trajectory-grades", args=["bench", team.case().pk, 1])
    assert 'name="synonym" value="Zorn tumour"' in client.get(page).text
    sent = {"of": "diagnosis", "term": "Glioblastoma", "synonym": "Zorn <tumour>"}
    told = client.post(reverse("synonym", args=["bench"]), sent, headers={"HX-Request": "true"}).text
    assert "“Zorn &lt;tumour&gt;” is now a synonym" in told
    assert "by version 1 of the project" in client.get(page).text
    assert "Zorn" in client.get(reverse("terminologies", args=["bench"])).text

    client.force_login(factories.member(team.project, "Reading lead", Role.LEAD, Role.READER).user)
    for route in ("terminologies", "api-terminologies"):
        shown = client.get(reverse(route, args=["bench"])).text
        assert ("Added a synonym" in shown, "Zorn" in shown) == (True, False)


def test_the_api_loads_and_changes_them(team, client):
    def post(route, **data):
        kind = {} if "file" in data else {"content_type": "application/json"}
        return client.post(reverse(route, args=["bench"]), data, **kind)

    client.force_login(team.lead.user)
    assert (
        post("api-terminologies", file=SimpleUploadedFile("mondo.obo", OBO.encode())).json()["synonyms"] == 2
    )
    assert [graded(team.project, each)[0] for each in ("ZT", "quux", "brain growth")] == [True, False, False]
    post("api-synonyms", term="Glioblastoma", synonym="ZT", remove=True)
    assert graded(team.project, "ZT") == (False, "4+terms.2")
    statuses = [post("api-remove-terminology", name="mondo").status_code for _ in range(2)]
    assert statuses == [200, 400]


@pytest.mark.parametrize("pair", [("", "x"), ("Gout", "?!"), ("Tumour", "tumour"), ("Gout", "x" * 301)])
def test_a_pair_that_says_nothing_is_refused(team, pair):
    with pytest.raises(InputError):
        change_synonym(team.project, *pair, of="diagnosis", by=None)


@pytest.mark.parametrize(
    ("answer", "reference", "is_right"),
    [
        ("Portal hypertension", "High blood pressure", False),
        ("Portal hypertension", "Portal high blood pressure", True),
        ("Heat stroke", "Kessler disease", False),
        ("Probable acute stroke", "Kessler disease", True),
        ("KD aneurysm", "Kessler disease", False),
        ("KD with an aneurysm", "Kessler disease", True),
    ],
)
def test_a_synonym_inside_another_diseases_name_earns_nothing(answer, reference, is_right):
    names = Synonyms([("High blood pressure", ["hypertension"]), ("Kessler disease", ["stroke", "KD"])])
    found = grade_diagnosis(answer, DiagnosisReference(reference), Thesaurus(1, "abc", names, SITES))
    assert found.score == 3 if is_right else found.score <= 1
