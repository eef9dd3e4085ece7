"""The server's rules for boxes round lesions."""

import io
import re

import pytest
from django.urls import reverse
from PIL import ExifTags, Image

from adjudication.curation.concerns import close_concern, inbox
from adjudication.gold.lesions import gold_lesions
from adjudication.purge.purging import purge
from adjudication.releases.freezing import freeze
from adjudication.releases.importing import import_release
from adjudication.releases.stored import write_folder
from adjudication.releases.verification import verify_release
from adjudication.results.agreement import statistics
from adjudication.results.progress import summary
from adjudication.review import amendments, queue
from adjudication.review.blinding.visibility import Scope
from adjudication.review.eligibility import to_rule_on
from adjudication.review.loading import case_gold
from adjudication.review.models import Answer, Concern, Ruling
from adjudication.review.reads_import import import_reads
from adjudication.review.refresh_plan import plan_refresh
from adjudication.review.refreshing import refresh_stale
from adjudication.review.replies import Submission
from adjudication.review.stored_gold import project_agreement
from adjudication.review.training import feedback_on, set_training_case
from cases.blackouts import black_out
from cases.evidence import Reformat, Window
from cases.formats.pictures import clean_picture
from cases.pictures import store_picture
from projects.models import Project, Role
from projects.protocols import current_protocol
from scoring.errors import InputError
from tests import factories
from tests.purge.test_purge_images import change
from tests.review.marked import ask_for_boxes, give_stack


def box(x, y, width, height, **slices):
    return {"x": x, "y": y, "width": width, "height": height, **slices}


# On Figure 2, which is axial and 8 by 8. The patient's left is on its right.
LEFT, RIGHT = box(5, 1, 3, 3), box(0, 1, 3, 3)


@pytest.fixture
def team(team):
    give_stack(team)
    team.set_protocol(ask_lesion=True)
    return team


def said(team, picture, *values):
    given = zip(("Ann", "Bob", "Cy"), values, strict=False)
    team.import_reads([("c1", reader, "lesion", picture, value) for reader, value in given])


def state(team, picture="Figure 2"):
    """As it is derived, once the cached rows have been found to say the same."""
    refresh = plan_refresh(team.project, [team.case().pk])
    assert (refresh.new, dict(refresh.changes.updates)) == ([], {})
    return team.labels()["lesion", picture]["state"]


def edit(team, number, **changes):
    record = team.case().revision.record
    units = list(record.evidence)
    units[number - 1] = units[number - 1].model_copy(update=changes)
    change(team, record.model_copy(update={"evidence": tuple(units)}))


def flags(team):
    return [Concern.objects.get(pk=each.id).text for each in inbox(team.curator).concerns]


def verified(team, folder, **options):
    write_folder(freeze(team.project, folder.name, **options), folder)
    verify_release(folder)


@pytest.mark.parametrize(
    ("picture", "cell", "words"),
    [
        ("Figure 2", "6,1,3,3", "6,1,3,3 goes outside the picture, which is 8 by 8"),
        ("Figure 1", "1,1,2,2; 1,40,3,9", "64 by 48"),
        ("Figure 2", "1,1,3,3,1,1", "no slice of a series"),
        ("Figure 1", "1,1,3,3,2,6", "the series has 5 slices"),
        ("Figure 1", "1,1,3,3,4,5", "leaves out slice 3"),
        ("Figure 1 #2", "none", "has 1 picture"),
    ],
)
def test_a_sheet_with_a_box_off_its_picture_is_refused_whole(team, picture, cell, words):
    with pytest.raises(InputError, match=f"row 3.*{words}"):
        team.import_reads([("c1", "Ann", "laterality", "", "left"), ("c1", "Ann", "lesion", picture, cell)])
    assert not Answer.objects.exists()


def test_a_read_an_amendment_and_a_ruling_refuse_a_box_off_the_picture(team):
    outside, refused = {"lesion": [box(6, 1, 3, 3)]}, "Lesion: The box 6,1,3,3 goes outside"
    with pytest.raises(InputError, match=refused):
        team.read(team.first, outside)
    read = team.read(team.first, {"lesion": [LEFT]})
    key = amendments.begin(read, "Larger.").pk.hex
    with pytest.raises(InputError, match=refused):
        amendments.amend(read, Submission(key=key, replies=factories.replies(read, outside)))
    team.read(team.second, {"lesion": "diffuse"})
    with pytest.raises(InputError, match=refused):
        team.rule(outside)
    assert (Answer.objects.filter(question__kind="lesion").count(), Ruling.objects.count()) == (2, 0)


