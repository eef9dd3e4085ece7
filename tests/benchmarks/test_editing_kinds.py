"""Writing and curating the other kinds of case, through the pages."""

import pytest
from django.test import Client
from django.urls import reverse

from adjudication.benchmarks.explained.records import Explanation, Finding
from adjudication.benchmarks.multiple_choice.records import Stage
from adjudication.benchmarks.tools.records import Message
from adjudication.benchmarks.tools.views import _EXAMPLE
from cases import drafts
from cases.checks.common import own_findings
from cases.edits import with_current_study
from cases.intake.importing import import_images
from cases.pictures import delete_unused
from projects.protocols import current_protocol
from scoring.errors import InputError
from scoring.protocol import ProtocolSettings
from tests.benchmarks import samples
from tests.curation.test_editor import picture
from tests.editor_tab import Fields, Tab
from tests.planted import write_series


def signed_in(member):
    client = Client()
    client.force_login(member.user)
    return client


def url(name):
    return reverse(name, args=["bench"])


def test_a_staged_case_is_written_ordered_and_opened(crew):
    assert "Staged questions" in signed_in(crew.curator).get(url("cases")).text
    tab, other = Tab(crew.curator, kind="staged"), Tab(crew.curator, kind="tools")
    assert drafts.obstacles(tab.draft) == [
        "The case needs a scenario.",
        "Q1 needs a question.",
        "Q1 needs at least two options.",
    ]
    tab.save(
        "add-stage", history="A headache.", s1__question="Treat how?", s1__options="Coil\nWait", s1__key="a"
    )
    tab.save("remove-stage:s2")
    tab.save("add-stage")
    tab.save(
        "add-pictures:", [picture(10)], s3__question="What next?", s3__options="A) CT\nB) EEG", s3__key="C"
    )
    assert drafts.obstacles(tab.draft) == ["Q2 needs a key that is one of its options, which C is not."]
    answer = tab.save("stage-up:s3", s3__key="A", u4__stage="s1", u4__caption="An aneurysm.")
    assert answer["notes"]["s3"].endswith("A) CT")
    assert (
        answer["panel"].index("What next?")
        < answer["panel"].index("Treat how?")
        < answer["panel"].index("Figure 1")
    )
    assert "aneurysm" not in answer["panel"]
    assert tab.save(s3__options="A) CT\nA) MRI")["rejected"] == ["s3-options"]
    assert "is open for reading" in tab.publish()
    assert crew.case("case-1").revision.record.stages == (
        Stage(id="s3", question="What next?", options={"A": "CT", "B": "EEG"}, key="A"),
        Stage(id="s1", question="Treat how?", options={"A": "Coil", "B": "Wait"}, key="A", evidence=["u4"]),
    )
    other.save(s1__question="Is it large?", diagnosis="Yes")
    assert "This project holds staged questions" in other.publish()
    with pytest.raises(InputError, match="holds staged"):
        drafts.start_case(crew.curator, "workup")
    assert drafts.start_case(crew.curator).record.kind == "staged"


def test_a_question_for_tools_takes_an_open_answer_and_a_view(crew):
    tab = Tab(crew.curator, kind="tools")
    tab.save("add-pictures:", [picture(10)], s1__question="How large is the heart?")
    assert "or else an open answer" in tab.publish()
    assert not tab.save("add-stage", diagnosis="Normal", explanation="It is.", u2__view="PA")["complete"]
    assert tab.client.post(tab.url("try-request", tab.draft_id), {"request": "CT"}).status_code == 400
    assert "is open for reading" in tab.publish()
    case = crew.case("case-1").revision.record
    assert (len(case.stages), case.answer, case.explanation, case.evidence[0].view) == (
        1,
        "Normal",
        "It is.",
        "PA",
    )


def test_a_missing_key_can_be_waived_and_a_missing_question_cannot(crew):
    tab = Tab(crew.curator, kind="staged")
    tab.save(history="A headache.", s1__options="CT\nEEG")
    assert drafts.obstacles(tab.draft) == ["Q1 needs a key.", "Q1 needs a question."]
    for each in own_findings(tab.draft.record, ProtocolSettings(budget=5)):
        tab.save(f"waive:{each.fingerprint}", **{f"reason-{each.fingerprint}": "Left to the readers."})
    assert drafts.obstacles(tab.draft) == ["Q1 needs a question."]


def test_a_repeated_finding_is_pointed_out(crew):
    tab = Tab(crew.curator, kind="explained")
    answer = tab.save(history="Fever and a rash.", d1__diagnosis="Flu", d1__findings="Fever\na rash\nfever")
    assert answer["notes"]["d1"].endswith("Listed more than once, and scored each time: “fever”.")


