"""How each automatic judge's answers compare with those that physicians have settled."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict
from functools import partial
from itertools import takewhile
from statistics import fmean
from typing import Any, NamedTuple

from adjudication.gold.case_data import TrajectoryData
from adjudication.gold.labels import CaseGold, gold_for_scoring
from adjudication.judges.models import current_grades
from adjudication.judges.spec import Audit, AuditedQuestion
from adjudication.judges.stored_verdicts import StoredVerdicts
from adjudication.judges.verdicts import OWN_JUDGES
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
from scoring.plans import Plan, drawn_order
from scoring.protocol import AUTOMATIC_JUDGES
from scoring.values import Value

_GRADES = (0, 1, 2, 3)
_GRADE_GAPS = Bounds(_GRADES[0], _GRADES[-1]).of_difference
# The second is the judge's, where both chose a part of the reference, but not the same one.
_MATCH, OTHER_MATCH = "match", "other_match"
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
    def question(self) -> tuple[str, str, str]:
        return self.case_id, self.kind, self.subject

    @property
    def is_compared(self) -> bool:
        return self.automatic is not None and self.physicians is not None

    @property
    def is_exact(self) -> bool:
        return bool(self.automatic == self.physicians)


def audit_of(project: Project) -> Audit:
    benchmark = benchmark_of(project)
    if not (benchmark.judges and benchmark.judges.audit):
        raise InputError(
            f"This project holds {benchmark.title.lower()}, which have no automatic judge to audit."
        )
    return benchmark.judges.audit


def audit_judges(project: Project) -> dict[str, Any]:
    """Each case's pairs are stored, and so is the whole. A new answer costs one case and the sums."""
    audit = audit_of(project)
    with snapshot():
        names, plans = dict(published_runs(project).values_list("number", "name")), current_plans(project)
        versions = judged_versions(project, case_versions(project))

        def report() -> str:
            rows = CaseCache(project, _STORED_AS, versions).get(partial(_stored_cases, project, audit))
            return json.dumps(_judges(audit, [json.loads(row) for row in rows.values()], names, plans))

        runs = [(n, name, plans.get(n, Plan()).model_dump_json()) for n, name in names.items()]
        judges = project_result(project, _STORED_AS, [list(versions.items()), runs], report)
    return {"synthetic": project.is_synthetic, "judges": json.loads(judges)}


def _stored_cases(project: Project, audit: Audit, wanted: Sequence[int]) -> dict[int, str]:
    """Each has its id, the runs that played it, and each judge's pairs."""
    llm, verdicts, rows = current_grades(project), StoredVerdicts(project, wanted), {}
    for pk, case_data in each_case_data(project, wanted):
        case = verdicts.judged(pk, gold_for_scoring(case_data), OWN_JUDGES, llm)
        played = case.data.trajectories
        pairs = {
            judge: [pair for trajectory in played for pair in _pairs(audit, case, trajectory, judge)]
            for judge in AUTOMATIC_JUDGES
        }
        rows[pk] = json.dumps([case.data.case_id, [each.run for each in played], pairs])
    verdicts.store()
    return rows


def _judges(
    audit: Audit, cases: Sequence[list[Any]], names: dict[int, str], plans: Mapping[int, Plan]
) -> list[dict[str, Any]]:
    samples = {
        number: _sample(plans.get(number, Plan()), [case_id for case_id, runs, _ in cases if number in runs])
        for number in names
    }
    questions, judges = {each.kind.name: each for each in audit.questions}, []
    for judge in AUTOMATIC_JUDGES:
        if pairs := [_Pair._make(pair) for _, _, by_judge in cases for pair in by_judge[judge]]:
            bias = _bias(questions, pairs, names, samples)
            judges.append({"judge": judge, **_agreement(questions, pairs), "bias": bias})
    return judges


def categories_of(question: AuditedQuestion) -> dict[Value, str]:
    """The rows and columns of its confusion matrix, with their titles."""
    if not question.options:
        return {grade: str(grade) for grade in _GRADES}
    matches = {_MATCH: "Match", OTHER_MATCH: "Another match"} if question.kind.choices else {}
    return {**matches, **question.options}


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
            sure=said.sure,
            reason=said.reason,
            physicians=settled[0] if settled else None,
            source=settled[1].value if settled else "",
        )


def _cell(question: AuditedQuestion, pair: _Pair) -> tuple[Value, Value]:
    """Its row, which is the physicians', and its column. They are the same only if the answers are."""
    if not question.options:
        return pair.physicians, pair.automatic
    row, column = (each if each in question.options else _MATCH for each in (pair.physicians, pair.automatic))
    return row, OTHER_MATCH if row == column and not pair.is_exact else column


