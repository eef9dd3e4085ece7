"""How each automatic judge's answers compare with those that physicians have settled."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict
from functools import partial
from heapq import nsmallest
from itertools import takewhile
from operator import attrgetter, itemgetter
from statistics import fmean
from typing import Any, NamedTuple

from pydantic_core import from_json

from adjudication.gold.case_data import TrajectoryData
from adjudication.gold.labels import CaseGold, gold_for_scoring
from adjudication.judges.panel import current_grades
from adjudication.judges.ranking import SettledAnswer, rankings
from adjudication.judges.spec import GRADES, MATCH, OTHER_MATCH, Audit, AuditedQuestion
from adjudication.judges.stored_verdicts import StoredVerdicts
from adjudication.judges.verdicts import OWN_JUDGES, judges_among
from adjudication.judges.versions import judged_versions
from adjudication.review.case_versions import case_versions
from adjudication.review.loading import each_case_data
from adjudication.review.reading_plans import current_plans
from adjudication.trajectories.runs import published_runs
from cases.caching import CaseCache, project_result
from cases.revisions import benchmark_of
from projects.models import Project
from projects.transactions import snapshot
from scoring.agreement import UNDEFINED, Item, RatingTable, cohen_kappa
from scoring.errors import InputError
from scoring.intervals import SIGNED, Bounds, bounded_mean, pooled_ratio
from scoring.judge_names import AUTOMATIC_JUDGES, says_if_sure
from scoring.plans import Plan, drawn_order
from scoring.values import Value

_GRADE_GAPS = Bounds(GRADES[0], GRADES[-1]).of_difference
_WORST = 20
_STORED_AS = "audit of judges"


class _Pair(NamedTuple):
    """One answer of one trajectory. Either side may be missing."""

    case_id: str
    run: int
    kind: str
    subject: str
    text: str
    is_final: bool
    automatic: Value | None
    sure: bool | None
    reason: str
    physicians: Value | None
    source: str

    @property
    def question(self) -> tuple[str, str]:
        return self.kind, self.subject

    @property
    def is_compared(self) -> bool:
        return self.automatic is not None and self.physicians is not None

    @property
    def is_exact(self) -> bool:
        return bool(self.automatic == self.physicians)


class _Cell(NamedTuple):
    """Answers of one case that compare alike. The row is the physicians', and the column the judge's."""

    case_id: str
    kind: str
    row: Value
    column: Value
    is_exact: bool
    sure: bool | None
    source: str
    n: int


class _Share(NamedTuple):
    """What one case adds to one judge's figures."""

    cells: Sequence[Sequence[Any]]
    # The kind of each settled question that the judge left alone.
    unjudged: Sequence[str]
    # The worst pairs, each after its rank.
    worst: Sequence[tuple[Any, Sequence[Any]]]
    # A run, a kind, and the mean gap of its final answers.
    gaps: Sequence[tuple[int, str, float | None]]


def audit_of(project: Project) -> Audit:
    benchmark = benchmark_of(project)
    if not (benchmark.judges and benchmark.judges.audit):
        raise InputError(
            f"This project holds {benchmark.title.lower()}, which have no automatic judge to audit."
        )
    return benchmark.judges.audit


def audit_judges(project: Project) -> dict[str, Any]:
    """Each case's share is stored, and so is the whole. A new answer costs one case and the sums."""
    audit = audit_of(project)
    with snapshot():
        names, plans = dict(published_runs(project).values_list("number", "name")), current_plans(project)
        versions = judged_versions(project, case_versions(project))

        def report() -> str:
            rows = CaseCache(project, _STORED_AS, versions).get(partial(_stored_cases, project, audit))
            cases = [from_json(row) for row in rows.values()]
            judges = _judges(audit, cases, names, plans)
            rankings = _rankings(audit, cases, [each["judge"] for each in judges])
            return json.dumps({"judges": judges, "rankings": rankings})

        runs = [(n, name, plans.get(n, Plan()).model_dump_json()) for n, name in names.items()]
        found = project_result(project, _STORED_AS, [list(versions.items()), runs], report)
    return {"synthetic": project.is_synthetic, **json.loads(found)}


