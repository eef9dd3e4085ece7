"""The readers' row of the leaderboard: their first impressions, graded as models' answers are.

It holds no impression's words, and no figure for one reader or case. It needs no Django.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import Any

from adjudication.gold.impressions import impressions_in, is_graded_by_others
from adjudication.gold.labels import CaseGold
from adjudication.judges.verdicts import UNGRADED, judges_of_impressions
from adjudication.results.metrics import CaseScores, ImpressionScore, Term
from scoring.gold import Provenance
from scoring.intervals import bounded_mean, mean_difference
from scoring.wording import count_of, figure

_TOP_GRADE = 3
_SETTING = "The history and all images at once, without the proposal, and one answer."


def score_impressions(case: CaseGold, judge: str) -> list[ImpressionScore]:
    impressions, found = impressions_in(case.data), []
    for place, each in enumerate(impressions):
        grade, source = each.kind.by_definition(case.reference, each.subject), Provenance.BY_DEFINITION.value
        label, how = case.labels.get((each.kind.name, each.subject)), ""
        if grade is None and judge in ("best", "physicians") and label and label.gold.provenance:
            how = "own"
            if is_graded_by_others(label, {one.person for one in impressions if one.subject == each.subject}):
                grade, source, how = label.gold.value, label.gold.provenance.value, label.gold.state.value
        for name in judges_of_impressions(case, judge):
            if grade is None and (grades := case.data.impression_grades.get(name)):
                grade, source = grades[place], name
        score, source = (None, UNGRADED) if grade is None else (int(grade) / _TOP_GRADE, source)
        found.append(ImpressionScore(each.person, each.source.value, not each.subject, score, source, how))
    return found


def readers_row(
    cases: Sequence[CaseScores], term: Term, runs: Mapping[int, Mapping[str, float]]
) -> dict[str, Any] | None:
    """``runs`` has each run's values by case. Several readers of one case are averaged within it."""
    read = {
        case.case_id: case.impressions for case in cases if case.impressions and runs.keys() - case.not_for
    }
    if not read:
        return None
    given = [each for own in read.values() for each in own]
    ungraded, origins = sum(each.score is None for each in given), Counter(each.origin for each in given)
    # What is graded first is not typical, so there is no mean until all are.
    values = {} if ungraded else {key: fmean(each.score or 0 for each in own) for key, own in read.items()}
    settled = Counter(each.settled_by for each in given)
    return {
        "name": f"{_whose(origins)} first impressions",
        "setting": _SETTING,
        "readers": len({each.reader for each in given}),
        "cases": len(read),
        "impressions": len(given),
        "blank": sum(each.is_blank for each in given),
        "origins": dict(sorted(origins.items())),
        "grade_sources": dict(sorted(Counter(each.source for each in given).items())),
        "ruled": settled["ruled"],
        "graded_only_by_authors": settled["own"],
        "metrics": {term.name: vars(bounded_mean([*values.values()], term.bounds)) | {"ungraded": ungraded}},
        "beside": [_beside(number, own, values, term) for number, own in runs.items()],
    }


def _whose(origins: Counter[str]) -> str:
    if origins[Provenance.SIMULATED]:
        return "Simulated readers'"
    return "Readers'" if origins[Provenance.IMPORTED] else "Radiologists'"


def _beside(
    number: int, run: Mapping[str, float], readers: Mapping[str, float], term: Term
) -> dict[str, Any]:
    shared = [key for key in readers if key in run]
    return {
        "run": number,
        "n": len(shared),
        "run_mean": bounded_mean([run[key] for key in shared], term.bounds).mean,
        "readers_mean": bounded_mean([readers[key] for key in shared], term.bounds).mean,
        "difference": vars(mean_difference(run, readers, term.bounds)),
    }


def setting_in_words(row: Mapping[str, Any]) -> str:
    """All that a reader of the row must know of how it came about."""
    imported = row["origins"].get(Provenance.IMPORTED, 0)
    said = (
        row["setting"],
        f"{count_of(row['impressions'], 'impression')} by {count_of(row['readers'], 'reader')} on "
        f"{count_of(row['cases'], 'case')}, averaged within each case.",
        row["blank"] and f"{row['blank']} blank, counted as wrong.",
        imported and f"{imported} imported, so Workup did not see how they were given.",
        row["ruled"] and f"{row['ruled']} graded by a ruling.",
        row["graded_only_by_authors"]
        and f"{row['graded_only_by_authors']} graded only by those who gave them, which does not count.",
    )
    return " ".join(filter(None, said))


def comparisons(row: Mapping[str, Any], names: Mapping[int, str]) -> list[list[str]]:
    """For each run that shares a case: its name, how many, the two means, and the run's lead."""
    return [
        [
            names[each["run"]],
            str(each["n"]),
            figure(each["run_mean"]),
            figure(each["readers_mean"]),
            figure(*(each["difference"][part] for part in ("mean", "low", "high"))),
        ]
        for each in row["beside"]
        if each["n"]
    ]
