"""The flow chart of the cases that a release includes and excludes."""

from collections import Counter
from collections.abc import Mapping
from textwrap import shorten
from typing import Any

from adjudication.releases.contents.window import kept_out
from adjudication.results.svg import Drawing
from scoring.wording import count_of

_MOST_REASONS = 6


def flow_chart(facts: Mapping[str, Any]) -> str:
    """``facts`` are the manifest's."""
    released, held_out, reasons = facts["cases"], facts["held_out"], Counter(facts["left_out"].values())
    common = reasons.most_common(_MOST_REASONS)
    rest = reasons.total() - sum(count for _, count in common)
    excluded = [f"{count}: {shorten(reason, 46, placeholder='…')}" for reason, count in common]
    excluded += [f"{rest}: other reasons"] * bool(rest)
    unwindowed = kept_out(facts)
    excluded += [f"{count}: {reason}" for reason, count in unwindowed.items()]
    absent = reasons.total() + sum(unwindowed.values())
    unsettled = len(facts["unsettled_cases"])
    stages = [
        [f"{count_of(released + held_out + absent, 'case')} in the project"],
        [f"{count_of(released + held_out, 'case')} included"],
        [
            f"{count_of(released, 'case')} in these files",
            f"{released - unsettled} settled, {unsettled} unsettled",
        ],
    ]
    exits = [[f"{absent} excluded", *excluded], [f"{held_out} held out, on the server only"]]

    drawing = Drawing("flow", "Cases included and excluded", caption="")
    colours, top = drawing.palette, 8.0

    def box(left: float, top: float, width: float, lines: list[str]) -> float:
        height = 16 + 17 * len(lines)
        drawing.add(
            drawing.body,
            "rect",
            x=left,
            y=top,
            width=width,
            height=height,
            rx=4,
            fill="none",
            stroke=colours.muted,
        )
        for place, line in enumerate(lines):
            drawing.text(
                drawing.body, left + 10, top + 21 + 17 * place, line, font_weight=400 if place else 600
            )
        return top + height

    for place, stage in enumerate(stages):
        top = box(8, top, 220, stage)
        if place < len(exits):
            end = box(270, top + 10, 340, exits[place]) + 10
            drawing.line(
                drawing.body,
                [(118, top), (118, end), (113, end - 7), (118, end), (123, end - 7)],
                colours.muted,
            )
            y = (top + end) / 2
            drawing.line(
                drawing.body, [(118, y), (270, y), (263, y - 5), (270, y), (263, y + 5)], colours.muted
            )
            top = end
    said = (stages[0], exits[0], stages[1], exits[1], stages[2])
    return drawing.finish(top, ". ".join("; ".join(lines) for lines in said))
