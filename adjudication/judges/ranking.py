"""All judges in one table, on the same answers. It needs no Django.

A settled grade is a consensus or a ruling, so it is easier to agree with than one reader is. Readers'
agreement with each other therefore stands beside a judge's agreement with single readers, and not with gold.
"""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from itertools import combinations
from typing import Any, NamedTuple

from adjudication.judges.spec import AuditedQuestion
from scoring.agreement import UNDEFINED, Item, RatingTable, cohen_kappa, percent_agreement
from scoring.values import Value


class SettledAnswer(NamedTuple):
    case_id: str
    kind: str
    settled: Value
    source: str
    # Each reader's independent answer, in the order of the readers.
    readers: Sequence[Value]
    by_judge: Mapping[str, Value]


def rankings(
    question: AuditedQuestion, answers: Sequence[SettledAnswer], judges: Sequence[str]
) -> list[dict[str, Any]]:
    """A judge that graded few answers narrows the table of all. The others then get their own, first."""
    graded = Counter(judge for each in answers for judge in each.by_judge)
    wide = [judge for judge in judges if 2 * graded[judge] >= max(graded.values(), default=0)]
    of_all = ranking(question, answers, judges)
    if 1 < len(wide) < len(judges) and (of_wide := ranking(question, answers, wide))["n"] > of_all["n"]:
        return [of_wide, of_all]
    return [of_all]


def ranking(
    question: AuditedQuestion, answers: Sequence[SettledAnswer], judges: Sequence[str]
) -> dict[str, Any]:
    graded = Counter(judge for each in answers for judge in each.by_judge)
    entrants = sorted((judge for judge in judges if graded[judge]), key=lambda judge: -graded[judge])
    shared: list[SettledAnswer] = []
    ranked: list[str] = []
    # A judge that shares no answer with those that graded more would leave nothing to compare.
    for judge in entrants:
        if left := [each for each in (shared if ranked else answers) if judge in each.by_judge]:
            shared, ranked = left, [*ranked, judge]
    twice = [each for each in shared if len(each.readers) > 1]
    rows: list[dict[str, Any]] = []
    for judge in judges:
        own, own_twice = (shared, twice) if judge in ranked else ([], [])
        with_gold = ((each.case_id, each.settled, each.by_judge[judge]) for each in own)
        with_one = ((each.case_id, one, each.by_judge[judge]) for each in own_twice for one in each.readers)
        rows.append(
            {
                "judge": judge,
                "rank": None,
                "ungraded": len(answers) - graded[judge],
                "with_settled": _figures(question, with_gold, len(own)),
                "with_a_reader": _figures(question, with_one, len(own_twice)),
            }
        )
    pairs = ((each.case_id, *pair) for each in twice for pair in combinations(each.readers, 2))
    return {
        "kind": question.kind.name,
        "settled": len(answers),
        "n": len(shared),
        "grade_sources": dict(sorted(Counter(each.source for each in shared).items())),
        "ranked_by": _rank([row for row in rows if row["judge"] in ranked]) if len(shared) > 1 else None,
        "judges": sorted(rows, key=lambda row: (row["rank"] or len(rows) + 1, row["ungraded"])),
        "between_readers": _figures(question, pairs, len(twice)),
    }


def _rank(rows: Sequence[dict[str, Any]]) -> str:
    """Returns the figure that decided. Kappa is undefined for a judge that agrees on one grade throughout."""
    by = "exact" if any(row["with_settled"]["kappa"] is None for row in rows) else "kappa"
    figures = [[round(row["with_settled"][name], 9) for name in (by, "exact")] for row in rows]
    for row, own in zip(rows, figures, strict=True):
        row["rank"] = 1 + sum(other > own for other in figures)
    return by


def _figures(question: AuditedQuestion, pairs: Iterable[tuple[str, Value, Value]], n: int) -> dict[str, Any]:
    """Of ``n`` answers, each of which may give several pairs."""
    items = [Item(case_id, dict(zip("ab", question.cell(*pair), strict=True))) for case_id, *pair in pairs]
    table = RatingTable.of(items, categories=list(question.categories))
    exact = percent_agreement(table) if n else UNDEFINED
    kappa = cohen_kappa(table, quadratic=not question.options) if n > 1 else UNDEFINED
    return {
        "n": n,
        "exact": exact.value,
        "kappa": kappa.value,
        "intervals": {"exact": [exact.low, exact.high], "kappa": [kappa.low, kappa.high]},
    }