def test_gold_on_a_stretched_key_image_has_its_place_in_the_frame_and_the_patient(team):
    give_stack(team, pixel_size=(1, 2))
    said(team, "Figure 1", "40,20,10,8,2,4", "42,20,10,8,2,4")
    (lesion,) = gold_lesions(case_gold(team.case()))
    (gold,), placement = lesion.boxes, lesion.placement
    assert (gold, placement.height) == (box(41, 20, 10, 8, first_slice=2, last_slice=4), 96)
    assert placement.in_frame(gold) == box(41, 10, 10, 4)
    assert placement.in_patient(gold).centre == (13.5, 23, 10)


def test_agreed_boxes_on_the_other_side_go_to_the_adjudicator(team, client, tmp_path):
    team.read_twice({"lesion": [RIGHT]})
    assert state(team) == "disputed"
    verified(team, tmp_path / "1.0", provisional=True)
    client.force_login(team.adjudicator.user)
    page = client.post(reverse("start-ruling", args=["bench"]), follow=True).text
    assert "right, but the side was settled as left" in page
    team.rule({"lesion": [RIGHT]})
    assert state(team) == "ruled"
    verified(team, tmp_path / "1.1", provisional=False)


def test_the_dispute_comes_and_goes_with_the_side(team):
    team.read(team.first, {"lesion": [RIGHT]})
    team.read(team.second, {"lesion": [RIGHT], "laterality": "right"})
    assert state(team) == "agreed"
    team.rule({"laterality": "left"})
    assert state(team) == "disputed"
    team.rule_again("laterality", "bilateral")
    assert state(team) == "agreed"


def test_a_sheets_boxes_are_held_against_the_side_and_block_no_release_where_not_asked(team, tmp_path):
    team.set_protocol(ask_lesion=False)
    said(team, "Figure 1", "4,4,10,10", "5,4,10,10")
    assert state(team, "Figure 1") == "agreed"
    team.read_twice()
    assert state(team, "Figure 1") == "disputed"
    verified(team, tmp_path / "1.0", provisional=False)
    assert [each.kind for each in to_rule_on(team.adjudicator)] == ["lesion"]
    team.rule_again("laterality", "right")
    assert (state(team, "Figure 1"), to_rule_on(team.adjudicator).count()) == ("agreed", 0)


def test_a_dispute_on_a_picture_that_was_not_asked_is_queued_and_counted(team, client):
    def counted():
        (row,) = (row for row in summary(Scope.of(team.lead))["questions"] if row["kind"] == "lesion")
        return row["total"], row["disputed"], row["ruled"]

    team.set_protocol(ask_lesion=False, accept_reference=True)
    said(team, "Figure 2", "5,1,3,3", "diffuse")
    said(team, "Figure 3", "5,1,3,3")
    assert (state(team), counted()) == ("disputed", (1, 1, 0))
    assert queue.next_read(team.first, Role.READER) is None
    client.force_login(team.adjudicator.user)
    assert 'data-kind="lesion"' in client.post(reverse("start-ruling", args=["bench"]), follow=True).text
    team.rule({"lesion": [LEFT]})
    assert (state(team), counted()) == ("ruled", (1, 0, 1))
    assert queue.next_read(team.adjudicator, Role.ADJUDICATOR) is None


@pytest.mark.parametrize("is_picked", [False, True])
def test_lesions_are_asked_though_the_reference_is_accepted(team, client, tmp_path, is_picked):
    team.set_protocol(accept_reference=True, ask_lesion=not is_picked)
    if is_picked:
        ask_for_boxes(team, team.case().revision.record.evidence[1], proposal=[LEFT])
    client.force_login(team.first.user)
    page = client.post(reverse("start-reading", args=["bench"]), follow=True).text
    assert re.findall(r'data-kind="(\w+)"\s+data-widget', page) == ["lesion"]
    with pytest.raises(InputError, match="not settled"):
        freeze(team.project, "0.9", provisional=False)
    team.read_twice({"lesion": [RIGHT]})
    assert (state(team), team.labels()["lesion", "Figure 2"]["provenance"]) == ("agreed", "physicians")
    assert "side was accepted as left" in flags(team)[0]
    verified(team, tmp_path / "1.0", provisional=False)
    assert "and to box lesions" in (tmp_path / "1.0/README.md").read_text()


