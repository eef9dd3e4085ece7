"""A case's scores as JSON, and back to the last bit. It needs no Django.

Validating them would take longer than the page that shows them, and would turn a count of 3 into 3.0.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import fields
from functools import cache, cached_property
from typing import Any, overload

from pydantic_core import from_json, to_json

from adjudication.results.metrics import (
    CaseScores,
    Facets,
    ImpressionScore,
    MetricSet,
    Sampled,
    SampleValues,
    Tally,
    TrajectoryScore,
)
from adjudication.results.own_ratings import ratings_from_json


def case_to_json(case: CaseScores) -> str:
    """Of a whole case, and not of a slice. It is one line."""
    own = {
        name: getattr(case, name)
        for name in ("case_id", "is_settled", "references", "published", "impressions", "own")
    }
    by_run = {run: _stated(score) for run, score in case.by_run.items()}
    return to_json([own, case.facets, by_run, case.if_failed and _stated(case.if_failed)]).decode()


def case_from_json(text: str, metric_set: MetricSet) -> CaseScores:
    (own, facets, by_run, if_failed), score_type = from_json(text), metric_set.score_type
    return CaseScores(
        **own
        | {
            "impressions": list(map(ImpressionScore._make, own["impressions"])),
            "references": Counter(own["references"]),
            "own": ratings_from_json(own["own"]),
        },
        metric_set=metric_set,
        facets=_facets(facets),
        by_run={int(run): _score(score, score_type) for run, score in by_run.items()},
        if_failed=if_failed and _score(if_failed, score_type),
    )


class CasesInJson(Sequence[CaseScores]):
    """They are read when first needed, which a page whose figures are all stored never does."""

    def __init__(self, lines: Sequence[str], metric_set: MetricSet) -> None:
        self._lines, self._metric_set = lines, metric_set

    @cached_property
    def _cases(self) -> list[CaseScores]:
        return [case_from_json(line, self._metric_set) for line in self._lines]

    def __len__(self) -> int:
        return len(self._lines)

    def __iter__(self) -> Iterator[CaseScores]:
        return iter(self._cases)

    @overload
    def __getitem__(self, place: int) -> CaseScores: ...
    @overload
    def __getitem__(self, place: slice) -> Sequence[CaseScores]: ...
    def __getitem__(self, place: int | slice) -> CaseScores | Sequence[CaseScores]:
        return self._cases[place]


def _stated(score: TrajectoryScore) -> dict[str, object]:
    """Most fields have their defaults, and are quicker to read when left out."""
    score_type: type = type(score)
    values = ((name, getattr(score, name), default) for name, default in _defaults(score_type))
    return {name: value for name, value, default in values if value is not default}


@cache
def _defaults(score_type: type[TrajectoryScore]) -> list[tuple[str, object]]:
    return [(each.name, each.default) for each in fields(score_type)]


def _score(stated: dict[str, Any], score_type: type[TrajectoryScore]) -> TrajectoryScore:
    stated["mix"] = Counter(stated["mix"])
    if tallies := stated.get("tallies"):
        stated["tallies"] = [
            Tally(metric, count, of, source, _facets(facets), unjudged)
            for metric, count, of, source, facets, unjudged in tallies
        ]
    if sample := stated.get("sample"):
        by_judge = {judge: SampleValues(**values) for judge, values in sample.pop("by_judge").items()}
        stated["sample"] = Sampled(**sample, by_judge=by_judge)
    return score_type(**stated)


def _facets(given: dict[str, list[str]]) -> Facets:
    return {name: tuple(values) for name, values in given.items()}
