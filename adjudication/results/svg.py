"""Drawing in SVG. The site's policy forbids inline styles, so all looks are attributes."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from textwrap import wrap
from xml.etree.ElementTree import Element, SubElement, tostring

WIDTH = 620
_NOT_XML = re.compile("[\x00-\x1f\ud800-\udfff\ufffe\uffff]")


@dataclass(frozen=True)
class Palette:
    ground: str
    text: str
    muted: str
    line: str
    accent: str
    band: str
    warning: str


SCREEN = Palette("#14181e", "#dde3ea", "#97a3b2", "#2b333f", "#6cb6ff", "#1d3a5c", "#2e2818")
PAPER = Palette("#ffffff", "#14181e", "#55606e", "#d5dae1", "#1f66b3", "#cfe2f7", "#fcf1d8")


def shortened(text: str, most: int) -> str:
    """From the middle, since runs often differ only in how their names end."""
    return text if len(text) <= most else f"{text[: most // 2]}…{text[-(most - most // 2 - 1) :]}"


class Drawing:
    """For a page it has links. For a file it is light, and carries its title and source."""

    def __init__(self, name: str, title: str, *, caption: str | None) -> None:
        self._name, self._title, self._caption = name, title, caption
        self.palette = SCREEN if caption is None else PAPER
        self.body = Element("g")

    def add(self, parent: Element, tag: str, words: str | None = None, /, **attributes: object) -> Element:
        named = {
            name.replace("_", "-"): f"{value:.1f}" if isinstance(value, float) else _clean(str(value))
            for name, value in attributes.items()
        }
        element = SubElement(parent, tag, named)
        element.text = words and _clean(words)
        return element

    def text(
        self, parent: Element, x: float, y: float, words: str, anchor: str = "start", **more: object
    ) -> None:
        self.add(
            parent, "text", words, **{"x": x, "y": y, "text_anchor": anchor, "fill": self.palette.text} | more
        )

    def note(self, x: float, y: float, words: str, anchor: str = "start", **more: object) -> None:
        self.text(self.body, x, y, words, anchor, fill=self.palette.muted, font_size=11, **more)

    def line(
        self, parent: Element, points: Iterable[tuple[float, float]], colour: str, **more: object
    ) -> None:
        self.add(parent, "polyline", points=path_of(points), fill="none", stroke=colour, **more)

    def mark(self, label: str, href: str) -> Element:
        """A group that has a name for screen readers and tooltips, and on a page opens its trajectories."""
        if self._caption is None:
            group = self.add(self.body, "a", href=href, aria_label=label)
        else:
            group = self.add(self.body, "g")
        self.add(group, "title", label)
        return group

    def finish(self, height: float, description: str) -> str:
        caption = wrap(self._caption or "", 105)
        top = 0 if self._caption is None else 30
        whole = round(top + height + 15 * len(caption) + (8 if top else 0))
        root = Element("svg", xmlns="http://www.w3.org/2000/svg", viewBox=f"0 0 {WIDTH} {whole}")
        root.attrib |= {
            "role": "img" if top else "group",
            "aria-labelledby": f"{self._name}-title",
            "aria-describedby": f"{self._name}-description",
            "font-family": "Inter, Helvetica, Arial, sans-serif",
            "font-size": "12",
        }
        self.add(root, "title", self._title, id=f"{self._name}-title")
        self.add(root, "desc", description, id=f"{self._name}-description")
        if top:
            root.attrib |= {"width": str(WIDTH), "height": str(whole)}
            self.add(root, "rect", width=WIDTH, height=whole, fill=self.palette.ground)
            self.text(root, 8, 20, self._title, font_size=14, font_weight=600)
            self.body.set("transform", f"translate(0 {top})")
            for place, line in enumerate(caption):
                self.note(8, height + 12 + 15 * place, line)
        root.append(self.body)
        return tostring(root, encoding="unicode")


@dataclass(frozen=True)
class Axes:
    """A box on the drawing. Its y runs from 0 to 1."""

    left: float
    top: float
    width: float
    height: float
    lowest: float = 0
    highest: float = 1

    def x(self, value: float) -> float:
        return self.left + self.width * (value - self.lowest) / (self.highest - self.lowest)

    def y(self, value: float) -> float:
        return self.top + self.height * (1.0 - value)

    def at(self, x: float, y: float) -> tuple[float, float]:
        return self.x(x), self.y(y)

    def draw(
        self, drawing: Drawing, xs: Sequence[float], ys: Sequence[float], *, labels_y: bool = True
    ) -> None:
        for y in ys:
            drawing.line(
                drawing.body, [self.at(self.lowest, y), self.at(self.highest, y)], drawing.palette.line
            )
            if labels_y:
                drawing.note(self.left - 6, self.y(y) + 4, f"{y:g}", "end")
        for x in xs:
            drawing.line(drawing.body, [self.at(x, 0), self.at(x, 1)], drawing.palette.line)
            drawing.note(self.x(x), self.y(0) + 15, f"{x:g}", "middle")


def path_of(points: Iterable[tuple[float, float]]) -> str:
    return " ".join(f"{x:.1f},{y:.1f}" for x, y in points)


def _clean(text: str) -> str:
    return _NOT_XML.sub(" ", text)