def test_a_ruling_on_boxes_is_flagged_while_the_side_contradicts_it(team):
    team.read(team.first, {"lesion": "none"})
    team.read(team.second, {"lesion": "none"})
    close_concern(team.curator, inbox(team.curator).concerns[0].id)
    team.rule_again("lesion", [LEFT], team.case().questions.get(kind="lesion").subject)
    assert not flags(team)
    team.rule_again("laterality", "right")
    (flag,) = flags(team)
    assert "Figure 2 has a box on the patient's left, but the side was settled as right" in flag
    assert state(team) == "ruled"
    team.rule_again("laterality", "left")
    assert not flags(team)


def test_the_default_image_waits_until_the_need_of_all_evidence_has_settled(team):
    edit(team, 2, need="optional")
    team.read(team.first, {("evidence_need", "u1"): "essential"})
    team.read(team.second)
    assert not [key for key in team.labels() if key[0] == "lesion"]
    team.rule({("evidence_need", "u1"): "essential"})
    assert state(team, "Figure 1") == "open"
    assert [each.kind for each in queue.next_read(team.first, Role.READER).questions.all()] == ["lesion"]


def test_agreement_is_by_pairs_under_the_protocols_overlap_and_has_no_kappa(team, client):
    # The first and the last each share a third with the second, and nothing with each other.
    said(team, "Figure 1", "0,0,20,10", "10,0,20,10", "20,0,20,10")
    said(team, "Figure 2", "diffuse", "diffuse")
    for least, percent in ((0.3, 3 / 4), (0.5, 1 / 4)):
        team.set_protocol(lesion_overlap=least)
        row, (shown,) = (
            project_agreement(team.project)["lesion"],
            statistics(Scope.of(team.lead))["agreement"],
        )
        assert (row["n"], row["percent"], row["mean_overlap"]) == (2, percent, pytest.approx(2 / 9))
        assert (shown["percent"]["value"], shown["mean_overlap"]["value"]) == (percent, row["mean_overlap"])
        kappas = [pair["kappa"]["value"] for pair in row["pairs"]]
        assert {row["alpha"], row["fleiss"], row["ac1"], *kappas} == {None}
    client.force_login(team.lead.user)
    assert "of 0.5 or more" in client.get(reverse("progress-statistics", args=["bench"])).text


def test_the_mean_overlap_of_words_is_null(team):
    said(team, "Figure 2", "none", "1,1,2,2")
    row = project_agreement(team.project)["lesion"]
    assert (row["percent"], row["mean_overlap"]) == (0, None)


def test_a_key_image_that_misses_the_lesion_is_in_the_inbox_for_as_long_as_that_is_gold(team, client):
    team.read(team.first, {"lesion": "none"})
    assert not inbox(team.curator).concerns
    team.read(team.second, {"lesion": "none"})
    client.force_login(team.curator.user)
    assert "not visible on Figure 2" in client.get(reverse("project", args=["bench"])).text
    subject = team.case().questions.get(kind="lesion").subject
    team.rule_again("lesion", [LEFT], subject)
    assert not inbox(team.curator).concerns
    team.rule_again("lesion", "none", subject)
    assert len(inbox(team.curator).concerns) == 1
    edit(team, 2, pictures=team.case().revision.record.evidence[2].pictures)
    assert not inbox(team.curator).concerns


def test_a_closed_flag_stays_closed(team):
    said(team, "Figure 3", "none", "none")
    close_concern(team.curator, inbox(team.curator).concerns[0].id)
    team.set_protocol(budget=3)
    team.read(team.first, {"lesion": [LEFT]})
    assert not inbox(team.curator).concerns


def test_answers_follow_their_picture_and_no_other(team):
    said(team, "Figure 2", "5,1,3,3", "5,1,3,3")
    own, other = (unit.pictures[0] for unit in team.case().revision.record.evidence[1:])

    def states():
        return {name: row["state"] for (kind, name), row in team.labels().items() if kind == "lesion"}

    edit(team, 2, pictures=(other, own), acquisition="T2")
    assert states() == {"Figure 2": "open", "Figure 2 #2": "agreed"}
    edit(team, 2, pictures=(other,))
    assert states() == {"Figure 2": "open"}
    edit(team, 2, pictures=(own,))
    assert states() == {"Figure 2": "agreed"}


