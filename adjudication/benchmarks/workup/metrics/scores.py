"""Scoring workups under a judge. Each metric is a mean over trajectories."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from functools import lru_cache
from typing import Any

from adjudication.benchmarks.workup.judges import Grader, Grades, Judged, answers_to_judge
from adjudication.benchmarks.workup.metrics.pointing import (
    S_POINT,
    Pointing,
    compare_points,
    has_diffuse_disease,
    pointing_of,
    range_of_points,
)
from adjudication.benchmarks.workup.metrics.reliability import reliability_bins
from adjudication.benchmarks.workup.metrics.trajectory import (
    HEADLINE,
    METRIC_NAMES,
    OUTCOMES,
    Belief,
    EvidenceGold,
    Meter,
    Workup,
    as_workup,
    evidence_gold,
    reaches,
    to_horizon,
    trajectory_metrics,
)
from adjudication.benchmarks.workup.questions import trajectory as kinds
from adjudication.benchmarks.workup.questions.point import POINT_HIT, image_of, point_subject
from adjudication.benchmarks.workup.records import WorkupCase, WorkupTrajectory
from adjudication.gold.case_data import TrajectoryData
from adjudication.gold.labels import CaseGold
from adjudication.judges.verdicts import UNGRADED, weakest
from adjudication.results.metrics import (
    CUTOFF,
    CaseScores,
    Correction,
    Exclusion,
    Facets,
    MetricSet,
    SampleValues,
    Term,
    Total,
    TrajectoryScore,
    in_order,
)
from adjudication.results.samples import sure_answers
from adjudication.trajectories.records import FINAL_ANSWER, RunSettings
from scoring.gold import Provenance
from scoring.intervals import (
    COUNT,
    SHARE,
    SIGNED,
    Bounds,
    Estimate,
    bounded_mean,
    mean_difference,
)
from scoring.text import normalise

_Case = CaseGold[WorkupCase]
_Trajectory = TrajectoryData[WorkupTrajectory, WorkupCase]
_MATCH = "request_match"
# A facet by which nothing is sliced. It tells what a failure scores.
_DIFFUSE = "diffuse"
# The headline metrics that rest on grades.
_GRADED = ("S_dx", "S_loc", "S_ddx", "S_traj", "S_conf")

_HEADLINE_TERMS = (
    Term("S_dx", "Diagnosis", "The final diagnosis grade, out of 1"),
    Term("S_loc", "Location", "The final location grade, out of 1"),
    Term("S_ddx", "Final list", "The grade of the final differential, out of 1"),
    Term("S_ER", "Essential recall", "The share of essential evidence that was requested"),
    Term(
        "B_opt",
        "Optional burden",
        "The share of revealed evidence that was not essential",
        lower_is_better=True,
    ),
    Term("B_inv", "Invalid requests", "The share of requests that matched nothing", lower_is_better=True),
    Term("S_order", "Order", "The share of pairs requested in gold order"),
    Term("S_traj", "Trajectory", "The mean grade of the leading diagnosis over the turns"),
    Term(
        "S_conf",
        "Confidence",
        "Final probability on acceptable diagnoses, less that on others; from −1 to 1",
        bounds=SIGNED,
    ),
)


OUTCOME_TERMS = (
    Term("supported_diagnosis", "Supported diagnosis", "Right, having seen all the essential evidence"),
    Term("unsupported_guess", "Unsupported guess", "Right, without all the essential evidence"),
    Term(
        "premature_closure",
        "Premature closure",
        "Wrong, and chose to stop without all the essential evidence",
    ),
    Term("failed_with_evidence", "Failed with the evidence", "Wrong, having seen all the essential evidence"),
    Term("out_of_budget", "Out of budget", "Wrong, and forced to stop without all the essential evidence"),
)
_OTHER_TITLES = {
    "S_traj_dx_actual": "Leading diagnosis, over the turns taken",
    "S_traj_conf_actual": "Confidence, over the turns taken",
    "S_traj_conf_Tmax": "Confidence, over all turns allowed",
    "p_max": "Probability of the final diagnosis",
    "Brier_top1": "Brier score of the final diagnosis",
    "time_to_hit4": "First turn that lists the right diagnosis",
    "time_to_diagnostic_guess": "First turn that leads with an acceptable diagnosis",
    "time_to_clinically_acceptable_diagnosis": "First such turn with all the essential evidence",
    "num_requests": "Requests",
    "num_turns": "Turns",
    "S_ER_any": "Essential recall, where either of two series is enough",
    "unnecessary_rate": "Share of revealed evidence that was unnecessary",
    "cost": "Cost of the revealed evidence",
    **{term.name: term.title for term in OUTCOME_TERMS},
}


@dataclass(frozen=True, slots=True, kw_only=True)
class WorkupScore(TrajectoryScore):
    # Whether the final diagnosis reaches the threshold, and whether the last one before any evidence did.
    is_solved: bool | None
    is_solved_from_history: bool | None = None
    has_answered_from_history: bool = False
    # The leading diagnosis's score in each turn up to the horizon.
    by_turn: Sequence[float | None]
    # Its readers settled that some request should have revealed something else.
    is_mismatched: bool = False
    # From `Pointing.drawing`, if its run was asked to point.
    pointing: dict[str, Any] | None = None

    @property
    def has_wrong_lesion(self) -> bool:
        """The right diagnosis, without a point on the lesion."""
        return bool(self.is_solved) and self.metrics.get(S_POINT.name) == 0


def workup_score(score: TrajectoryScore) -> WorkupScore:
    """The core hands a score back as the type that all kinds share."""
    assert isinstance(score, WorkupScore)
    return score


class WorkupMetrics(MetricSet):
    def score_trajectories(self, case: _Case, judge: str) -> dict[int, WorkupScore]:
        return self.score_under(case, [judge])[0]

    def score_under(self, case: _Case, judges: Sequence[str]) -> list[dict[int, WorkupScore]]:
        gold, mismatched = evidence_gold(case.reference), _mismatched_runs(case)
        needs = weakest(source for key, source in case.reference_sources.items() if key[0] == "evidence_need")
        order = case.reference_sources.get(("reveal_order", ""))
        sources = {"S_ER": needs, "B_opt": needs, "S_order": order}
        grader, found = Grader(case), [dict[int, WorkupScore]() for _ in judges]
        for each in case.data.trajectories:
            meter = Meter(as_workup(each.record, each.settings), gold)
            pointing = pointing_of(case, each) if each.settings.points else None
            for by_run, judged in zip(found, grader.judged(each, judges), strict=True):
                score = _score(each, meter, judged, sources, is_mismatched=each.run in mismatched)
                by_run[each.run] = _with_pointing(score, pointing) if pointing else score
        return found

    def failure_in(self, case: CaseScores, settings: RunSettings) -> WorkupScore:
        if not settings.points:
            return _failure(settings)
        score = None if _DIFFUSE in case.facets else 0.0
        return _with_pointing(
            _failure(settings), Pointing(score, "It failed", Provenance.BY_DEFINITION.value)
        )

    def total(self, score: TrajectoryScore, metric: str) -> Total:
        return (0, 0) if (value := score.metrics.get(metric)) is None else (value, 1)

    def estimate(
        self, metric: str, scores: Collection[TrajectoryScore], settings: RunSettings, *, is_withheld: bool
    ) -> dict[str, Any]:
        values = [] if is_withheld else [score.metrics.get(metric) for score in scores]
        ungraded = len([score for score in scores if metric in score.lacking])
        found = bounded_mean(values, _bounds(metric, settings))
        if metric == S_POINT.name and ungraded and found.n:
            return vars(found) | {"ungraded": ungraded} | range_of_points(found, values, ungraded)
        return vars(found) | {"ungraded": ungraded}

    def run_facts(self, scores: Mapping[str, TrajectoryScore], benchmark: str) -> dict[str, Any]:
        is_graded = not any("S_dx" in score.lacking for score in scores.values())
        bins = reliability_bins(score.metrics for score in scores.values()) if is_graded else []
        return {
            "mismatched": [case_id for case_id, score in scores.items() if workup_score(score).is_mismatched],
            "reliability": list(map(asdict, bins)),
            **_wrong_lesions(scores),
        }

    def compare(
        self, metric: str, first: Mapping[str, TrajectoryScore], second: Mapping[str, TrajectoryScore]
    ) -> tuple[Estimate, Estimate, Estimate]:
        bounds = self.term(metric).bounds
        a, b = ({key: score.metrics[metric] for key, score in each.items()} for each in (first, second))
        if metric == S_POINT.name:
            return compare_points(a, b)
        return (
            bounded_mean([*a.values()], bounds),
            bounded_mean([*b.values()], bounds),
            mean_difference(a, b, bounds),
        )

    def sample_values(
        self, case: _Case, trajectory: _Trajectory, judge: str, metrics: Sequence[str]
    ) -> SampleValues:
        meter = Meter(as_workup(trajectory.record, trajectory.settings), evidence_gold(case.reference))
        found = meter.metrics(Grader(case).judged(trajectory, [judge])[0].grades)
        wanted = {name: found[name] for name in metrics if name not in _undefined(trajectory.settings)}
        values = {name: value for name in metrics if (value := found[name]) is not None}
        return SampleValues(values, meter.lacking_grades(wanted))


def _score(
    trajectory: _Trajectory,
    meter: Meter,
    judged: Judged,
    route_sources: dict[str, str | None],
    *,
    is_mismatched: bool,
) -> WorkupScore:
    workup, metrics, leading = meter.workup, meter.metrics(judged.grades), meter.leading_scores(judged.grades)
    turns, undefined = trajectory.record.turns, _undefined(trajectory.settings)
    unaided = next((place for place, turn in enumerate(turns) if turn.shown), len(turns))
    # A spreadsheet does not say what its model was shown.
    has_answered = unaided > 0 and not trajectory.settings.is_final_answer
    from_history = leading[unaided - 1] if has_answered else None
    final, sources = metrics["S_dx"], _grade_sources(trajectory, judged) | route_sources
    return WorkupScore(
        metrics=metrics,
        by_turn=to_horizon(leading, workup.horizon),
        lacking=meter.lacking_grades(metrics) - undefined if judged.mix[UNGRADED] else (),
        mix=judged.mix,
        sources={name: source for name, source in sources.items() if source and metrics[name] is not None},
        versions=judged.versions,
        outdated=judged.outdated,
        is_solved=None if final is None else reaches(final, workup),
        is_solved_from_history=None if from_history is None else reaches(from_history, workup),
        has_answered_from_history=has_answered,
        is_mismatched=is_mismatched,
    )


def _with_pointing(score: WorkupScore, pointing: Pointing) -> WorkupScore:
    name = S_POINT.name
    source = {name: pointing.source} if pointing.source and pointing.score is not None else {}
    return replace(
        score,
        metrics=score.metrics | {name: pointing.score},
        lacking={*score.lacking, name} if pointing.is_waiting else score.lacking,
        sources=score.sources | source,
        pointing=pointing.drawing(),
    )


def _wrong_lesions(scores: Mapping[str, TrajectoryScore]) -> dict[str, Any]:
    """Nothing for a run that was not asked to point."""
    asked = {key: workup_score(score) for key, score in scores.items() if S_POINT.name in score.metrics}
    found = {
        "cases": [key for key, score in asked.items() if score.has_wrong_lesion],
        "of": sum(bool(each.is_solved) and each.metrics[S_POINT.name] is not None for each in asked.values()),
        "ungraded": sum(
            each.is_solved is not False and not {"S_dx", S_POINT.name}.isdisjoint(each.lacking)
            for each in asked.values()
        ),
    }
    return {"wrong_lesion": found} if asked else {}


def _undefined(settings: RunSettings) -> set[str]:
    return {"S_loc", "S_ddx"} if settings.is_final_answer else set()


def _grade_sources(trajectory: _Trajectory, judged: Judged) -> dict[str, str | None]:
    record = trajectory.record
    of_kind = {kind: source for (kind, _), source in judged.sources.items()}
    by_question, name = judged.sources, kinds.DIAGNOSIS_GRADE.name
    leaders = [by_question[name, normalise(turn.differential[0].diagnosis)] for turn in record.turns]
    return {
        "S_dx": leaders[-1],
        "S_loc": of_kind.get(kinds.LOCATION_GRADE.name),
        "S_ddx": of_kind.get(kinds.DIFFERENTIAL_GRADE.name),
        "S_traj": weakest(leaders[: trajectory.settings.horizon]),
        "S_conf": weakest([by_question[name, normalise(text)] for text in record.final.diagnoses]),
    }


def _mismatched_runs(case: _Case) -> set[int]:
    runs, units = set(), case.reference.keys
    for label in case.labels.values():
        if label.kind.name == _MATCH and label.gold.state.settled:
            due = label.gold.value if label.gold.value in units else None
            for place in label.subjects:
                if place.trajectory and place.turn:
                    request = place.trajectory.record.turns[place.turn - 1].request
                    # What was due may have come with the rest of its examination.
                    if request and due not in (request.units or [None]):
                        runs.add(place.trajectory.run)
    return runs


@lru_cache(maxsize=256)
def _failure(settings: RunSettings) -> WorkupScore:
    """A model's own failure: every grade is 0. What it asked for, and how sure it was, are undefined."""
    is_sheet, by_definition = settings.is_final_answer, Provenance.BY_DEFINITION.value
    workup = Workup(
        [Belief([""], None if is_sheet else [1.0])],
        passive=True,
        budget=settings.budget,
        horizon=settings.horizon,
        threshold=settings.threshold,
    )
    other = None if is_sheet else 0
    metrics = trajectory_metrics(workup, EvidenceGold(), Grades(0, other, other, {"": 0}, {"": "U"}))
    metrics |= dict.fromkeys(("p_max", "Brier_top1", "num_requests", "num_turns"))
    return WorkupScore(
        metrics=metrics,
        mix=Counter({by_definition: 1 if is_sheet else 3}),
        sources={name: by_definition for name in HEADLINE if metrics[name] is not None},
        is_solved=False,
        by_turn=[0.0] * settings.horizon,
    )


