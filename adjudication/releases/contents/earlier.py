"""How formats 1 and 2 derived what has changed since, to the last bit.

What only one kind needs is in its ``EarlierFormat``.
"""

import math
import re
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import asdict, replace
from functools import cached_property, lru_cache
from itertools import combinations
from statistics import fmean
from typing import Any

import numpy as np
from numpy.typing import NDArray

from adjudication.gold.agreement import AgreementTally, Comparison, RepeatTally, confirms
from adjudication.gold.case_data import CaseData
from adjudication.gold.questions import QuestionKind
from adjudication.releases.contents.spec import EarlierFormat
from adjudication.results.leaderboard import Board
from adjudication.results.metrics import Total
from adjudication.results.samples import scored_by
from adjudication.results.scores import RunInfo, is_withheld
from cases.benchmark_types import BenchmarkType
from scoring.agreement import (
    NOT_RATED,
    UNDEFINED,
    Agreement,
    Coefficient,
    Integers,
    Item,
    PairAgreement,
    RatingTable,
)
from scoring.intervals import NO_ESTIMATE, Estimate
from scoring.sampling import settled_start, t_critical

Floats = NDArray[np.float64]
_SMALL = 300_000

_GROUPS_PER_BLOCK = 512

_ADDED_SINCE = ("own_failures", "missing", "scorable", "errors")

_UNUSABLE = re.compile(
    r"Turn \d+ had \d+ unusable replies\. (?!.*(cut off at the limit|content filter))", re.S
)


def _resample_counts(n: int, seed: int, draws: int) -> NDArray[np.uint16]:
    """How often each of n cases (the columns) is picked in each draw (the rows). Shared, so read-only."""
    return (_small_counts if n * draws <= _SMALL else _large_counts)(n, seed, draws)


def _counts(n: int, seed: int, draws: int) -> NDArray[np.uint16]:
    if draws < 1:
        raise ValueError("A bootstrap needs at least one draw.")
    # NumPy promises that RandomState's stream never changes, and makes no such promise for Generator.
    generator = np.random.RandomState(seed % 2**32)
    counts = np.empty((draws, n), dtype=np.uint16)
    for draw in counts:
        draw[:] = np.bincount(generator.randint(n, size=n, dtype=np.int64), minlength=n)
    counts.flags.writeable = False
    return counts


# Fewer large ones are kept, since two thousand cases take 4 MB for each n.
_small_counts, _large_counts = lru_cache(maxsize=128)(_counts), lru_cache(maxsize=8)(_counts)


def _percentile_interval(statistics: Floats) -> tuple[float, float]:
    """The 2.5th and 97.5th percentiles, interpolated here so that NumPy's rounding cannot move them."""
    ordered = np.sort(statistics)

    def percentile(share: float) -> float:
        position = share * (len(ordered) - 1)
        below, above = float(ordered[math.floor(position)]), float(ordered[math.ceil(position)])
        return below + (above - below) * (position % 1)

    return percentile(0.025), percentile(0.975)


def _summarise(items: Sequence[Item], ordinal: bool, categories: Sequence[Hashable] | None) -> Agreement:
    table = RatingTable.of(items, ordinal=ordinal, categories=categories)
    pairs = []
    for first, second in combinations(table.readers, 2):
        pair = table.shared_by(first, second)
        if len(pair.codes):
            kappas = _pair_kappa(pair, _weights(pair), quadratic=ordinal)
            pairs.append(PairAgreement(first, second, len(pair.codes), _coefficient(kappas)))
    panel = _Coefficients(table, _weights(table))
    return Agreement(
        n=len(table.codes),
        percent=_coefficient(panel.percent),
        alpha=_coefficient(panel.ordinal_alpha() if ordinal else panel.nominal_alpha()),
        fleiss=_coefficient(panel.fleiss()),
        ac1=_coefficient(panel.ac1()),
        pairs=tuple(pairs),
    )


