"""The pages of the results, and their files."""

from collections.abc import Callable
from datetime import date
from functools import wraps
from typing import Any

from django import forms
from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.http import content_disposition_header
from django.utils.safestring import mark_safe
from django.views.decorators.http import require_POST, require_safe

from adjudication.judges.grades import JUDGE_TITLES
from adjudication.judges.views import llm_form
from adjudication.results.glossary import OUTCOME_TERMS, Term
from adjudication.results.leaderboard import listing
from adjudication.results.leaderboard.bottlenecks import settings_by_model
from adjudication.results.leaderboard.charts import chart_svg
from adjudication.results.leaderboard.cutoffs import cutoff_version, set_cutoff
from adjudication.results.leaderboard.flags import flagged_cases
from adjudication.results.leaderboard.layouts import layout_of, table_of
from adjudication.results.leaderboard.selecting import HELD_OUT, Selection, select
from adjudication.results.leaderboard.table_files import MEDIA_TYPES, write_table
from adjudication.results.metrics import CUTOFF
from adjudication.results.ranks import ranks_of
from adjudication.results.scores import summarise_run
from cases.revisions import published_cases
from projects.access import for_roles
from projects.membership import MANAGERS
from projects.models import Member
from projects.transactions import writing
from scoring.errors import InputError
from scoring.reliability import BINS


def _of_selection(view: Callable[..., HttpResponse]) -> Callable[..., Any]:
    """Links lead to these addresses, so one that asks for something else is not found."""

    @for_roles(*MANAGERS)
    @require_safe
    @wraps(view)
    def selected(request: HttpRequest, me: Member, **arguments: Any) -> HttpResponse:
        try:
            return view(request, select(me, request.GET.dict()), **arguments)
        except InputError as error:
            raise Http404(str(error)) from None

    return selected


def _page(request: HttpRequest, selection: Selection, template: str, **context: Any) -> HttpResponse:
    golds = {"": "Current gold"}
    releases = selection.project.releases.filter(withdrawn_at=None).order_by("-pk")
    for version, held_out in releases.values_list("version", "held_out_count"):
        golds[version] = f"Release {version}"
        golds |= {version + HELD_OUT: f"Release {version}, held out"} if held_out else {}
    shared = {
        "selection": selection,
        "judge": selection.judge,
        "judges": {name: JUDGE_TITLES[name] for name in JUDGE_TITLES if name in selection.scheme.judges},
        "layout": layout_of(selection),
        "golds": golds,
        "headline": _terms(selection),
        "outcomes": OUTCOME_TERMS,
        "table_formats": {"csv": "CSV", "xlsx": "xlsx", "tex": "LaTeX"},
        # The parts of the query that the page has a control of its own for.
        "asked": (),
        "has_runs": bool(selection.whole.runs),
    }
    return render(
        request,
        [f"{layout_of(selection).templates}/{template}.html", f"results/{template}.html"],
        shared | context,
    )


def _terms(selection: Selection) -> list[Term]:
    """A slice of questions has no figure for whole cases."""
    scheme = selection.scheme
    return [scheme.term(name) for name in scheme.metrics_by(selection.facet if selection.value else "")]


def _case_ids(selection: Selection) -> dict[str, int]:
    return dict(published_cases(selection.project).values_list("key", "pk"))


@_of_selection
def results(request: HttpRequest, selection: Selection) -> HttpResponse:
    board = selection.board
    # ElementTree has escaped every text in them.
    charts = [
        (name, chart, mark_safe(chart_svg(name, chart, selection) or ""))
        for name, chart in layout_of(selection).charts.items()
    ]
    return _page(
        request,
        selection,
        "results",
        runs=board.summaries,
        later=board.later,
        charts=charts,
        settings=settings_by_model(board),
        flagged=len({flag.case_id for flag in flagged_cases(selection.whole)}),
        **llm_form(selection.project),
    )


@_of_selection
def run_results(request: HttpRequest, selection: Selection, number: int) -> HttpResponse:
    board = selection.board
    if not (run := board.run(number)):
        raise Http404
    ids, place = _case_ids(selection), selection.number("bin")
    narrowed = [term.title for term in OUTCOME_TERMS if term.name == selection.query.get("outcome")]
    narrowed += [] if place is None else [f"Confidence from {place / BINS:g} to {(place + 1) / BINS:g}"]
    return _page(
        request,
        selection,
        "run",
        run=summarise_run(run, board.cases, board.judge)
        | ranks_of(board.runs, board.cases, board.judge)[number],
        rows=[(key, ids[key], score) for key, score in listing.trajectories(selection, number)],
        metric=listing.chosen_metric(selection, [term.name for term in _terms(selection)]),
        narrowed=narrowed,
        failures=run.failures,
        missing=[] if narrowed else listing.missing(selection, run),
    )