def test_a_sheet_that_has_grown_does_not_put_its_old_boxes_on_a_new_picture(team):
    rows = [("c1", reader, "lesion", "Figure 2", "5,1,3,3") for reader in ("Ann", "Bob")]
    rows.append(("c1", "Cy", "lesion", "Figure 2", "4,1,4,3", "yes"))
    team.import_reads(rows)
    own, other = (unit.pictures[0] for unit in team.case().revision.record.evidence[1:])
    edit(team, 2, pictures=(other, own))

    rows.append(("c1", "Ann", "lesion", "Figure 3", "none"))
    report = team.import_reads(rows)
    assert (report["answers"], report["rulings"]) == (1, 0)
    assert "row 2 was imported before" in report["warnings"][0]
    assert (state(team), state(team, "Figure 2 #2")) == ("open", "ruled")

    # Both have now read the new picture, and one says the same as of the old.
    rows += [rows[0], ("c1", "Bob", "lesion", "Figure 2", "5,2,3,3")]
    assert team.import_reads(rows)["answers"] == 2
    assert team.import_reads([*rows, ("c1", "Bob", "lesion", "Figure 3", "none")])["answers"] == 1
    assert team.labels()["lesion", "Figure 2"]["value"] == [box(5, 1.5, 3, 3)]


def test_a_second_box_that_slipped_into_the_note_is_not_dropped(team, tmp_path):
    sheet = tmp_path / "typed.csv"
    sheet.write_text("case_id;reader;question;subject;value;note\nc1;Ann;lesion;Figure 2;5,1,3,3; 0,0,2,2\n")
    with pytest.raises(InputError, match=r"row 2, column “note”.*quotation marks"):
        import_reads(team.project, sheet)


def test_a_ruling_in_an_imported_release_keeps_the_place_in_the_patient(team, tmp_path):
    said(team, "Figure 1", "40,20,10,8", "42,20,10,8")
    verified(team, tmp_path / "1.0", provisional=True)
    import_release("again", tmp_path / "1.0")
    again, ruling = Project.objects.get(slug="again"), ("c1", "Cy", "lesion", "Figure 1", "41,20,10,8", "yes")
    import_reads(again, factories.write_reads(tmp_path / "ruling.csv", [ruling]))
    (before,), (after,) = (gold_lesions(case_gold(each)) for each in (team.case(), again.cases.get()))
    assert (after.label.gold.state, after.placement.stack.frame) == ("ruled", 2)
    assert after.placement == before.placement


@pytest.mark.parametrize("keeps_answers", [True, False])
def test_a_blackout_and_its_purge_keep_boxes_just_when_they_keep_other_answers(team, tmp_path, keeps_answers):
    team.read_twice({"lesion": [LEFT]})
    original = team.case().revision.record.evidence[1].pictures[0].sha256
    black_out(original, [(0, 0, 1, 1) if keeps_answers else (0, 0, 5, 8)], by=team.curator)
    expected = ["agreed" if keeps_answers else "open"] * 2
    assert [team.labels()[key]["state"] for key in (("lesion", "Figure 2"), ("laterality", None))] == expected
    purge(team.project, image=original, reason="A name.", by=team.lead)
    assert [state(team), team.labels()["laterality", None]["state"]] == expected
    verified(team, tmp_path / "1.0", provisional=True)


@pytest.mark.parametrize("values", [["5,1,3,3"], ["5,1,3,3", "5,1,3,3"]])
def test_a_blackout_over_a_box_reopens_its_question(team, tmp_path, values):
    said(team, "Figure 2", *values)
    black_out(team.case().revision.record.evidence[1].pictures[0].sha256, [(5, 1, 2, 2)], by=team.curator)
    refresh_stale(team.project)
    assert (state(team), team.labels()["lesion", "Figure 2"]["answers"]) == ("open", [])
    verified(team, tmp_path / "1.0", provisional=True)
    assert not (tmp_path / "1.0" / "lesions.coco.json").exists()


def test_small_blackouts_of_a_stack_add_up_to_hiding_a_lesion(team):
    said(team, "Figure 1", "40,20,10,8", "40,20,10,8")
    for x, has_gold in ((40, True), (44, False)):
        black_out(team.case().revision.record.evidence[0].images[0].sha256, [(x, 20, 3, 2)], by=team.curator)
        assert bool(gold_lesions(case_gold(team.case()))) is has_gold


