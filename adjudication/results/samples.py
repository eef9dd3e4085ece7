"""A run's scores, corrected by physicians' reading of a random sample. It needs no Django.

A share that is pooled over cases is corrected by its count alone, since what it is out of is known for the
whole run. One case can then move it by as much as its size, and the interval allows for that.
"""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np

from adjudication.gold.case_data import TrajectoryData
from adjudication.gold.labels import CaseGold
from adjudication.judges.verdicts import automatic_judges
from adjudication.results.metrics import MetricSet, Sampled, Total, TrajectoryScore
from scoring.intervals import Bounds, Estimate, typical_size
from scoring.judge_names import is_automatic, is_named
from scoring.plans import Plan, drawn_order
from scoring.sampling import FIRST_LOOK, corrected_score, settled_start, size_needed

# By case id.
SampledRun = Mapping[str, Sampled]


@dataclass(frozen=True)
class RunValues:
    """One judge's values for a whole run."""

    judge: str
    # By metric and case.
    values: dict[str, dict[str, float]]
    # The metrics for which some trajectory lacks a grade, and those for which some has only a stand-in.
    incomplete: set[str]
    with_stand_ins: set[str]


def for_sample(metric_set: MetricSet, case: CaseGold, trajectory: TrajectoryData[Any], judge: str) -> Sampled:
    names = metric_set.correction.metrics[case.data.depth_of(trajectory)] if metric_set.correction else ()
    available = [name for name in automatic_judges(case, "best") if name in trajectory.verdicts]
    automatic = {judge} if is_automatic(judge) else {*available, "rules"}
    by_judge = {
        by: metric_set.sample_values(case, trajectory, by, names) for by in ("physicians", *automatic)
    }
    return Sampled(names, available, by_judge)


def sample_report(
    metric_set: MetricSet, played: SampledRun, failed: Collection[TrajectoryScore], plan: Plan, judge: str
) -> dict[str, Any] | None:
    """None unless a sample of the run has been drawn. ``failed`` has the model's own failures."""
    if plan.seed is None or not played:
        return None
    automatic, physicians = _automatic(played, judge), scored_by(played, "physicians")
    # A trajectory beyond the sample that happens to be graded is not a random one.
    drawn = drawn_order(plan.seed, played)[: plan.reach]
    metrics = {}
    for name, values in automatic.values.items():
        if name not in automatic.incomplete and (sizes := _sizes(played, name, values)):
            known, bounds = _known(metric_set, failed, name), metric_set.term(name).bounds
            estimate = corrected_share(values, physicians.values[name], drawn, sizes, bounds, known)
            # The estimator takes every unread case to be open, and so can stray where few are.
            if any(name in played[case_id].by_judge["physicians"].exact for case_id in values):
                estimate = _within(estimate, _possible(played, name, values, bounds, known))
            metrics[name] = asdict(estimate) | {
                "of": len(values) + len(known),
                "uncorrected": None if name in automatic.with_stand_ins else _share(values, sizes, known),
            }
    return {"judge": automatic.judge, "seed": plan.seed, "drawn": drawn, "metrics": metrics}


def automatic_figure(
    metric_set: MetricSet, played: SampledRun, failed: Collection[TrajectoryScore], judge: str, metric: str
) -> float:
    """What a report's figure corrects. It may rest on stand-ins, so it is never shown."""
    values = scored_by(played, judge).values[metric]
    return _share(values, _sizes(played, metric, values), _known(metric_set, failed, metric))


def corrected_share(
    automatic: Mapping[str, float],
    physician: Mapping[str, float],
    drawn: Sequence[str],
    sizes: Sequence[int],
    bounds: Bounds,
    known: Sequence[Total] = (),
) -> Estimate:
    """``sizes`` is what each trajectory's value is out of. ``known`` has the cases that need no reading."""
    typical = typical_size(np.array(sizes, dtype=np.float64))
    each = corrected_score(automatic, physician, drawn, Bounds(bounds.low * typical, bounds.high * typical))
    if each.n == 1:
        each = replace(each, low=None, high=None)
    if not known and set(sizes) == {1}:
        return each
    counted, whole = sum(count for count, _ in known), sum(sizes) + sum(of for _, of in known)

    def pooled(value: float | None) -> float | None:
        return None if value is None else bounds.clip((value * len(sizes) + counted) / whole)

    return Estimate(pooled(each.mean), pooled(each.low), pooled(each.high), each.n)