def test_findings_are_anchored_and_keep_pointing_at_a_unit_that_is_relabelled(crew):
    tab = Tab(crew.curator, kind="explained")
    assert "Diagnosis 1 needs a name" in tab.publish()
    tab.save("add-pictures:", [picture(10)], history="Fever and a rash.", d1__diagnosis="Flu")
    tab.save("add-diagnosis")
    answer = tab.save(
        "remove-diagnosis:1", d2__diagnosis="Measles", d2__findings="a rash\r\nKoplik spots\r\nfigure 1"
    )
    assert answer["notes"] == {
        "d1": "1 finding is in the note. Points at Figure 1. Not word for word: “Koplik spots”."
    }
    tab.save(u1__key="Photo")
    tab.save(history="Koplik spots. Fever and a rash.")
    assert "is open for reading" in tab.publish()
    findings = [
        Finding(text="a rash", start=24),
        Finding(text="Koplik spots", start=0),
        Finding(evidence="u1"),
    ]
    assert crew.case("case-1").revision.record.explanations == (
        Explanation(diagnosis="Measles", findings=findings),
    )


def untidy(project, kind):
    odd = Stage(
        id="s1",
        label=" Two\nlines ",
        question=" Which?\r\n",
        options={"B": "E. coli\nin blood ", "A": "", "1": "(c) other"},
        key="z",
        evidence=["u1"],
        extra={"kept": [1]},
    )
    findings = [
        Finding(text=" Fever\nof "),
        Finding(text="headache"),
        Finding(text=""),
        Finding(text="headache", start=14),
    ]
    common = {"extra": {"pmc": 7}, "published": "spring 2020", "history": f"{samples.NOTE}\r\n"}
    return {
        "staged": lambda: samples.staged_case(
            project, stages=[odd, odd.model_copy(update={"id": "s2"})], **common
        ),
        "tools": lambda: samples.tool_case(project, stages=[odd], explanation="So.\r\n", **common),
        "explained": lambda: samples.explained_case(
            explanations=[Explanation(diagnosis=" Flu  A", findings=findings)] * 2, **common
        ),
    }[kind]()


@pytest.mark.parametrize("kind", ["staged", "tools", "explained"])
def test_an_imported_case_changes_only_where_it_is_edited_and_its_old_faults_do_not_block(crew, kind):
    record = untidy(crew.project, kind)
    tab = Tab(crew.curator, samples.add_case(crew.project, record))
    assert (tab.save()["complete"], tab.draft.version) == (True, 1)
    tab.save(licence="CC0 1.0")
    assert "at revision 2" in tab.publish()
    assert crew.case().revision.record == record.model_copy(update={"licence": "CC0 1.0"})
    assert tab.client.get(url("checks")).status_code == 200


def test_a_changed_question_shows_what_it_reopens_and_which_runs_saw_the_old_one(staged):
    staged.folder.mkdir(exist_ok=True)
    staged.import_reads([("c1", "Reader", "answer_key", name, "A") for name in ("Q1", "Q2")])
    tab = Tab(staged.curator, staged.case())
    assert "reopens no answer" in (panel := tab.save(s2__key="B")["panel"])
    assert "saw the case as it was" not in panel
    assert "reopens <strong>1 answer</strong>" in (panel := tab.save(s2__question="And then?")["panel"])
    assert "Run 1 saw the case as it was" in panel
    tab.publish()
    assert "Q2, question" in tab.client.get(tab.url("revisions", staged.case().pk)).text


def test_the_list_searches_questions_hides_headlines_and_sets_dates(staged):
    curator, chosen = signed_in(staged.curator), {"case": staged.case().pk}
    page = curator.get(url("cases"), {"q": "coiling"}).text
    assert ("names an aneurysm" in page, "Export as CSV" in page, "Kind of case" in page) == (
        True,
        False,
        False,
    )

    def bulk(action, value=""):
        return curator.post(url("bulk"), chosen | {"action": action, "value": value}, follow=True).text

    assert "is for diagnostic workups" in bulk("csv")
    assert "is not a date" in bulk("set_published", "2024-13")
    assert "Changed 1 case" in bulk("set_published", "2024-05")
    assert staged.case().revision.record == samples.staged_case(staged.project, published="2024-05")
    staged.first.roles = ["curator", "reader"]
    staged.first.save()
    blind = signed_in(staged.first)
    assert "Nothing matches" in blind.get(url("cases"), {"q": "coiling"}).text
    assert "aneurysm" not in blind.get(url("cases")).text


