"""Pictures with made-up patients' labels drawn on them, in many fonts, sizes, places and contrasts."""

import io
import random
import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from functools import cache
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from cases.imaging.burned_in.lines import Box
from workup.demo.phantoms.pictures import View, draw_patient

FONT_FOLDERS = [Path("/usr/share/fonts"), Path("/System/Library/Fonts"), Path("C:/Windows/Fonts")]
# Families with Latin letters. A font of symbols would draw no label.
_LATIN = re.compile(r"(?i)DejaVuS|Liberation|Free(Sans|Serif|Mono)|Arial|Courier|Times|Verdana|Tahoma|Ubuntu")
# Some are in the product's lists of names, and some are not.
_GIVEN = (
    "Jane John Maria Peter Fatima Carlos Ingrid Wei Zofia Thandiwe Oluwaseun Ignatius Marisol"
    " Dagny Kwame Ansel"
)
_FAMILY = (
    "Doe Smith Brown Young Okafor Lindqvist Nakamura Kowalczyk O'Brien Fernandez Haddad Dubois Nguyen Patel"
)
_FORMS = {
    "Name": (
        *(
            "{FAMILY}^{GIVEN}",
            "{Family}^{Given}",
            "{FAMILY}, {Given}",
            "{FAMILY},{GIVEN}",
            "{Given} {Family}",
        ),
        *(
            "{FAMILY} {GIVEN}",
            "Name: {Given} {Family}",
            "Pt: {FAMILY}, {GIVEN}",
            "{Family}, {Given} {age}Y F",
        ),
    ),
    "Number": (
        "MRN {number}",
        "ID: {number}",
        "{number}",
        "Acc# CT{number}",
        "Patient ID:{number}",
        "H{number}",
    ),
    "Date": (
        *("DOB: {day:%d/%m/%Y}", "DOB {day:%b %d %Y}", "{day:%Y-%m-%d}", "{day:%m/%d/%Y} 14:07:31"),
        *("{day:%d-%b-%Y}", "{day:%d.%m.%Y}", "{day:%m/%d/%y}", "{day:%Y%m%d}", "{day:%Y %b %d}"),
    ),
}
# With nothing beside them to say what they are. DejaVu Sans has all these scripts.
_BARE_NAMES = {
    "A surname alone": "ADEYEMI|Wisniewski T|THORVALDSENERIK|Venkataraman|MBEKI|Castellanos R|YAMAGUCHI",
    "Cyrillic": "Морозова Анна|ФЕДОРОВ Д.А.|Бондаренко|ЗАЙЦЕВ ИГОРЬ|Георгиев Никола",
    "Greek": "Οικονόμου Μαρία|ΓΕΩΡΓΙΟΥ|Καραγιάννης Π.|ΑΛΕΞΙΟΥ ΣΟΦΙΑ",
    "Arabic": "ليلى منصور|عمر الخطيب|مصطفى سعيد|نور الهدى قاسم",
    "Hebrew": "רחל גולדברג|משה ביטון|יעקב שפירא|אזולאי",
}
_STYLES = ("Bright", "Bright", "Bright", "Dark on a plate", "Faint", "Coloured", "On its side", "Unsmoothed")
_TRIES = 200
_SIZES = (8, 9, 10, 11, 12, 13, 14, 16, 18, 22, 28)


@dataclass(frozen=True)
class Label:
    text: str
    # Around its ink.
    box: Box
    # The rows of the report in which it counts.
    groups: tuple[str, ...]


def fonts_in(folders: Sequence[Path]) -> list[Path]:
    return sorted(path for folder in folders for path in folder.rglob("*.[ot]tf") if _LATIN.match(path.name))


@cache
def phantoms() -> list[Image.Image]:
    sequences = ("ct", "t1_gd", "t2", "flair", "dwi")
    views = [View(disease="glioblastoma", level="ganglia", sequence=name) for name in sequences]
    return list(draw_patient("bench", views).values())


def background(kind: str, chance: random.Random, samples: Sequence[Path]) -> np.ndarray:
    if kind == "Sample picture":
        with Image.open(chance.choice(samples)) as image:
            return np.array(image.convert("RGB"))
    size = (
        (2048, 2500) if kind == "Radiograph's size" else chance.choice([(320, 320), (512, 512), (640, 512)])
    )
    grey = np.array(chance.choice(phantoms()).resize(size, Image.Resampling.BICUBIC))
    if kind == "Phantom":
        return np.dstack([grey] * 3)
    noise = np.random.default_rng(chance.getrandbits(32)).normal(0, 6, grey.shape)
    return np.asarray(grey * 14.0 + 100 + noise, np.uint16)


