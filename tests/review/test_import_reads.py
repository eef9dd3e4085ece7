import csv

import openpyxl
import pytest
from django.db.models import QuerySet

from adjudication.purge.purging import purge
from adjudication.review.models import Answer, ReadsImport, Ruling
from adjudication.review.reads_import import import_reads
from cases.revisions import revise
from projects.bulk_rows import insert_copies
from projects.transactions import writing
from scoring.errors import InputError
from tests.cases.bad_input import everything_stored, refused
from tests.factories import WORKUP_KINDS, case_entry, result_entry, worded_entry, write_reads

# Question, subject and value as a sheet has them, and the value of gold.
EVERY_KIND = [
    ("usable", "", "Yes", "yes"),
    ("diagnosis", "", "confirmed", "Glioblastoma"),
    ("Supported", "", "as differential", "as_differential"),
    ("laterality", "", "L", "left"),
    ("region", "", "temporal LOBE", "Temporal lobe"),
    ("substructure", "", "Cortex", "Cortex"),
    ("other sites", "", "pons; cord", ["cord", "pons"]),
    ("evidence_need", "Fig 3", "Essential", "essential"),
    ("alternatives", "", "Figure 3 or Figure 2", [["Figure 2", "Figure 3"]]),
    ("reveal_order", "", "Figure 3 > Figure 2 = Figure 1", [["Figure 3"], ["Figure 1", "Figure 2"]]),
    ("difficulty", "", "extreme hard", "extreme_hard"),
    ("rarity", "", "rare", "rare"),
    ("differential", "", "Abscess; Glioblastoma", ["Abscess", "Glioblastoma"]),
    ("diagnosis rubric", "", "3: Glioblastoma | 2: Any glioma", ["3: Glioblastoma", "2: Any glioma"]),
    ("location_rubric", "", "confirmed", ["2: Left temporal lobe."]),
    ("findings", "Figure 2", "Oedema | Mass effect", ["Oedema", "Mass effect"]),
    ("lesion", "Figure 2", "1,2,3,4", [{"x": 1, "y": 2, "width": 3, "height": 4}]),
    ("diagnosis_grade", "HIGH-GRADE glioma", "2.0", 2),
    ("location_grade", "Right|temporal lobe|", "1", 1),
    ("differential_grade", "High-grade glioma | Glioblastoma | Abscess | Unspecified candidate 4", "0", 0),
    ("request_match", "CT non-contrast", "Figure 2", "Figure 2"),
    ("image_reading", "secret-model | 2", "missed finding", "missed_finding"),
    ("stopping", "secret-model", "premature", "premature"),
    ("point_hit", "secret-model", "No", "no"),
]


def import_pointing_run(team):
    team.import_cases([worded_entry()])
    result = result_entry()
    result["turns"][-1]["final_location"]["point"] = {"image": 1, "x": 0.5, "y": 0.5}
    team.import_run([result])


def both(question, subject, value):
    return [("c1", reader, question, subject, value) for reader in ("One", "Two")]


def side(reader, value, *more):
    return ("c1", reader, "laterality", "", value, *more)


def gold(team, question="laterality", subject=None):
    label = team.labels()[question, subject]
    return label["state"], label["value"]


def test_every_kind_of_question_can_be_imported_and_is_marked_as_imported(team):
    import_pointing_run(team)
    rows = [row for *cells, _ in EVERY_KIND for row in both(*cells)] + both("first_impression", "", "Tumour")
    assert team.import_reads(rows)["answers"] == 2 * len(WORKUP_KINDS)
    # The sheet has overruled the site for which that rubric was confirmed.
    assert ("location_rubric", None) not in team.labels()
    assert team.import_reads(both("location_rubric", "", "confirmed"))["answers"] == 2

    settled = [label for label in team.labels().values() if label["state"] == "agreed"]
    assert {label["question"]: label["value"] for label in settled} == {
        question.lower().replace(" ", "_"): value for question, _, _, value in EVERY_KIND
    }
    assert {(label["provenance"], label["asked"]) for label in settled} == {
        ("imported", True),
        ("imported", False),
    }


def test_a_ruling_settles_a_dispute_and_keeps_its_reason_and_importer(team, tmp_path):
    rows = [side("One", "left"), side("Two", "right"), side("Three", "bilateral", "YES", "Both on FLAIR.")]
    report = import_reads(team.project, write_reads(tmp_path / "r.csv", rows), by=team.curator)
    assert (report["answers"], report["rulings"], gold(team)) == (2, 1, ("ruled", "bilateral"))
    ruling = Ruling.objects.get()
    assert (ruling.reason, ruling.source, ruling.imported_in.imported_by) == (
        "Both on FLAIR.",
        "imported",
        team.curator,
    )


