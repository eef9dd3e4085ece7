import io
import zipfile

import numpy as np
import pytest
from django.core.management import CommandError
from PIL import Image
from pptx.enum.shapes import MSO_SHAPE

from cases.imaging.sources import sources_in
from cases.models import Draft
from cases.models import Image as StoredImage
from cases.teaching import documents
from cases.teaching.decks import cases_in
from cases.teaching.slides import slides_in
from tests.slide_decks import NAME, Deck, lecture, picture, png, shape, text


def read(deck, folder):
    return list(cases_in(slides_in(*sources_in(deck.saved(folder)), "The deck"), ""))


def values(loose):
    return np.asarray(Image.open(io.BytesIO(loose.file.data)).convert("RGB"))


def shades(case):
    return [values(each)[50, 50, 0] for each in case.pictures]


def test_a_lecture_becomes_drafts_once(command, tmp_path):
    path = lecture().saved(tmp_path)
    report = command("import_cases", "p", path, "--draft")
    first, second = (draft.record for draft in Draft.objects.order_by("pk"))
    assert (first.history, first.diagnosis) == ("45-year-old woman with a first seizure.", "Meningioma")
    assert [(unit.caption, unit.view) for unit in first.evidence] == [
        ("Axial T2", "axial"),
        ("Axial T1 post contrast", "axial"),
    ]
    assert "left frontal dural mass" in first.extra["findings"]
    assert (second.history, second.diagnosis) == ("Sudden headache.", "Subarachnoid haemorrhage")
    assert [unit.modality for unit in second.evidence] == ["CT"]
    assert StoredImage.objects.count() == 3
    assert "Slides 3 to 8: left out 1 picture on the answer's slides." in report["warnings"][0]
    again = command("import_cases", "p", path, "--draft")
    assert (report["drafts"], again["drafts"], again["unchanged"]) == (2, 0, 2)


def test_one_case_a_slide(tmp_path):
    deck = Deck()
    deck.slide("Teaching file", layout=0)
    deck.slide("Gout", "History: Toe pain.\nDiagnosis: Gout", [(40, "")])
    deck.slide("", "History: A fall.", [(50, "")], notes="Answer: Hip fracture")
    deck.slide("", "History: Cough.", [(60, "")]).element.set("show", "0")
    found = [
        (each.fields["history"], each.fields["diagnosis"], shades(each)) for each in read(deck, tmp_path)
    ]
    assert found == [("Toe pain.", "Gout", [40]), ("A fall.", "Hip fracture", [50])]


def test_section_breaks_part_cases(tmp_path):
    deck = Deck()
    for shade in (40, 50):
        deck.slide("Next unknown", layout=2)
        deck.slide(pictures=[(shade, "")])
        deck.slide(pictures=[(shade + 1, "")])
    assert list(map(shades, read(deck, tmp_path))) == [[40, 41], [50, 51]]


@pytest.mark.parametrize("on_one_slide", [False, True])
def test_answers_at_the_end_find_their_cases(tmp_path, on_one_slide):
    deck = Deck()
    deck.slide("Case 1", "History: Toe pain.", [(40, "")])
    deck.slide("Case 2", "History: A fall.", [(50, "")])
    if on_one_slide:
        deck.slide("Answers", "Case 1: Gout\nCase 2: Fracture")
    else:
        deck.slide("Case 1 - Answer", "Gout", [(41, "")])
        deck.slide("Case 2 - Answer", "Fracture")
    found = [(each.fields["diagnosis"], shades(each)) for each in read(deck, tmp_path)]
    assert found == [("Gout", [40]), ("Fracture", [50])]


def cropped(shapes):
    picture(shapes, png(80, named=True)).crop_top = 0.1


def boxed(shapes):
    picture(shapes, png(80, named=True))
    shape(shapes, (1, 2, 2, 0.4))


