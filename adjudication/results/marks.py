"""What the leaderboard says of its figures while their details are folded away. It needs no Django."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import pairwise
from typing import Any

from adjudication.judges import verdicts
from adjudication.results.metrics import TOLERANCE
from adjudication.results.scores import Summary
from scoring.gold import Provenance

_NOT_BY_PHYSICIANS, _FEWER_CASES, _UNGRADED = "*", "†", "‡"


def _stand_ins(row: Summary, metric: str) -> set[str]:
    # The readers' row has one figure, which rests on all its grades.
    sources = row["metric_sources"].get(metric, ()) if "metric_sources" in row else row["grade_sources"]
    return set(sources) - {Provenance.PHYSICIANS, Provenance.BY_DEFINITION, verdicts.UNGRADED}


def _resting_on(stand_ins: set[str]) -> str:
    """Physicians may well have given imported answers, but Workup cannot vouch for that."""
    others = ", ".join(sorted(stand_ins - {Provenance.IMPORTED}))
    parts = [f"not all by physicians ({others})"] * bool(others)
    parts += ["some answers were imported, not read here"] * (Provenance.IMPORTED in stand_ins)
    return "; ".join(parts)


def _meanings(stand_ins: set[str]) -> dict[str, str]:
    return {
        _NOT_BY_PHYSICIANS: _resting_on(stand_ins),
        _FEWER_CASES: "on fewer cases",
        _UNGRADED: "some answers are ungraded",
    }


def marks_of(row: Summary, metric: str, cases: int) -> dict[str, str]:
    """With their meanings. The row is a run's or the readers', and ``cases`` is how many the page names."""
    estimate = row["metrics"].get(metric)
    if not estimate or estimate["mean"] is None:
        return {}
    applies = {
        _NOT_BY_PHYSICIANS: _stand_ins(row, metric),
        _FEWER_CASES: estimate["n"] < cases,
        _UNGRADED: estimate.get("ungraded") or estimate.get("unjudged"),
    }
    meanings = _meanings(_stand_ins(row, metric))
    return {mark: meanings[mark] for mark, it_does in applies.items() if it_does}


def key_to_marks(figures: Iterable[tuple[Summary, str, int]]) -> dict[str, str]:
    """The marks that these carry. The first one's meaning names what stands in for physicians."""
    used, sources = set[str](), set[str]()
    for row, metric, cases in figures:
        if marks := marks_of(row, metric, cases):
            used.update(marks)
            sources |= _stand_ins(row, metric)
    return {mark: meaning for mark, meaning in _meanings(sources).items() if mark in used}


def own_marks(question: Mapping[str, Any]) -> dict[str, str]:
    """Those of a run's figures on one of the lead's own questions."""
    marks = {}
    if stand_ins := set(question["sources"]) - {Provenance.PHYSICIANS}:
        marks[_NOT_BY_PHYSICIANS] = _resting_on(stand_ins)
    if question["settled"] and not question["on_shared_cases"]:
        marks[_FEWER_CASES] = "on its own cases, so it does not compare with other runs"
    return marks


def key_to_own_marks(runs: Iterable[Summary]) -> dict[str, str]:
    questions = [question for run in runs for question in run["questions"].values()]
    key = {mark: meaning for question in questions for mark, meaning in own_marks(question).items()}
    if stand_ins := {source for each in questions for source in each["sources"]} - {Provenance.PHYSICIANS}:
        key[_NOT_BY_PHYSICIANS] = _resting_on(stand_ins)
    return dict(sorted(key.items()))


def ranks_follow_figures(runs: Sequence[Summary]) -> bool:
    """Ranks are on shared cases, or corrected, so a run may stand above one that shows a higher figure."""
    shown = [
        (run["rank"], run["metrics"].get(run["ranked_on"]["metric"], {}).get("mean"))
        for run in runs
        if run["rank"]
    ]
    return all(
        a is not None and b is not None and (abs(a - b) <= TOLERANCE if first == second else a > b)
        for (first, a), (second, b) in pairwise(shown)
    )
