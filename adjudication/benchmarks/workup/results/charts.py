"""The charts of workups. Every mark has a number, a letter or a name, so none needs colour."""

import math
from collections.abc import Iterator, Mapping, Sequence
from itertools import cycle
from string import ascii_lowercase
from typing import Any

from adjudication.benchmarks.workup.metrics.scores import OUTCOME_TERMS
from adjudication.benchmarks.workup.results.analysis import (
    scores_by_confidence,
    scores_by_turn,
    settings_by_model,
)
from adjudication.results.charts import Chart, Drawn
from adjudication.results.leaderboard import briefly_why_not_ranked, why_not_ranked
from adjudication.results.scores import Summary
from adjudication.results.selection import ChosenResults
from adjudication.results.svg import WIDTH, Axes, Drawing, path_of, shortened
from scoring.wording import count_of, figure

_QUARTERS, _HALVES = (0, 0.25, 0.5, 0.75, 1), (0, 0.5, 1)
# Okabe and Ito's colours, on which dark text can be read.
_OUTCOME_MARKS = (("S", "#2fb98f"), ("U", "#f0e442"), ("P", "#e69f00"), ("F", "#e08fbb"), ("B", "#a9b4c2"))
_ON_COLOUR = "#0d1014"


def _said(estimate: Mapping[str, Any]) -> str:
    return figure(estimate["mean"], estimate["low"], estimate["high"])


def _named(run: Summary) -> str:
    return run["name"] if run["rank"] else f"{run['name']} (not ranked: {why_not_ranked(run)})"


def _recall(drawing: Drawing, selection: ChosenResults) -> Drawn:
    runs = [
        (run, run["metrics"]["S_ER"], run["metrics"]["S_dx"])
        for run in selection.board.summaries
        if None not in (run["metrics"]["S_ER"]["mean"], run["metrics"]["S_dx"]["mean"])
    ]
    if not runs:
        return None
    axes, colours = Axes(50, 14, 320, 280), drawing.palette
    corner = [axes.at(0, 0), axes.at(1, 1), axes.at(0, 1)]
    drawing.add(drawing.body, "polygon", points=path_of(corner), fill=colours.warning)
    axes.draw(drawing, _QUARTERS, _QUARTERS)
    drawing.note(axes.x(0.02), axes.y(0.94), "Ahead of its evidence")
    drawing.note(axes.x(0.5), axes.y(0) + 32, "Essential recall", "middle")
    drawing.note(0, 0, "Diagnosis score", "middle", transform=f"translate(13 {axes.y(0.5)}) rotate(-90)")
    for _, x, y in (each for each in runs if each[0]["rank"]):
        for ends in (
            [(x[end], y["mean"]) for end in ("low", "high")],
            [(x["mean"], y[end]) for end in ("low", "high")],
        ):
            if None not in ends[0]:
                drawing.line(drawing.body, [axes.at(*end) for end in ends], colours.accent, opacity=".5")
    said, row, letters = [], 22.0, cycle(ascii_lowercase)
    for run, x, y in runs:
        said.append(f"{_named(run)}: diagnosis score {_said(y)}, essential recall {_said(x)}")
        mark = drawing.mark(said[-1], selection.link("run-results", run["number"], metric="S_ER"))
        # A run without a rank is hollow, and has a letter.
        sign = str(run["rank"] or next(letters))
        fill, ink = (colours.accent, colours.ground) if run["rank"] else (colours.ground, colours.muted)
        for left, top in (axes.at(x["mean"], y["mean"]), (396.0, row)):
            drawing.add(mark, "circle", cx=left, cy=top, r=9, fill=fill, stroke=ink)
            drawing.text(mark, left, top + 4, sign, "middle", fill=ink, font_size=11, font_weight=700)
        drawing.text(mark, 411, row + 4, shortened(run["name"], 31))
        if not run["rank"]:
            row += 14
            drawing.note(411, row + 4, _apart(run))
        row += 22
    return max(334, row), ". ".join(said)


def _apart(run: Summary) -> str:
    return f"Not ranked: {briefly_why_not_ranked(run)}"