def turned_and_boxed(shapes):
    picture(shapes, png(80, named=True)).rotation = 90
    shape(shapes, (4.6, 2, 0.4, 2))


def flipped_and_boxed(shapes):
    picture(shapes, png(80, named=True)).element.spPr.xfrm.set("flipH", "1")
    shape(shapes, (3, 2, 2, 0.4))


def boxed_in_a_shrunk_group(shapes):
    group = shapes.add_group_shape()
    picture(group.shapes, png(80, named=True), (0, 0, 8, 8))
    group.left, group.top, group.width, group.height = (914_400 * each for each in (1, 2, 4, 4))
    shape(shapes, (1, 2, 2, 0.4))


def off_the_slide(shapes):
    picture(shapes, png(80, named=True), (1, -0.4, 4, 4))


def under_a_patch(shapes):
    picture(shapes, png(80, named=True))
    picture(shapes, png(0), (1, 2, 2, 0.4))


def struck_out(shapes):
    picture(shapes, png(80, named=True))
    shapes.add_connector(1, 914_400, 2_011_680, 2_743_200, 2_011_680).line.width = 380_000


@pytest.mark.parametrize(
    "draw",
    [
        cropped,
        boxed,
        turned_and_boxed,
        flipped_and_boxed,
        boxed_in_a_shrunk_group,
        off_the_slide,
        under_a_patch,
        struck_out,
    ],
)
def test_what_a_slide_hides_is_not_kept(tmp_path, draw):
    deck = Deck()
    draw(deck.slide("Case 1").shapes)
    ((loose,),) = (case.pictures for case in read(deck, tmp_path))
    assert not (values(loose) == NAME).all(axis=2).any()
    assert (values(loose) == 80).all(axis=2).sum() > 8500


def test_a_picture_is_turned_as_on_its_slide_and_its_arrows_leave_no_trace(tmp_path):
    deck = Deck()
    shapes = deck.slide("Case 1").shapes
    picture(shapes, png(80)).rotation = 90
    shape(shapes, (2, 3, 1, 0.4), MSO_SHAPE.RIGHT_ARROW)
    shape(shapes, (3, 4, 1, 1), MSO_SHAPE.OVAL).fill.background()
    (case,) = read(deck, tmp_path)
    assert np.array_equal(values(case.pictures[0]), np.rot90(np.asarray(Image.open(io.BytesIO(png(80)))), -1))


def test_text_that_a_slide_hides_is_not_kept(tmp_path):
    deck = Deck()
    shapes = deck.slide("Case 1", "History: Toe pain.\nMRN: 7654321", [(40, "")]).shapes
    text(shapes, "Covered words", (6, 3, 3, 0.5))
    shape(shapes, (6, 3, 2, 0.5))
    text(shapes, "Words beside the slide", (11, 3, 3, 0.5))
    (case,) = read(deck, tmp_path)
    assert case.fields == {"history": "Toe pain."}
    assert case.pictures[0].label == ""


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("a.ppt", "Save As"),
        ("a.pdf", "as .pptx"),
        ("a.key", "Export To"),
        ("a.pptx", "damaged, or has a password"),
    ],
)
def test_other_decks_are_told_how_to_be_saved(command, tmp_path, name, message):
    (tmp_path / name).write_bytes(b"\xd0\xcf\x11\xe0" * 50)
    with pytest.raises(CommandError, match=message):
        command("import_cases", "p", tmp_path / name, "--draft")


def test_a_deck_past_the_limit_is_refused_by_its_listing(command, tmp_path, monkeypatch):
    monkeypatch.setattr(documents, "MAX_MARKUP_BYTES", 10)
    with zipfile.ZipFile(tmp_path / "a.pptx", "w") as deck:
        deck.writestr("[Content_Types].xml", "not even XML")
    with pytest.raises(CommandError, match="100 MB of text and shapes"):
        command("import_cases", "p", tmp_path / "a.pptx", "--draft")
