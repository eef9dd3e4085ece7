"""Agreement between and within readers, and overruling. It is stored for as long as the answers stay."""

import json
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import asdict
from functools import partial
from itertools import combinations
from typing import Any

from adjudication.gold.agreement import RepeatTally, are_alike, categories, measure
from adjudication.gold.questions import QuestionKind
from adjudication.results.agreement_shares import Share, Shares
from adjudication.review.blinding.visibility import Scope
from adjudication.review.project_kinds import kinds_of
from cases.caching import project_result
from projects.transactions import snapshot
from scoring.agreement import Item
from scoring.digests import digest
from scoring.values import Lines, Order, Text

Cells = Counter[tuple[Hashable, Hashable]]


def is_free_text(kind: QuestionKind) -> bool:
    return isinstance(kind.value_type, Text | Lines)


def pairings(item: Item) -> Iterator[tuple[int, int, Hashable, Hashable]]:
    """Each two readers of an item, the lower number first, with what each said."""
    for first, second in combinations(sorted(item.ratings, key=int), 2):
        yield int(first), int(second), item.ratings[first], item.ratings[second]


def reader_numbers(scope: Scope) -> dict[str, int]:
    return {member.pseudonym: member.number for member in scope.project.members.all()}


def statistics(scope: Scope) -> dict[str, Any]:
    project, hidden = scope.project, [sorted(scope.whole), sorted(scope.grades)]
    name = f"agreement for member {scope.me.pk}" if any(hidden) else "agreement"
    with snapshot():
        shares = Shares(scope)
        version = [list(shares.versions.items()), hidden]
        stored = project_result(project, name, version, lambda: json.dumps(_figures(scope, shares, name)))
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


def _figures(scope: Scope, shares: Shares, name: str) -> list[list[dict[str, Any]]]:
    """A kind's figures are stamped with its very shares, so they outlast answers of other kinds."""
    agreement: list[dict[str, Any]] = []
    counts: dict[int, Counter[str]] = defaultdict(Counter)
    for kind in kinds_of(scope.project).values():
        if rows := list(shares.of_kind(kind).values()):
            stored = project_result(
                scope.project,
                digest(name, kind.name),
                [kind.own.model_dump(mode="json"), rows] if kind.own else rows,
                partial(_of_kind, kind, rows),
            )
            measured, by_reader = json.loads(stored)
            agreement += [measured] if measured else []
            for reader, own in by_reader:
                counts[reader].update(own)
    return [agreement, _overruled(counts), _repeats(scope, shares)]


def _of_kind(kind: QuestionKind, rows: Iterable[str]) -> str:
    """Free text is counted apart, since a ruling there may only have chosen between two wordings."""
    shares = list(map(Share.from_json, rows))
    given, against = ("texts", "reworded") if is_free_text(kind) else ("settled", "overruled")
    counts: dict[int, Counter[str]] = defaultdict(Counter)
    for reader, is_settled, is_overruled, n in (each for share in shares for each in share.answers):
        if is_settled:
            counts[reader][given] += n
            counts[reader][against] += n * is_overruled
    compared = [share for share in shares if share.comparisons]
    return json.dumps([_agreement(kind, compared) if compared else None, list(counts.items())])


def scale(kind: QuestionKind) -> dict[Hashable, str]:
    """The categories of a kind, with their labels. Without fixed ones there is no matrix."""
    if isinstance(kind.value_type, Order):
        return {-1: "Before", 0: "Tied", 1: "After"}
    if kind.own:
        return {each: kind.value_type.describe(each, {}) for each in categories(kind) or ()}
    return {each: str(each).replace("_", " ").capitalize() for each in categories(kind) or ()}


def _agreement(kind: QuestionKind, shares: Sequence[Share]) -> dict[str, Any]:
    counted = [each for share in shares for each in share.comparisons]
    questions = [comparison for comparison, n in counted for _ in range(n)]
    measured = measure(kind, questions)
    found, names = measured.agreement, list(scale(kind))
    cells: dict[tuple[int, ...], Cells] = defaultdict(Counter)
    agreeing: Counter[tuple[int, ...]] = Counter()
    for item, n in ((item, n) for comparison, n in counted for item in comparison.items):
        for first, second, row, column in pairings(item):
            cells[first, second][row, column] += n * item.is_on_scale
            agreeing[first, second] += n * are_alike(kind, row, column)

    kappas = {tuple(sorted((int(pair.first), int(pair.second)))): pair for pair in found.pairs}
    return {
        "kind": kind.name,
        "n": len(questions),
        "items": found.n,
        "cases": len(shares),
        "sources": sorted({source for share in shares for source in share.sources}),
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


def _repeats(scope: Scope, shares: Shares) -> list[dict[str, Any]]:
    numbers, tally = reader_numbers(scope), RepeatTally()
    tally.add(kinds_of(scope.project), (repeat for _, repeat in shares.repeats()))
    rows = tally.document()
    return [{"number": numbers[row.pop("reader")], **row} for row in rows]


def _overruled(counts: dict[int, Counter[str]]) -> list[dict[str, Any]]:
    return [
        {
            "number": reader,
            **{name: own[name] for name in ("settled", "overruled", "texts", "reworded")},
            "share": own["overruled"] / own["settled"] if own["settled"] else None,
        }
        for reader, own in sorted(counts.items())
    ]
