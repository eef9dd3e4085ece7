import io

import numpy as np
import pytest
from PIL import Image, ImageCms, ImageOps, PngImagePlugin

from cases.formats.pictures import clean_picture, read_picture
from scoring.errors import InputError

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
    ("mode", "options"), [("RGB", {"dpi": (72, 72)}), ("P", {"transparency": 3}), ("LA", {})]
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


def test_sixteen_bits_survive_a_rotation():
    values = np.arange(0, 60000, 10000, dtype=np.uint16).reshape(2, 3)
    assert np.array_equal(
        opened(cleaned(saved(Image.fromarray(values), "PNG", exif=exif(8)))), np.rot90(values)
    )


def test_refusals_say_what_to_do(tmp_path):
    (tmp_path / "a").write_bytes(bytes(128) + b"DICM")
    with pytest.raises(InputError, match=r"It is DICOM.*import_images"):
        read_picture(tmp_path / "a", "It")
    with pytest.raises(InputError, match="several frames"):
        clean_picture(saved(PICTURE, "PNG", save_all=True, append_images=[PICTURE.rotate(90)]), "It")
    with pytest.raises(InputError, match="damaged"):
        clean_picture(saved(PICTURE, "JPEG")[:-300], "It")
