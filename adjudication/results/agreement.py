"""Agreement between and within readers, and overruling. It is stored for as long as the answers stay."""

import json
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from itertools import combinations
from typing import Any

from adjudication.gold.agreement import (
    Comparison,
    Rating,
    categories,
    compare,
    has_own_options,
    intra_reader_agreement,
    measure,
)
from adjudication.gold.labels import CaseGold, derive
from adjudication.gold.questions import QuestionKind
from adjudication.review.blinding.visibility import Scope
from adjudication.review.case_versions import case_versions
from adjudication.review.linked_accounts import PERSON_NUMBER, discounts
from adjudication.review.loading import load_case_data
from adjudication.review.models import Answer, Purpose, Question, Ruling
from adjudication.review.refreshing import is_behind
from cases.caching import project_result
from cases.revisions import benchmark_of
from projects.protocols import current_protocol
from projects.transactions import snapshot
from scoring.agreement import Item
from scoring.gold import State
from scoring.values import Lines, Order, Text, Value, ValueType

_NOTHING = Comparison([], [])
Cells = Counter[tuple[Hashable, Hashable]]


@dataclass(frozen=True)
class Rated:
    """One question, with each reader's latest independent primary answer, by the reader's number."""

    case: int
    kind: QuestionKind
    is_settled: bool
    values: dict[int, Value]
    sources: frozenset[str]
    ruling: Value | None
    # Empty with one answer.
    comparison: Comparison
    # The kind's, as the protocol has it compare answers.
    value_type: ValueType

    @property
    def is_free_text(self) -> bool:
        return isinstance(self.kind.value_type, Text | Lines)

    def overrules(self, reader: int) -> bool:
        return self.ruling is not None and not self.value_type.agree(self.values[reader], self.ruling)


def pairings(item: Item) -> Iterator[tuple[int, int, Hashable, Hashable]]:
    """Each two readers of an item, the lower number first, with what each said."""
    for first, second in combinations(sorted(item.ratings, key=int), 2):
        yield int(first), int(second), item.ratings[first], item.ratings[second]


def rated_questions(scope: Scope, kind: str = "") -> list[Rated]:
    """They are read from their rows, without deriving any case."""
    questions = Question.objects.filter(scope.shown(), case__project=scope.project, in_force=True)
    kinds = benchmark_of(scope.project).questions_by_name
    if kind:
        questions = questions.filter(kind=kind)
    answers = Answer.objects.filter(question__in=questions, purpose=Purpose.PRIMARY, independent=True)
    latest: dict[int, dict[int, tuple[Rating, str]]] = defaultdict(dict)
    with snapshot():
        rows = list(questions.values_list("pk", "case", "kind", "subject", "state"))
        with_options = {case for _, case, name, _, _ in rows if has_own_options(kinds[name])}
        records = {
            each.pk: each.revision.record
            for each in scope.project.cases.filter(pk__in=with_options).select_related("current")
        }
        left_out = discounts(scope.project, scope.project.cases.all())
        ruled = (
            Ruling.objects.filter(question__in=questions)
            .order_by("pk")
            .values_list("pk", "question", "value")
        )
        rulings = {question: value for pk, question, value in ruled if pk not in left_out.rulings}
        for pk, question, reader, value, confirms, source in answers.order_by("pk").values_list(
            "pk", "question", PERSON_NUMBER, "value", "confirms", "source"
        ):
            if pk not in left_out.answers and pk not in left_out.not_independent:
                # An amendment takes the last place, since the order of the answers matters.
                latest[question].pop(reader, None)
                latest[question][reader] = Rating(str(reader), value, confirms), source
    rated, protocol = [], current_protocol(scope.project).settings
    types = {name: each.value_type.requiring(protocol.lesion_overlap) for name, each in kinds.items()}
    for pk, case, name, subject, state in rows:
        if given := [each for each in latest.get(pk, {}).values() if each[0].value is not None]:
            said, sources = [each for each, _ in given], frozenset(source for _, source in given)
            values = {int(each.reader): each.value for each in said}
            compared = (
                compare(kinds[name], str(case), subject, said, records.get(case), protocol)
                if said[1:]
                else _NOTHING
            )
            rated.append(
                Rated(
                    case,
                    kinds[name],
                    State(state).settled,
                    values,
                    sources,
                    rulings.get(pk),
                    compared,
                    types[name],
                )
            )
    return rated


def repeated_cases(scope: Scope) -> dict[int, CaseGold]:
    """Only those with a repeat are derived, and they keep only the labels that may be shown."""
    repeats = Answer.objects.filter(
        scope.shown("question__"), member__project=scope.project, purpose=Purpose.REPEAT
    )
    wanted = list(repeats.filter(question__in_force=True).values_list("question__case", flat=True).distinct())
    with snapshot():
        cases_data = load_case_data(scope.project, wanted) if wanted else {}
    cases = {}
    for pk, case_data in cases_data.items():
        gold = derive(case_data)
        labels = {key: label for key, label in gold.labels.items() if not scope.hides(pk, label.kind.phase)}
        cases[pk] = replace(gold, labels=labels)
    return cases