def test_an_unknown_reader_becomes_a_member_who_cannot_sign_in(team):
    report = team.import_reads([side("first  READER", "left"), side("Newcomer", "left")])
    assert report["warnings"] == ["“Newcomer” is new, and becomes a member who cannot sign in."]
    known, new = (answer.member for answer in Answer.objects.order_by("pk"))
    assert (known, new.user, new.roles) == (team.first, None, ["reader"])


def test_cannot_judge_is_recorded_but_is_no_answer(team):
    assert team.import_reads([side("One", "left"), side("Two", "Cannot judge")])["answers"] == 2
    assert gold(team) == ("open", None)


def test_one_answer_per_person_counts_and_a_later_row_supersedes_an_earlier(team):
    team.import_reads([side("One", "right"), side("ONE", "left"), side("One", "left")])
    assert gold(team) == ("open", None)
    first, second = Answer.objects.order_by("pk")
    assert (second.supersedes, second.value) == (first, "left")


def test_repeating_a_sheet_changes_nothing_even_after_a_correction(team):
    rows = [side("One", "left"), side("Two", "right")]
    team.import_reads(rows)
    team.import_reads([side("Two", "left")])
    before = everything_stored()
    assert team.import_reads(rows)["answers"] == 0
    assert (everything_stored(), gold(team)) == (before, ("agreed", "left"))


def test_a_sheet_that_has_grown_adds_only_its_new_rows(team):
    rows = [side("One", "left"), side("One", "right"), side("Two", "midline")]
    team.import_reads(rows)
    assert team.import_reads([*rows, side("One", "midline")])["answers"] == 1
    assert gold(team) == ("agreed", "midline")


def test_a_sheet_that_has_grown_does_not_answer_again_what_an_edit_has_reopened(team):
    rows = [side("One", "left"), side("Two", "left")]
    team.import_reads(rows)
    record = team.case().revision.record
    fewer = record.model_copy(update={"evidence": record.evidence[1:]})
    revise(team.case(), fewer, based_on=1, by=team.curator, reason="")
    assert gold(team) == ("open", None)
    for reader, expected in (("One", ("open", None)), ("Two", ("agreed", "left"))):
        rows.append(side(reader, "left"))
        report = team.import_reads(rows)
        assert (report["answers"], gold(team)) == (1, expected)
        assert "Left out: 2 such rows" in report["warnings"][-1]


def test_old_rows_whose_answers_still_count_after_an_edit_are_not_said_to_be_left_out(team):
    team.import_cases([case_entry("c7")])
    rows = [(case, name, "laterality", "", "left") for case in ("c1", "c7") for name in ("One", "Two")]
    team.import_reads(rows)
    for key, reopens in (("c1", True), ("c7", False)):
        record = team.case(key).revision.record
        change = {"evidence": record.evidence[1:]} if reopens else {"tags": ("checked",)}
        revise(team.case(key), record.model_copy(update=change), based_on=1, by=team.curator, reason="")
    report = team.import_reads([*rows, side("One", "left")])
    assert (report["answers"], team.case("c7").revision.number) == (1, 2)
    assert "Left out: 2 such rows, in 1 case (c1)." in report["warnings"][-1]


@pytest.mark.parametrize("is_counted", [True, False])
def test_an_old_row_is_known_wherever_it_stands(team, is_counted):
    rows = [side("One", "left"), side("Two", "left"), side("Three", "right", "yes")]
    rows += [
        ("c1", "One", "diagnosis", "", "confirmed"),
        ("c1", "One", "evidence_need", "Figure 1", "essential"),
    ]
    team.import_reads(rows)
    if not is_counted:
        QuerySet(ReadsImport).update(row_count=None)
    record = team.case().revision.record
    edited = record.model_copy(update={"evidence": record.evidence[1:], "diagnosis": "Abscess"})
    revise(team.case(), edited, based_on=1, by=team.curator, reason="")

    rows.insert(1 if is_counted else 5, side("One", "midline"))
    report = team.import_reads(rows)
    assert (report["answers"], report["rulings"], gold(team)[1]) == (1, 0, None)
    assert "Left out: 5 such rows" in report["warnings"][-1]
    assert team.import_reads([side("Two", "L"), *rows])["answers"] == 1