@_of_selection
def compare(request: HttpRequest, selection: Selection) -> HttpResponse:
    board, names = selection.board, [term.name for term in _terms(selection)]
    metric = listing.chosen_metric(selection, names)
    if len(board.runs) < 2:
        return _page(request, selection, "compare")
    # By default, and for a run that these results lack: the two that lead.
    leading: list[int] = [run["number"] for run in board.summaries]
    a = min(leading, key=lambda number: number != selection.number("a"))
    b = min((number for number in leading if number != a), key=lambda number: number != selection.number("b"))
    found = {name: listing.compared(board, a, b, name) for name in names}
    ids, summaries = _case_ids(selection), {run["number"]: run for run in board.summaries}
    return _page(
        request,
        selection,
        "compare",
        runs=board.runs,
        pair=[summaries[a], summaries[b]],
        asked=("a", "b"),
        choices=[("a", a), ("b", b)],
        a=a,
        b=b,
        metric=metric,
        found=found,
        better={
            term.name: listing.better(term, found[term.name], summaries[a], summaries[b])
            for term in _terms(selection)
        },
        failed=[
            {key for key in ids if key in run.failures} for number in (a, b) if (run := board.run(number))
        ],
        differing=[(key, ids[key], x, y, x - y) for key, x, y in found[metric].differing],
    )


@_of_selection
def slices(request: HttpRequest, selection: Selection) -> HttpResponse:
    summaries, more = listing.sliced(selection, listing.MOST_SLICES)
    metric, runs = listing.sliced_metric(selection), selection.whole.runs
    models = {run.settings.model: run.number for run in runs if run.settings.player != "doctor"}
    return _page(
        request,
        selection,
        "slices",
        asked=("metric", "by", "value"),
        facets=selection.scheme.facets,
        headline=selection.scheme.terms,
        term=selection.scheme.term(metric),
        values=list(summaries),
        rows=[
            (run, [(value, each[run["number"]]) for value, each in summaries.items()])
            for run in selection.whole.summaries
        ],
        more=more,
        cutoffs=[
            (model, number, day := selection.cutoffs.get(model), cutoff_version(day))
            for model, number in models.items()
        ]
        if selection.facet == CUTOFF
        else [],
    )


@_of_selection
def flags(request: HttpRequest, selection: Selection) -> HttpResponse:
    if not layout_of(selection).flags:
        raise Http404
    if selection.scheme.count:
        ids = _case_ids(selection)
        flagged = [(run, key, ids[key], reason) for run, key, reason in listing.flagged(selection)]
        return _page(request, selection, "flags", rows=flagged)
    ids, names = _case_ids(selection), {run.number: run.name for run in selection.board.runs}
    rows = [
        (flag, ids[flag.case_id], [(number, names[number]) for number in flag.runs])
        for flag in flagged_cases(selection.board)
    ]
    return _page(request, selection, "flags", rows=rows)


@_of_selection
def chart_file(request: HttpRequest, selection: Selection, chart: str) -> HttpResponse:
    charts = layout_of(selection).charts
    if chart not in charts or not (svg := chart_svg(chart, charts[chart], selection, as_file=True)):
        raise Http404
    return _attachment(selection, svg.encode(), f"{chart}.svg", "image/svg+xml")


@_of_selection
def table_file(request: HttpRequest, selection: Selection, table: str, ending: str) -> HttpResponse:
    if ending not in MEDIA_TYPES:
        raise Http404
    data = write_table(table_of(selection, table), ending, selection.caption)
    return _attachment(selection, data, f"{table}.{ending}", MEDIA_TYPES[ending])


def _attachment(selection: Selection, data: bytes, name: str, media_type: str) -> HttpResponse:
    disposition = content_disposition_header(True, f"{selection.project.slug}-{name}") or ""
    return HttpResponse(data, content_type=media_type, headers={"Content-Disposition": disposition})


@for_roles(*MANAGERS)
@require_POST
def save_cutoffs(request: HttpRequest, me: Member) -> HttpResponse:
    given = {name.removeprefix("run-"): text for name, text in request.POST.dict().items()}
    field = forms.DateField(required=False, input_formats=["%Y-%m-%d"])
    try:
        days: dict[int, date | None] = {
            int(number): field.clean(text)
            for number, text in given.items()
            if number.isdecimal() and len(number) < 10
        }
        with writing(me.project):
            for number, day in days.items():
                # A date that was left alone may have been changed by someone else.
                if (seen := request.POST.get(f"seen-{number}", "")) != cutoff_version(day):
                    set_cutoff(number, day, by=me, seen=seen)
    except forms.ValidationError:
        messages.error(request, "Give each cut-off as a date, such as 2024-06-30. Nothing was saved.")
    except InputError as error:
        messages.error(request, str(error))
    return redirect(
        reverse("result-slices", args=[me.project.slug], query=request.GET.dict() | {"by": CUTOFF})
    )
