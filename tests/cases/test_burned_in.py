import io

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFont

from cases.checks.picture_text import LineKind, sort_lines
from cases.evidence import Window
from cases.imaging.burned_in import engine
from cases.imaging.burned_in.lines import Box, Line
from cases.imaging.burned_in.reading import read_picture, read_stack
from cases.imaging.manifest import Frame, Manifest

LABEL = "MRN 4471902"


def ink(shape=(96, 160), place=(20, 30), size=14, text=LABEL):
    """From 0 to 1."""
    image = Image.new("L", shape[::-1])
    ImageDraw.Draw(image).text(place, text, 255, ImageFont.load_default(size))
    return np.asarray(image) / 255


def png(values, dtype=np.uint8):
    file = io.BytesIO()
    Image.fromarray(values.round().astype(dtype)).save(file, "PNG", compress_level=1)
    return file.getvalue()


def assert_read(lines, drawn):
    """The label, in a box that holds all of its ink and little else."""
    (line,) = lines
    assert line.text.replace(" ", "") == LABEL.replace(" ", "")
    assert drawn[line.box.slices].sum() == pytest.approx(drawn.sum())
    rows, columns = np.nonzero(drawn)
    assert line.box.area < 5 * np.ptp(rows) * np.ptp(columns)


def beside_bone(values, white):
    values[70:, :] = white
    return values


@pytest.mark.parametrize(
    "picture",
    [
        lambda: png(ink() * 255),
        lambda: png(255 - ink() * 255),
        lambda: png(beside_bone(ink() * 4, 255)),
        lambda: png(beside_bone(1000 + ink() * 30, 65535), np.uint16),
        lambda: png(ink()[..., None] * (0, 0, 255)),
        lambda: png(ink()[..., None] * (255, 255, 255, 0)),
        lambda: png(ink()[..., None] * (0, 0, 0, 255)),
    ],
    ids=["white", "black", "faint", "faint in 16 bits", "blue", "under transparency", "in the transparency"],
)
def test_what_any_window_would_show_is_read(picture):
    assert_read(read_picture(picture()), ink())


@pytest.mark.parametrize("turns", [0, 1, 2, 3])
@pytest.mark.parametrize("mirrored", [False, True])
def test_turned_and_mirrored_text_along_an_edge_is_read(turns, mirrored):
    drawn = np.rot90(ink(place=(20, 0))[:, :: -1 if mirrored else 1], turns)
    assert_read(read_picture(png(drawn * 255)), drawn)


def test_small_text_on_a_large_radiograph_is_read():
    drawn = ink((2400, 2000), (1700, 2300), size=10)
    body = np.linspace(0, 3000, 2000) + np.random.default_rng(0).normal(0, 8, drawn.shape) + 100
    assert_read(read_picture(png(body + drawn * 900, np.uint16)), drawn)


def test_no_model_is_needed_for_a_small_or_flat_picture(monkeypatch):
    monkeypatch.delattr(engine, "_engine")
    assert read_picture(png(np.arange(64).reshape(8, 8))) == []
    assert read_picture(png(np.full((512, 512, 3), (10, 20, 30)))) == []
    assert read_stack(*stack([np.full((64, 64), 7.0)] * 3)) == []


@pytest.mark.parametrize("shape", [(7, 33), (300, 7), (40, 40, 3)])
def test_noise_of_any_shape_has_no_text(shape):
    assert read_picture(png(np.random.default_rng(0).integers(0, 255, shape))) == []


def stack(frames):
    rows, columns = frames[0].shape
    window = Window(level=0, width=1)
    manifest = Manifest(
        rows=rows, columns=columns, values="int16", frames=(Frame(),) * len(frames), window=window
    )
    return manifest, lambda index: frames[index].astype(np.int16)


def noisy_frames(count):
    return list(np.random.default_rng(0).normal(-1000, 5, (count, 96, 160)))


def test_text_on_one_frame_of_many_is_found():
    frames = noisy_frames(60)
    frames[37] += ink() * 300
    lines = read_stack(*stack(frames))
    assert_read(lines, ink())
    assert lines[0].frames == (37,)


def test_text_on_every_frame_is_one_line_and_key_images_are_searched():
    lines = read_stack(*stack([ink() * 300] * 41), key_frames=[7])
    assert_read(lines, ink())
    assert lines[0].frames == (0, 7, 10, 20, 30, 40)