def test_a_sheet_with_only_the_reopened_case_is_a_new_round_even_if_it_says_the_same(team):
    team.import_cases([case_entry("c7"), case_entry("c8")])
    first = {
        name: [(case, name, "laterality", "", "left") for case in ("c1", "c7", "c8")]
        for name in ("One", "Two")
    }
    team.import_reads(first["One"] + first["Two"])
    record = team.case().revision.record
    revise(
        team.case(), record.model_copy(update={"history": "Fever."}), based_on=1, by=team.curator, reason=""
    )
    assert team.import_reads(first["Two"] + first["One"])["answers"] == 0
    assert [team.import_reads(first[name][:1])["answers"] for name in first] == [1, 1]
    assert gold(team) == ("agreed", "left")


def test_old_grades_do_not_answer_for_a_reference_that_a_ruling_has_changed(team):
    rows = [("c1", reader, "diagnosis_grade", "High-grade glioma", "2") for reader in ("One", "Two")]
    team.import_reads(rows)
    report = team.import_reads([("c1", "Three", "diagnosis", "", "Abscess", "yes"), *rows])
    assert (report["answers"], report["rulings"]) == (0, 1)


def test_a_sheet_that_has_grown_does_not_undo_a_ruling_made_since(team):
    rows = [side("Three", "right", "yes")]
    team.import_reads(rows)
    team.rule_again("laterality", "midline")
    assert team.import_reads([*rows, side("One", "left")])["rulings"] == 0
    assert gold(team) == ("ruled", "midline")


def test_nobody_rules_on_a_question_that_they_answered_unless_the_protocol_allows_it(team):
    team.read(team.first)
    for rows in ([side("First reader", "right", "yes")], [side("One", "left", "yes"), side("one", "left")]):
        with pytest.raises(InputError, match=r"row 2, column “reader”.*both answers this question and rules"):
            team.import_reads(rows)
    team.set_protocol(readers_may_rule=True)
    assert team.import_reads([side("First reader", "right", "yes")])["rulings"] == 1


def test_nobody_reads_a_case_that_they_wrote(team):
    edited = team.case().revision.record.model_copy(update={"history": "Edited."})
    revise(team.case(), edited, based_on=1, by=team.curator, reason="")
    with pytest.raises(InputError, match="wrote this case"):
        team.import_reads([side("Curator", "left")])


def test_a_grade_for_a_text_that_no_run_has_given_waits_for_one_that_does(team, command):
    team.import_reads(both("diagnosis_grade", "High-grade glioma", "2"))
    assert team.labels()["diagnosis_grade", "high-grade glioma"]["asked"] is False
    team.import_run()
    assert team.labels()["diagnosis_grade", "high-grade glioma"]["asked"] is True
    assert command("score", "bench", "--judge", "physicians")["runs"][0]["cases"]["c1"]["S_dx"] == 2 / 3


def test_case_rows_are_applied_before_grades_wherever_they_stand(team):
    team.import_run()
    team.import_reads(both("diagnosis_grade", "Glioblastoma", "1") + both("diagnosis", "", "Lymphoma"))
    assert gold(team, "diagnosis_grade", "glioblastoma") == ("agreed", 1)


def test_a_grade_of_the_reference_itself_is_reported_as_not_counted(team):
    report = team.import_reads(both("diagnosis_grade", "Glioblastoma", "1"))
    assert "Kept, but not counted: 2 such rows" in report["warnings"][-1]
    assert ("diagnosis_grade", "glioblastoma") not in team.labels()


def test_an_essential_follow_up_goes_to_the_adjudicator_although_the_readers_agree(team):
    entry = case_entry()
    entry["imaging_examinations"][2]["meta_info"]["time_past"] = -1
    team.import_cases([entry])
    team.import_reads(both("evidence_need", "3.0", "essential"))
    assert gold(team, "evidence_need", "Figure 3") == ("disputed", None)


@pytest.mark.parametrize(
    ("question", "subject", "cell", "value", "flags"),
    [
        ("usable", "", "No: leak", "no", ["leak"]),
        ("usable", "", "no - poor image, wrong differential", "no", ["images", "rubric"]),
        ("usable", "", "no (a duplicate)", "no", ["other"]),
        ("diagnosis_grade", "Stroke", "0, harmful", 0, ["harmful"]),
        ("diagnosis", "", "OK", "Glioblastoma", []),
        ("other_sites", "", "no", [], []),
        ("substructure", "", "none", "", []),
    ],
)
def test_a_cell_is_read_as_its_writer_meant_it(team, question, subject, cell, value, flags):
    team.import_reads([("c1", "One", question, subject, cell)])
    assert Answer.objects.values_list("value", "flags").get() == (value, flags)


