import io

import imagecodecs
import numpy as np
import pytest
from PIL import Image, ImageCms, ImageOps, PngImagePlugin

from cases.evidence import KeyImage
from cases.formats.pictures import as_shown, clean_picture, picture_of_png, read_picture
from cases.imaging.frame_values import windowed
from scoring.errors import InputError
from tests.imaging_files import read

PICTURE = Image.fromarray(np.random.default_rng(1).integers(0, 256, (24, 40, 3), dtype=np.uint8))
PROFILE = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes() + b"SECRET"


def saved(image, kind, **options):
    buffer = io.BytesIO()
    image.save(buffer, kind, **options)
    return buffer.getvalue()


def exif(orientation=1):
    tags = Image.Exif()
    tags.update({0x010E: "SECRET", 0x0112: orientation})
    return tags.tobytes()


def segment(marker, body):
    return bytes([0xFF, marker]) + (len(body) + 2).to_bytes(2) + body


def cleaned(data):
    file = clean_picture(data, "It")
    assert b"SECRET" not in file.data
    assert clean_picture(file.data, "It") == file
    return file


def opened(file):
    return Image.open(io.BytesIO(file.data))


@pytest.mark.parametrize(
    "options", [{}, {"progressive": True}, {"restart_marker_blocks": 1}, {"keep_rgb": True}]
)
def test_a_jpeg_loses_its_metadata_and_nothing_else(options):
    plain = saved(PICTURE, "JPEG", **options)
    data = saved(
        PICTURE, "JPEG", exif=exif(), xmp=b"SECRET", comment="SECRET", icc_profile=PROFILE, **options
    )
    iptc, thumbnail = segment(0xED, b"Photoshop 3.0\0SECRET"), segment(0xE0, b"JFXX\0\x10SECRET\xff\xd9")
    data = data[:2] + iptc + thumbnail + data[2:-2] + segment(0xFE, b"SECRET") + data[-2:] + b"SECRET"
    assert cleaned(data).data == cleaned(plain).data == plain


def test_thumbnails_and_further_images_of_a_jpeg_go():
    plain = saved(PICTURE, "JPEG")
    assert cleaned(plain[:2] + segment(0xE0, plain[6:18] + b"\2\1SECRET") + plain[20:]).data == plain
    assert cleaned(saved(PICTURE, "MPO", save_all=True, append_images=[PICTURE.rotate(90)])).data == plain


@pytest.mark.parametrize(
    ("mode", "options"), [("RGB", {"dpi": (72, 72)}), ("P", {"transparency": 255}), ("LA", {})]
)
def test_a_png_loses_its_metadata_and_nothing_else(mode, options):
    text = PngImagePlugin.PngInfo()
    text.add_text("Author", "SECRET")
    text.add_text("Comment", "SECRET", zip=True)
    text.add_itxt("XML:com.adobe.xmp", "SECRET 山田")
    text.add(b"tIME", b"\x07\x91\4\x0c\0\0\0")
    text.add(b"prVt", b"SECRET", after_idat=True)
    plain = saved(PICTURE.convert(mode), "PNG", **options)
    data = saved(PICTURE.convert(mode), "PNG", pnginfo=text, exif=exif(), icc_profile=PROFILE, **options)
    assert cleaned(data + b"SECRET").data == cleaned(plain).data == plain


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "TIFF", "WEBP"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_picture_is_stored_and_hashed_as_it_is_displayed(kind, orientation):
    decoded = Image.open(io.BytesIO(saved(PICTURE, kind, lossless=True))).copy()
    decoded.getexif()[0x0112] = orientation
    upright = ImageOps.exif_transpose(decoded)
    file = cleaned(saved(PICTURE, kind, exif=exif(orientation), icc_profile=PROFILE, lossless=True))
    assert np.array_equal(opened(file), upright)
    assert not {"exif", "icc_profile"} & opened(file).info.keys()
    assert file.pixels == cleaned(saved(Image.fromarray(np.array(upright)), "PNG")).pixels


def test_malformed_exif_does_not_stop_a_picture(recwarn):
    for tags in (b"Exif\0\0SECRET", exif()[:-12]):
        assert cleaned(saved(PICTURE, "JPEG", exif=tags)).data == saved(PICTURE, "JPEG")
    assert not recwarn


@pytest.mark.parametrize("kind", ["JPEG", "TIFF"])
@pytest.mark.parametrize("options", [{}, {"icc_profile": b"SECRET"}, {"icc_profile": PROFILE}])
def test_cmyk_becomes_rgb_even_with_an_unusable_profile(kind, options):
    file = cleaned(saved(Image.new("CMYK", (8, 8), (0, 255, 255, 55)), kind, **options))
    assert opened(file).getpixel((4, 4)) == pytest.approx((200, 0, 0), abs=2)


def test_sixteen_bits_keep_their_greys_through_a_rotation():
    values = np.array([[0, 0, 100], [200, 255, 255]], np.uint16)
    file = cleaned(saved(Image.fromarray(values * 257), "PNG", exif=exif(8)))
    assert np.array_equal(opened(file), np.rot90(values))