def _gap(question: AuditedQuestion, pair: _Pair) -> int:
    """By how much the judge was the more generous: in grades, or else by 1 for credit against none."""
    row, column = _cell(question, pair)
    if not question.options:
        return int(column - row)
    credited = {_MATCH, OTHER_MATCH, *question.credited}
    return (column in credited) - (row in credited)


def _agreement(questions: dict[str, AuditedQuestion], pairs: Sequence[_Pair]) -> dict[str, Any]:
    # An answer that several runs gave counts once, unless the judge treated it differently.
    distinct: dict[object, _Pair] = {}
    for pair in pairs:
        if pair.is_compared:
            distinct.setdefault((pair.question, pair.automatic), pair)
    compared = list(distinct.values())
    unjudged = {each.question for each in pairs if each.physicians is not None}
    left = Counter(kind for _, kind, _ in unjudged - {each.question for each in compared})
    kinds = []
    for name, question in questions.items():
        own = [pair for pair in compared if pair.kind == name]
        if question.options and (own or left[name]):
            coverage = {"categories": list(categories_of(question)), "unjudged": left[name]}
            kinds.append(_of_kind(question, own) | coverage)
        elif own:
            kinds.append(_of_kind(question, own))
    wrong = [pair for pair in compared if not pair.is_exact]
    wrong.sort(key=lambda pair: (-abs(_gap(questions[pair.kind], pair)), not pair.sure))
    return {
        **_exact(compared),
        "grade_sources": dict(sorted(Counter(pair.source for pair in compared).items())),
        "kinds": kinds,
        "worst": [pair._asdict() for pair in wrong[:_WORST]],
    }


def _exact(pairs: Sequence[_Pair]) -> dict[str, Any]:
    return {"n": len(pairs), "exact": sum(pair.is_exact for pair in pairs) / len(pairs) if pairs else None}


def _of_kind(question: AuditedQuestion, pairs: Sequence[_Pair]) -> dict[str, Any]:
    scale, cells = list(categories_of(question)), [_cell(question, pair) for pair in pairs]
    items = [
        Item(pair.case_id, {"judge": column, "physicians": row})
        for pair, (row, column) in zip(pairs, cells, strict=True)
    ]
    is_graded = not question.options
    kappa = cohen_kappa(RatingTable.of(items, categories=scale), quadratic=is_graded) if items else UNDEFINED
    counts, by_case = Counter(cells), Counter(pair.case_id for pair in pairs)
    right = Counter(pair.case_id for pair in pairs if pair.is_exact)
    exact = pooled_ratio([(right[case], count) for case, count in by_case.items()])
    return {
        "kind": question.kind.name,
        **_exact(pairs),
        "kappa": kappa.value,
        "intervals": {"exact": [exact.low, exact.high], "kappa": [kappa.low, kappa.high]},
        "confusion": [[counts[row, column] for column in scale] for row in scale],
        "sure": _exact([pair for pair in pairs if pair.sure]),
        "unsure": _exact([pair for pair in pairs if pair.sure is False]),
    }


def _bias(
    questions: dict[str, AuditedQuestion],
    pairs: Sequence[_Pair],
    names: dict[int, str],
    samples: dict[int, list[str]],
) -> list[dict[str, Any]]:
    finals: dict[int, dict[str, dict[str, list[_Pair]]]] = defaultdict(lambda: defaultdict(dict))
    for pair in pairs:
        if pair.is_final:
            finals[pair.run][pair.kind].setdefault(pair.case_id, []).append(pair)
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


def _mean_gap(
    question: AuditedQuestion, by_case: dict[str, list[_Pair]], sample: list[str]
) -> dict[str, Any]:
    """Over all trajectories, or else the sample's settled start, or else whatever is settled.

    A case counts only once all its answers are settled, since readers may take the doubtful ones first.
    """
    gaps = {
        key: fmean(_gap(question, pair) for pair in own) if all(pair.is_compared for pair in own) else None
        for key, own in by_case.items()
    }
    chosen, basis = list(gaps.values()), "all"
    if None in chosen:
        start = list(takewhile(lambda gap: gap is not None, (gaps[key] for key in sample if key in gaps)))
        chosen, basis = (start, "sample") if len(start) > 1 else (chosen, "not_random")
    return asdict(bounded_mean(chosen, SIGNED if question.options else _GRADE_GAPS)) | {"basis": basis}