@pytest.mark.parametrize(
    ("row", "message"),
    [
        (("c9", "Two", "usable", "", "yes"), "“case_id”: the project has no case “c9”"),
        (("c1", "", "usable", "", "yes"), "“reader”: the cell is empty"),
        (("c1", "Two", "colour", "", "red"), "“question”: “colour” is not one of"),
        (side("Two", "up"), "“value”: “up” is not one of"),
        (side("Two", ""), "“value”: the cell is empty"),
        (side("Two", "left", "perhaps"), "“ruling”: write “yes”"),
        (side("Two", "cannot judge", "yes"), "“value”: a ruling must give a value"),
        (("c1", "Two", "first_impression", "", "Tumour", "yes"), "“ruling”: nobody rules on"),
        (("c1", "Two", "laterality", "left", "yes"), "“subject”: laterality has no subject"),
        (("c1", "Two", "evidence_need", "Figure 9", "optional"), "“subject”: This case has no evidence"),
        (("c1", "Two", "diagnosis", "", "Wrong"), "“value”: write the corrected text"),
        (("c1", "Two", "other_sites", "", "yes"), "“value”: write the sites"),
        (("c1", "Two", "diagnosis_grade", "", "1"), "“subject”: the cell is empty"),
        (("c1", "Two", "diagnosis_grade", "Stroke", "1 (not harmful)"), "“value”: .* is not a grade"),
        (("c1", "Two", "stopping", "no such run", "late"), "“subject”: .* names no one subject"),
    ],
)
def test_one_bad_row_refuses_the_whole_sheet(team, command, tmp_path, row, message):
    with refused(f"r.csv, row 3, column {message}"):
        command("import_reads", "bench", write_reads(tmp_path / "r.csv", [side("One", "left"), row]))


@pytest.mark.parametrize("saved_as", ["utf-8-sig;", "cp1252;", "utf-16\t", "xlsx"])
def test_a_sheet_reads_the_same_however_it_was_saved(team, command, tmp_path, saved_as):
    team.import_cases([case_entry("18821")])
    answers = [[18821.0, reader, "Region", "", "Région sellaire"] for reader in ("One", "Two")]
    rows = [["Reads, round one"], [], ["Case ID", "READER", "Question", "Subject", "Value"], *answers, []]
    if saved_as == "xlsx":
        book = openpyxl.Workbook()
        for row in rows:
            book.active.append(row)
        book.save(path := tmp_path / "reads.xlsx")
    else:
        with (path := tmp_path / "reads.csv").open("w", encoding=saved_as[:-1], newline="") as file:
            csv.writer(file, delimiter=saved_as[-1]).writerows(rows)
    assert command("import_reads", "bench", path)["answers"] == 2
    assert team.labels("18821")["region", None]["value"] == "Région sellaire"


def test_agreement_leaves_out_rulings_and_questions_with_one_answer(team, command):
    needs = [
        ("One", 1, "essential"),
        ("Two", 1, "essential"),
        ("One", 2, "essential"),
        ("Two", 2, "optional"),
    ]
    rows = [("c1", who, "evidence_need", f"Figure {n}", need) for who, n, need in needs]
    team.import_reads(
        [*rows, ("c1", "Three", "evidence_need", "Figure 2", "optional", "yes"), side("One", "left")]
    )
    (kind, found), *others = command("agreement", "bench")["questions"].items()
    assert (kind, found["n"], found["percent"], found["sources"], others) == (
        "evidence_need",
        2,
        0.5,
        ["imported"],
        [],
    )


def published(shared, name):
    with (shared / "agreement" / name).open(newline="") as file:
        return list(csv.DictReader(file))


def agreement_on_sides(team, command, table):
    sides = ("left", "right", "bilateral", "midline", "not_applicable")
    team.import_cases([case_entry(f"t{n}", imaging_examinations=[]) for n in range(len(table))])
    team.import_reads(
        (f"t{n}", rater, "laterality", "", sides[int(rating[0]) - 1])
        for n, ratings in enumerate(table)
        for rater, rating in ratings.items()
        if rating
    )
    return command("agreement", "bench")["questions"]["laterality"]


