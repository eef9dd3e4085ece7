"""The figures of each run on the lead's own questions. It needs no Django.

They rest on settled answers alone, whatever the judge. Runs are compared on the cases that are settled for
all of them. A run with under half as many as the best-read run stands apart, so that a new run does not
empty the others' figures.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Any

from adjudication.results.metrics import CaseScores
from adjudication.results.own_ratings import Asked, Column, Rating
from adjudication.results.scores import RunInfo
from scoring.intervals import Bounds, bounded_mean

_NOT_APPLICABLE = Rating([], 0, None)


def questions_in(cases: Sequence[CaseScores]) -> list[Asked]:
    """Every case of a board is scored under the same protocol."""
    return [rated.question for rated in cases[0].own.values()] if cases else []


def ratings_of(run: RunInfo, cases: Sequence[CaseScores], name: str) -> dict[str, Rating]:
    """By case, for each of the run's trajectories."""
    return {
        case.case_id: case.own[name].ratings.get(run.number, _NOT_APPLICABLE)
        for case in cases
        if run.number in case.by_run and case.case_id not in run.failures
    }


def own_figures(runs: Sequence[RunInfo], cases: Sequence[CaseScores]) -> dict[int, dict[str, Any]]:
    """What each run's JSON gains, by its number. That is nothing unless the protocol asks about runs."""
    found: dict[int, dict[str, Any]] = {run.number: {} for run in runs}
    for question in (each for each in questions_in(cases) if each.is_of_runs):
        ratings = {run.number: ratings_of(run, cases, question.name) for run in runs}
        known = {
            number: {key for key, each in own.items() if each.values or not each.unsettled}
            for number, own in ratings.items()
        }
        most = max(map(len, known.values()), default=0)
        compared = {number for number, keys in known.items() if keys and 2 * len(keys) >= most}
        shared = set.intersection(*(known[number] for number in compared)) if compared else set()
        for number, own in ratings.items():
            on_shared = number in compared and bool(shared)
            counted = {key: own[key] for key in (shared if on_shared else known[number])}
            sources = Counter(each.source for each in counted.values() if each.source)
            found[number].setdefault("questions", {})[question.name] = {
                **question._asdict(),
                "columns": _columns(question, counted),
                "on_shared_cases": on_shared,
                "sources": dict(sorted(sources.items())),
                "settled": sum(len(each.values) for each in own.values()),
                "of": sum(len(each.values) + each.unsettled for each in own.values()),
                "on_own_cases": _columns(question, own),
            }
    return found


def _columns(question: Asked, ratings: Mapping[str, Rating]) -> dict[str, dict[str, Any]]:
    def estimate(column: Column) -> dict[str, Any]:
        figures = [question.figure(column, each.values) for each in ratings.values() if each.values]
        least, bounds = min(figures, default=0), column.bounds
        if least < bounds.low:
            # Then a number has no floor either.
            bounds = Bounds(2 * least - 1, bounds.high)
        return asdict(bounded_mean(figures, bounds))

    return {column.name: estimate(column) for column in question.columns}


def trajectory_figures(run: RunInfo, cases: Sequence[CaseScores]) -> dict[str, dict[str, float | None]]:
    """By column, and then by case."""
    return {
        column.name: {
            key: question.figure(column, each.values) if each.values else None
            for key, each in ratings_of(run, cases, question.name).items()
        }
        for question in questions_in(cases)
        if question.is_of_runs
        for column in question.columns
    }


def trajectory_words(run: RunInfo, cases: Sequence[CaseScores]) -> dict[str, list[str]]:
    """By case, what has settled for each question."""
    words: dict[str, list[str]] = {}
    for question in (each for each in questions_in(cases) if each.is_of_runs):
        for key, rating in ratings_of(run, cases, question.name).items():
            said = [
                f"{value:g} {question.unit}".strip()
                if question.type == "number"
                else ", ".join(question.chosen_in(value)) or "none"
                for value in rating.values
            ]
            words.setdefault(key, []).append("; ".join(said) or ("–" if rating.unsettled else "not asked"))
    return words
