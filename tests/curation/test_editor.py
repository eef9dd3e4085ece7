"""The case editor's saves, conflicts and revisions."""

import io
import json
import re

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse
from PIL import Image

from adjudication.releases.freezing import freeze
from adjudication.releases.stored import write_folder
from adjudication.review import leases, queue, submitting
from adjudication.review.blinding.first_looks import impression_due
from cases.importing import import_cases
from cases.models import Case
from cases.revisions import set_retired
from projects.models import Role
from tests import factories
from tests.editor_tab import Tab
from tests.factories import case_entry


def picture(shade, name="Patient Name.png"):
    buffer = io.BytesIO()
    Image.new("L", (8, 8), shade).save(buffer, "PNG")
    return SimpleUploadedFile(name, buffer.getvalue())


def test_dropped_pictures_are_described_by_names_that_are_not_kept(team):
    names = ["Thistlewood_ax_t1_post_1.png", "Thistlewood.png", "ax_t1_post_2.png", "ct_head_noncon.png"]
    tab = Tab(team.curator)

    tab.save("add-pictures:", [picture(10 * n, name) for n, name in enumerate(names)])
    tab.save("add-pictures:u1", [picture(50, "cor_flair.png")])
    tab.save("add-unit")
    tab.save("add-pictures:u4", [picture(60, "dwi.png")])

    record = team.project.drafts.get().record
    assert [
        (u.modality, u.acquisition, u.contrast, len(u.pictures), u.proposed) for u in record.evidence
    ] == [
        ("MRI", "T1-weighted post-gadolinium", "YES", 3, True),
        ("", "", "", 1, False),
        ("CT", "non-contrast", "NO", 1, True),
        ("MRI", "DWI", "", 1, True),
    ]
    assert "Thistlewood" not in record.model_dump_json()


def authored(member):
    tab = Tab(member)
    tab.save(
        "add-pictures:",
        [picture(10), picture(20)],
        history="Fever and confusion.",
        diagnosis="Pyogenic abscess",
    )
    tab.save(
        "add-unit", u1__modality="MRI", u1__need="essential", u1__cost="2.5", u1__findings="Ring.\nOedema."
    )
    tab.save(
        "template",
        key="own-1",
        u2__modality="Laboratory",
        u2__text="Test | Result\nCRP | 120",
        u2__when="prior",
        order=json.dumps([["u2"], ["u1"]]),
        side="left",
        region="Frontal lobe",
        differential=["Pyogenic abscess", "Metastasis", ""],
        other_sites=["Pons", ""],
        age="0",
        sex="female",
        published="2024-05",
        source="Teaching file",
        licence="CC0 1.0",
        tags="infection; teaching",
        proof="surgery",
    )
    return tab


def test_an_authored_case_reaches_readers_and_survives_a_release_whole(team, tmp_path, client):
    assert "is open for reading" in authored(team.curator).publish()
    record = team.case("own-1").revision.record
    assert [(unit.rank, unit.time_past, len(unit.images)) for unit in record.evidence] == [
        (2, None, 2),
        (1, 1, 0),
    ]
    assert record.diagnosis_examples == {"3": ("Pyogenic abscess",), "1": ("Metastasis",)}
    assert "Patient" not in record.model_dump_json()

    leases.set_aside(queue.next_read(team.first, Role.READER))
    read = queue.next_read(team.first, Role.READER)
    submitting.give_impression(read, "")
    client.force_login(team.first.user)
    page = client.get(reverse("read", args=["bench", read.pk])).text
    assert "<td>CRP</td><td>120</td>" in page
    assert "For example: Metastasis." in page

    write_folder(freeze(team.project, "0.1", provisional=True), tmp_path / "release")
    import_cases("again", tmp_path / "release" / "cases.json")
    assert Case.objects.get(project__slug="again", key="own-1").revision.record == record


def test_a_draft_is_not_read_scored_or_released(team):
    authored(team.curator)
    assert team.project.cases.count() == freeze(team.project, "0.1", provisional=True).case_count == 1