def reader_numbers(scope: Scope) -> dict[str, int]:
    return {member.pseudonym: member.number for member in scope.project.members.all()}


def statistics(scope: Scope) -> dict[str, Any]:
    project, hidden = scope.project, [sorted(scope.whole), sorted(scope.grades)]
    name = f"agreement for member {scope.me.pk}" if any(hidden) else "agreement"
    with snapshot():
        # The questions' rows are themselves a cache, and a change may just have overtaken them.
        lags = is_behind(project)
        version = [list(case_versions(project).items()), project.change_count, lags, hidden]
        stored = project_result(project, name, version, lambda: json.dumps(_figures(scope)))
    agreement, overruled, repeats = json.loads(stored)
    people = scope.people()
    for pair in (pair for kind in agreement for pair in kind["pairs"]):
        pair["readers"] = [people[number] for number in pair["readers"]]
        if not scope.traces_readers:
            pair["confusion"] = None
    return {
        "agreement": agreement,
        "overruled": [people[row["number"]] | row for row in overruled],
        "repeats": [people[row["number"]] | row for row in repeats],
    }


def _figures(scope: Scope) -> list[list[dict[str, Any]]]:
    rated, by_kind = rated_questions(scope), defaultdict(list)
    for question in rated:
        if len(question.values) > 1:
            by_kind[question.kind.name].append(question)
    kinds = [kind for kind in benchmark_of(scope.project).questions if kind.name in by_kind]
    return [[_agreement(kind, by_kind[kind.name]) for kind in kinds], _overruled(rated), _repeats(scope)]


def scale(kind: QuestionKind) -> dict[Hashable, str]:
    """The categories of a kind, with their labels. Without fixed ones there is no matrix."""
    if isinstance(kind.value_type, Order):
        return {-1: "Before", 0: "Tied", 1: "After"}
    return {each: str(each).replace("_", " ").capitalize() for each in categories(kind) or ()}


def _agreement(kind: QuestionKind, questions: Sequence[Rated]) -> dict[str, Any]:
    measured = measure(kind, [question.comparison for question in questions])
    found, names = measured.agreement, list(scale(kind))
    cells: dict[tuple[int, ...], Cells] = defaultdict(Counter)
    agreeing: Counter[tuple[int, ...]] = Counter()
    for item in (item for question in questions for item in question.comparison.items):
        for first, second, row, column in pairings(item):
            cells[first, second][row, column] += item.is_on_scale
            agreeing[first, second] += row == column

    kappas = {tuple(sorted((int(pair.first), int(pair.second)))): pair for pair in found.pairs}
    return {
        "kind": kind.name,
        "n": len(questions),
        "items": found.n,
        "cases": len({question.case for question in questions}),
        "sources": sorted({source for question in questions for source in question.sources}),
        **{name: asdict(each) for name, each in measured.coefficients.items()},
        "categories": names or None,
        "confusion": _pooled(sum(cells.values(), Counter()), names),
        "pairs": [
            {
                "readers": readers,
                "n": pair.n,
                "percent": agreeing[readers] / pair.n,
                "kappa": asdict(pair.kappa),
                "confusion": [[cells[readers][r, c] for c in names] for r in names] or None,
            }
            for readers, pair in sorted(kappas.items())
        ],
    }


def _pooled(cells: Cells, names: Sequence[Hashable]) -> list[list[int | None]] | None:
    """Over all pairs no reader comes first, so the matrix is folded onto its lower half."""
    return [
        [
            None if j > i else cells[row, column] + (cells[column, row] if j < i else 0)
            for j, column in enumerate(names)
        ]
        for i, row in enumerate(names)
    ] or None


def _repeats(scope: Scope) -> list[dict[str, Any]]:
    numbers = reader_numbers(scope)
    rows = [asdict(row) for row in intra_reader_agreement(repeated_cases(scope).values())]
    return [{"number": numbers[row.pop("reader")], **row} for row in rows]


def _overruled(rated: Sequence[Rated]) -> list[dict[str, Any]]:
    """Free text is counted apart, since a ruling there may only have chosen between two wordings."""
    counts: dict[int, Counter[str]] = defaultdict(Counter)
    for question in (question for question in rated if question.is_settled):
        for reader in question.values:
            if question.is_free_text:
                counts[reader].update(texts=1, reworded=int(question.overrules(reader)))
            else:
                counts[reader].update(settled=1, overruled=int(question.overrules(reader)))
    return [
        {
            "number": reader,
            **{name: own[name] for name in ("settled", "overruled", "texts", "reworded")},
            "share": own["overruled"] / own["settled"] if own["settled"] else None,
        }
        for reader, own in sorted(counts.items())
    ]