def _outcomes(drawing: Drawing, selection: ChosenResults) -> Drawn:
    terms = list(zip(OUTCOME_TERMS, _OUTCOME_MARKS, strict=True))
    runs = [run for run in selection.board.summaries if run["metrics"][OUTCOME_TERMS[0].name]["n"]]
    if not runs:
        return None
    for place, (term, (letter, colour)) in enumerate(terms):
        left, top = 8.0 + 205 * (place % 3), 6.0 + 21 * (place // 3)
        drawing.add(drawing.body, "rect", x=left, y=top, width=16, height=16, rx=2, fill=colour)
        drawing.text(drawing.body, left + 8, top + 12, letter, "middle", fill=_ON_COLOUR, font_weight=700)
        drawing.text(drawing.body, left + 22, top + 12, term.title)
    said, top = [], 58.0
    for run in runs:
        left = 200.0
        drawing.text(drawing.body, left - 8, top + 14, shortened(run["name"], 28), "end")
        failed = f"Without {count_of(run['own_failures'], 'case')} that it failed" * bool(run["own_failures"])
        if note := ". ".join(filter(None, ("" if run["rank"] else _apart(run), failed))):
            drawing.note(left, top + 33, note)
        for term, (letter, colour) in terms:
            if not (share := run["metrics"][term.name])["mean"]:
                continue
            width, count = 412 * share["mean"], round(share["mean"] * share["n"])
            said.append(f"{_named(run)}: {term.title.lower()} in {count} of {share['n']}")
            mark = drawing.mark(said[-1], selection.link("run-results", run["number"], outcome=term.name))
            drawing.add(
                mark,
                "rect",
                x=left,
                y=top,
                width=width,
                height=20,
                fill=colour,
                stroke=drawing.palette.ground,
            )
            words = f"{letter} {share['mean']:.0%}" if width > 46 else letter if width > 9 else ""
            drawing.text(mark, left + width / 2, top + 14, words, "middle", fill=_ON_COLOUR, font_size=11)
            left += width
        top += 42 if note else 24
    return top + 4, ". ".join(said)


def _panels(
    drawing: Drawing, runs: Sequence[Summary], xs: Sequence[float], title: str
) -> Iterator[tuple[Summary, Axes]]:
    """One small chart for each run, since a dozen lines in one cannot be told apart."""
    columns = 2 if len(runs) <= 4 else 3 if len(runs) <= 9 else 4
    width, height = (WIDTH - 30) / columns, 150 if columns == 2 else 90
    for place, run in enumerate(runs):
        row, column = divmod(place, columns)
        axes = Axes(34 + width * column, 24 + (height + 44) * row, width - 22, height, xs[0], xs[-1])
        drawing.text(drawing.body, axes.left, axes.top - 9, shortened(run["name"], int(width / 7)))
        axes.draw(drawing, xs, _HALVES, labels_y=not column)
        if not run["rank"]:
            drawing.note(axes.x(xs[-1]) - 3, axes.y(0) - 18, "Not ranked:", "end")
            drawing.note(axes.x(xs[-1]) - 3, axes.y(0) - 5, briefly_why_not_ranked(run), "end")
        if place == len(runs) - 1:
            drawing.note(WIDTH / 2, axes.y(0) + 33, title, "middle")
        yield run, axes


def _turns(drawing: Drawing, selection: ChosenResults) -> Drawn:
    by_turn, colours = selection.board.derived(scores_by_turn), drawing.palette
    if not (runs := [run for run in selection.board.summaries if run["number"] in by_turn]):
        return None
    last = max(2, *map(len, by_turn.values()))
    ticks = [*range(1, last, math.ceil(last / 4)), last] if last > 8 else list(range(1, last + 1))
    said, bottom = [], 0.0
    for run, axes in _panels(drawing, runs, ticks, "Turn. A workup's last answer is carried forward."):
        turns = list(enumerate(by_turn[run["number"]], 1))
        said.append(f"{_named(run)}, turn by turn: {', '.join(figure(each.mean) for _, each in turns)}")
        mark = drawing.mark(said[-1], selection.link("run-results", run["number"], metric="S_traj"))
        band = [axes.at(turn, each.low or 0) for turn, each in turns]
        band += [axes.at(turn, each.high or 0) for turn, each in reversed(turns)]
        if turns[0][1].low is not None:
            drawing.add(mark, "polygon", points=path_of(band), fill=colours.band, opacity=".7")
        means = [axes.at(turn, each.mean or 0) for turn, each in turns]
        drawing.line(mark, means, colours.accent, stroke_width=2)
        drawing.add(mark, "circle", cx=means[-1][0], cy=means[-1][1], r=3, fill=colours.accent)
        bottom = axes.y(0)
    return bottom + 40, ". ".join(said)


def _reliability(drawing: Drawing, selection: ChosenResults) -> Drawn:
    runs = [run for run in selection.board.summaries if any(each["n"] for each in run["reliability"])]
    if not runs:
        return None
    said, bottom, colours = [], 0.0, drawing.palette
    for run, axes in _panels(
        drawing, runs, _HALVES, "Stated confidence. Larger dots hold more trajectories."
    ):
        drawing.line(drawing.body, [axes.at(0, 0), axes.at(1, 1)], colours.muted, stroke_dasharray="3 3")
        total = sum(each["n"] for each in run["reliability"])
        scores = selection.board.derived(scores_by_confidence)[run["number"]]
        for place, each in ((place, each) for place, each in enumerate(run["reliability"]) if each["n"]):
            held = count_of(each["n"], "trajectory", "trajectories")
            low, high = scores[place].low, scores[place].high
            scored = figure(each["S_dx"], low, high)
            said.append(f"{_named(run)}: confidence {each['p_max']:.2f} scored {scored}, in {held}")
            mark = drawing.mark(said[-1], selection.link("run-results", run["number"], bin=place))
            if low is not None and high is not None:
                drawing.line(mark, [axes.at(each["p_max"], limit) for limit in (low, high)], colours.accent)
            (x, y), radius = axes.at(each["p_max"], each["S_dx"]), 2.5 + 5 * math.sqrt(each["n"] / total)
            drawing.add(mark, "circle", cx=x, cy=y, r=radius, fill=colours.accent, stroke=colours.ground)
        bottom = axes.y(0)
    return bottom + 40, ". ".join(said)


def _settings(drawing: Drawing, selection: ChosenResults) -> Drawn:
    said, top, colours = [], 0.0, drawing.palette
    for each in selection.board.derived(settings_by_model):
        n = each.scores[0][1].n
        shared = count_of(n, "shared case") + f" of {each.scorable:,}" * (n < each.scorable)
        drawing.text(drawing.body, 8, top + 16, f"{shortened(each.model, 55)}, on {shared}", font_weight=600)
        axes = Axes(160, top + 24, 320, 22 * len(each.scores))
        axes.draw(drawing, _QUARTERS, ())
        for row, (run, score) in enumerate(each.scores):
            y, words = axes.top + 11 + 22 * row, figure(score.mean, score.low, score.high)
            said.append(f"{each.model}, {run.settings.setting}: diagnosis score {words}")
            mark = drawing.mark(said[-1], selection.link("run-results", run.number, metric="S_dx"))
            drawing.text(mark, axes.left - 10, y + 4, run.settings.setting, "end")
            ends = [(axes.x(end), y) for end in (score.low, score.high) if end is not None]
            drawing.line(mark, ends, colours.accent, stroke_width=3, opacity=".6")
            drawing.add(mark, "circle", cx=axes.x(score.mean or 0), cy=y, r=5, fill=colours.accent)
            drawing.text(mark, axes.x(1) + 12, y + 4, words)
        top = axes.y(0) + 26
    return (top, ". ".join(said)) if said else None


_UNGRADED = "It needs a run that this judge has graded in full"
CHARTS = {
    "recall": Chart(
        "Diagnosis score against essential recall",
        "A run whose intervals lie above the diagonal often gets the diagnosis without the evidence for it.",
        f"{_UNGRADED}, and that requested evidence.",
        "leaderboard",
        _recall,
    ),
    "outcomes": Chart(
        "How the workups ended",
        "Whether the diagnosis was right, and whether all the essential evidence had been seen.",
        f"{_UNGRADED}, and that requested evidence.",
        "outcomes",
        _outcomes,
    ),
    "turns": Chart(
        "Diagnosis score by turn",
        "The leading diagnosis, with its 95% interval.",
        f"{_UNGRADED}, turn by turn.",
        "turns",
        _turns,
    ),
    "reliability": Chart(
        "Diagnosis score against confidence",
        "Below the dashed line, the stated confidence was higher than the score. Each bar is a 95% interval.",
        f"{_UNGRADED}, and that states probabilities.",
        "reliability",
        _reliability,
    ),
    "settings": Chart(
        "Diagnosis score by evidence setting",
        "One model with more and more help.",
        "Run one model in several settings. With official, gold-order-reveal and oracle-findings, "
        "this shows whether planning, reading the images or reasoning holds it back.",
        "settings",
        _settings,
    ),
}
