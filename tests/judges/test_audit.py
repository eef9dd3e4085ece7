"""The audit of judges that choose among answers. That of grades is tested with the reading plans."""

import html
import json

import pytest
from django.test import Client
from django.urls import reverse

from adjudication.review import queue
from projects.authentication.tokens import create_token
from projects.membership import set_roles
from projects.models import Role
from scoring.measurement_rules import MeasurementRule
from tests.benchmarks import samples
from tests.factories import complete
from tests.fake_endpoint import FakeEndpoint

SAH, MENINGITIS = "Subarachnoid haemorrhage", "Meningitis"


@pytest.fixture
def crew(db, tmp_path):
    team = samples.empty_team(tmp_path)
    team.set_protocol(accept_reference=True, readers=1, depth="final")
    return team


def by_api(crew):
    api = Client(headers={"Authorization": f"Bearer {create_token(crew.lead.user, 'test')}"})
    return api.get(reverse("api-judge-audit", args=["bench"]))


def on_page(crew, **query):
    (client := Client()).force_login(crew.lead.user)
    return client.get(reverse("judge-audit", args=["bench"]), query)


def test_matches_are_compared_with_those_that_are_settled(crew, command, monkeypatch):
    claims = {
        "SAH": ["thunderclap headache", "neck stiffness"],
        "Migraine": ["nausea"],
        "Brain infection": ["rash"],
        "Tension headache": [],
    }
    meant = {"SAH": SAH, "Migraine": MENINGITIS, "Brain infection": SAH}
    meant["thunderclap headache"] = "Sudden severe headache"

    def choice(answer):
        wanted, options = meant.get(answer.get("finding", answer["diagnosis"])), answer["options"]
        otherwise = "wrong" if "finding" in answer else "no_match"
        return next((key for key, words in options.items() if words == wanted), otherwise)

    def reply(request):
        answers = json.loads(request.json["messages"][-1]["content"])["answers"]
        return {key: {"reason": "So.", "choice": choice(each), "sure": True} for key, each in answers.items()}

    samples.add_case(crew.project, samples.explained_case())
    for model in ("one", "same again"):
        samples.add_run(crew.project, {"c1": samples.explained_trajectory(claims)}, model)
    with FakeEndpoint(then=reply) as endpoint:
        endpoint.configure(monkeypatch)
        command("judge", "bench", "--model", "marker")
    assert "No answer has both" in on_page(crew).text
    settled = {
        "SAH": SAH,
        "Migraine": "no_match",
        "Brain infection": MENINGITIS,
        "Tension headache": "no_match",
    }
    crew.import_reads([("c1", "Reader", "diagnosis_match", *each) for each in settled.items()])
    findings = {f"{SAH} | thunderclap headache": "Sudden severe headache", f"{MENINGITIS} | rash": "wrong"}
    crew.import_reads([("c1", "Reader", "finding_match", *each) for each in findings.items()])

    audits = {each["judge"]: each for each in by_api(crew).json()["judges"]}
    diagnoses, findings = audits["llm"]["kinds"]
    assert diagnoses["categories"] == ["match", "other_match", "no_match"]
    assert diagnoses["confusion"] == [[1, 1, 0], [0, 0, 0], [1, 0, 1]]
    # Chance agreement is 1/2 * 1/2 + 1/2 * 1/4.
    assert [diagnoses[key] for key in ("n", "unjudged", "exact", "kappa")] == pytest.approx([4, 0, 0.5, 0.2])
    # The model was never asked about the rash under meningitis.
    assert [findings[key] for key in ("n", "unjudged", "exact", "kappa")] == [1, 1, 1, None]
    assert [(each["text"], each["physicians"], each["automatic"]) for each in audits["llm"]["worst"]] == [
        ("Migraine", "no_match", "meningitis"),
        ("Brain infection", "meningitis", "subarachnoid haemorrhage"),
    ]
    bias = audits["llm"]["bias"][1]["kinds"]
    assert [(each["mean"], each["basis"]) for each in bias.values()] == [(0.25, "all"), (0, "all")]
    assert [each["n"] + each["unjudged"] for each in audits["rules"]["kinds"]] == [4, 2]
    assert audits["llm"]["grade_sources"] == {"imported": 5}
    page = html.unescape(on_page(crew, judge="llm").text)
    assert "The judge decided 1 of 2 settled answers" in page
    assert ">Settled<" in page
    assert ">Physicians<" not in page


def test_the_gate_is_compared_with_physicians_where_it_decides(crew):
    cases = {view: samples.tool_case(crew.project, view) for view in ("AP", "PA", "lateral")}
    for key, case in cases.items():
        samples.add_case(crew.project, case, key)
    played = {key: samples.tool_trajectory(case) for key, case in cases.items()}
    # No rule is about this.
    played["lateral"] = samples.tool_trajectory(cases["lateral"], result='{"aorta_mm": 31}')
    samples.add_run(crew.project, played)
    while read := queue.next_read(crew.first, Role.READER):
        validity = "valid" if read.case.key == "lateral" else "invalid"
        complete(read, {"measurement_valid": validity, "measurement_used": "agrees"})

    ((ungated,),) = (each["kinds"] for each in by_api(crew).json()["judges"])
    assert [ungated[key] for key in ("n", "unjudged", "exact", "kappa")] == [0, 3, None, None]
    assert "decided none of the settled answers" in on_page(crew).text

    rule = MeasurementRule(measurement=["cardiothoracic ratio"], only_on=["PA"], not_on=["AP"])
    crew.set_protocol(measurement_rules=(rule,))
    (gate,) = by_api(crew).json()["judges"]
    (validity,) = gate["kinds"]
    assert (gate["judge"], gate["grade_sources"]) == ("rules", {"physicians": 2})
    assert validity["confusion"] == [[0, 0, 0], [1, 1, 0], [0, 0, 0]]
    assert [validity[key] for key in ("n", "unjudged", "exact")] == [2, 1, 0.5]
    bias = gate["bias"][0]["kinds"]["measurement_valid"]
    assert (bias["mean"], bias["n"], bias["basis"]) == (0.5, 2, "all")
    assert [each["case_id"] for each in gate["worst"]] == ["PA"]
    assert ">Physicians<" in on_page(crew).text


@pytest.mark.parametrize("kind", ["explained", "tools"])
def test_a_lead_who_is_yet_to_read_is_kept_from_it(crew, kind):
    samples.add_case_and_run(crew.project, kind)
    set_roles(crew.lead, [Role.LEAD, Role.READER], by=crew.lead)
    assert [ask(crew).status_code for ask in (on_page, by_api)] == [403, 403]
    assert not crew.lead.exposures.exists()


def test_a_kind_without_a_judge_says_so_and_unblinds_nobody(crew):
    samples.add_case_and_run(crew.project, "staged")
    said = "This project holds staged questions, which have no automatic judge to audit."
    assert said in on_page(crew).text
    assert (by_api(crew).status_code, by_api(crew).json()["detail"]) == (400, said)
    assert not crew.lead.exposures.exists()