def test_opening_an_imported_case_and_saving_changes_nothing(team):
    entry = case_entry(
        clinical_history="Line one.\r\n\r\nLine  two.", case_title="A\ntitle", unknown={"kept": 1}
    )
    entry["imaging_examinations"][0] |= {"preferred_order": 7, "key_findings": ["Two\nlines"]}
    entry["imaging_examinations"][1]["meta_info"] |= {"contrast": "gadolinium", "time_past": "baseline"}
    entry["imaging_examinations"][2]["meta_info"] |= {"time_past": -2.5}
    team.import_cases([entry])
    tab = Tab(team.curator, team.case())
    tab.save()
    assert (tab.draft.version, tab.draft.record) == (1, team.case().revision.record)


def test_every_sample_case_opens_unchanged(team, shared):
    import_cases("bench", shared / "neuro12" / "cases.json")
    for case in team.project.cases.all():
        tab = Tab(team.curator, case)
        assert (tab.save()["complete"], tab.draft.version) == (True, 1), case


def test_a_bad_field_is_named_and_the_rest_is_saved(team):
    tab = Tab(team.curator)
    answer = tab.save(history="Kept.", age="forty", published="31/05/2024")
    assert (answer["complete"], tab.draft.record.history, tab.draft.record.age) == (False, "Kept.", None)
    assert answer["rejected"] == ["age", "published"]
    assert "Age in years" in answer["panel"]
    assert "Write it as 2024-05-31" in answer["panel"]


def test_one_bad_picture_adds_none_and_keeps_the_typing(team):
    tab, images = Tab(team.curator), team.project.images.count()
    answer = tab.save(
        "add-pictures:", [picture(1), SimpleUploadedFile("notes.png", b"text")], history="Kept."
    )
    assert "notes.png is damaged" in answer["panel"]
    assert (tab.draft.record.history, tab.draft.record.evidence, team.project.images.count()) == (
        "Kept.",
        (),
        images,
    )


def test_two_curators_never_overwrite_each_other_unawares(team):
    one, other = Tab(team.curator, team.case()), Tab(team.lead, team.case())
    one.save(history="Their history.", section="Theirs", u1__view="coronal")
    conflict = other.save(history="My history.", u1__modality="PET")["conflict"]
    assert len(other.clashes) == 1
    assert "<mark>Their</mark> history." in conflict
    assert "<mark>My</mark> history." in conflict
    assert other.draft.record.history == "Their history."

    # A choice holds only for the text that was shown.
    one.save(history="Their later history.")
    assert "Their later" in other.keep("mine")["conflict"]
    other.keep("mine")
    record = other.draft.record
    assert (record.history, record.section) == ("My history.", "Theirs")
    assert (record.evidence[0].modality, record.evidence[0].view) == ("PET", "coronal")
    assert "Someone else has changed this draft" in one.publish(version=2)
    assert "Someone else has changed this draft" in one.publish(version=2, discard="")
    one.publish()
    assert set(team.case().authors.all()) == {team.curator, team.lead}


def test_an_import_under_a_draft_must_be_taken_in_and_ids_stay_distinct(team):
    tab = Tab(team.curator, team.case())
    tab.save("add-pictures:", [picture(5)], section="Mine")
    entry = case_entry(clinical_history="Imported later.")
    entry["imaging_examinations"].append({"figure": "Figure 9", "image_paths": ["images/new.png"]})
    team.import_cases([entry])
    assert "Add those changes to your draft first" in tab.publish()
    tab.save("take-in")
    tab.publish()
    record = team.case().revision.record
    assert (record.history, record.section) == ("Imported later.", "Mine")
    assert list(record.keys.items())[3:] == [("u4", "Figure 9"), ("u5", "Figure 4")]