def _stored_cases(project: Project, audit: Audit, wanted: Sequence[int]) -> dict[int, str]:
    """Each has its id, the runs that played it, each judge's share, and what is settled."""
    llm, verdicts, rows = current_grades(project), StoredVerdicts(project, wanted), {}
    questions = {each.kind.name: each for each in audit.questions}
    for pk, case_data in each_case_data(project, wanted):
        case = verdicts.judged(pk, gold_for_scoring(case_data), OWN_JUDGES, llm)
        played = case.data.trajectories
        pairs = {
            judge: [pair for trajectory in played for pair in _pairs(audit, case, trajectory, judge)]
            for judge in (*AUTOMATIC_JUDGES, *llm.named)
        }
        shares = {judge: _share(questions, own) for judge, own in pairs.items() if own}
        rows[pk] = json.dumps(
            [case.data.case_id, [each.run for each in played], shares, _settled(case, pairs)]
        )
    verdicts.store()
    return rows


def _judges(
    audit: Audit, cases: Sequence[list[Any]], names: dict[int, str], plans: Mapping[int, Plan]
) -> list[dict[str, Any]]:
    samples = {
        number: _sample(plans.get(number, Plan()), [case_id for case_id, runs, *_ in cases if number in runs])
        for number in names
    }
    questions, judges = {each.kind.name: each for each in audit.questions}, []
    for judge in judges_among({judge for _, _, by_judge, _ in cases for judge in by_judge}):
        if shares := {
            key: _Share._make(by_judge[judge]) for key, _, by_judge, _ in cases if judge in by_judge
        }:
            bias = _bias(questions, shares, names, samples)
            judges.append({"judge": judge, **_agreement(questions, list(shares.values())), "bias": bias})
    return judges


def _rankings(audit: Audit, cases: Sequence[list[Any]], judges: Sequence[str]) -> list[dict[str, Any]]:
    answers = [SettledAnswer._make(each) for *_, settled in cases for each in settled]
    return [
        table
        for question in audit.questions
        if (own := [each for each in answers if each.kind == question.kind.name])
        for table in rankings(question, own, judges)
    ]


def _settled(case: CaseGold, by_judge: Mapping[str, Sequence[_Pair]]) -> list[SettledAnswer]:
    """Each distinct answer once. Where a run's file graded it otherwise than another's, the first stands."""
    first: dict[tuple[str, str], _Pair] = {}
    said: dict[tuple[str, str], dict[str, Value]] = defaultdict(dict)
    for judge, pairs in by_judge.items():
        for pair in (pair for pair in pairs if pair.physicians is not None):
            first.setdefault(pair.question, pair)
            if pair.automatic is not None:
                said[pair.question].setdefault(judge, pair.automatic)
    return [
        SettledAnswer(
            pair.case_id,
            pair.kind,
            pair.physicians,
            pair.source,
            [answer.value for answer in case.labels[question].independent_answers],
            said[question],
        )
        for question, pair in first.items()
    ]


def _sample(plan: Plan, case_ids: list[str]) -> list[str]:
    return [] if plan.seed is None else drawn_order(plan.seed, case_ids)[: plan.reach]


def _pairs(audit: Audit, case: CaseGold, trajectory: TrajectoryData[Any], judge: str) -> Iterator[_Pair]:
    for said in audit.answers(case, trajectory, judge):
        if said.kind.by_definition(case.reference, said.subject) is not None:
            continue
        settled = case.grade(said.kind, said.subject)
        yield _Pair(
            case_id=case.data.case_id,
            run=trajectory.run,
            kind=said.kind.name,
            subject=said.subject,
            text=said.text,
            is_final=said.is_final,
            automatic=said.value,
            sure=said.sure if says_if_sure(judge) else None,
            reason=said.reason,
            physicians=settled[0] if settled else None,
            source=settled[1].value if settled else "",
        )


def _cell(question: AuditedQuestion, pair: _Pair) -> tuple[Value, Value]:
    return question.cell(pair.physicians, pair.automatic)


def _gap(question: AuditedQuestion, pair: _Pair) -> int:
    """By how much the judge was the more generous: in grades, or else by 1 for credit against none."""
    row, column = _cell(question, pair)
    if not question.options:
        return int(column - row)
    credited = {MATCH, OTHER_MATCH, *question.credited}
    return (column in credited) - (row in credited)


def _share(questions: dict[str, AuditedQuestion], pairs: Sequence[_Pair]) -> _Share:
    # An answer that several runs gave counts once, unless the judge treated it differently.
    distinct: dict[object, _Pair] = {}
    finals: dict[tuple[int, str], list[_Pair]] = defaultdict(list)
    for pair in pairs:
        if pair.is_compared:
            distinct.setdefault((pair.question, pair.automatic), pair)
        if pair.is_final:
            finals[pair.run, pair.kind].append(pair)
    compared = list(distinct.values())
    cells = Counter(
        (each.case_id, each.kind, *_cell(questions[each.kind], each), each.is_exact, each.sure, each.source)
        for each in compared
    )
    settled = {each.question for each in pairs if each.physicians is not None}
    wrong = [
        ((-abs(_gap(questions[pair.kind], pair)), not pair.sure), pair)
        for pair in compared
        if not pair.is_exact
    ]
    return _Share(
        cells=[(*cell, n) for cell, n in cells.items()],
        unjudged=sorted(kind for kind, _ in settled - {each.question for each in compared}),
        worst=nsmallest(_WORST, wrong, key=itemgetter(0)),
        gaps=[(run, kind, _case_gap(questions[kind], own)) for (run, kind), own in finals.items()],
    )