RAMP = np.tile(np.arange(64), (20, 1))
LETTERED = np.where(np.arange(20)[:, None] < 2, 65535, RAMP * 65).astype("u2")


@pytest.mark.parametrize(
    "data",
    [
        imagecodecs.png_encode((RAMP * 65).astype("u2")),
        imagecodecs.png_encode(LETTERED),
        imagecodecs.tiff_encode((RAMP * 40 - 2500).astype("i2")),
        imagecodecs.tiff_encode((RAMP * 10**6).astype("i4")),
        imagecodecs.tiff_encode(np.where(RAMP, RAMP / 63, np.nan).astype("f4")),
        imagecodecs.tiff_encode((4095 - RAMP * 65).astype("u2"), photometric="miniswhite"),
    ],
    ids=["12 bits", "white lettering", "signed", "32 bits", "float", "white is zero"],
)
def test_a_deep_picture_looks_as_the_key_image_of_its_stack_does(data):
    shown, stack = np.asarray(opened(cleaned(bytes(data)))), read(bytes(data)).stack
    assert np.abs(shown[-1] - RAMP[-1] * 255 / 63).max() < 1
    key = KeyImage(frame=0, window=stack.manifest.window)
    assert np.array_equal(shown, windowed(stack.stored[0], stack.manifest, key))


@pytest.mark.parametrize("encode", [imagecodecs.png_encode, imagecodecs.tiff_encode])
@pytest.mark.parametrize("step", [65, 1040])
def test_deep_colour_is_scaled_by_the_bits_that_it_uses(encode, step):
    file = cleaned(bytes(encode(np.dstack([RAMP * step] * 3).astype("u2"))))
    assert file.data[24] == 8
    assert np.abs(np.asarray(opened(file))[..., 1] - RAMP * 255 / 63).max() <= 1


def erased(mode, hidden, alpha=0):
    """Grey, with a band that hides a colour."""
    values = np.full((12, 12), 120, "u1")
    values[:3] = hidden
    if mode == "key":
        return Image.fromarray(values), {"transparency": hidden}
    if mode == "P":
        image = Image.fromarray((values != 120).astype("u1")).convert("P")
        image.putpalette([120] * 3 + [hidden] * 3)
        return image, {"transparency": bytes([255, alpha])}
    opacity = np.where(values == 120, 255, alpha).astype("u1")
    return Image.fromarray(np.dstack([values] * (len(mode) - 1) + [opacity])), {}


@pytest.mark.parametrize(
    ("mode", "kind", "alpha"),
    [
        *((mode, "PNG", alpha) for mode in ("RGBA", "LA", "P") for alpha in (0, 1, 20)),
        *(("key", "PNG", 0), ("RGBA", "TIFF", 0), ("RGBA", "WEBP", 3)),
    ],
)
def test_nothing_is_left_of_a_colour_under_transparency(mode, kind, alpha):
    images = [erased(mode, hidden, alpha) for hidden in (255, 77)]
    first, second = (cleaned(saved(image, kind, lossless=True, **options)) for image, options in images)
    assert first == second
    assert np.asarray(opened(first).convert("L"))[:, 0].tolist() == [0] * 3 + [120] * 9


def test_what_is_half_transparent_looks_as_in_the_viewer_and_dark_ink_gets_paper():
    assert opened(cleaned(saved(erased("RGBA", 200, 128)[0], "PNG"))).getpixel((0, 0)) == (100, 100, 100)
    tracing = Image.new("RGBA", (12, 12))
    tracing.paste("black", (0, 5, 12, 6))
    assert np.asarray(opened(cleaned(saved(tracing, "PNG"))))[4:7, 0, 0].tolist() == [255, 0, 255]


def test_a_picture_that_was_stored_as_it_came_is_shown_as_it_would_be_stored_today():
    for data in (saved(erased("RGBA", 255)[0], "PNG"), saved(Image.fromarray(LETTERED), "PNG")):
        assert as_shown(data) == cleaned(data).data != data
        assert cleaned(data).earlier_pixels == picture_of_png(data).pixels
    for data in (saved(PICTURE.convert("RGBA"), "PNG"), saved(PICTURE, "JPEG")):
        assert as_shown(data) == cleaned(data).data == data


def test_a_phones_photograph_is_read(shared):
    path = shared.parent / "faults" / "intake" / "heic-photo" / "input" / "photo.heic"
    if not path.exists():
        pytest.skip("No HEIC file is at hand, and nothing here can write one.")
    assert read(path).pictures == [read_picture(path, "It")]


def test_refusals_say_what_to_do(tmp_path):
    (tmp_path / "a").write_bytes(bytes(128) + b"DICM")
    with pytest.raises(InputError, match=r"It is DICOM.*import_images"):
        read_picture(tmp_path / "a", "It")
    with pytest.raises(InputError, match="several frames"):
        clean_picture(saved(PICTURE, "PNG", save_all=True, append_images=[PICTURE.rotate(90)]), "It")
    with pytest.raises(InputError, match="damaged"):
        clean_picture(saved(PICTURE, "JPEG")[:-300], "It")
