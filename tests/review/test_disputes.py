"""The adjudicator's work: what is a dispute, what comes first, answering blind, and the ways out."""

import pytest
from django.urls import reverse

from adjudication.curation import decisions
from adjudication.review import leases, queue
from adjudication.review.disputes import DisputeAction, act_on_dispute
from adjudication.review.models import Concern, ExposureType, Purpose, Question
from adjudication.review.refreshing import refresh_stale
from adjudication.review.room import room_context
from cases.revisions import revise
from projects.models import Role
from tests.factories import WORKUP_KINDS, case_entry, complete, result_entry, worded_entry
from tests.room_tab import RoomTab

ESSENTIAL = {("evidence_need", "u3"): "essential"}
# For each kind: the second reader's answer, and whether it scores apart a run that asked for u1, then u2.
DIFFERING = {
    "usable": ("no", True),
    "diagnosis": ("Metastasis", True),
    "supported": ("no", False),
    "laterality": ("right", True),
    "region": ("Frontal lobe", True),
    "substructure": ("", True),
    "other_sites": (["Right frontal lobe"], True),
    "evidence_need": ("unnecessary", True),
    "alternatives": ([["u2", "u3"]], True),
    "reveal_order": ([["u2", "u3"], ["u1"]], True),
    "difficulty": ("hard", False),
    "rarity": ("rare", False),
    "differential": (["Glioblastoma", "Abscess"], True),
    "diagnosis_rubric": (["3: Glioblastoma.", "2: Any glioma."], True),
    "location_rubric": (["2: Either temporal lobe."], True),
    "findings": (["Oedema"], False),
    "diagnosis_grade": (2, True),
    "location_grade": (1, True),
    "differential_grade": (3, True),
    "request_match": ("inappropriate", False),
    "image_reading": ("missed_finding", False),
    "stopping": ("late", False),
    "lesion": ("none", True),
    "point_hit": ("no", True),
}


def disputes(team):
    refresh_stale(team.project)
    return Question.objects.filter(case__project=team.project, in_force=True, state="disputed")


def disagree(team, answers):
    team.read(team.first)
    team.read(team.second, answers)


def sitting(team):
    return queue.next_read(team.adjudicator, Role.ADJUDICATOR)


@pytest.mark.parametrize("kind", [name for name, kind in WORKUP_KINDS.items() if kind.makes_gold])
def test_one_differing_answer_is_a_dispute_however_well_the_rest_agrees(team, kind):
    team.import_cases([worded_entry()])
    team.set_protocol(
        case_kinds=tuple(name for name, kind in WORKUP_KINDS.items() if kind.optional), depth="full"
    )
    result = result_entry(requests=("Figure 1", "Figure 2"))
    if kind in ("lesion", "point_hit"):
        team.set_protocol(ask_lesion=kind == "lesion")
        result["turns"][-1]["final_location"]["point"] = {"image": 1, "x": 0.5, "y": 0.5}
    team.import_run([result])
    if WORKUP_KINDS[kind].phase == "trajectory":
        team.read_twice(ESSENTIAL)
    value, moves = DIFFERING[kind]
    questions = team.read(team.first, ESSENTIAL).questions.filter(kind=kind)
    question = questions.filter(subject="high-grade glioma").first() or questions.order_by("pk").first()
    team.read(team.second, ESSENTIAL | {(kind, question.subject): value})

    assert [(each, each.moves_score) for each in disputes(team)] == [(question, moves)]
    assert list(sitting(team).questions.all()) == [question]


def test_a_dispute_moves_a_score_only_once_a_run_depends_on_it(team):
    disagree(team, {("evidence_need", "u3"): "unnecessary"})
    assert not disputes(team).get().moves_score
    team.import_run([result_entry(requests=("Figure 1",))])
    assert not disputes(team).get().moves_score
    team.import_run([result_entry(requests=("Figure 3",))], model="another")
    assert disputes(team).get().moves_score