def plant(
    values: np.ndarray,
    count: int,
    chance: random.Random,
    fonts: Sequence[Path],
    taken: Sequence[Box] = (),
    bare: bool = False,
) -> list[Label]:
    """Draws labels on the picture, too far apart for one to explain another, and clear of what is taken."""
    labels: list[Label] = []
    rows, columns = values.shape[:2]
    for _ in range(_TRIES):
        if len(labels) == count:
            break
        form = chance.choice(list(_BARE_NAMES if bare else _FORMS))
        style, size = chance.choice(_STYLES), chance.choice(_SIZES)
        size *= chance.choice((1, 1, 2, 3)) if rows > 2000 else 1
        text = chance.choice(_BARE_NAMES[form].split("|")) if bare else _text(form, chance)
        ink = _ink(text, chance.choice(fonts if bare else [*fonts, None]), size, smooth=style != "Unsmoothed")
        ink = np.rot90(ink, chance.choice((1, 3))) if style == "On its side" else ink
        height, width = ink.shape
        if height > rows - 8 or width > columns - 8:
            continue
        x, y = (
            chance.choice((4, room, chance.randint(4, room)))
            for room in (columns - width - 4, rows - height - 4)
        )
        box = Box(x, y, width, height)
        around = Box(x - 40, y - 40, width + 80, height + 80)
        if any(each.box.within(around).area for each in labels) or any(map(box.share_in, taken)):
            continue
        if not _draw(values, box, ink, style, chance):
            continue
        height_group = (
            "8 to 10 pixels" if size <= 10 else "11 to 16 pixels" if size <= 16 else "18 pixels or more"
        )
        labels.append(Label(text, box, (form, style, height_group)))
    return labels


def saved(values: np.ndarray, as_jpeg: bool = False) -> bytes:
    file = io.BytesIO()
    Image.fromarray(values).save(file, "JPEG" if as_jpeg else "PNG", quality=80, compress_level=1)
    return file.getvalue()


def _text(form: str, chance: random.Random) -> str:
    given, family = chance.choice(_GIVEN.split()), chance.choice(_FAMILY.split())
    return chance.choice(_FORMS[form]).format(
        Given=given,
        GIVEN=given.upper(),
        Family=family,
        FAMILY=family.upper(),
        age=chance.randint(18, 85),
        number=chance.randrange(10**5, 10 ** chance.randint(6, 10)),
        day=date(1940, 1, 1) + timedelta(chance.randrange(30_000)),
    )


def _ink(text: str, path: Path | None, size: int, smooth: bool) -> np.ndarray:
    font = ImageFont.truetype(path, size) if path else ImageFont.load_default(size)
    canvas = Image.new("L", (size * (len(text) + 2), size * 3))
    draw = ImageDraw.Draw(canvas)
    draw.fontmode = "L" if smooth else "1"
    draw.text((size, size), text, 255, font)
    return np.asarray(np.asarray(canvas.crop(canvas.getbbox())) / 255)


def _draw(values: np.ndarray, box: Box, ink: np.ndarray, style: str, chance: random.Random) -> bool:
    """Draws nothing where part of the label would be white on white, or black on black."""
    white = 255 if values.dtype == np.uint8 else 4095
    plate = values[Box(box.x - 3, box.y - 3, box.width + 6, box.height + 6).slices]
    colour: object = white
    if style == "Dark on a plate":
        plate[:], colour = white, 0
    elif style == "Faint":
        # Three per cent of the range, on a patch that someone has blanked.
        level = round(float(np.median(plate)) * 0.9)
        plate[:], colour = level, level + 0.03 * white
    elif plate.mean() > 0.6 * white:
        colour = 0
    elif style == "Coloured" and values.ndim == 3:
        colour = chance.choice([(255, 255, 0), (0, 255, 0), (255, 60, 60), (0, 200, 255)])
    if style != "Faint":
        difference = np.abs(plate - np.asarray(colour, float)).reshape(*plate.shape[:2], -1).max(axis=2)
        if (difference < 0.2 * white).mean() > 0.03:
            return False
    share = ink if values.ndim == 2 else ink[..., None]
    values[box.slices] = (values[box.slices] * (1 - share) + np.asarray(colour) * share).round()
    return True
