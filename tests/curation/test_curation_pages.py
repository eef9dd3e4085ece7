from django.urls import reverse

from adjudication.review import queue
from adjudication.review.panes import unit_titles
from adjudication.review.room import room_context
from cases.evidence import Evidence
from projects.membership import set_roles
from projects.models import Role
from tests.factories import case_entry


def shown_form(client, url):
    form = client.get(url).context["form"]
    return {
        field.name: str(field.value() or "").replace("\n", "\r\n")
        for field in form
        if field.name != "ask_again"
    }


def awaiting_curator(team, client):
    rubrics = case_entry()["rubric_0_to_3"]
    rubrics["Diagnosis"]["2"] = "First line.\nSecond line."
    team.import_cases([case_entry(rubric_0_to_3=rubrics)])
    team.read_twice({"diagnosis": "Gliosarcoma"})
    client.force_login(team.curator.user)
    return reverse("reconfirm", args=["bench", team.case().pk])


def test_reconfirming_without_an_edit_makes_no_revision(team, client):
    url = awaiting_curator(team, client)
    client.post(url, shown_form(client, url))
    assert (team.case().revision.number, team.case().standing.grading) == (2, "open")


def test_an_edited_rubric_is_a_revision_with_its_author(team, client):
    url = awaiting_curator(team, client)
    client.post(url, shown_form(client, url) | {"diagnosis_3": "Gliosarcoma."})
    assert team.case().revision.record.diagnosis_rubric["3"] == "Gliosarcoma."
    assert team.case().revision.author == team.curator


def test_a_reconfirmation_of_a_reference_that_has_moved_is_refused_with_the_text_kept(team, client):
    url = awaiting_curator(team, client)
    data = shown_form(client, url) | {"diagnosis_3": "My long text."}
    team.rule_again("diagnosis", "Abscess")
    page = client.post(url, data).text
    assert "has changed" in page
    assert "My long text." in page
    assert team.case().standing.grading == "awaits_curator"
    form = client.post(url, data).context["form"]
    client.post(url, data | {name: form[name].value() for name in ("revision", "reference")})
    assert team.case().standing.grading == "open"


def test_retiring_needs_a_reason(team, client):
    client.force_login(team.curator.user)
    url = reverse("decide", args=["bench", team.case().pk])
    assert "Say why" in client.post(url, {"action": "retire"}, follow=True).text
    assert "Duplicate." in client.post(url, {"action": "retire", "reason": "Duplicate."}, follow=True).text
    assert team.case().is_retired


def test_a_cases_page_keeps_the_answers_whose_basis_has_gone(team, client):
    team.read(team.first, {"diagnosis": "An <b>old</b> answer"})
    team.import_cases([case_entry(clinical_history="New.", imaging_examinations=[], diagnostic_steps=[])])
    client.force_login(team.lead.user)
    page = client.get(reverse("case", args=["bench", team.case().pk])).text
    assert "An &lt;b&gt;old&lt;/b&gt; answer" in page.split("asked before the case changed")[1]


def test_units_that_look_alike_get_just_enough_detail():
    def unit(number, **more):
        return Evidence(
            **{"id": f"u{number}", "key": f"Figure {number}", "modality": "MRI", "region": "brain"} | more
        )

    units = [
        unit(1, view="axial"),
        unit(2, view="coronal"),
        unit(3, view="coronal"),
        unit(4, region="spine"),
        unit(5, time_past=9.0),
    ]
    assert list(unit_titles(units).values()) == [
        "MRI, brain, axial",
        "MRI, brain, coronal, Figure 2",
        "MRI, brain, coronal, Figure 3",
        "MRI, spine",
        "MRI (prior)",
    ]


def test_reconfirming_offers_the_rubrics_examples_too(team, client):
    team.import_cases([case_entry(workup={"diagnosis_examples": {"3": ["Glioblastoma", "GBM"]}})])
    team.read_twice({"diagnosis": "Gliosarcoma"})
    client.force_login(team.curator.user)
    url = reverse("reconfirm", args=["bench", team.case().pk])
    shown = shown_form(client, url)
    assert shown["diagnosis_3_examples"] == "Glioblastoma; GBM"
    client.post(url, shown | {"diagnosis_3_examples": "Gliosarcoma"})
    assert team.case().revision.record.diagnosis_examples == {"3": ("Gliosarcoma",)}


def test_reconfirming_shows_what_changed_and_goes_on_to_the_next_case(team, client):
    team.import_cases([case_entry("c1"), case_entry("c2")])
    for _ in range(2):
        team.read_twice({"laterality": "midline"})
    client.force_login(team.curator.user)
    first, second = (reverse("reconfirm", args=["bench", team.case(key).pk]) for key in ("c1", "c2"))
    page = client.get(first)
    assert "<ins>midline</ins>" in page.text.lower()
    assert all(f'name="{name}"' in page.text for name in page.context["form"].fields)
    assert client.post(first, shown_form(client, first)).url == second
    assert client.post(second, shown_form(client, second)).url == reverse("project", args=["bench"])


def test_a_curator_who_reads_is_not_led_on_to_another_settled_diagnosis(team, client):
    team.import_cases([case_entry("c1"), case_entry("c2")])
    for _ in range(2):
        team.read_twice({"laterality": "midline"})
    set_roles(team.curator, [Role.CURATOR, Role.READER], by=team.lead)
    client.force_login(team.curator.user)
    url = reverse("reconfirm", args=["bench", team.case().pk])
    assert client.post(url, shown_form(client, url)).url == reverse("project", args=["bench"])


def test_readers_are_told_that_a_follow_up_cannot_be_essential(team):
    entry = case_entry()
    entry["imaging_examinations"][1]["meta_info"]["time_past"] = -1
    team.import_cases([entry])
    steps = room_context(queue.next_read(team.first, Role.READER))["steps"]
    told = [step.title for step in steps if "cannot be essential" in step.context]
    assert len(told) == 1
    assert "follow-up" in told[0]