@pytest.mark.parametrize(("grade", "moves"), [(2, False), (0, True)])
def test_a_diagnosis_that_never_leads_counts_only_by_its_label(team, grade, moves):
    team.import_run()
    team.read_twice()
    disagree(team, {("diagnosis_grade", "abscess"): grade})
    assert disputes(team).get().moves_score is moves


def test_cases_and_questions_that_move_a_score_come_first_and_say_so(team, client):
    team.import_cases([case_entry("c1"), case_entry("c2")])
    disagree(team, {"supported": "no"})
    disagree(team, {"supported": "no", ("evidence_need", "u1"): "unnecessary"})
    team.import_run([result_entry("c1"), result_entry("c2")])
    read = sitting(team)
    assert read.case.key == "c2"
    assert [step.kind.name for step in room_context(read)["steps"]] == ["evidence_need", "supported"]
    client.force_login(team.adjudicator.user)
    page = client.get(reverse("read", args=["bench", read.pk])).text
    assert page.index("Could change a score") < page.index("Changes no present score")

    # Having ruled on a case is not passing over it: its grades still come before harmless disputes.
    complete(read)
    team.read_twice()
    disagree(team, {"location_grade": 0})
    read = sitting(team)
    assert (read.case.key, read.phase) == ("c2", "trajectory")


@pytest.fixture
def act(team, client):
    disagree(team, {"laterality": "right"})
    client.force_login(team.adjudicator.user)
    address = reverse("act-on-dispute", args=["bench", sitting(team).pk])
    return lambda action, reason, **more: client.post(
        address, {"action": action, "reason": reason, **more}, "application/json"
    )


def test_a_case_sent_back_is_held_until_the_curator_keeps_or_edits_it(team, client, act):
    assert act("send_back", "The images are flipped.").json() == {"next": reverse("project", args=["bench"])}
    assert act("exclude", "From a stale tab.").status_code == 400
    assert sitting(team) is None
    client.force_login(team.curator.user)
    assert "sent case <strong>c1</strong> back" in client.get(reverse("project", args=["bench"])).text
    assert "The images are flipped." in client.get(reverse("case", args=["bench", team.case().pk])).text

    decisions.keep_case(team.case(), by=team.curator, reason="They are not.")
    act_on_dispute(sitting(team), DisputeAction.SEND_BACK, "Then the title is wrong.")
    assert sitting(team) is None
    team.import_cases([case_entry(case_title="Another title")])
    assert sitting(team).questions.get().kind == "laterality"


def test_filing_a_case_that_was_sent_back_leaves_it_with_the_curator(team, client, act):
    def file(**fields):
        case = team.case()
        record = case.revision.record.model_copy(update=fields)
        revise(case, record, based_on=case.revision.number, by=team.lead, reason="Filed", authoring=False)

    act("send_back", "The images are flipped.")
    file(licence="CC BY 4.0")
    file(tags=("pilot",))
    assert sitting(team) is None
    client.force_login(team.curator.user)
    assert "sent case <strong>c1</strong> back" in client.get(reverse("project", args=["bench"])).text
    assert "The images are flipped." in client.get(reverse("case", args=["bench", team.case().pk])).text

    decisions.keep_case(team.case(), by=team.curator, reason="They are not.")
    file(licence="CC0")
    assert sitting(team).questions.get().kind == "laterality"


def test_an_excluded_case_is_retired_with_the_reason(team, act):
    for action, reason in (("exclude", " "), ("exclude", "a\0"), ("burn", "Why not")):
        assert act(action, reason).status_code == 400
    assert not team.case().is_retired
    act("exclude", "Two diseases.")
    assert (team.case().is_retired, team.case().retired_because) == (True, "Two diseases.")
    assert sitting(team) is None


def test_flagging_the_instructions_leaves_the_dispute_open(team, act):
    read, question = sitting(team), disputes(team).get()
    assert act("unclear", "Whose left?", question=question.pk).json() == {}
    assert Concern.objects.values_list("about", "question", "text").get() == (
        "instructions",
        question.pk,
        "Whose left?",
    )
    assert sitting(team) == read


