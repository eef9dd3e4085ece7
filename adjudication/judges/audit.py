"""How each automatic judge's grades compare with those that physicians have settled."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from itertools import takewhile
from typing import Any

from adjudication.gold.case_data import TrajectoryData
from adjudication.gold.labels import CaseGold
from adjudication.judges.answers import GRADE_KINDS, answers_in
from adjudication.judges.explaining import said_by
from adjudication.judges.llm_grades import current_grades
from adjudication.judges.verdicts import OWN_JUDGES, with_verdicts
from adjudication.results.case_scores import gold_for_scoring
from adjudication.review.allocation.plans import current_plans
from adjudication.review.loading import load_case_data
from adjudication.trajectories.runs import published_runs
from cases.revisions import active_cases, require_benchmark
from projects.models import Project
from projects.transactions import snapshot
from scoring.agreement import Item, RatingTable, cohen_kappa
from scoring.intervals import Bounds, bounded_mean, pooled_ratio
from scoring.protocol import AUTOMATIC_JUDGES
from scoring.sampling import Plan, drawn_order
from scoring.text import is_padding

GRADES = (0, 1, 2, 3)
GAPS = Bounds(GRADES[0], GRADES[-1]).of_difference
WORST = 20


@dataclass(frozen=True)
class Pair:
    """One answer of one trajectory. Either grade may be missing."""

    case_id: str
    run: int
    kind: str
    subject: str
    text: str
    is_final: bool
    automatic: int | None
    sure: bool | None
    reason: str
    physicians: int | None
    source: str


def audit_judges(project: Project) -> dict[str, Any]:
    require_benchmark(project, "The judges' audit", "workup")
    with snapshot():
        cases_data, llm = load_case_data(project, active_cases(project)), current_grades(project)
        names, plans = dict(published_runs(project).values_list("number", "name")), current_plans(project)
    cases = [with_verdicts(gold_for_scoring(each), OWN_JUDGES, llm) for each in cases_data.values()]
    played = [(case, trajectory) for case in cases for trajectory in case.data.trajectories]
    samples = {
        number: _sample(plans.get(number, Plan()), [c.data.case_id for c, a in played if a.run == number])
        for number in names
    }
    judges = []
    for judge in AUTOMATIC_JUDGES:
        pairs = [pair for case, trajectory in played for pair in _pairs(case, trajectory, judge)]
        if pairs:
            judges.append({"judge": judge, **_agreement(pairs), "bias": _bias(pairs, names, samples)})
    return {"synthetic": project.is_synthetic, "judges": judges}


def _sample(plan: Plan, case_ids: list[str]) -> list[str]:
    return [] if plan.seed is None else drawn_order(plan.seed, case_ids)[: plan.reach]


def _pairs(case: CaseGold, trajectory: TrajectoryData, judge: str) -> Iterator[Pair]:
    if judge not in trajectory.verdicts:
        return
    for place, answer in enumerate(answers_in(trajectory)):
        if answer.kind.by_definition(case.reference, answer.subject) is not None:
            continue
        said = said_by(judge, trajectory.verdicts[judge], answer, is_final=place == 0)
        settled = case.grade(answer.kind, answer.subject)
        yield Pair(
            case_id=case.data.case_id,
            run=trajectory.run,
            kind=answer.kind.name,
            subject=answer.subject,
            text=" · ".join(part for part in answer.parts if not is_padding(part)),
            is_final=place == 0 or answer.kind is not GRADE_KINDS[0],
            automatic=said.score,
            sure=said.sure,
            reason=said.reason,
            physicians=int(settled[0]) if settled else None,
            source=settled[1].value if settled else "",
        )


def _gap(pair: Pair) -> int | None:
    return None if pair.automatic is None or pair.physicians is None else pair.automatic - pair.physicians


def _agreement(pairs: Sequence[Pair]) -> dict[str, Any]:
    # An answer that several runs gave counts once, unless an imported judge graded it differently.
    distinct: dict[object, Pair] = {}
    for pair in pairs:
        if _gap(pair) is not None:
            distinct.setdefault((pair.case_id, pair.kind, pair.subject, pair.automatic), pair)
    compared = list(distinct.values())
    wrong = sorted(filter(_gap, compared), key=lambda pair: (-abs(_gap(pair) or 0), not pair.sure))
    return {
        **_exact(compared),
        "grade_sources": dict(sorted(Counter(pair.source for pair in compared).items())),
        "kinds": [
            _of_kind(kind.name, own)
            for kind in GRADE_KINDS
            if (own := [pair for pair in compared if pair.kind == kind.name])
        ],
        "worst": [asdict(pair) for pair in wrong[:WORST]],
    }


def _exact(pairs: Sequence[Pair]) -> dict[str, Any]:
    return {"n": len(pairs), "exact": sum(_gap(pair) == 0 for pair in pairs) / len(pairs) if pairs else None}


def _of_kind(kind: str, pairs: Sequence[Pair]) -> dict[str, Any]:
    items = [Item(pair.case_id, {"judge": pair.automatic, "physicians": pair.physicians}) for pair in pairs]
    counts = Counter((pair.physicians, pair.automatic) for pair in pairs)
    kappa = cohen_kappa(RatingTable.of(items, categories=GRADES), quadratic=True)
    by_case = Counter(pair.case_id for pair in pairs)
    right = Counter(pair.case_id for pair in pairs if _gap(pair) == 0)
    exact = pooled_ratio([(right[case], count) for case, count in by_case.items()])
    return {
        "kind": kind,
        **_exact(pairs),
        "kappa": kappa.value,
        "intervals": {"exact": [exact.low, exact.high], "kappa": [kappa.low, kappa.high]},
        "confusion": [[counts[physicians, automatic] for automatic in GRADES] for physicians in GRADES],
        "sure": _exact([pair for pair in pairs if pair.sure]),
        "unsure": _exact([pair for pair in pairs if pair.sure is False]),
    }


def _bias(
    pairs: Sequence[Pair], names: dict[int, str], samples: dict[int, list[str]]
) -> list[dict[str, Any]]:
    finals: dict[int, dict[str, dict[str, int | None]]] = defaultdict(lambda: defaultdict(dict))
    for pair in pairs:
        if pair.is_final:
            finals[pair.run][pair.kind][pair.case_id] = _gap(pair)
    return [
        {
            "run": number,
            "name": names[number],
            "kinds": {kind: _mean_gap(gaps, samples[number]) for kind, gaps in by_kind.items()},
        }
        for number, by_kind in sorted(finals.items())
    ]


def _mean_gap(gaps: dict[str, int | None], sample: list[str]) -> dict[str, Any]:
    """In grades, over all trajectories, or else the sample's settled start, or else whatever is graded."""
    chosen, basis = list(gaps.values()), "all"
    if None in chosen:
        start = list(takewhile(lambda gap: gap is not None, (gaps[key] for key in sample if key in gaps)))
        chosen, basis = (start, "sample") if len(start) > 1 else (chosen, "not_random")
    return asdict(bounded_mean(chosen, GAPS)) | {"basis": basis}
