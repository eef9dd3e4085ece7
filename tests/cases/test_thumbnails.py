import io

import pytest
from PIL import Image

from cases.formats.pictures import as_shown
from cases.shown_pictures import make_thumbnail


@pytest.mark.parametrize(
    ("mode", "dark", "bright"),
    [
        ("L", 0, 255),
        ("1", 0, 1),
        ("I;16", 1000, 4000),
        ("RGB", "black", "white"),
        ("RGBA", (255, 255, 255, 0), "white"),
    ],
)
def test_a_thumbnail_is_small_and_keeps_its_contrast(mode, dark, bright):
    picture, file = Image.new(mode, (800, 400), dark), io.BytesIO()
    picture.paste(Image.new(mode, (400, 400), bright), (400, 0))
    picture.save(file, "PNG")
    small = Image.open(io.BytesIO(make_thumbnail(io.BytesIO(as_shown(file.getvalue()))))).convert("L")
    assert small.size == (104, 52)
    assert (small.getpixel((10, 26)), small.getpixel((94, 26))) == (0, 255)
