"""Where a slide's shapes lie, and which of them hide what is beneath."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pptx.shapes.shapetree import SlideShapeFactory

Matrix = NDArray[np.float64]
Bounds = tuple[float, float, float, float]

_SQUARE = np.array([[0, 1, 1, 0], [0, 0, 1, 1], [1, 1, 1, 1]], float)
_FILLS = ("solidFill", "gradFill", "pattFill", "blipFill", "grpFill")
_POINTS = re.compile(r"Arrow$|^(chevron|homePlate|triangle|rtTriangle|star\d+|donut|frame)$|Brace|Bracket")
# Six points, in the file's units. A line as thick as this strikes out a name.
_THICK_LINE = 76_200


def find(element: Any, path: str) -> list[Any]:
    """By local names, since python-pptx knows the prefixes only of the elements that it has classes for."""
    found: list[Any] = element.findall(
        "/".join(f"{{*}}{name}" if name.isalpha() else name for name in path.split("/"))
    )
    return found


def value(element: Any, path: str, name: str, default: str = "") -> str:
    return next((str(each.get(name, default)) for each in find(element, path)), default)


def is_on(text: str) -> bool:
    return text in ("1", "true")


def _box(left: float, top: float, width: float, height: float) -> Matrix:
    return np.array([[width or 1, 0, left], [0, height or 1, top], [0, 0, 1]], float)


def overlap(one: Bounds, other: Bounds) -> float:
    """The share of the first that lies in the second."""
    across, down = (max(0, min(one[at + 2], other[at + 2]) - max(one[at], other[at])) for at in (0, 1))
    return across * down / max(1, (one[2] - one[0]) * (one[3] - one[1]))


def gap(one: Bounds, other: Bounds) -> float:
    return math.hypot(*(max(0, one[at] - other[at + 2], other[at] - one[at + 2]) for at in (0, 1)))


@dataclass(frozen=True, eq=False)
class Shape:
    element: Any
    # The element, and then the placeholders of the layout and the master that it takes after.
    lineage: list[Any]
    # From the unit square to the slide.
    matrix: Matrix

    @property
    def corners(self) -> Matrix:
        return np.asarray(self.matrix @ _SQUARE)

    @cached_property
    def bounds(self) -> Bounds:
        across, down, _ = self.corners
        return across.min(), down.min(), across.max(), down.max()

    @property
    def id(self) -> str:
        return value(self.element, "*/cNvPr", "id")

    @property
    def role(self) -> str:
        return value(self.element, "*/nvPr/ph", "type")

    @property
    def outline(self) -> str:
        found = (
            value(each, "spPr/prstGeom", "prst") or "free" * len(find(each, "spPr/custGeom"))
            for each in self.lineage
        )
        return next(filter(None, found), "rect")

    @cached_property
    def picture_fill(self) -> Any:
        fills = (
            each
            for path in ("blipFill", "spPr/blipFill", "AlternateContent/Fallback/blipFill")
            for each in find(self.element, path)
        )
        return next(fills, None)

    @cached_property
    def text(self) -> str:
        def line(paragraph: Any) -> str:
            return "".join(
                "\n" if each.tag.endswith("}br") else each.text or ""
                for each in paragraph.iter("{*}t", "{*}br")
            )

        if rows := find(self.element, ".//tr"):
            cells = ([" ".join(map(line, find(cell, ".//p"))) for cell in find(row, "tc")] for row in rows)
            return "\n".join("\t".join(row) for row in cells).strip()
        return "\n".join(map(line, find(self.element, "txBody/p"))).strip()

    @property
    def points(self) -> bool:
        """Whether it is an arrow or the like. Blacking out its place would point at the lesion too."""
        heads = (value(self.element, f"spPr/ln/{end}", "type", "none") for end in ("headEnd", "tailEnd"))
        return bool(_POINTS.search(self.outline)) or any(head != "none" for head in heads)

    @property
    def line_width(self) -> int:
        return 0 if find(self.element, "spPr/ln/noFill") else int(value(self.element, "spPr/ln", "w", "0"))

    @cached_property
    def hides(self) -> bool:
        if self.points:
            return False
        if self.picture_fill is not None or self.element.tag.endswith("}graphicFrame"):
            return True
        if "line" in self.outline or "Connector" in self.outline:
            return self.line_width >= _THICK_LINE
        is_scribble = self.outline == "free" and self.line_width >= _THICK_LINE
        return (
            is_scribble or "█" in self.text or bool(find(self.element, ".//highlight")) or self._is_filled()
        )

    def _is_filled(self) -> bool:
        for element in self.lineage:
            if find(element, "spPr/noFill"):
                return False
            if is_on(element.get("useBgFill", "")) or any(find(element, f"spPr/{fill}") for fill in _FILLS):
                # A faint tint draws the eye, and hides nothing.
                return share(value(element, "spPr/solidFill/*/alpha", "val", "100%")) >= 0.5
            if value(element, "style/fillRef", "idx", "0") != "0":
                return True
        return False


def share(written: str) -> float:
    return float(written[:-1]) / 100 if written.endswith("%") else int(written) / 100_000


def shapes_on(slide: Any) -> list[Shape]:
    """From the back to the front, without those that are hidden."""
    return list(_shapes_in(find(slide.element, "cSld/spTree")[0], slide, np.identity(3)))


def _shapes_in(group: Any, slide: Any, outer: Matrix) -> Iterator[Shape]:
    for element in group.iterchildren(
        "{*}sp", "{*}pic", "{*}cxnSp", "{*}graphicFrame", "{*}grpSp", "{*}AlternateContent"
    ):
        if is_on(value(element, "*/cNvPr", "hidden")):
            continue
        if element.tag.endswith("}AlternateContent"):
            # Ink comes with a picture of itself.
            for fallback in find(element, "Fallback"):
                yield from _shapes_in(fallback, slide, outer)
            continue
        lineage = _lineage(element, slide)
        frames = (
            frame
            for each in lineage
            for path in ("spPr/xfrm", "grpSpPr/xfrm", "xfrm")
            for frame in find(each, path)
        )
        frame = next((each for each in frames if find(each, "ext")), None)
        if element.tag.endswith("}grpSp"):
            inner = (
                np.identity(3)
                if frame is None
                else _placing(frame) @ np.linalg.inv(_box(*_extent(frame, "chOff", "chExt")))
            )
            yield from _shapes_in(element, slide, outer @ inner)
        elif frame is not None:
            yield Shape(element, lineage, outer @ _placing(frame))


def _lineage(element: Any, slide: Any) -> list[Any]:
    lineage = [element]
    if find(element, "*/nvPr/ph"):
        shape: Any = SlideShapeFactory(element, slide.shapes)
        while (shape := getattr(shape, "_base_placeholder", None)) is not None:
            lineage.append(shape.element)
    return lineage


def _extent(frame: Any, start: str, size: str) -> list[int]:
    wanted = ((start, "x"), (start, "y"), (size, "cx"), (size, "cy"))
    return [int(value(frame, path, name, "0")) for path, name in wanted]


def _placing(frame: Any) -> Matrix:
    """A shape is flipped, and then turned clockwise, about its middle."""
    left, top, width, height = _extent(frame, "off", "ext")
    angle = math.radians(int(frame.get("rot", "0")) / 60_000)
    turn = np.array(
        [[math.cos(angle), -math.sin(angle), 0], [math.sin(angle), math.cos(angle), 0], [0, 0, 1]]
    )
    flip = np.diag([-1 if is_on(frame.get(name, "")) else 1 for name in ("flipH", "flipV")] + [1])
    placing: Matrix = (
        _box(left + width / 2, top + height / 2, 1, 1)
        @ turn
        @ flip
        @ _box(-width / 2, -height / 2, width, height)
    )
    return placing