def test_agreement_equals_fleiss_table(team, command, shared):
    found = agreement_on_sides(team, command, published(shared, "fleiss1971_diagnoses.csv"))
    assert (found["n"], found["fleiss"]) == (30, pytest.approx(0.4302, abs=5e-5))


def test_agreement_equals_krippendorffs_table_with_its_missing_ratings(team, command, shared):
    found = agreement_on_sides(team, command, published(shared, "krippendorff_4raters.csv"))
    assert (found["n"], found["alpha"]) == (11, pytest.approx(0.7434, abs=5e-5))


def test_agreement_on_grades_equals_stuarts_table(team, command, shared):
    team.import_reads(
        ("c1", eye, "diagnosis_grade", f"Text {n}", int(rating[0]) - 1)
        for n, ratings in enumerate(published(shared, "stuart1953_vision.csv"))
        for eye, rating in ratings.items()
    )
    (pair,) = command("agreement", "bench")["questions"]["diagnosis_grade"]["pairs"]
    assert (pair["n"], pair["kappa"]["value"]) == (7477, pytest.approx(0.7023, abs=5e-5))


@pytest.mark.parametrize("kind", WORKUP_KINDS)
def test_any_cell_is_either_stored_or_refused_with_its_row(team, kind):
    import_pointing_run(team)
    usual = next(
        (cells[1:3] for cells in EVERY_KIND if cells[0].lower().replace(" ", "_") == kind), ("", "x")
    )
    odd = ("", "-1", "|", "> =", "none", "Figure 1 or Figure 1", "x" * 3000)
    outcomes = set()
    for subject, value in (usual, *((usual[0], cell) for cell in odd), *((cell, usual[1]) for cell in odd)):
        try:
            team.import_reads([("c1", "One", kind, subject, value)])
        except InputError as error:
            outcomes.add(str(error).partition(", column")[0])
        else:
            outcomes.add("stored")
    assert outcomes == {"stored", "reads.csv, row 2"}


def test_rows_that_say_the_same_keep_their_own_question_note_and_history(team):
    texts = [f"Tumour {number}" for number in range(80)]
    rows = [("c1", "One", "diagnosis_grade", text, "1") for text in texts[1:]]
    rows += [("c1", "One", "diagnosis_grade", texts[0], value, "", "Why") for value in ("2 harmful", "1")]
    rows += [("c1", "Two", "diagnosis_grade", texts[0], "1", "", "Why")]
    team.import_reads([*rows, ("c1", "Two", "diagnosis_grade", texts[1], "cannot judge")])

    stored = Answer.objects.order_by("pk").values_list(
        "member__name", "question__subject", "value", "flags", "note", "supersedes__value", "reason"
    )
    assert list(stored) == [
        *(("One", text.lower(), 1, [], "", None, "") for text in texts[1:]),
        ("One", "tumour 0", 2, ["harmful"], "Why", None, ""),
        ("Two", "tumour 0", 1, [], "Why", None, ""),
        ("Two", "tumour 1", None, [], "", None, ""),
        ("One", "tumour 0", 1, [], "Why", 2, "Corrected in a spreadsheet."),
    ]


@pytest.mark.parametrize("count", [3, 700])
def test_copies_keep_their_order_and_their_own_values(team, count):
    team.import_reads(both("laterality", "", "left"))
    first = Answer.objects.first()
    common = {"member": first.member, "source": "imported", "protocol_version": 1, "purpose": "repeat"}
    said = [("left", "100%s", None), (None, "", True), (["a", 1], "it's", False)]
    made = [Answer(value=value, note=note, confirms=confirms, **common) for value, note, confirms in said]
    rows = [(made[each % 3], (first.question_id, None)) for each in range(count)]
    with writing(team.project):
        insert_copies(Answer, ("question", "supersedes"), rows)
    stored = Answer.objects.filter(question=first.question_id, supersedes=None, **common).order_by("pk")
    assert list(stored.values_list("value", "note", "confirms")) == [said[each % 3] for each in range(count)]


def test_copies_of_a_row_are_cleaned_of_purged_text(team):
    team.import_reads(both("laterality", "", "left"))
    purge(team.project, text="Okonkwo", reason="A name.")
    first = Answer.objects.first()
    row = Answer(
        member=first.member, value="Okonkwo", note="Mr Okonkwo", source="imported", protocol_version=1
    )
    with writing(team.project):
        insert_copies(Answer, ("question", "supersedes"), [(row, (first.question_id, first.pk))])
    assert Answer.objects.values_list("value", "note").last() == ("[removed]", "Mr [removed]")