def test_a_line_is_stored_as_json():
    line = Line(text=LABEL, box=Box(1, 2, 30, 10), confidence=0.9, frames=(3,))
    assert Line.model_validate(line.model_dump(mode="json")) == line


@pytest.mark.parametrize("is_upright", [True, False])
def test_a_blackout_is_not_taken_for_text_that_cannot_be_read(monkeypatch, is_upright):
    values = np.random.default_rng(0).integers(60, 200, (96, 160))
    corners = np.array([(20, 30), (130, 30), (130, 56), (20, 56)], np.float32)
    blacked_out = values.copy()
    blacked_out[33:53, 24:126] = 0
    if not is_upright:
        values, blacked_out, corners = values.T, blacked_out.T, corners[[0, 3, 2, 1], ::-1]
    monkeypatch.setattr(engine, "detect", lambda picture: [corners])
    monkeypatch.setattr(engine, "recognise", lambda strip: engine.Reading("", 0))

    assert [line.text for line in read_picture(png(values))] == [""]
    assert not read_picture(png(blacked_out))


@pytest.mark.parametrize("found", [(18, 28, 62, 46), (18, 24, 250, 50)], ids=["a piece", "one line, loosely"])
def test_the_rest_of_a_block_is_read_when_the_detector_finds_part_of_it(monkeypatch, found):
    texts = {(20, 30): "Picture 20417, uploaded by Maria Lindqvist", (60, 42): "Taken on 03-04-2011"}
    drawn = sum(ink((96, 320), place, 11, text) for place, text in texts.items())
    left, top, right, bottom = found
    part = np.array([(left, top), (right, top), (right, bottom), (left, bottom)], np.float32)
    monkeypatch.setattr("cases.imaging.burned_in.frames._outlines_by_scale", lambda *frame: [[part]])

    lines = read_picture(png(drawn * 140))

    read = " ".join(line.text for line in lines)
    assert ("Lindqvist" in read, "2011" in read) == (True, True)
    for line in lines:
        drawn[line.box.slices] = 0
    assert not drawn.any()


@pytest.mark.parametrize("size", [7, 11])
def test_a_long_line_along_an_edge_is_found_when_the_detector_misses_it_in_the_frame(monkeypatch, size):
    drawn = ink((96, 320), (30, 94 - size), size, "Picture 20417, uploaded by Maria Lindqvist, 03-04-2011")
    monkeypatch.setattr("cases.imaging.burned_in.frames._outlines_by_scale", lambda *frame: [])
    monkeypatch.setattr("cases.imaging.burned_in.frames.outlines_of_words", lambda values: [])
    for line in read_picture(png(drawn * 140)):
        drawn[line.box.slices] = 0
    assert not drawn.any()


def held_back(picture):
    lines = sort_lines(read_picture(png(np.asarray(picture))))
    return [each.line.box for each in lines if each.kind == LineKind.PATIENT]


@pytest.mark.parametrize("name", ["Шевченко Ольга", "ЖУКОВ", "Δημητρίου", "أحمد حسن", "אברהם פרידמן"])
def test_a_name_in_a_script_that_is_not_read_is_held_back_with_its_box(name):
    try:
        font = ImageFont.truetype("DejaVuSans.ttf", 16)
    except OSError:
        pytest.skip("Needs the font DejaVu Sans.")
    picture = Image.new("L", (192, 96))
    ImageDraw.Draw(picture).text((20, 30), name, 255, font)
    (box,) = held_back(picture)
    assert np.asarray(picture)[box.slices].sum() == np.asarray(picture).sum()


def test_a_ruler_and_a_trace_are_not_held_back():
    picture = Image.new("L", (192, 128))
    draw = ImageDraw.Draw(picture)
    for tick in range(16):
        draw.line((20 + 6 * tick, 30, 20 + 6 * tick, 18 if tick % 5 == 0 else 24), 255)
    draw.text((118, 18), "5 cm", 255, ImageFont.load_default(12))
    draw.line([(20 + x, 100 - {10: 18, 12: -6}.get(x % 25, 0)) for x in range(130)], 255)
    assert held_back(picture) == []