def _case_gap(question: AuditedQuestion, pairs: Sequence[_Pair]) -> float | None:
    """A case counts only once all its answers are settled, since readers may take the doubtful ones first."""
    return fmean(_gap(question, pair) for pair in pairs) if all(pair.is_compared for pair in pairs) else None


def _agreement(questions: dict[str, AuditedQuestion], shares: Sequence[_Share]) -> dict[str, Any]:
    cells = [_Cell._make(cell) for share in shares for cell in share.cells]
    left = Counter(kind for share in shares for kind in share.unjudged)
    kinds = []
    for name, question in questions.items():
        own = [cell for cell in cells if cell.kind == name]
        if question.options and (own or left[name]):
            coverage = {"categories": list(question.categories), "unjudged": left[name]}
            kinds.append(_of_kind(question, own) | coverage)
        elif own:
            kinds.append(_of_kind(question, own))
    worst = nsmallest(_WORST, (each for share in shares for each in share.worst), key=itemgetter(0))
    return {
        **_exact(cells),
        "grade_sources": dict(sorted(_counted(cells, "source").items())),
        "kinds": kinds,
        "worst": [_Pair._make(pair)._asdict() for _, pair in worst],
    }


def _counted(cells: Iterable[_Cell], *by: str) -> Counter[Any]:
    counts, key = Counter[Any](), attrgetter(*by)
    for cell in cells:
        counts[key(cell)] += cell.n
    return counts


def _exact(cells: Iterable[_Cell]) -> dict[str, Any]:
    counts = _counted(cells, "is_exact")
    return {"n": counts.total(), "exact": counts[True] / counts.total() if counts else None}


def _of_kind(question: AuditedQuestion, cells: Sequence[_Cell]) -> dict[str, Any]:
    scale, items = list(question.categories), list[Item]()
    for cell in cells:
        items += [Item(cell.case_id, {"judge": cell.column, "physicians": cell.row})] * cell.n
    is_graded = not question.options
    kappa = cohen_kappa(RatingTable.of(items, categories=scale), quadratic=is_graded) if items else UNDEFINED
    counts = _counted(cells, "row", "column")
    right = _counted((cell for cell in cells if cell.is_exact), "case_id")
    exact = pooled_ratio([(right[case], count) for case, count in _counted(cells, "case_id").items()])
    return {
        "kind": question.kind.name,
        **_exact(cells),
        "kappa": kappa.value,
        "intervals": {"exact": [exact.low, exact.high], "kappa": [kappa.low, kappa.high]},
        "confusion": [[counts[row, column] for column in scale] for row in scale],
        "sure": _exact(cell for cell in cells if cell.sure),
        "unsure": _exact(cell for cell in cells if cell.sure is False),
    }


def _bias(
    questions: dict[str, AuditedQuestion],
    shares: Mapping[str, _Share],
    names: dict[int, str],
    samples: dict[int, list[str]],
) -> list[dict[str, Any]]:
    finals: dict[int, dict[str, dict[str, float | None]]] = defaultdict(lambda: defaultdict(dict))
    for case_id, share in shares.items():
        for run, kind, gap in share.gaps:
            finals[run][kind][case_id] = gap
    return [
        {
            "run": number,
            "name": names[number],
            "kinds": {
                kind: _mean_gap(questions[kind], own, samples[number]) for kind, own in by_kind.items()
            },
        }
        for number, by_kind in sorted(finals.items())
    ]


def _mean_gap(question: AuditedQuestion, gaps: dict[str, float | None], sample: list[str]) -> dict[str, Any]:
    """Over all trajectories, or else the sample's settled start, or else whatever is settled."""
    chosen, basis = list(gaps.values()), "all"
    if None in chosen:
        start = list(takewhile(lambda gap: gap is not None, (gaps[key] for key in sample if key in gaps)))
        chosen, basis = (start, "sample") if len(start) > 1 else (chosen, "not_random")
    return asdict(bounded_mean(chosen, SIGNED if question.options else _GRADE_GAPS)) | {"basis": basis}
