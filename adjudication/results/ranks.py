"""Which runs are ranked, and in what order. It is plain Python, so that a release needs no database."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from adjudication.results.case_scores import CaseScores, TrajectoryScore
from adjudication.results.metrics import total
from adjudication.results.scores import RunInfo, is_withheld, sample_of, summarise_run
from scoring.wording import count_of

Summary = Mapping[str, Any]
Scores = Mapping[str, TrajectoryScore]
# Of the cases that could be scored.
LEAST_PERCENT = 90
# Means that differ only by the order of their sums are tied.
_DIGITS = 9
_REASONS = {"ungraded": "not graded in full", "no_shared_case": "no case that all runs have"}


@dataclass(frozen=True)
class _Entrant:
    run: RunInfo
    # The cases that it has a figure for.
    scores: Scores
    # Its sample's report, if it is ranked by the corrected score.
    sample: Summary | None


def ranked_summaries(
    runs: Sequence[RunInfo], cases: Sequence[CaseScores], judge: str, metrics: Sequence[str] | None = None
) -> list[dict[str, Any]]:
    """Each run's summary with its rank, in the order given."""
    ranks = ranks_of(runs, cases, judge)
    return [summarise_run(run, cases, judge, metrics) | ranks[run.number] for run in runs]


def ranks_of(runs: Sequence[RunInfo], cases: Sequence[CaseScores], judge: str) -> dict[int, dict[str, Any]]:
    """By the run's number: its rank and the figure behind it, or why it has none."""
    scorable = {run.number: run.scorable(cases) for run in runs}
    scores = {run.number: run.scores_in(scorable[run.number]) for run in runs}
    # A slice of questions has no figure for whole cases. A later metric breaks ties.
    names = [
        name
        for name in ((runs[0].scheme.lead, *runs[0].scheme.question_metrics) if runs else ())
        if any(score.metrics[name] is not None for each in scores.values() for score in each.values())
    ]
    found: dict[int, dict[str, Any]] = {}
    entrants = []
    for run in runs:
        own, of = scores[run.number], len(scorable[run.number])
        entrant = _entrant(run, own, judge, (names or [run.scheme.lead])[0])
        if is_enough(len(entrant.scores), of):
            entrants.append(entrant)
            reason = "no_shared_case"
        else:
            reason = "ungraded" if is_enough(len(own), of) else "coverage"
        found[run.number] = {"rank": None, "ranked_on": None, "not_ranked": reason}
    if not entrants or not (shared := set.intersection(*(set(each.scores) for each in entrants))):
        return found

    figures = [[_figure(each, shared, name) for name in names] for each in entrants]
    rounded = [[round(figure, _DIGITS) for figure in each] for each in figures]
    for entrant, figure, mine in zip(entrants, figures, rounded, strict=True):
        basis = {"metric": names[0], "mean": figure[0], "n": len(shared), "corrected": bool(entrant.sample)}
        rank = 1 + sum(other > mine for other in rounded)
        found[entrant.run.number] = {"rank": rank, "ranked_on": basis, "not_ranked": None}
    return found


def is_enough(count: int, scorable: int) -> bool:
    return count > 0 and 100 * count >= LEAST_PERCENT * scorable


def _entrant(run: RunInfo, scores: Scores, judge: str, metric: str) -> _Entrant:
    sample = sample_of(run, scores, judge)
    if sample and sample["metrics"].get(metric, {}).get("mean") is not None:
        graded = (each.sample.by_judge["physicians"].values for each in scores.values() if each.sample)
        # Once physicians have graded every case, their mean is the very figure that the sample estimates.
        if judge not in ("best", "physicians") or not all(metric in values for values in graded):
            return _Entrant(run, scores, sample)
    if is_withheld(run, scores, judge, metric):
        return _Entrant(run, {}, None)
    return _Entrant(
        run, {key: each for key, each in scores.items() if each.metrics[metric] is not None}, None
    )


def _figure(entrant: _Entrant, shared: set[str], metric: str) -> float:
    run, scores = entrant.run, {key: each for key, each in entrant.scores.items() if key in shared}
    if sample := entrant.sample:
        played = [key for key, each in entrant.scores.items() if each.sample]
        whole = sample["metrics"][metric]
        report = sample_of(run.within(played, shared), scores, sample["judge"])
        if not report:
            return 0.0
        if (part := report["metrics"][metric])["mean"] is not None:
            return float(part["mean"])
        # Too little of the sample is among the shared cases, so all of it gives the correction.
        return run.bounds(metric).clip(part["uncorrected"] + whole["mean"] - whole["uncorrected"])
    if run.scheme.count:
        count, of = total((tally for each in scores.values() for tally in each.tallies), metric)
        return count / of
    return math.fsum(each.metrics[metric] or 0 for each in scores.values()) / len(scores)


def in_rank_order(summaries: Iterable[Summary]) -> list[Summary]:
    """Those without a rank come last, by their coverage, since their scores do not compare."""
    return sorted(summaries, key=lambda run: (run["rank"] or math.inf, 0 if run["rank"] else run["missing"]))


def coverage_of(run: Summary) -> str:
    return f"{run['scorable'] - run['missing']:,} of {count_of(run['scorable'], 'case')}"


def why_not_ranked(run: Summary) -> str:
    """Its coverage, and any other reason. Empty for a run that has a rank."""
    return "" if run["rank"] else ", ".join(filter(None, (coverage_of(run), _REASONS.get(run["not_ranked"]))))


def how_ranked(runs: Sequence[Summary]) -> str:
    if not (bases := [run["ranked_on"] for run in runs if run["rank"]]):
        return ""
    corrected = ", corrected by a sample where there is one," * any(each["corrected"] for each in bases)
    metric, cases = bases[0]["metric"], count_of(bases[0]["n"], "case")
    return f"Ranked by {metric}{corrected} on the {cases} that all ranked runs have."
