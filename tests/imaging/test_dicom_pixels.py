import gzip
import io

import imagecodecs
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pydicom import dcmwrite, uid

from cases.evidence import KeyImage, Window
from cases.imaging import sources
from cases.imaging.frame_values import windowed
from tests.imaging_files import RAMP, encoded, image, item, read

SMOOTH = (np.add.outer(np.arange(32) * 60, np.arange(48) * 40)).astype(np.uint16)
SIGNED = SMOOTH.astype(np.int16) - 2000
COLOURS = np.array([[[255, 0, 0], [0, 255, 0]], [[0, 0, 255], [90, 90, 90]]], np.uint8)
COLOURS = COLOURS.repeat(16, 0).repeat(16, 1)
CODECS = {
    uid.JPEGLossless: lambda v: imagecodecs.jpeg8_encode(
        v.view("u2"), lossless=True, predictor=6, bitspersample=16
    ),
    uid.JPEGLosslessSV1: lambda v: imagecodecs.ljpeg_encode(v.view("u2")),
    uid.JPEGLSLossless: lambda v: imagecodecs.jpegls_encode(v.view("u2")),
    uid.JPEG2000Lossless: lambda v: imagecodecs.jpeg2k_encode(v, codecformat="j2k", reversible=True),
    uid.HTJ2KLossless: lambda v: imagecodecs.htj2k_encode(v, reversible=True),
    uid.HTJ2KLosslessRPCL: lambda v: imagecodecs.htj2k_encode(v, reversible=True),
}
PLAIN = (uid.ImplicitVRLittleEndian, uid.ExplicitVRBigEndian, uid.DeflatedExplicitVRLittleEndian)


def in_syntax(frames, syntax, **tags):
    if syntax in CODECS:
        return image(frames, syntax=syntax, compressed=[CODECS[syntax](frame) for frame in frames], **tags)
    if syntax == uid.RLELossless:
        dataset = image(frames, **tags)
        dataset.compress(syntax, encoding_plugin="pydicom")
        return dataset
    return image(frames if syntax.is_little_endian else frames.byteswap(), syntax=syntax, **tags)