@pytest.mark.parametrize(
    ("typed", "expected", "runs"),
    [
        ({"u1__caption": "Another caption."}, "This reopens no answer", False),
        ({"location_1": "Another rubric."}, "<strong>4 answers</strong>, on 2 questions", False),
        ({"history": "Another history."}, "<strong>24 answers</strong>, on 12 questions", True),
    ],
)
def test_the_cost_of_a_change_is_shown_first_and_is_what_happens(team, typed, expected, runs):
    team.import_run()
    team.read_twice()
    team.read_twice()
    before = sum(len(label["answers"]) for label in team.labels().values())
    tab = Tab(team.curator, team.case())
    panel = tab.save(**typed)["panel"]
    page = tab.client.get(tab.url("publish", tab.draft_id))
    for text in (panel, page.text):
        assert expected in text
        assert ("Run 1 saw the case as it was" in text) == runs
    tab.publish()
    after = sum(len(label["answers"]) for label in team.labels().values())
    assert before - after == page.context["impact"].answers


def test_a_change_that_no_model_sees_concerns_no_run_even_after_one_that_did(team):
    team.import_run()
    for typed, runs in (({"history": "A first fit."}, True), ({"tags": "teaching"}, False)):
        tab = Tab(team.curator, team.case())
        assert ("Run 1 saw the case as it was" in tab.save(**typed)["panel"]) == runs
        tab.publish()


def test_going_back_is_a_new_revision_that_brings_the_answers_back(team):
    team.read_twice()
    settled = team.labels()
    tab = Tab(team.curator, team.case())
    tab.save("remove-unit:u3", history="Three weeks of fever (c1).")
    assert "Say why" in tab.publish(reason=" ")
    tab.publish()
    page = tab.client.get(tab.url("revisions", team.case().pk)).text
    assert "<del>headache</del><ins>fever</ins>" in page
    assert "<del>Figure 3: MRI · DWI</del>" in page

    tab.draft_id = (
        tab.client.post(tab.url("edit-case", team.case().pk), {"back_to": 1}, follow=True).context["draft"].pk
    )
    tab.publish()
    assert (team.case().revision.number, team.labels()) == (3, settled)


def test_a_removed_units_id_is_never_used_again(team):
    tab = Tab(team.curator, team.case())
    tab.save("remove-unit:u3")
    for action in ("add-unit", "remove-unit:u4", "add-unit"):
        tab.save(action)
    assert list(tab.draft.record.keys) == ["u1", "u2", "u5"]


def test_a_removed_picture_leaves_the_sources_list_of_figures_too(team):
    team.import_cases([case_entry(images=[{"name": "Figure 1a", "path": "images/c1/tumour-1.png"}])])
    tab = Tab(team.curator, team.case())
    sha256 = tab.draft.record.evidence[0].images[0].sha256
    tab.save(f"remove-picture:u1:{sha256}")
    assert sha256 not in tab.draft.record.model_dump_json()


def test_an_edit_never_replaces_gold(team):
    team.read_twice()
    tab = Tab(team.curator, team.case())
    tab.save(diagnosis="Lymphoma", u2__need="unnecessary")
    tab.publish()
    labels = team.labels()
    assert (labels["diagnosis", None]["value"], labels["evidence_need", "Figure 2"]["value"]) == (
        "Glioblastoma",
        "essential",
    )


def test_an_unfinished_or_leaking_case_cannot_be_opened(team):
    tab = Tab(team.curator)
    tab.save(key="C1")
    page = tab.publish()
    for obstacle in ("needs a history", "needs a diagnosis", "Another case has the id"):
        assert obstacle in page
    tab.save(key="new", history="Known glioblastoma, now drowsy.", diagnosis="Glioblastoma")
    assert "is open for reading" not in tab.publish()
    leak = next(
        each for each in tab.client.get(tab.url("editor", tab.draft_id)).context["findings"] if each.blocks
    )
    tab.save(f"waive:{leak.fingerprint}", **{f"reason__{leak.fingerprint}": "It is about recurrence."})
    tab.save(key="renamed")
    assert "is open for reading" in tab.publish()
    assert team.project.waivers.get(case_key="renamed").reason == "It is about recurrence."