def test_a_purge_brings_back_no_boxes_that_a_blackout_set_aside(team):
    said(team, "Figure 3", "5,1,3,3", "5,1,3,3")
    original = team.case().revision.record.evidence[2].pictures[0].sha256
    black_out(original, [(0, 0, 5, 8)], by=team.curator)
    purge(team.project, image=original, reason="A name.", by=team.lead)
    assert not gold_lesions(case_gold(team.case()))


def test_training_is_marked_by_the_protocols_overlap(team):
    team.set_protocol(lesion_overlap=0.6)
    team.read_twice({"lesion": [LEFT]})
    set_training_case(team.case(), True, by=team.lead)
    team.set_protocol(training_first=True)
    read = team.read(factories.member(team.project, "Trainee", Role.READER), {"lesion": [box(5, 2, 3, 3)]})
    assert [row.title for row in feedback_on(read) if not row.matches] == ["Lesion"]
    assert team.labels()["lesion", "Figure 2"]["value"] == [LEFT]


def test_a_repeat_is_compared_with_the_first_boxes_and_makes_no_gold(team):
    team.set_protocol(repeat_share=1, repeat_after_days=0)
    team.read(team.first, {"lesion": [LEFT]})
    team.read(team.first, {"lesion": [box(5, 2, 3, 3)]})
    (row,) = (row for row in statistics(Scope.of(team.lead))["repeats"] if row["kind"] == "lesion")
    assert (row["percent"]["value"], row["kappa"]["value"], state(team)) == (1, None, "open")


def test_a_side_dispute_outlives_importing_the_case_again_and_a_release(tmp_path, db):
    entry = factories.case_entry()
    entry["imaging_examinations"][1]["meta_info"]["view"] = "axial"
    team = factories.Team.create(tmp_path, "plain", [entry])
    team.set_protocol(ask_lesion=True)
    team.read_twice({"lesion": [RIGHT]})
    team.import_cases([entry | {"case_title": "Another title"}])
    assert (team.case().revision.number, team.labels()["lesion", "Figure 2"]["state"]) == (2, "disputed")
    verified(team, tmp_path / "1.0", provisional=True)
    import_release("again", tmp_path / "1.0")
    labels = case_gold(Project.objects.get(slug="again").cases.get()).current
    assert [label.kind.name for label in labels if label.gold.objection] == ["lesion"]


def test_a_picture_is_as_large_as_a_browser_shows_it(team):
    exif, file = Image.Exif(), io.BytesIO()
    exif[ExifTags.Base.Orientation] = 6
    Image.new("L", (40, 20)).save(file, "JPEG", exif=exif)
    edit(team, 3, pictures=(store_picture(team.project, clean_picture(file.getvalue(), "Turned")),))
    said(team, "Figure 3", "0,0,20,40")
    with pytest.raises(InputError, match="20 by 40"):
        said(team, "Figure 3", "0,0,40,20")


def test_a_box_is_checked_without_decoding_its_picture(team, monkeypatch):
    monkeypatch.setattr("PIL.PngImagePlugin.PngImageFile.load", lambda image: pytest.fail("It was decoded."))
    said(team, "Figure 3", "0,0,8,8", "0,0,8,8")
    assert state(team, "Figure 3") == "agreed"


def test_a_box_on_a_reformat_has_a_side_and_a_place_in_the_patient(team):
    plane = {"origin": (-35, 7, 50), "across": (1, 0, 0), "down": (0, 0, -1), "pixel_size": 10}
    coronal = Reformat(stack="", plane="coronal", window=Window(level=0, width=1), columns=8, rows=8, **plane)
    picture = team.case().revision.record.evidence[2].pictures[0]
    edit(team, 3, pictures=(picture.model_copy(update={"reformat": coronal}),))
    said(team, "Figure 3", "0,0,2,2", "0,0,2,2")
    (lesion,) = gold_lesions(case_gold(team.case()))
    assert lesion.placement.in_patient(lesion.boxes[0]).centre == (-30, 7, 45)
    team.read_twice({"lesion": [LEFT]})
    assert state(team, "Figure 3") == "disputed"


def test_only_a_project_made_in_the_browser_asks_by_default(team, client):
    client.force_login(team.lead.user)
    client.post(reverse("new-project"), {"name": "Mine"})
    projects = Project.objects.get(slug="mine"), factories.Team.create(team.folder, "other").project
    assert [current_protocol(each).settings.ask_lesion for each in projects] == [True, False]