def _bounds(metric: str, settings: RunSettings) -> Bounds:
    """What the metric can be on one case of such a run."""
    by_turn = Bounds(1, settings.horizon + 1)
    # In a passive setting the case decides the number of turns, and not the budget.
    is_one_turn = settings.is_final_answer or settings.setting == "history-only"
    turns = 1 if is_one_turn else COUNT.high if settings.is_passive else settings.budget + 1
    return {
        **dict.fromkeys(("S_conf", "S_traj_conf_actual", "S_traj_conf_Tmax"), SIGNED),
        "time_to_hit4": Bounds(1, settings.budget + 2),
        "time_to_diagnostic_guess": by_turn,
        "time_to_clinically_acceptable_diagnosis": by_turn,
        "num_requests": Bounds(0, 0 if settings.is_passive else settings.budget),
        "num_turns": Bounds(1, turns),
        "cost": COUNT,
    }.get(metric, SHARE)


def _facets(case: _Case) -> Facets:
    supported = case.labels.get(("supported", ""))
    value: str = (supported.gold.value if supported else None) or ""
    diffuse = {_DIFFUSE: ("yes",)} if has_diffuse_disease(case) else {}
    return case.reference.facets() | {"supported": (value,)} | diffuse


def _unsure(case: _Case, trajectory: _Trajectory) -> list[tuple[str, str]]:
    answers = ((each.kind.name, each.subject) for each in answers_to_judge(trajectory, case.reference))
    sure = sure_answers(case, trajectory)
    point, image = trajectory.record.point, image_of(trajectory)
    # No automatic judge can tell whether a point is on the lesion.
    pointed = [(POINT_HIT.name, point_subject(image, point))] if point and image else []
    return [answer for answer in answers if answer not in sure] + pointed