@pytest.mark.parametrize("values", [SMOOTH, SIGNED], ids=["unsigned", "signed"])
@pytest.mark.parametrize("syntax", [*PLAIN, uid.RLELossless, *CODECS], ids=lambda syntax: syntax.keyword)
def test_every_lossless_syntax_gives_the_same_values_and_digest(syntax, values):
    frames = np.array([values, values // 2])
    stack = read(in_syntax(frames, syntax)).stack
    assert_array_equal(stack.stored, frames)
    assert stack.found.pixels == read(image(frames)).stack.found.pixels
    assert len(stack.found.pixels) == 32


def test_the_digest_follows_values_and_rescale_but_not_their_width():
    def digest(*values, **tags):
        return read(image(*values, **tags)).stack.found.pixels

    small = RAMP // 100
    assert digest(small) == digest(small.astype("u1")) == digest(small.astype("i2"))
    assert len({digest(), digest(RAMP + 1), digest(RescaleSlope=2), digest(RAMP.reshape(4, 3))}) == 4


@pytest.mark.parametrize(
    ("syntax", "values", "bits", "encode"),
    [
        (uid.JPEGBaseline8Bit, (SMOOTH // 16).astype("u1"), 8, lambda v: imagecodecs.jpeg8_encode(v, 100)),
        (uid.JPEGExtended12Bit, SMOOTH, 12, lambda v: imagecodecs.jpeg8_encode(v, 100, bitspersample=12)),
        (uid.JPEGLSNearLossless, SMOOTH, 12, lambda v: imagecodecs.jpegls_encode(v, 2)),
        (uid.JPEG2000, SMOOTH, 12, lambda v: imagecodecs.jpeg2k_encode(v, 110, reversible=False)),
        (uid.HTJ2K, SMOOTH, 16, lambda v: imagecodecs.htj2k_encode(v, 0.00001, reversible=False)),
    ],
)
def test_lossy_syntaxes_come_close(syntax, values, bits, encode):
    stack = read(image(values, syntax=syntax, compressed=[encode(values)], BitsStored=bits)).stack
    assert_allclose(stack.stored[0].astype(int), values, atol=3)


@pytest.mark.parametrize("syntax", [*PLAIN, uid.JPEGLSLossless], ids=lambda syntax: syntax.keyword)
def test_a_file_too_large_to_hold_is_streamed(syntax, monkeypatch):
    monkeypatch.setattr(sources, "MAX_HEADER_BYTES", 2000)
    frames = np.random.default_rng(1).integers(0, 4000, (5, 100, 100), np.uint16)
    assert_array_equal(read(in_syntax(frames, syntax)).stack.stored, frames)


@pytest.mark.parametrize(("implicit", "little"), [(True, True), (False, True), (False, False)])
def test_a_file_needs_no_preamble_or_meta(implicit, little):
    dataset, buffer = image(RAMP if little else RAMP.byteswap()), io.BytesIO()
    del dataset.file_meta
    dcmwrite(buffer, dataset, implicit_vr=implicit, little_endian=little)
    assert_array_equal(read(buffer.getvalue()).stack.stored, [RAMP])


@pytest.mark.parametrize(
    "change",
    [
        lambda data: data[132:],
        lambda data: data[128:],
        lambda data: b"II*\0" + data[4:],
        lambda data: b"PK\3\4" + data[4:],
        lambda data: data.replace(b"1.2.840.10008.1.2.1\0", b"1.2.840.10008.1.2\0\0\0"),
        lambda data: data.replace(b"1.2.840.10008.1.2.1\0", b"1.2.840.10008.1.2.5\0"),
        gzip.compress,
    ],
    ids=["meta only", "magic only", "TIFF preamble", "zip preamble", "not implicit", "not RLE", "gzip"],
)
def test_an_odd_wrapping_is_forgiven(change):
    assert_array_equal(read(change(encoded(image()))).stack.stored, [RAMP])


def test_monochrome1_keeps_its_values_and_draws_the_lowest_white():
    stack = read(image(PhotometricInterpretation="MONOCHROME1", WindowCenter=550, WindowWidth=1100)).stack
    assert_array_equal(stack.stored, [RAMP])
    grey = windowed(stack.stored[0], stack.manifest, KeyImage(frame=0, window=stack.manifest.window))
    assert (grey[0, 0], grey[-1, -1]) == (255, 0)


@pytest.mark.parametrize(
    ("words", "tags", "expected"),
    [
        ([0x0FFF, 0x0800, 0xF7FF, 0xA001], {"PixelRepresentation": 1}, [-1, -2048, 2047, 1]),
        ([0x8001, 0xFFFF, 0x1000, 0x0002], {}, [1, 4095, 0, 2]),
        ([0x0010, 0xFFFF, 0x002F, 0x0000], {"HighBit": 15}, [1, 4095, 2, 0]),
    ],
)
def test_only_the_stored_bits_count(words, tags, expected):
    assert read(image(np.array([words], "u2"), BitsStored=12, **tags)).stack.stored.tolist() == [[expected]]


def test_each_slice_keeps_its_own_rescale():
    stack = read(
        image(z=0, Modality="CT", RescaleSlope=1, RescaleIntercept=-1024),
        image(z=1, Modality="CT", RescaleSlope=0.5, RescaleIntercept=10),
    ).stack
    assert (stack.true[:, 0, 1].tolist(), stack.manifest.unit) == ([-924, 60], "HU")


@pytest.mark.parametrize("tags", [{"Modality": "MR"}, {"Modality": "CT", "RescaleType": "MGML"}])
def test_only_attenuation_is_in_hounsfield_units(tags):
    assert read(image(**tags)).stack.manifest.unit == ""


def test_a_modality_table_is_applied_in_place_of_a_rescale():
    table = item(LUTData=np.array([5, 50, 5000], "<u2").tobytes())
    table.add_new("LUTDescriptor", "SS", [3, -1, 16])
    table["LUTData"].VR = "OW"
    dataset = image(np.array([[-9, -1, 0, 1, 9]], "i2"), ModalityLUTSequence=[table], RescaleSlope=2)
    assert read(dataset).stack.true.tolist() == [[[5, 5, 50, 5000, 5000]]]


def test_a_voi_table_gives_the_window_and_leaves_the_values():
    table = item()
    table.add_new("LUTDescriptor", "US", [301, 100, 16])
    table.add_new("LUTData", "US", [0] * 100 + list(range(0, 1001, 10)) + [1000] * 100)
    stack = read(image(VOILUTSequence=[table])).stack
    assert stack.manifest.window == Window(level=250, width=100)
    assert_array_equal(stack.stored, [RAMP])


@pytest.mark.parametrize(
    ("tags", "level", "width"),
    [
        ({"WindowCenter": [40, 600], "WindowWidth": [80, 2800]}, 40, 80),
        ({"WindowCenter": 40, "WindowWidth": 0}, 550, 1089),
        ({"WindowCenter": 9000, "WindowWidth": 10}, 550, 1089),
        ({"RescaleSlope": -1}, -550, 1089),
    ],
)
def test_the_window_is_the_files_first_if_that_shows_anything(tags, level, width):
    window = read(image(**tags)).stack.manifest.window
    assert (window.level, window.width) == pytest.approx((level, width))


@pytest.mark.parametrize("declared", [True, False])
def test_padding_does_not_widen_the_window(declared):
    dataset = image(np.array([[-2000] * 4, [0, 0, 100, 100]], "i2"), Modality="MR" if declared else "CT")
    if declared:
        dataset.add_new("PixelPaddingValue", "US", 2**16 - 2000)
    assert read(dataset).stack.manifest.window == Window(level=50, width=100)


def test_single_bits_run_on_from_frame_to_frame():
    frames = np.random.default_rng(2).integers(0, 2, (3, 3, 3), np.uint8)
    bits = np.packbits(frames, bitorder="little").tobytes()
    assert_array_equal(
        read(image(frames, BitsAllocated=1, BitsStored=1, PixelData=bits)).stack.stored, frames
    )


def test_wide_and_fractional_values_become_finite_floats():
    assert read(image(np.array([[-70000, 70000]], "i4"))).stack.stored.tolist() == [[[-70000, 70000]]]
    for dtype, keyword in (("f4", "FloatPixelData"), ("f8", "DoubleFloatPixelData")):
        values = np.array([[-1.5, np.nan, 2.25, np.inf]], dtype)
        stack = read(image(values, PixelData=None, BitsStored=None, **{keyword: values.tobytes()})).stack
        assert (stack.manifest.values, stack.stored.tolist()) == ("float32", [[[-1.5, 0, 2.25, 2.25]]])


def colour_files():
    matrix = [[0.299, -0.1687, 0.5], [0.587, -0.3313, -0.4187], [0.114, 0.5, -0.0813]]
    ybr = np.clip((COLOURS @ matrix + np.array([0, 128, 128])).round(), 0, 255).astype("u1")
    pairs = np.stack([ybr[:, ::2, 0], ybr[:, 1::2, 0], ybr[:, ::2, 1], ybr[:, ::2, 2]], -1)
    for space, tags in [
        ("RGB", {"PlanarConfiguration": 1, "PixelData": COLOURS.transpose(2, 0, 1).tobytes()}),
        ("YBR_FULL", {"PixelData": ybr.tobytes()}),
        ("YBR_FULL_422", {"PixelData": pairs.tobytes()}),
    ]:
        yield image(COLOURS, SamplesPerPixel=3, PhotometricInterpretation=space, **tags)
    for space, syntax, frame in [
        ("YBR_FULL_422", uid.JPEGBaseline8Bit, imagecodecs.jpeg8_encode(COLOURS, 100, subsampling="444")),
        ("YBR_RCT", uid.JPEG2000Lossless, imagecodecs.jpeg2k_encode(COLOURS, reversible=True, mct=True)),
        ("YBR_RCT", uid.HTJ2KLossless, imagecodecs.htj2k_encode(COLOURS, reversible=True, rgb=True)),
        ("RGB", uid.JPEGLSLossless, imagecodecs.jpegls_encode(COLOURS)),
    ]:
        yield image(
            COLOURS, SamplesPerPixel=3, PhotometricInterpretation=space, syntax=syntax, compressed=[frame]
        )


@pytest.mark.parametrize("dataset", list(colour_files()))
def test_colour_becomes_rgb(dataset):
    stack = read(dataset).stack
    assert_allclose(stack.stored[0].astype(int), COLOURS, atol=2)
    assert stack.manifest.window == Window(level=127.5, width=255)


@pytest.mark.parametrize(("word", "scale"), [("<u2", 256), ("<u2", 1), (">u2", 256)])
def test_a_palette_becomes_rgb(word, scale):
    syntax = uid.ExplicitVRBigEndian if word == ">u2" else uid.ExplicitVRLittleEndian
    dataset = image(
        np.array([[0, 10, 11, 99]], word), PhotometricInterpretation="PALETTE COLOR", syntax=syntax
    )
    for colour, entries in {"Red": [255, 1], "Green": [0, 2], "Blue": [7, 200]}.items():
        dataset.add_new(f"{colour}PaletteColorLookupTableDescriptor", "US", [2, 10, 16])
        data = (np.array(entries) * scale).astype(word).tobytes()
        dataset.add_new(f"{colour}PaletteColorLookupTableData", "OW", data)
    assert read(dataset).stack.stored.tolist() == [[[[255, 0, 7]] * 2 + [[1, 2, 200]] * 2]]


@pytest.mark.parametrize("syntax", [*PLAIN, uid.RLELossless, *CODECS], ids=lambda syntax: syntax.keyword)
def test_a_file_that_is_cut_off_is_skipped_whole(syntax):
    data = encoded(in_syntax(np.array([SMOOTH, SMOOTH // 2]), syntax))
    outcome = read(data[:-60], image())
    assert (len(outcome.stacks), list(outcome.reasons)) == (1, [1])
    assert "cut off" in outcome.reasons[1]


@pytest.mark.parametrize("syntax", [uid.JPEGLSLossless, uid.JPEG2000Lossless])
def test_a_codestream_of_another_shape_than_its_header_is_refused(syntax):
    assert "damaged" in read(in_syntax(np.array([SMOOTH]), syntax, Rows=48, Columns=32)).reasons[1]


def test_a_video_is_refused_as_one():
    assert "video" in read(image(syntax=uid.MPEG4HP41, compressed=[b"film"])).reasons[1]
