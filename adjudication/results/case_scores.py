"""Scoring the trajectories of one case. It needs no other case, so the result can be kept."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

from adjudication.benchmarks.explained.questions import DIAGNOSIS_MATCH, FINDING_MATCH
from adjudication.benchmarks.workup.judges import Judged, judge_trajectory
from adjudication.benchmarks.workup.metrics.trajectory import (
    HEADLINE,
    Metrics,
    lacking_grades,
    leading_scores,
    reaches,
    to_horizon,
    trajectory_metrics,
)
from adjudication.benchmarks.workup.questions import trajectory as kinds
from adjudication.benchmarks.workup.score_impact import evidence_gold
from adjudication.gold.case_data import CaseData, TrajectoryData
from adjudication.gold.labels import CaseGold, derive
from adjudication.gold.standing import Status, standing
from adjudication.judges.grades import UNGRADED, weakest
from adjudication.results.benchmarks.schemes import SCHEMES
from adjudication.results.metrics import Counted, MetricSet, Tally, metrics_of, sources_of
from adjudication.results.sampling.estimates import Sampled, for_sample
from adjudication.trajectories.records import RunSettings
from scoring.gold import Provenance
from scoring.text import normalise
from scoring.workups import Belief, EvidenceGold, Grades, Workup

_MATCH = "request_match"


@dataclass(frozen=True, slots=True)
class TrajectoryScore:
    metrics: Metrics
    # The metrics that are null for want of a grade.
    lacking: Collection[str]
    mix: Counter[str]
    # For each headline metric that rests on labels, the weakest of their sources.
    sources: dict[str, str]
    versions: dict[str, str]
    outdated: bool
    # Whether the final diagnosis reaches the threshold, and whether the last one before any evidence did.
    is_solved: bool | None = None
    is_solved_from_history: bool | None = None
    has_answered_from_history: bool = False
    # The leading diagnosis's score in each turn up to the horizon.
    by_turn: Sequence[float | None] = ()
    # Its readers settled that some request should have revealed something else.
    is_mismatched: bool = False
    sample: Sampled | None = None
    # These three are for the kinds whose metrics are counts, as in ``Counted``.
    tallies: Sequence[Tally] = ()
    partial: Collection[str] = ()
    flags: Sequence[str] = ()

    def only(self, tallies: Sequence[Tally]) -> "TrajectoryScore":
        """The score on some of its questions."""
        metrics = metrics_of(tallies, self.metrics)
        return replace(self, tallies=tallies, metrics=metrics, sources=sources_of(tallies))


@dataclass(frozen=True, slots=True)
class CaseScores:
    case_id: str
    is_settled: bool
    references: Counter[str]
    # What results can be sliced by.
    facets: dict[str, tuple[str, ...]]
    published: str
    by_run: dict[int, TrajectoryScore]
    # What a model's own failure scores. For workups that depends on the run instead: see ``failed_workup``.
    if_failed: TrajectoryScore | None = None
    # The runs for which a slice or a filter leaves it out, so that they do not miss it.
    not_for: frozenset[int] = frozenset()

    @property
    def is_scorable(self) -> bool:
        """A case whose questions have no key is not."""
        return not self.if_failed or bool(self.if_failed.tallies)

    def without(self, runs: set[int]) -> "CaseScores":
        by_run = {number: score for number, score in self.by_run.items() if number not in runs}
        return replace(self, by_run=by_run, not_for=self.not_for | runs) if runs else self


def gold_for_scoring(case_data: CaseData) -> CaseGold:
    """The reference, every settled grade and match, and none of the many other trajectory questions."""
    has_matches = any(entry.kind == _MATCH for entry in (*case_data.answers, *case_data.rulings))
    unlisted = {kind.name for kind in kinds.TRAJECTORY_KINDS} - ({_MATCH} if has_matches else set())
    return derive(case_data, unlisted=unlisted | {DIAGNOSIS_MATCH.name, FINDING_MATCH.name})


def score_case(case: CaseGold, judge: str, sampled_runs: Collection[int]) -> CaseScores:
    """It grades nothing: the automatic judges' verdicts come with the case's trajectories."""
    reference, scheme = case.reference, SCHEMES[case.reference.kind]
    supported = case.labels.get(("supported", ""))
    facets = {
        "difficulty": (reference.difficulty,),
        "rarity": (reference.rarity,),
        "section": (reference.section,),
        "tag": reference.tags,
        "supported": (supported.gold.value if supported else None,),
    }
    if count := scheme.count:
        by_run = {each.run: _tallied(scheme, count(case, each, judge)) for each in case.data.trajectories}
    else:
        by_run = _score_workups(case, judge, sampled_runs)
    return CaseScores(
        case_id=case.data.case_id,
        is_settled=standing(case).status == Status.SETTLED,
        references=Counter(case.reference_sources.values()),
        facets={name: tuple(filter(None, values)) for name, values in facets.items()},
        published=reference.published,
        by_run=by_run,
        if_failed=_tallied(scheme, scheme.count_failure(case)) if scheme.count_failure else None,
    )


@lru_cache(maxsize=256)
def failed_workup(settings: RunSettings) -> TrajectoryScore:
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
    return TrajectoryScore(
        metrics=metrics,
        lacking=(),
        mix=Counter({by_definition: 1 if is_sheet else 3}),
        sources={name: by_definition for name in HEADLINE if metrics[name] is not None},
        versions={},
        outdated=False,
        is_solved=False,
        by_turn=[0.0] * settings.horizon,
    )


def _tallied(scheme: MetricSet, counted: Counted) -> TrajectoryScore:
    return TrajectoryScore(
        metrics=metrics_of(counted.tallies, scheme.metrics),
        lacking=counted.lacking,
        mix=counted.mix,
        sources=sources_of(counted.tallies),
        versions=dict(counted.versions),
        outdated=counted.outdated,
        tallies=counted.tallies,
        partial=counted.partial,
        flags=counted.flags,
    )


def _score_workups(case: CaseGold, judge: str, sampled_runs: Collection[int]) -> dict[int, TrajectoryScore]:
    gold, mismatched = evidence_gold(case.reference), _mismatched_runs(case)
    needs = weakest(source for key, source in case.reference_sources.items() if key[0] == "evidence_need")
    order = case.reference_sources.get(("reveal_order", ""))
    route_sources = {"S_ER": needs, "B_opt": needs, "S_order": order}
    return {
        trajectory.run: _score(
            case,
            trajectory,
            gold,
            judge,
            route_sources,
            is_mismatched=trajectory.run in mismatched,
            is_sampled=trajectory.run in sampled_runs,
        )
        for trajectory in case.data.trajectories
    }


def _score(
    case: CaseGold,
    trajectory: TrajectoryData,
    gold: EvidenceGold,
    judge: str,
    route_sources: dict[str, str | None],
    *,
    is_mismatched: bool,
    is_sampled: bool,
) -> TrajectoryScore:
    workup, judged = (
        trajectory.record.as_workup(trajectory.settings),
        judge_trajectory(case, trajectory, judge),
    )
    metrics, leading = trajectory_metrics(workup, gold, judged.grades), leading_scores(workup, judged.grades)
    undefined = {"S_loc", "S_ddx"} if trajectory.settings.is_final_answer else set()
    turns = trajectory.record.turns
    unaided = next((place for place, turn in enumerate(turns) if turn.shown), len(turns))
    # A spreadsheet does not say what its model was shown.
    has_answered = unaided > 0 and not trajectory.settings.is_final_answer
    from_history = leading[unaided - 1] if has_answered else None
    final, sources = metrics["S_dx"], _grade_sources(trajectory, judged) | route_sources
    return TrajectoryScore(
        metrics=metrics,
        by_turn=to_horizon(leading, workup.horizon),
        lacking=lacking_grades(workup, gold, metrics) - undefined if judged.mix[UNGRADED] else (),
        mix=judged.mix,
        sources={name: source for name, source in sources.items() if source and metrics[name] is not None},
        versions=judged.versions,
        outdated=judged.outdated,
        is_solved=None if final is None else reaches(final, workup),
        is_solved_from_history=None if from_history is None else reaches(from_history, workup),
        has_answered_from_history=has_answered,
        is_mismatched=is_mismatched,
        sample=for_sample(case, trajectory, gold, judge) if is_sampled else None,
    )


def _grade_sources(trajectory: TrajectoryData, judged: Judged) -> dict[str, str | None]:
    record = trajectory.record
    of_kind = {kind: source for (kind, _), source in judged.sources.items()}

    def of_diagnoses(texts: Iterable[str]) -> str | None:
        return weakest(judged.sources[kinds.DIAGNOSIS_GRADE.name, normalise(text)] for text in texts)

    leaders = [turn.differential[0].diagnosis for turn in record.turns]
    return {
        "S_dx": of_diagnoses(leaders[-1:]),
        "S_loc": of_kind.get(kinds.LOCATION_GRADE.name),
        "S_ddx": of_kind.get(kinds.DIFFERENTIAL_GRADE.name),
        "S_traj": of_diagnoses(leaders[: trajectory.settings.horizon]),
        "S_conf": of_diagnoses(record.final.diagnoses),
    }


def _mismatched_runs(case: CaseGold) -> set[int]:
    runs, units = set(), case.reference.keys
    for label in case.labels.values():
        if label.kind.name == _MATCH and label.gold.state.settled:
            due = label.gold.value if label.gold.value in units else None
            for place in label.subjects:
                if place.trajectory and place.turn:
                    request = place.trajectory.record.turns[place.turn - 1].request
                    runs |= {place.trajectory.run} if request and request.revealed != due else set()
    return runs
