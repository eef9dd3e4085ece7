"""Two curators in one draft, and what happens around an editor that stays open."""

import re

import pytest

from adjudication.purge.purging import purge
from projects.membership import create_project
from tests.curation.test_editor import authored, picture
from tests.editor_tab import Tab
from tests.factories import case_entry, member

HISTORY = "Three weeks of headache (c1)."


def two_tabs(team):
    return Tab(team.curator, team.case()), Tab(team.lead, team.case())


@pytest.mark.parametrize(
    ("kind", "start", "added", "entries"),
    [
        (
            "workup",
            {"differential": ["Glioma"]},
            lambda text: {"differential": ["Glioma", text]},
            lambda record: list(record.differential),
        ),
        *(
            (
                kind,
                {"s1__options": "Glioma"},
                lambda text: {"s1__options": f"A) Glioma\n{text}"},
                lambda record: list(record.stages[0].options.values()),
            )
            for kind in ("staged", "tools")
        ),
        (
            "explained",
            {"d1__diagnosis": "Tumour", "d1__findings": "Glioma"},
            lambda text: {"d1__findings": f"Glioma\n{text}"},
            lambda record: [finding.text for finding in record.explanations[0].findings],
        ),
    ],
)
def test_each_adds_a_sentence_an_entry_and_a_tag_and_all_six_survive(db, kind, start, added, entries):
    project = create_project(slug="own", lead=None)
    one = Tab(member(project, "One", "curator"), kind=kind)
    one.save("refresh", history="Headache.", tags="brain", **start)
    other = Tab(member(project, "Other", "curator"), draft_id=one.draft_id)

    one.save(history="Headache. No fever.", tags="brain; adult", **added("Abscess"))
    answer = other.save(history="Headache. He fell.", tags="brain; acute", **added("Cyst"))

    record = one.draft.record
    assert answer["complete"]
    assert (record.history, record.tags) == ("Headache. No fever. He fell.", ("brain", "adult", "acute"))
    assert entries(record) == ["Glioma", "Abscess", "Cyst"]
    one.save()
    assert (one.draft.record, one.values["history"]) == (record, [record.history])


def test_two_diagnoses_that_are_added_together_do_not_meet(db):
    project = create_project(slug="own", lead=None)
    one = Tab(member(project, "One", "curator"), kind="explained")
    one.save(d1__diagnosis="Flu")
    other = Tab(member(project, "Other", "curator"), draft_id=one.draft_id)
    one.save("add-diagnosis")
    other.save("add-diagnosis")
    one.save(d2__diagnosis="Cold")
    other.save(d3__diagnosis="Croup")
    one.save("remove-diagnosis:1")
    other.save("remove-diagnosis:2")
    assert [each.diagnosis for each in one.draft.record.explanations] == ["Croup"]


def test_each_clash_is_chosen_by_itself_and_a_diagnosis_keeps_its_code(team):
    one, other = two_tabs(team)
    one.save(diagnosis="Lymphoma", diagnosis_code="C85", side="right", title="Theirs")
    conflict = other.save(diagnosis="Abscess", side="midline", section="Mine")["conflict"]
    assert all(text in conflict for text in ("Lymphoma", "Abscess", "Right", "Midline"))
    diagnosis, side = other.clashes
    assert "conflict" in other.save(choices={"keep-mine": diagnosis})
    other.save(choices={"keep-mine": diagnosis, "keep-theirs": side})
    record = other.draft.record
    assert (record.diagnosis, record.diagnosis_code) == ("Abscess", "")
    assert (record.site.side, record.site.side_wording) == ("right", "Right")
    assert (record.title, record.section) == ("Theirs", "Mine")


def test_a_page_that_was_not_drawn_again_goes_on_from_what_it_sent(team):
    one, other = two_tabs(team)
    one.save(history=f"{HISTORY} No fever.")
    typed = dict(other.values)
    sent = other.save(history=f"{HISTORY} He fe", title="Fa")["sent"]
    other.values = typed | {"shown": sent}
    other.save(history=f"{HISTORY} He fell.", title="Fall")
    assert (other.draft.record.history, other.draft.record.title) == (f"{HISTORY} No fever. He fell.", "Fall")


def test_remove_never_takes_what_a_colleague_has_just_written(team):
    one, other = two_tabs(team)
    one.save(u3__findings="A ring.")
    assert "Someone else has just changed this: Figure 3" in other.save("remove-unit:u3")["refusal"]
    assert other.values["u3-findings"] == ["A ring."]
    one.save(title="Elsewhere")
    other.save("remove-unit:u3")
    assert (list(other.draft.record.keys), other.draft.record.title) == (["u1", "u2"], "Elsewhere")