def _weights(table: RatingTable) -> Floats:
    """The data as they are, then the resamples. One case gives none: they would all be the same."""
    as_observed = np.ones((1, table.case_count))
    if table.case_count < 2:
        return as_observed
    return np.vstack([as_observed, _resample_counts(table.case_count, 0, 1000)])


def _coefficient(results: Floats) -> Coefficient:
    """A resample in which every rating is the same has no kappa or alpha, and is left out."""
    value, resampled = float(results[0]), results[1:]
    if np.isnan(value):
        return Coefficient(None, None, None)
    defined = resampled[~np.isnan(resampled)]
    if not len(defined):
        return Coefficient(value, None, None)
    return Coefficient(value, *_percentile_interval(defined))


class _Coefficients:
    """Of all readers together. `weights` has a row per resample and a column per case. NaN is undefined."""

    def __init__(self, table: RatingTable, weights: Floats) -> None:
        self._table, self._weights = table, weights
        is_rated = table.codes != NOT_RATED
        self._rating_rows = np.nonzero(is_rated)[0]
        self._rating_codes = table.codes[is_rated]
        self._raters = is_rated.sum(axis=1)
        # Shares are counted in whole multiples of 1/unit, since whole numbers add up alike in any order.
        self._unit = float(math.lcm(*(int(m) * (int(m) - 1) for m in np.unique(self._raters))))
        self._item_count = _totals(weights, table.cases, np.ones(len(table.cases)))
        self._rating_count = _totals(weights, table.cases, self._raters)

    @cached_property
    def percent(self) -> Floats:
        agreeing = _totals(self._weights, self._table.cases, self._item_agreement)
        return _ratio(agreeing, self._unit * self._item_count)

    def nominal_alpha(self) -> Floats:
        disagreeing = self._raters * (self._unit - self._item_agreement)
        observed = _totals(self._weights, self._table.cases, disagreeing) / self._unit
        return 1 - _ratio((self._rating_count - 1) * observed, self._unequal_rating_pairs)

    def ordinal_alpha(self) -> Floats:
        """The distance between two grades is that between their mid-ranks among all ratings."""
        table, size = self._table, self._table.scale_size
        if size < 2 or not len(table.codes):
            return np.full(len(self._weights), np.nan)
        counts = np.hstack(list(self._category_totals(np.ones(len(self._rating_rows)))))
        ranks = counts.cumsum(axis=1) - counts / 2 - self._rating_count[:, None] / 2

        rows, steps = [], []
        for first, second in combinations(table.codes.T, 2):
            lower, higher = np.minimum(first, second), np.maximum(first, second)
            differing = np.flatnonzero((lower != NOT_RATED) & (lower != higher))
            rows.append(differing)
            steps.append(lower[differing] * size + higher[differing])
        row = np.concatenate(rows)
        kinds, kind = np.unique(np.concatenate(steps), return_inverse=True)
        amounts = self._unit / (self._raters[row] - 1)
        blocks = _group_totals(self._weights, table.cases[row], kind, amounts, len(kinds))
        coincidences = np.hstack([np.empty((len(counts), 0)), *blocks])

        distances = (ranks[:, kinds // size] - ranks[:, kinds % size]) ** 2
        observed = (coincidences * distances).sum(axis=1) / self._unit
        # The ranks are centred, so this is the summed distance over all pairs of ratings.
        expected = self._rating_count * (counts * ranks**2).sum(axis=1)
        return 1 - _ratio((self._rating_count - 1) * observed, expected)

    def fleiss(self) -> Floats:
        room = np.where(self._unequal_rating_pairs > 0, 1 - self._chance_agreement, 0)
        return _ratio(self.percent - self._chance_agreement, room)

    def ac1(self) -> Floats:
        if self._table.scale_size < 2:
            return np.full(len(self._weights), np.nan)
        chance = (1 - self._chance_agreement) / (self._table.scale_size - 1)
        return _ratio(self.percent - chance, 1 - chance)

    @cached_property
    def _item_agreement(self) -> Floats:
        """Each item's share of agreeing reader pairs, times the unit."""
        size = max(self._table.scale_size, 1)
        cells, counts = np.unique(self._rating_rows * size + self._rating_codes, return_counts=True)
        agreeing = np.bincount(cells // size, weights=counts * (counts - 1), minlength=len(self._raters))
        return np.asarray(agreeing * (self._unit / (self._raters * (self._raters - 1))))

    @cached_property
    def _unequal_rating_pairs(self) -> Floats:
        return self._rating_count**2 - self._squared_category_totals(np.ones(len(self._rating_rows)))

    @cached_property
    def _chance_agreement(self) -> Floats:
        squares = self._squared_category_totals(self._unit / self._raters[self._rating_rows])
        return _ratio(squares, (self._unit * self._item_count) ** 2)

    def _squared_category_totals(self, amounts: Floats) -> Floats:
        squares = np.zeros(len(self._weights))
        for block in self._category_totals(amounts):
            squares += (block**2).sum(axis=1)
        return squares

    def _category_totals(self, amounts: Floats) -> Iterator[Floats]:
        cases = self._table.cases[self._rating_rows]
        return _group_totals(self._weights, cases, self._rating_codes, amounts, self._table.scale_size)


def _pair_kappa(pair: RatingTable, weights: Floats, *, quadratic: bool) -> Floats:
    """Cohen's kappa of a two-reader table: 1 - observed / expected disagreement."""
    first, second = pair.codes.T
    n = _totals(weights, pair.cases, np.ones(len(first)))
    if quadratic:
        observed = _totals(weights, pair.cases, (first - second) ** 2)
        products = _totals(weights, pair.cases, first) * _totals(weights, pair.cases, second)
        return 1 - _ratio(n * observed, n * _totals(weights, pair.cases, first**2 + second**2) - 2 * products)

    expected = n**2
    common = np.intersect1d(first, second)
    margins = (
        _group_totals(
            weights, pair.cases, np.searchsorted(common, codes), np.isin(codes, common), len(common)
        )
        for codes in (first, second)
    )
    for of_first, of_second in zip(*margins, strict=True):
        expected -= (of_first * of_second).sum(axis=1)
    return 1 - _ratio(n * _totals(weights, pair.cases, first != second), expected)


def _ratio(numerator: Floats, denominator: Floats) -> Floats:
    return numerator / np.where(denominator > 0, denominator, np.nan)


def _totals(weights: Floats, cases: Integers, amounts: NDArray[Any]) -> Floats:
    """The sum of the amounts under each row of `weights`, which has a column per case."""
    return weights @ np.bincount(cases, weights=amounts, minlength=weights.shape[1])


def _group_totals(
    weights: Floats, cases: Integers, groups: Integers, amounts: NDArray[Any], group_count: int
) -> Iterator[Floats]:
    """Like `totals`, with a column per group. Free text makes many groups, so they come in blocks."""
    case_count = weights.shape[1]
    for start in range(0, group_count, _GROUPS_PER_BLOCK):
        width = min(_GROUPS_PER_BLOCK, group_count - start)
        inside = (groups >= start) & (groups < start + width)
        cells = cases[inside] * width + groups[inside] - start
        per_case = np.bincount(cells, weights=amounts[inside], minlength=case_count * width)
        yield weights @ per_case.reshape(case_count, width)


class EarlierAgreement(AgreementTally):
    """Each distinct answer was a category of its own."""

    def _measured(self, kind: QuestionKind) -> tuple[Agreement, dict[str, Coefficient]]:
        found = _verbatim(kind, self._questions[kind.name])
        return found, {name: getattr(found, name) for name in ("percent", "alpha", "fleiss", "ac1")}


class EarlierRepeats(RepeatTally):
    def document(self) -> list[dict[str, Any]]:
        rows = []
        for reader, kind, questions in self._in_order():
            found = _verbatim(kind, questions)
            kappa = found.pairs[0].kappa if found.pairs else UNDEFINED
            figures = {"percent": asdict(found.percent), "kappa": asdict(kappa)}
            rows.append({"reader": reader, "kind": kind.name, "n": len(questions), **figures})
        return rows


def _verbatim(kind: QuestionKind, questions: Sequence[Comparison]) -> Agreement:
    items = [item for question in questions for item in question.verbatim]
    return _summarise(items, kind.value_type.ordinal, kind.value_type.categories())


def with_confirmations(case_data: CaseData) -> CaseData:
    """For importing. These formats do not say what a reader was shown, so the release's proposal serves."""
    kinds = {kind.name: kind for kind in case_data.record.benchmark.questions}
    answers = (
        each._replace(confirms=confirms(kinds[each.kind], case_data.record, each.subject, each.value))
        for each in case_data.answers
    )
    return replace(case_data, answers=tuple(answers))


def earlier_summaries(earlier: EarlierFormat, board: Board) -> list[dict[str, Any]]:
    """Without ranks, with percentile bootstraps and an unbounded correction."""

    def as_then(run: RunInfo) -> RunInfo:
        wrong = frozenset(run.failures if earlier.failures_were_wrong else ())
        return run.model_copy(update={"own_failures": wrong})

    return [_summary(board, as_then(run)) for run in board.runs]


def _summary(board: Board, run: RunInfo) -> dict[str, Any]:
    summary, scores = board.summary(run), run.scores_in(board.cases)
    if sample := summary.get("sample"):
        played = run.for_sample(scores)[0]
        automatic, physicians = scored_by(played, sample["judge"]), scored_by(played, "physicians")
        for name, figures in sample["metrics"].items():
            figures |= asdict(_corrected(automatic.values[name], physicians.values[name], sample["drawn"]))
    for name, figures in summary["metrics"].items():
        if not is_withheld(board.metric_set, run, scores, board.judge, name):
            figures |= asdict(_estimate([board.metric_set.total(score, name) for score in scores.values()]))
        elif (
            board.judge == "physicians" and sample and sample["metrics"].get(name, {}).get("low") is not None
        ):
            figures |= sample["metrics"][name]
    return {name: value for name, value in summary.items() if name not in _ADDED_SINCE}


def _estimate(pairs: Sequence[Total]) -> Estimate:
    if not (defined := sorted(pair for pair in pairs if pair[1])):
        return NO_ESTIMATE
    counts = np.array(defined, dtype=np.float64)
    sums = np.einsum("dc,ck->dk", _resample_counts(len(defined), 0, 1000), counts)
    mean = math.fsum(counts[:, 0]) / math.fsum(counts[:, 1])
    return Estimate(mean, *_percentile_interval(sums[:, 0] / sums[:, 1]), len(defined))


def _corrected(automatic: Mapping[str, float], physician: Mapping[str, float], drawn: list[str]) -> Estimate:
    sample = settled_start(automatic, physician, drawn)
    if not (n := len(sample)):
        return NO_ESTIMATE
    differences = np.array([physician[key] - automatic[key] for key in sample])
    mean = fmean(automatic.values()) + float(differences.mean())
    if n == len(automatic):
        return Estimate(mean, mean, mean, n)
    if n == 1:
        return Estimate(mean, None, None, n)
    variance = (1 - n / len(automatic)) * (differences.var(ddof=1) + 2 / n) / n
    half_width = t_critical(n - 1) * math.sqrt(variance)
    return Estimate(mean, mean - half_width, mean + half_width, n)


def with_own_failures(run: dict[str, Any], benchmark: BenchmarkType) -> dict[str, Any]:
    """A line of runs.jsonl. A public release has no errors' texts, so only a sheet's failures can be told."""
    if "own_failures" in run or not (earlier := benchmark.release.earlier_format):
        return run
    settings = run["settings"]
    is_sheet = not settings.get("player") and settings.get("setting", "") == earlier.sheet_setting
    own = [key for key, error in run["failures"].items() if is_sheet or _UNUSABLE.match(error)]
    return {"own_failures": own} | run