def test_a_curator_who_reads_is_barred_by_writing_and_loses_the_first_impression_by_looking(team):
    both = factories.member(team.project, "Both", Role.CURATOR, Role.READER)
    authored(both).publish()
    Tab(both, team.case())
    read = queue.next_read(both, Role.READER)
    assert (read.case.key, impression_due(read)) == ("c1", None)
    factories.complete(read)
    assert queue.next_read(both, Role.READER) is None


def test_a_base_from_another_draft_is_refused(team):
    one, other = Tab(team.curator), Tab(team.curator, team.case())
    assert "out of date" in one.save(shown=other.values["shown"])["conflict"]


def test_a_merge_keeps_a_removal_and_takes_one_whole_order(team):
    team.import_cases([case_entry()])
    one, other = Tab(team.curator, team.case()), Tab(team.lead, team.case())
    one.save(order=json.dumps([["u2"], ["u1"], ["u3"]]))
    other.save(order=json.dumps([["u1"], ["u3"], ["u2"]]))
    assert "Order of the workup" in other.save()["conflict"]
    other.keep("mine")
    assert [unit.rank for unit in other.draft.record.evidence] == [1, 3, 2]

    one = Tab(team.curator, team.case())
    one.save("remove-unit:u3")
    assert "Mine." in other.save(u3__caption="Mine.")["conflict"]
    other.keep("theirs")
    assert list(other.draft.record.keys) == ["u1", "u2"]


def test_a_release_neither_contradicts_nor_undoes_an_edit(team, tmp_path):
    entry = case_entry(differential_diagnosis="Glioblastoma, Abscess", image_detail={"Fig 1": "A mass."})
    entry["item"] = {"open_ended": {"reference_answer": "Glioblastoma"}}
    entry["images"] = [{"name": "Figure 4", "path": "images/c1/tumour-1.png"}]
    team.import_cases([entry])
    tab = Tab(team.curator, team.case())
    tab.save(
        "add-unit", diagnosis="Lymphoma", differential=[""], u1__findings="", other_sites=["Pons", "Cord"]
    )
    tab.save(u4__text="CRP 3", u3__when="follow_up")
    tab.publish()
    write_folder(freeze(team.project, "0.1", provisional=True), tmp_path / "release")
    (released,) = json.loads((tmp_path / "release" / "cases.json").read_text())
    assert released["item"]["open_ended"]["reference_answer"] == "Lymphoma"
    assert released["imaging_examinations"][2]["preferred_order"] is None
    import_cases("again", tmp_path / "release" / "cases.json")
    assert Case.objects.get(project__slug="again").revision.record == team.case().revision.record


def test_a_curator_who_still_reads_the_case_is_not_told_how_many_answers_it_has(team):
    both = factories.member(team.project, "Both", Role.CURATOR, Role.READER)
    team.read(team.first)
    panel = Tab(both, team.case()).save(history="Changed.")["panel"]
    assert ("number is hidden" in panel, "11 answers" in panel) == (True, False)


def test_a_retired_case_is_not_called_open_after_an_edit(team):
    set_retired(team.case(), retired=True, reason="A duplicate.", by=team.curator)
    tab = Tab(team.curator, team.case())
    tab.save(history="Changed.")
    assert "is saved and stays retired, at revision 2." in tab.publish()


def test_two_findings_in_one_field_each_lead_to_their_own_words(team):
    tab = Tab(team.curator)
    panel = tab.save(history="Jones criteria unmet.\r\nSeen by Dr Jones. MRN 12345678.")["panel"]
    links = re.findall(r'href="(#\w+)" data-place="history" data-quote="(.*?)" data-skip="(\d)"', panel)
    assert sorted(each[1:] for each in links) == [("12345678", "0"), ("Jones", "1")]
    last_look = tab.publish()
    assert all(f'{address}">“{quote}”' in last_look for address, quote, _ in links)


