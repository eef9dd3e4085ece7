"""What has settled of the lead's own questions in one case, as results need it. It needs no Django."""

import re
from collections import defaultdict
from collections.abc import Mapping
from decimal import ROUND_DOWN, Decimal
from typing import NamedTuple

from adjudication.gold.labels import CaseGold, Label
from adjudication.judges.verdicts import weakest
from scoring.intervals import COUNT, SHARE, Bounds
from scoring.values import Value

FACET = "question:"
# The rating of a question about the case or its evidence is every run's.
OF_CASE = 0
# As in "4" or "4 - Good", but not in a range such as "1-25%".
_NUMBER = re.compile(r"[+-]?[0-9]{1,12}(\.[0-9]+)?(?![\d.,]*\W{0,3}\d)")


class Column(NamedTuple):
    name: str
    # The option whose share it is. None for a mean.
    option: str | None
    bounds: Bounds


class Asked(NamedTuple):
    """A question, as far as results show it."""

    name: str
    prompt: str
    about: str
    type: str
    options: list[str]
    unit: str

    @property
    def is_of_runs(self) -> bool:
        return self.about in ("trajectory", "turn")

    @property
    def steps(self) -> dict[str, float]:
        """What each step of a scale counts: the number that it begins with, if all do, or else its place."""
        numbers = {each: float(found[0]) for each in self.options if (found := _NUMBER.match(each))}
        if len(set(numbers.values())) == len(self.options):
            return numbers
        return {each: float(place) for place, each in enumerate(self.options, 1)}

    @property
    def columns(self) -> list[Column]:
        if self.type == "yes_no":
            return [Column(self.name, "yes", SHARE)]
        if self.type == "number":
            return [Column(self.name, None, COUNT)]
        if self.type == "scale":
            return [Column(self.name, None, Bounds(min(self.steps.values()), max(self.steps.values())))]
        return [Column(f"{self.name}: {option}", option, SHARE) for option in self.options]

    def chosen_in(self, value: Value) -> list[str]:
        return list(value) if self.type == "multiple" else [str(value)]

    def slices_of(self, value: Value) -> list[str]:
        if self.type == "number":
            return [f"{_band(value)} {self.unit}".strip()]
        return self.chosen_in(value) or ["none of these"]

    def figure(self, column: Column, values: list[Value]) -> float:
        """One trajectory's, over its turns, so that a long one counts no more than a short one."""
        if column.option is not None:
            counted = [float(column.option in self.chosen_in(value)) for value in values]
        elif self.type == "scale":
            counted = list(map(self.steps.__getitem__, map(str, values)))
        else:
            counted = values
        return sum(counted) / len(counted)


def _band(number: float) -> str:
    """By its first digit, so that a slice means the same whatever else has been read."""
    if not (exact := Decimal(str(number))):
        return "0"
    width = Decimal(1).scaleb(exact.adjusted()).copy_sign(exact)
    start = exact.quantize(width, ROUND_DOWN)
    return f"{start:f} to {'under' if exact > 0 else 'over'} {(start + width).normalize():f}"


def start_of_band(band: str) -> float:
    return float(found[0]) if (found := re.match(r"-?[\d.]+", band)) else 0


class Rating(NamedTuple):
    """Of one trajectory, or of the case."""

    values: list[Value]
    # How many more of its turns or evidence have yet to settle.
    unsettled: int
    source: str | None


class Rated(NamedTuple):
    question: Asked
    # By run. One that has played the case is missing if the question does not apply to it.
    ratings: dict[int, Rating]


def own_ratings(case: CaseGold) -> dict[str, Rated]:
    """By the question's name. Remarks make no gold."""
    questions = {each.name: each for each in case.data.protocol.questions if each.type != "text"}
    if not questions:
        return {}
    found: dict[str, dict[int, list[tuple[Value, str | None]]]] = {n: defaultdict(list) for n in questions}
    for (name, _), label in case.labels.items():
        if name in questions and not _is_ruled_out(case, label):
            source = label.gold.provenance.value if label.gold.provenance else None
            for subject in label.subjects:
                run = subject.trajectory.run if subject.trajectory else OF_CASE
                found[name][run].append((label.gold.value, source))
    return {
        name: Rated(
            Asked(name, each.prompt, each.about, each.type, list(each.options), each.unit),
            {run: _rating(golds) for run, golds in found[name].items()},
        )
        for name, each in questions.items()
    }


def _is_ruled_out(case: CaseGold, label: Label) -> bool:
    """Whether it is a follow-up that the settled answer before it does not call for."""
    if label.applies:
        return False
    parent = case.labels.get(label.parent) if label.parent else None
    return not parent or parent.gold.state.settled or _is_ruled_out(case, parent)


def _rating(golds: list[tuple[Value, str | None]]) -> Rating:
    values = [value for value, source in golds if source]
    return Rating(values, len(golds) - len(values), weakest(source for _, source in golds if source))


def ratings_from_json(stated: Mapping[str, Value]) -> dict[str, Rated]:
    return {
        name: Rated(Asked(*question), {int(run): Rating(*each) for run, each in ratings.items()})
        for name, (question, ratings) in stated.items()
    }


def facet_values(rated: Rated, run: int) -> tuple[str, ...]:
    """The settled options or bands, of any turn or evidence."""
    rating = rated.ratings.get(run if rated.question.is_of_runs else OF_CASE)
    chosen = map(rated.question.slices_of, rating.values if rating else ())
    return tuple(dict.fromkeys(option for options in chosen for option in options))
