"""Agreement and overruling. They take a while, so they are cached for as long as the answers stay."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import asdict
from typing import Any

from django.core.cache import cache
from django.db.models import Count, Max

from adjudication.gold.agreement import categories, intra_reader_agreement, measure
from adjudication.gold.questions import QuestionKind
from adjudication.results.progress.ratings import Rated, pairings, rated_questions
from adjudication.results.progress.repeated import reader_numbers, repeated_cases
from adjudication.review.blinding.visibility import Scope
from adjudication.review.models import Answer, Ruling
from cases.revisions import benchmark_of
from scoring.digests import digest
from scoring.values import Order

Cells = Counter[tuple[Hashable, Hashable]]
_KEPT_SECONDS = 3600


def statistics(scope: Scope) -> dict[str, Any]:
    key = f"progress-{_state(scope)}"
    if (found := cache.get(key)) is None:
        rated = rated_questions(scope)
        by_kind = defaultdict(list)
        for question in rated:
            if len(question.values) > 1:
                by_kind[question.kind.name].append(question)
        agreement = [
            _agreement(kind, by_kind[kind.name])
            for kind in benchmark_of(scope.project).questions
            if kind.name in by_kind
        ]
        cache.set(key, found := (agreement, _overruled(rated), _repeats(scope)), _KEPT_SECONDS)

    agreement, overruled, repeats = found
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


def _state(scope: Scope) -> str:
    """Judgements are only ever added, and all else that moves a question raises the change counter."""
    project = scope.project
    judgements = [
        model.objects.filter(member__project=project).aggregate(count=Count("pk"), last=Max("pk"))
        for model in (Answer, Ruling)
    ]
    identity = [project.pk, project.created_at.isoformat(), project.change_count]
    return digest(identity, judgements, sorted(scope.whole), sorted(scope.grades))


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