def test_evidence_that_a_colleague_removed_comes_back_without_its_images(team):
    one, other = two_tabs(team)
    one.save("remove-unit:u3")
    other.save(u3__findings="A ring.")
    other.keep("mine")
    unit = other.draft.record.evidence[-1]
    assert (unit.id, unit.findings, unit.pictures) == ("u3", ("A ring.",), ())


def test_taking_in_a_revision_asks_where_it_clashes(team):
    tab = Tab(team.curator, team.case())
    tab.save(title="Mine", tags="mine")
    team.import_cases([case_entry(case_title="Imported", clinical_history="Imported later.")])
    assert "Imported" in tab.save("take-in")["conflict"]
    tab.keep("theirs", "take-in")
    tab.publish()
    record = team.case().revision.record
    assert (record.title, record.tags, record.history) == ("Imported", ("mine",), "Imported later.")


def test_typing_goes_on_in_a_new_draft_after_a_colleagues_finish(team):
    one, other = two_tabs(team)
    one.save(history=f"{HISTORY} No fever.")
    one.publish()
    assert other.save()["closed"]
    assert not team.project.drafts.exists()

    assert "moved" in other.save(history=f"{HISTORY} He fell.")
    assert team.case().revision.record.history == f"{HISTORY} No fever."
    other.publish()
    assert team.case().revision.record.history == f"{HISTORY} No fever. He fell."


def test_typing_follows_a_new_case_that_a_colleague_named_and_opened(team):
    one = authored(team.curator)
    other = Tab(team.lead, draft_id=one.draft_id)
    one.save(key="renamed")
    one.publish()
    other.save(title="Late")
    assert (other.draft.case, other.draft.record.title) == (team.case("renamed"), "Late")


@pytest.mark.parametrize("is_new", [False, True])
def test_a_discard_leaves_an_open_editor_all_its_text(team, is_new, django_capture_on_commit_callbacks):
    one = Tab(team.curator, None if is_new else team.case())
    one.save("add-pictures:", [picture(77)], history="Headache. He")
    other, third = (Tab(team.lead, draft_id=one.draft_id) for _ in range(2))
    one.save(title="Discarded")
    with django_capture_on_commit_callbacks(execute=True):
        one.publish(discard="")

    other.save(history="Headache. He fell.")
    third.save(section="Third")

    record = team.project.drafts.get().record
    assert (record.history, record.section) == ("Headache. He fell.", "Third")
    assert (record.title != "Discarded", record.evidence[-1].pictures) == (True, ())


def test_finish_is_refused_and_shown_again_if_a_read_has_arrived(team):
    tab = Tab(team.curator, team.case())
    assert "reopens no answer" in tab.save(history="Changed.")["panel"]
    shown = tab.finish_page()
    team.read(team.first)

    page = tab.publish(**shown)

    assert ("Nothing was saved" in page, "This reopens <strong>" in page) == (True, True)
    assert ('value="A correction."' in page, team.case().revision.number) == (True, 1)
    assert "at revision 2" in tab.publish()


def test_an_open_editor_never_brings_a_purged_name_back(team):
    told = "Seen with Zebedee Quill. Headache."
    team.import_cases([case_entry(clinical_history=told)])
    one, other = two_tabs(team)
    purge(team.project, text="Zebedee Quill", reason="A name.")

    one.save(history=f"{told} No fever.")
    assert "Zebedee" not in one.values["history"][0]
    assert "came again" in other.save(title="Of ZEBEDEE QUILL")["panel"]
    assert one.draft.record.title == "Of [removed]"
    assert "zebedee" not in str(one.draft.data).lower()

    other.save(history=f"{told} No fever.", title="Harmless")
    assert "zebedee" not in str(one.draft.data).lower()
    assert (one.draft.record.title, one.draft.record.history[-9:]) == ("Harmless", "No fever.")


def test_a_conflict_over_pictures_shows_both_versions(team):
    tab = Tab(team.curator, team.case())
    tab.save("add-pictures:u1", [picture(77)])
    entry = case_entry()
    entry["imaging_examinations"][0]["image_paths"] = ["images/new.png"]
    team.import_cases([entry])
    theirs, mine = tab.save("take-in")["conflict"].split("Keep theirs")
    for side, record in ((theirs, team.case().revision.record), (mine, tab.draft.record)):
        shown = re.findall(r'<img src="([^"]+)"', side)
        assert shown == [tab.url("image", each.sha256) for each in record.evidence[0].pictures]
        assert {tab.client.get(url).status_code for url in shown} == {200}
    assert ".png" not in theirs + mine