def test_the_editor_says_what_is_needed_and_each_check_leads_to_its_field(team):
    tab = Tab(team.curator)
    panel = tab.save("add-unit", history="Seen by Dr Jones.")["panel"]
    assert 'data-place="diagnosis">The case needs a diagnosis.' in panel
    assert 'data-place="history" data-quote="Jones"' in panel
    assert "needs a history" not in panel
    assert f'{tab.url("editor", tab.draft_id)}#diagnosis">The case needs a diagnosis.' in tab.publish()


@pytest.mark.parametrize(
    ("typed", "said"),
    [
        ({"u1__key": "abscess_dwi"}, "in the label “abscess_dwi” gives the diagnosis away, and readers"),
        ({"u1__view": "through the abscess"}, "in the plane of Figure 1 gives the diagnosis away"),
        ({"u1__aliases": "the scan of 12/03/2024"}, "in the aliases of Figure 1 looks like a full date"),
    ],
)
def test_a_units_label_plane_and_aliases_are_checked_too(team, typed, said):
    tab = authored(team.curator)
    tab.save(**typed)
    page = tab.publish()
    assert said in page
    assert "is open for reading" not in page


@pytest.mark.parametrize(
    ("key", "said"),
    [("abscess_1", "gives the diagnosis away"), ("MRN 4471234", "looks like a record number")],
)
def test_a_telling_case_id_gets_advice(team, key, said):
    tab = authored(team.curator)
    assert "The case id" not in tab.save()["panel"]
    assert f"The case id {said}" in tab.save(key=key)["panel"]


def test_a_pasted_picture_gets_advice_until_it_is_described(team):
    tab = Tab(team.curator)
    assert "Figure 1 has no modality" in tab.save("add-pictures:", [picture(10)])["panel"]
    assert "has no modality" not in tab.save(u1__modality="CT")["panel"]


@pytest.mark.parametrize("is_open", [False, True])
def test_rubrics_left_behind_by_a_new_answer_are_pointed_out_and_started_again(team, is_open):
    tab = authored(team.curator)
    tab.save("accept-proposals")
    if is_open:
        tab.publish()
        tab = Tab(team.curator, team.case("own-1"))
    assert "Grade 3 of" not in tab.save()["panel"]
    panel = tab.save(diagnosis="Glioblastoma", side="right")["panel"]
    assert "diagnosis rubric does not name “Glioblastoma”" in panel
    assert "location rubric does not name “Right | Frontal lobe”" in panel
    panel = tab.save("new-rubric:diagnosis")["panel"]
    assert tab.draft.record.diagnosis_examples["3"] == ("Glioblastoma",)
    assert ("the diagnosis rubric" in panel.lower(), "location rubric" in panel) == (False, True)


def test_going_back_to_a_finished_draft_leads_on_to_the_cases(team):
    tab = authored(team.curator)
    tab.publish()
    for name in ("editor", "publish"):
        page = tab.client.get(tab.url(name, tab.draft_id))
        assert (page.status_code, "This draft is closed" in page.text) == (404, True)


def test_a_cases_page_tells_of_a_draft_only_once_it_differs(team):
    authored(team.curator).publish()
    case = team.case("own-1")
    tab = Tab(team.curator, case)
    assert "change in draft" not in tab.client.get(tab.url("case", case.pk)).text
    assert "Close the draft" in tab.client.get(tab.url("publish", tab.draft_id)).text
    tab.save(title="A new title")
    assert "change in draft" in tab.client.get(tab.url("case", case.pk)).text


def test_a_bad_field_is_no_refusal_of_an_action_and_text_takes_no_region(team):
    tab = Tab(team.curator)
    tab.save("add-pictures:", [picture(10)])
    answer = tab.save("add-unit", age="fifty", u1__region="brain")
    assert (answer["rejected"], answer["refusal"]) == (["age"], "")
    assert [unit.region for unit in tab.draft.record.evidence] == ["brain", ""]
    assert "is not a picture" in tab.save("add-pictures:", [SimpleUploadedFile("a.png", b"junk")])["refusal"]