METRICS = WorkupMetrics(
    terms=_HEADLINE_TERMS,
    optional_terms={S_POINT: lambda settings: settings.points},
    score_type=WorkupScore,
    more_metrics={name: _OTHER_TITLES[name] for name in METRIC_NAMES[len(HEADLINE) :]},
    charted_metrics=OUTCOMES,
    facets={
        "difficulty": "Difficulty",
        "rarity": "Rarity",
        "section": "Section",
        "tag": "Tag",
        "supported": "Images support the diagnosis",
        CUTOFF: "Training cut-off",
    },
    facet_values=_facets,
    facet_order={
        "difficulty": in_order("normal", "hard", "extreme_hard"),
        "rarity": in_order("common", "rare", "extreme_rare"),
        "supported": in_order("yes", "specifically", "as_differential", "no"),
    },
    lists_slices=False,
    # A final answer is stored as one turn, so its figures over turns only repeat the diagnosis's.
    has_meaning=lambda metric, setting: setting != FINAL_ANSWER or metric in ("S_dx", S_POINT.name),
    partial_judges=("rules", "imported:rule", "imported:llm"),
    exclusion=Exclusion("matched", "wrongly matched requests", lambda score: score.is_mismatched),
    correction=Correction(
        {"diagnosis": _GRADED[:1], "final": _GRADED[:2], "standard": _GRADED, "full": _GRADED},
        watched=("S_dx",),
    ),
    unsure=_unsure,
)
