"""The cases behind a figure."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

from django import forms
from django.core.exceptions import PermissionDenied

from adjudication.gold.agreement import are_alike, categories
from adjudication.gold.questions import QuestionKind
from adjudication.results.agreement import is_free_text, pairings, reader_numbers
from adjudication.results.agreement_shares import Share, Shares
from adjudication.results.progress import RULING, WORK, countable, timed_reads
from adjudication.review.blinding.visibility import Scope, record_handling
from adjudication.review.models import Phase
from adjudication.review.project_kinds import kinds_of
from cases.revisions import published_cases
from projects.models import Member
from projects.transactions import snapshot, writing
from scoring.errors import InputError
from scoring.gold import State

# Each figure, and what its list counts in a case.
_FIGURES = {
    "questions": "Questions",
    "left": "Answers still needed",
    "time": "Active seconds",
    "agreement": "Comparisons",
    "overruled": "Answers overruled",
    "repeats": "Answers repeated",
    "reworded": "Wording overruled",
}
# These lists tell what someone answered in a case.
_TELLING = ("agreement", "overruled", "reworded")
Found = Counter[tuple[int, str]]


def _one_of(names: Iterable[str]) -> forms.ChoiceField:
    return forms.ChoiceField(choices=[(name, name) for name in names], required=False)


class DrilldownForm(forms.Form):
    figure = _one_of(_FIGURES)
    kind = _one_of(())
    state = _one_of([state.value for state in State])
    work = _one_of(WORK)
    reader = forms.IntegerField(required=False, min_value=1)
    other = forms.IntegerField(required=False, min_value=1)
    row = forms.CharField(required=False, max_length=40)
    column = forms.CharField(required=False, max_length=40)

    def __init__(self, query: Mapping[str, Any], kinds: Iterable[str]) -> None:
        super().__init__(query)
        self.fields["kind"] = _one_of(kinds)


def cases_behind(me: Member, query: Mapping[str, Any]) -> dict[str, Any]:
    form = DrilldownForm(query, kinds_of(me.project))
    if not form.is_valid():
        raise InputError(f"Progress has no such figure. Correct or leave out: {', '.join(form.errors)}.")
    chosen = form.cleaned_data
    figure = chosen["figure"] = chosen["figure"] or "questions"
    scope = Scope.of(me)
    if (chosen["reader"] or chosen["other"]) and not scope.traces_readers:
        raise PermissionDenied("You may rule on disputes, so you are not shown who read which case.")

    if figure == "agreement":
        found, differing = _compared(scope, chosen)
    else:
        found, differing = +_FINDERS[figure](scope, chosen), Counter()
    if figure in _TELLING:
        # Under the lock, so that the queue cannot hand out a read between the check and the record.
        with writing(me.project):
            scope = Scope.of(me)
            found = Counter({place: count for place, count in found.items() if not scope.hides(*place)})
            record_handling(me, {(case, Phase(phase)) for case, phase in found})

    rows: dict[int, dict[str, Any]] = {}
    keys = dict(published_cases(me.project).values_list("pk", "key"))
    for (case, phase), count in found.items():
        row = rows.setdefault(case, {"id": case, "case_id": keys[case], "count": 0})
        row["count"] += count
        if figure == "agreement":
            row["differing"] = row.get("differing", 0) + differing[case, phase]
    return {
        "selection": {name: value for name, value in chosen.items() if value},
        "counts": _FIGURES[figure],
        "total": found.total(),
        "cases": sorted(rows.values(), key=lambda r: (-r.get("differing", 0), -r["count"], r["case_id"])),
        "left_out": scope.left_out,
    }


def _questions(scope: Scope, chosen: Mapping[str, Any]) -> Found:
    wanted = {name: chosen[name] for name in ("kind", "state") if chosen[name]}
    return Counter(countable(scope).filter(**wanted).values_list("case", "phase"))


def _left(scope: Scope, chosen: Mapping[str, Any]) -> Found:
    found: Found = Counter()
    for case, phase, state, wanted in countable(scope).values_list("case", "phase", "state", "wanted"):
        work, needed = (RULING, 1) if state == State.DISPUTED else (phase, wanted)
        if chosen["work"] in ("", work):
            found[case, phase] += needed
    return found


def _time(scope: Scope, chosen: Mapping[str, Any]) -> Found:
    found: Found = Counter()
    for read in timed_reads(scope):
        if chosen["work"] in ("", read.work) and chosen["reader"] in (None, read.reader):
            found[read.case, read.work] += read.seconds
    return found


def _shares(scope: Scope, only: str) -> Iterator[tuple[int, QuestionKind, Share]]:
    """Each case's, of the kind with that name, or else of every kind."""
    kinds = [kind for kind in kinds_of(scope.project).values() if only in ("", kind.name)]
    with snapshot():
        shares = Shares(scope)
        rows = [(kind, shares.of_kind(kind)) for kind in kinds]
    return ((case, kind, Share.from_json(row)) for kind, own in rows for case, row in own.items())


def _compared(scope: Scope, chosen: Mapping[str, Any]) -> tuple[Found, Found]:
    """All comparisons, and those that differ.

    ``row`` is what ``reader`` said. Without a reader, a cell takes its two answers in either order.
    """
    readers = {chosen["reader"], chosen["other"]} - {None}

    def fits(reader: int, said: object, other_said: object) -> bool:
        return (
            chosen["reader"] in (None, reader)
            and chosen["row"] in ("", str(said))
            and chosen["column"] in ("", str(other_said))
        )

    # Matching free text would let someone try out guesses at it.
    is_cell = bool(chosen["row"] or chosen["column"])
    found: Found = Counter()
    differing: Found = Counter()
    for case, kind, share in _shares(scope, chosen["kind"]):
        compared = [
            (n, not are_alike(kind, one, another))
            for comparison, n in share.comparisons
            for item in comparison.items
            if not is_cell or (item.is_on_scale and categories(kind))
            for first, second, one, another in pairings(item)
            if readers <= {first, second} and (fits(first, one, another) or fits(second, another, one))
        ]
        found[case, kind.phase] += sum(n for n, _ in compared)
        differing[case, kind.phase] += sum(n for n, differs in compared if differs)
    return +found, differing


def _overruled(scope: Scope, chosen: Mapping[str, Any]) -> Found:
    found: Found = Counter()
    for case, kind, share in _shares(scope, chosen["kind"]):
        if is_free_text(kind) == (chosen["figure"] == "reworded"):
            for reader, _, is_overruled, n in share.answers:
                if is_overruled and chosen["reader"] in (None, reader):
                    found[case, kind.phase] += n
    return found


def _repeats(scope: Scope, chosen: Mapping[str, Any]) -> Found:
    numbers, kinds = reader_numbers(scope), kinds_of(scope.project)
    with snapshot():
        return Counter(
            (case, kinds[repeat.kind].phase)
            for case, repeat in Shares(scope).repeats()
            if chosen["kind"] in ("", repeat.kind) and chosen["reader"] in (None, numbers[repeat.reader])
        )


_FINDERS: dict[str, Callable[[Scope, Mapping[str, Any]], Found]] = {
    "questions": _questions,
    "left": _left,
    "time": _time,
    "overruled": _overruled,
    "reworded": _overruled,
    "repeats": _repeats,
}