def test_imported_images_join_a_staged_case(staged, tmp_path):
    (path := tmp_path / "film.png").write_bytes(picture(200).read())
    import_images(staged.project, "c1", path)
    case = staged.case().revision.record
    assert (case.stages, len(case.evidence)) == (samples.staged_case(staged.project).stages, 4)


def test_a_follow_up_comes_with_a_staged_cases_last_stage(staged, tmp_path):
    for number, day in enumerate(("20190101", "20190301"), 1):
        write_series(tmp_path / "export", 1, number, StudyDate=day)
    import_images(staged.project, "c1", tmp_path / "export")
    case = staged.case().revision.record
    current, later = (unit.id for unit in case.evidence[-2:])
    assert (current in case.stages[-1].evidence, case.stages[-1].evidence[-1]) == (False, later)
    draft = drafts.start_change(staged.case(), by=staged.curator)
    page = signed_in(staged.curator).get(reverse("editor", args=["bench", draft.pk]))
    assert page.text.count("Later follow-up</option>") == 1

    import_images(staged.project, "c1", write_series(tmp_path / "prior", 1, 3, StudyDate="20180101"))
    case = staged.case().revision.record
    moved = with_current_study(case, case.evidence[-1].id)
    assert moved.stages[-1].evidence[-2:] == (later, current)


def test_a_picture_that_a_tool_returned_is_not_unused(tools):
    returned, loose = (samples.picture(tools.project, shade).sha256 for shade in (1, 2))
    record = samples.tool_trajectory(tools.case().revision.record)
    record = record.model_copy(update={"messages": (Message(role="user", pictures=[returned]),)})
    samples.add_run(tools.project, {"c1": record}, model="other")
    delete_unused(tools.project, [returned, loose])
    assert [tools.project.images.filter(sha256=each).exists() for each in (returned, loose)] == [True, False]


def test_the_protocol_page_hides_a_workups_settings_and_keeps_them(tools):
    tools.set_protocol(budget=9, case_kinds=("usable", "rarity"), measurement_rules=(_EXAMPLE,))
    before, lead = current_protocol(tools.project).settings, signed_in(tools.lead)
    page = lead.get(url("protocol")).text
    assert ("Request budget" in page, "A case read asks" in page, "each call was needed" in page) == (
        False,
        False,
        True,
    )
    ticks = {name for name, value in before if isinstance(value, bool)}
    sent = {name: value for name, value in Fields(page).values.items() if name not in ticks}
    lead.post(url("protocol"), sent | {"depth": "final", "reason": "Less."})
    assert current_protocol(tools.project).settings == before.model_copy(update={"depth": "final"})


def test_a_curator_sets_the_gates_rules_on_the_page(tools):
    curator, page = signed_in(tools.curator), url("measurement-rules")
    assert page in curator.get(url("cases")).text
    typed = Fields(curator.post(page, {"version": 1, "example": ""}).text).values
    assert "Say why" in curator.post(page, typed).text
    assert "Rule 1: say on which" in curator.post(page, typed | {"not_on": "", "reason": "AP."}).text
    tools.set_protocol(readers=3)
    curator.post(page, typed | {"reason": "AP films magnify."})
    protocol = current_protocol(tools.project)
    assert (protocol.version, protocol.reason, protocol.settings.readers) == (3, "AP films magnify.", 3)
    assert protocol.settings.measurement_rules == (_EXAMPLE,)
    assert "Someone else" in curator.post(page, typed | {"not_on": "AP", "reason": "Stale."}).text


def test_the_api_replaces_the_gates_rules(tools):
    curator, rule = signed_in(tools.curator), {"measurement": ["CTR"], "only_on": ["PA"]}

    def put(*rules):
        return curator.put(
            url("api-measurement-rules"), {"rules": rules, "reason": "Why."}, "application/json"
        )

    expected = {"rules": [rule | {"not_on": []}], "version": 2}
    assert (
        put(rule).json() == put(rule).json() == curator.get(url("api-measurement-rules")).json() == expected
    )
    assert "Rule 2, not_on" in put(rule, rule | {"not_on": ["--"]}).json()["detail"]
    assert put(*[rule] * 101).status_code == 400
    assert put().json() == {"rules": [], "version": 3}


def test_other_kinds_have_no_gate(explained):
    curator = signed_in(explained.curator)
    assert "is for tool-using agents" in curator.get(url("measurement-rules"), follow=True).text
    assert curator.get(url("api-measurement-rules")).status_code == 400