def size_for(metric_set: MetricSet, played: SampledRun, seed: int, half_width: float) -> int:
    """How many of the drawn order to open, for intervals no wider than this."""
    needed = [FIRST_LOOK]
    if played and metric_set.correction:
        automatic, physicians = _automatic(played, "best").values, scored_by(played, "physicians").values
        for name in metric_set.correction.watched:
            if sizes := _sizes(played, name, automatic[name]):
                drawn, bounds = drawn_order(seed, automatic[name]), metric_set.term(name).bounds
                needed.append(share_size(automatic[name], physicians[name], drawn, sizes, bounds, half_width))
    return max(needed)


def share_size(
    automatic: Mapping[str, float],
    physician: Mapping[str, float],
    drawn: Sequence[str],
    sizes: Sequence[int],
    bounds: Bounds,
    half_width: float,
) -> int:
    """How many to open, for ``corrected_share`` to be that narrow."""
    span = (bounds.high - bounds.low) * typical_size(np.array(sizes, dtype=np.float64))
    differences = np.array(
        [physician[key] - automatic[key] for key in settled_start(automatic, physician, drawn)]
    )
    return int(size_needed(differences / span, len(sizes), half_width * (sum(sizes) / len(sizes)) / span))


def sure_answers(case: CaseGold[Any], trajectory: TrajectoryData[Any, Any]) -> set[tuple[str, str]]:
    """By kind and subject: the fallback judge's, or else the language model's and then the rules'."""
    chosen = case.data.protocol.fallback_judge or ""
    judges = [chosen] if chosen == "rules" or is_named(chosen) else ["rules", "llm"]
    is_sure = {
        (remark.kind, remark.subject): remark.sure
        for name in judges
        if name in trajectory.verdicts
        for remark in trajectory.verdicts[name].remarks
    }
    return {answer for answer, sure in is_sure.items() if sure}


def scored_by(played: SampledRun, judge: str) -> RunValues:
    scored = RunValues(judge, {name: {} for name in next(iter(played.values())).metrics}, set(), set())
    for case_id, each in played.items():
        own = each.by_judge[judge]
        for name, value in own.values.items():
            scored.values[name][case_id] = value
        scored.incomplete.update(own.lacking)
        scored.with_stand_ins.update(own.stand_ins)
    return scored


def _automatic(played: SampledRun, judge: str) -> RunValues:
    """One judge for the whole run, and never `best`, whose grades have learnt from the sample."""
    if not is_automatic(judge):
        for name in next(iter(played.values())).available:
            is_there = all(name in each.available for each in played.values())
            if is_there and not (scored := scored_by(played, name)).incomplete:
                return scored
        judge = "rules"
    return scored_by(played, judge)


def _sizes(played: SampledRun, metric: str, cases: Collection[str]) -> list[int]:
    """Empty if there is nothing to estimate: the metric is undefined, or needs no reader in any of them."""
    own = [played[case_id].by_judge["physicians"] for case_id in cases]
    sizes = [each.sizes.get(metric, 1) for each in own]
    return (
        sizes if any(size and metric not in each.exact for size, each in zip(sizes, own, strict=True)) else []
    )


def _possible(
    played: SampledRun, metric: str, cases: Collection[str], bounds: Bounds, known: Sequence[Total]
) -> Bounds:
    """The least and the most that the run's figure can be, however its unsettled cases are read."""
    own = {case_id: played[case_id].by_judge["physicians"] for case_id in cases}
    sizes = {case_id: each.sizes.get(metric, 1) for case_id, each in own.items()}

    def if_the_rest_are(end: float) -> float:
        values = {case_id: each.values.get(metric, end * sizes[case_id]) for case_id, each in own.items()}
        return _share(values, list(sizes.values()), known)

    return Bounds(if_the_rest_are(bounds.low), if_the_rest_are(bounds.high))


def _within(estimate: Estimate, possible: Bounds) -> Estimate:
    mean, low, high = (
        None if each is None else possible.clip(each) for each in (estimate.mean, estimate.low, estimate.high)
    )
    return Estimate(mean, low, high, estimate.n)


def _known(metric_set: MetricSet, failed: Collection[TrajectoryScore], metric: str) -> list[Total]:
    return [total for total in (metric_set.total(score, metric) for score in failed) if total[1]]


def _share(values: Mapping[str, float], sizes: Sequence[int], known: Sequence[Total]) -> float:
    counted = math.fsum([*values.values(), *(count for count, _ in known)])
    return counted / (sum(sizes) + sum(of for _, of in known))