def test_an_adjudicator_can_be_made_to_answer_blind_first(team, client):
    team.set_protocol(adjudicators_answer_first=True)
    disagree(team, {"region": "Pineal recess"})
    client.force_login(team.adjudicator.user)
    blind = sitting(team)
    page = client.get(reverse("read", args=["bench", blind.pk])).text
    assert "Your own answer first" in page
    assert "Pineal" not in page
    assert client.get(reverse("case", args=["bench", team.case().pk])).status_code == 302
    assert [each.of for each in team.adjudicator.exposures.all()] == [ExposureType.REFERENCE]

    complete(blind, {"region": "Insula"})
    assert team.adjudicator.answers.values_list("purpose", "independent").get() == (Purpose.PRE_RULING, True)
    assert team.labels()["region", None]["state"] == "disputed"
    ruling = queue.open_read(team.adjudicator, Role.ADJUDICATOR)
    (step,) = room_context(ruling)["steps"]
    assert [each.reader for each in step.answers] == ["Reader 1", "Reader 2", "You, blind"]
    assert (step.answers[2].key, step.answers[2].value) == ("c", "Insula")

    # Coming back to it later asks nothing twice.
    leases.set_aside(ruling)
    team.rule({"region": "Insula"})
    assert team.labels()["region", None]["value"] == "Insula"


def test_an_answer_given_after_seeing_the_case_is_not_called_blind(team, client):
    disagree(team, {"laterality": "right"})
    client.force_login(team.adjudicator.user)
    client.get(reverse("case", args=["bench", team.case().pk]))
    team.set_protocol(adjudicators_answer_first=True)
    complete(sitting(team))
    assert room_context(sitting(team))["steps"][0].answers[2].reader == "You, beforehand"


def test_changing_a_settled_label_shows_its_present_gold(team):
    team.read_twice({"region": "Insula", "laterality": "right"})
    refresh_stale(team.project)
    question = team.case().questions.get(kind="region", in_force=True)
    page = room_context(queue.rule_again(team.adjudicator, question))
    assert (page["case"].site.region, page["is_proposal"], page["is_partly_proposal"]) == (
        "Insula",
        False,
        False,
    )


def test_a_dispute_says_that_its_own_field_is_shown_as_proposed(team, client):
    team.read(team.first, {"laterality": "right"})
    team.read(team.second, {"laterality": "right", "region": "Insula"})
    client.force_login(team.adjudicator.user)
    assert "is shown as proposed" in client.get(reverse("read", args=["bench", sitting(team).pk])).text


def test_a_drafted_ruling_is_no_start_for_a_blind_answer_and_comes_back_after_it(team):
    disagree(team, {"laterality": "right"})
    ruling = RoomTab(sitting(team))
    ruling.enter("laterality", value="right", note="Reader 2 is right.").save()
    team.set_protocol(adjudicators_answer_first=True)
    leases.set_aside(ruling.read)
    blind = sitting(team)
    assert (blind.purpose, blind.draft) == (Purpose.PRE_RULING, {})
    assert RoomTab(blind).answer_rest().submit().status_code == 200
    assert team.adjudicator.answers.values_list("note", "independent").get() == ("", False)
    assert RoomTab(sitting(team)).shows("laterality")["note"] == "Reader 2 is right."


def test_a_dispute_on_the_stop_says_what_was_essential_and_when_it_was_seen(team):
    team.import_run([result_entry(requests=("Figure 1", "Figure 2"))])
    team.read_twice(ESSENTIAL)
    assert not any(
        "Essential" in step.context
        for step in RoomTab(queue.next_read(team.first, Role.READER)).steps.values()
    )
    disagree(team, {"stopping": "late"})
    (step,) = room_context(sitting(team))["steps"]
    assert step.context == "Essential: MRI · T1 post-gadolinium (seen at turn 3); MRI · DWI (never seen)."
