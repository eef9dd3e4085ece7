"""What each slide of a PowerPoint deck shows: its title, its text, and its pictures with their labels."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from pptx import Presentation

from cases.formats.pictures import PictureFile
from cases.imaging.sources import Source
from cases.teaching.documents import damaged, opened_document
from cases.teaching.headings import Sections, presents_a_patient
from cases.teaching.shapes import Bounds, Shape, find, gap, overlap, shapes_on, value
from cases.teaching.slide_pictures import as_on_slide
from scoring.errors import InputError

MAX_SLIDES = 2000
MAX_SHAPES = 1000
_RELATIONS = "{http://schemas.openxmlformats.org/officeDocument/2006/relationships}"
_FURNITURE = ("dt", "ftr", "hdr", "sldNum")
# As a share of the slide. Anything smaller is a logo or an icon.
_SMALLEST_PICTURE = 0.02
_LONGEST_LABEL = 120


@dataclass
class SlidePicture:
    # Of the file in the deck, and of how the slide shows it.
    file: str
    look: str
    shown: Callable[[], PictureFile]
    is_pointed_at: bool
    labels: list[str] = field(default_factory=list)


@dataclass
class Slide:
    number: int
    title: str = ""
    # From the top left, without the pictures' labels.
    texts: list[str] = field(default_factory=list)
    notes: str = ""
    pictures: list[SlidePicture] = field(default_factory=list)
    # Whether it has the layout of a title, or begins one of the deck's sections.
    is_title: bool = False
    starts_section: bool = False
    warnings: list[str] = field(default_factory=list)


def slides_in(source: Source, name: str) -> list[Slide]:
    """Those that are hidden are left out."""
    file = opened_document(source, name)
    try:
        deck: Any = Presentation(file)
        if len(deck.slides) > MAX_SLIDES:
            raise InputError(f"{name} has more than {MAX_SLIDES:,} slides. Split it.")
        whole = (0, 0, deck.slide_width, deck.slide_height)
        firsts = {value(each, "sldIdLst/sldId", "id") for each in find(deck.element, ".//section")}
        ids = [each.get("id") for each in find(deck.element, "sldIdLst/sldId")]
        slides, starts = [], False
        for number, (id_, each) in enumerate(zip(ids, deck.slides, strict=True), 1):
            starts |= id_ in firsts
            if each.element.get("show") not in ("0", "false"):
                slides.append(slide := _slide(each, Slide(number), whole, name))
                slide.starts_section, starts = slide.starts_section or starts, False
        return slides
    except InputError:
        raise
    # python-pptx has no error of its own for a damaged file.
    except Exception:
        raise damaged(name) from None


def _slide(source: Any, slide: Slide, whole: Bounds, name: str) -> Slide:
    shapes = [each for each in shapes_on(source) if gap(each.bounds, whole) == 0]
    if len(shapes) > MAX_SHAPES:
        raise InputError(f"{name}, slide {slide.number} has more than {MAX_SHAPES:,} shapes. Simplify it.")
    entering, leaving = (_animated(source, how) for how in ("entr", "exit"))
    pictures: dict[Shape, SlidePicture] = {}
    texts: list[Shape] = []
    for at, shape in enumerate(shapes):
        above = [each for each in shapes[at + 1 :] if gap(each.bounds, shape.bounds) == 0]
        is_picture = shape.picture_fill is not None and overlap(whole, shape.bounds) >= _SMALLEST_PICTURE
        if is_picture and (picture := _picture(source, shape, above, entering, whole, slide)):
            pictures[shape] = picture
        if shape.text and shape.role not in _FURNITURE and overlap(shape.bounds, whole) > 0.2:
            if _is_covered(shape, [each for each in above if each.id not in leaving]):
                slide.warnings.append("left out a text that a shape covers.")
            else:
                texts.append(shape)
    for shape in sorted(texts, key=lambda each: (each.bounds[1] * 20 // whole[3], each.bounds[0])):
        if shape.role in ("title", "ctrTitle") and not slide.title:
            slide.title = shape.text
        elif labelled := _labelled_by(shape, list(pictures), whole):
            pictures[labelled].labels.append(shape.text)
        else:
            slide.texts.append(shape.text)
    in_order = sorted(pictures, key=lambda each: (each.bounds[1] * 5 // whole[3], each.bounds[0]))
    slide.pictures = [pictures[shape] for shape in in_order]
    layout = source.slide_layout.element.get("type")
    slide.is_title, slide.starts_section = layout == "title", layout == "secHead"
    if source.has_notes_slide and (notes := source.notes_slide.notes_text_frame) is not None:
        slide.notes = notes.text
    return slide


def _animated(source: Any, how: str) -> set[str]:
    effects = (each for each in find(source.element, "timing//cTn") if each.get("presetClass") == how)
    return {target.get("spid") for each in effects for target in find(each, ".//spTgt")}


def _picture(
    source: Any, shape: Shape, above: list[Shape], entering: set[str], whole: Bounds, slide: Slide
) -> SlidePicture | None:
    if not (relation := value(shape.picture_fill, "blip", f"{_RELATIONS}embed")):
        slide.warnings.append("left out a picture that is only linked. Insert it into the deck.")
        return None
    if find(shape.element, "*/nvPr/videoFile"):
        slide.warnings.append("took only the still picture of a video.")
    data = source.part.related_part(relation).blob

    def replaces_it(other: Shape) -> bool:
        """As when a series is clicked through."""
        return (
            other.id in entering
            and other.picture_fill is not None
            and overlap(shape.bounds, other.bounds) > 0.8
        )

    covers = [each for each in above if each.hides and not replaces_it(each) and _meet(each, shape)]
    crop = [
        dict(each.attrib)
        for path in ("srcRect", "stretch/fillRect")
        for each in find(shape.picture_fill, path)
    ]
    look = repr([crop, shape.outline, *(each.matrix.round().tolist() for each in (shape, *covers))])
    shown = partial(as_on_slide, data, shape, covers, whole)
    is_pointed_at = any(each.points or not (each.hides or each.text) for each in above)
    return SlidePicture(hashlib.sha256(data).hexdigest(), look, shown, is_pointed_at)


def _meet(cover: Shape, shape: Shape) -> bool:
    """Pictures that are set edge to edge do not."""
    return cover.picture_fill is None or overlap(cover.bounds, shape.bounds) > 0


def _is_covered(text: Shape, above: list[Shape]) -> bool:
    """Which words lie under a box cannot be told. One that lies on a picture in between is that picture's."""
    pictures: list[Shape] = []
    for each in filter(lambda each: each.hides, above):
        if overlap(text.bounds, each.bounds) > 0.95:
            return True
        if each.picture_fill is not None:
            pictures.append(each)
        elif (
            not each.text
            and max(overlap(each.bounds, text.bounds), overlap(text.bounds, each.bounds)) > 0.5
            and not any(overlap(each.bounds, picture.bounds) > 0.5 for picture in pictures)
        ):
            return True
    return False


def _labelled_by(text: Shape, pictures: list[Shape], whole: Bounds) -> Shape | None:
    if (
        len(text.text) > _LONGEST_LABEL
        or presents_a_patient(text.text)
        or text.text.lower().startswith("case")
    ):
        return None
    sections = Sections()
    sections.read(text.text)
    if list(sections.lines) != [""] or sections.identifying:
        return None
    left, top, right, _ = text.bounds

    def distance(picture: Shape) -> tuple[float, float]:
        # A wide box touches several pictures, and its middle tells which it is for.
        middle = (left + right) / 2
        return gap((middle, top, middle, text.bounds[3]), picture.bounds), -overlap(
            text.bounds, picture.bounds
        )

    near = [each for each in pictures if gap(text.bounds, each.bounds) < whole[3] / 12]
    return min(near, key=distance, default=None)
