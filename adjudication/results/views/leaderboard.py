"""The pages of the results, and their files."""

from collections.abc import Callable, Iterable, Sequence
from datetime import date
from functools import wraps
from typing import Any

from django import forms
from django.contrib import messages
from django.core.paginator import Page, Paginator
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.safestring import mark_safe
from django.views.decorators.http import require_POST, require_safe

from adjudication.episodes.chat.faults import with_model
from adjudication.judges.panel import Panel
from adjudication.judges.panel_views import llm_form
from adjudication.judges.verdicts import JUDGE_NAMES, judge_title
from adjudication.results.cutoffs import cutoff_version, set_cutoff
from adjudication.results.leaderboard import (
    better,
    compared_in,
    first_impressions,
    ranks_of,
    rules_differ,
    shown_readers,
)
from adjudication.results.marks import key_to_marks, ranks_follow_figures
from adjudication.results.metrics import CUTOFF
from adjudication.results.on_screen import filled, has_figure, on_screen
from adjudication.results.own_columns import own_figures, trajectory_words
from adjudication.results.pages import pages_of, table_of
from adjudication.results.scores import Summary
from adjudication.results.selection import HELD_OUT, ChosenResults, select
from adjudication.results.slices import MOST_SLICES
from adjudication.results.table_files import MEDIA_TYPES, write_table
from adjudication.review.models import Answer, Purpose
from cases.revisions import drafted_by
from projects.access import for_roles
from projects.downloads import saved_as
from projects.membership import MANAGERS
from projects.models import Member
from projects.protocols import current_protocol
from projects.transactions import writing
from scoring.errors import InputError

_PAGE_SIZE = 100
_NO_ANSWER = "The run has no answer to it."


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


def _page(request: HttpRequest, selection: ChosenResults, name: str, **context: Any) -> HttpResponse:
    golds, pages = {"": "Current gold"}, pages_of(selection.benchmark)
    releases = selection.project.releases.filter(withdrawn_at=None).order_by("-pk")
    for version, held_out in releases.values_list("version", "held_out_count"):
        golds[version] = f"Release {version}"
        golds |= {version + HELD_OUT: f"Release {version}, held out"} if held_out else {}
    shared = {
        "selection": selection,
        "judge": selection.judge,
        "judges": {
            each: judge_title(each)
            for each in (*JUDGE_NAMES, *Panel.of(selection.project).named)
            if selection.metric_set.takes(each)
        },
        "flags_page": pages.flags,
        "golds": golds,
        "headline": selection.terms,
        "table_formats": {"csv": "CSV", "xlsx": "xlsx", "tex": "LaTeX"},
        # The parts of the query that the page has a control of its own for.
        "asked": (),
        "has_runs": bool(selection.whole.runs),
    }
    own = pages.context[name](selection) if name in pages.context else {}
    templates = [f"{selection.benchmark.name}/results/{name}.html", f"results/{name}.html"]
    return render(request, templates, {**shared, **context, **own})


def _on_screen(selection: ChosenResults, runs: Iterable[Summary]) -> list[dict[str, Any]]:
    return [on_screen(selection.metric_set, run) for run in runs]


def _paged(request: HttpRequest, rows: Sequence[Any]) -> "Page[Any]":
    return Paginator(rows, _PAGE_SIZE).get_page(request.GET.get("page"))


def _has_ungraded_impressions(selection: ChosenResults) -> bool:
    """Whether the protocol's switch would add the readers' row. It cannot change a release."""
    kinds = [kind.name for kind in selection.benchmark.questions if kind.graded_as]
    if not kinds or selection.release or current_protocol(selection.project).settings.grade_impressions:
        return False
    return Answer.objects.filter(
        question__case__project=selection.project,
        question__kind__in=kinds,
        question__in_force=True,
        purpose=Purpose.PRIMARY,
        independent=True,
    ).exists()


@_of_selection
def results(request: HttpRequest, selection: ChosenResults) -> HttpResponse:
    # ElementTree has escaped every text in them.
    charts = [
        (name, chart, mark_safe(chart.svg(name, selection) or ""))
        for name, chart in pages_of(selection.benchmark).charts.items()
    ]
    board, form = selection.board, llm_form(selection.project, selection.judge)
    readers = shown_readers(board.derived(first_impressions), board.runs)
    cases = max((run["scorable"] for run in board.summaries), default=0)
    runs = _on_screen(selection, board.summaries)
    rows, terms = [*runs, *filter(None, [readers])], filled(selection.terms, runs)
    return _page(
        request,
        selection,
        "results",
        runs=runs,
        headline=terms,
        later=board.later,
        readers=readers,
        has_ungraded_impressions=not readers and _has_ungraded_impressions(selection),
        case_count=cases,
        key_to_marks=key_to_marks((row, term.name, cases) for row in rows for term in terms),
        ranks_follow_figures=ranks_follow_figures(board.summaries),
        charts=charts,
        **form,
    )


@_of_selection
def run_results(request: HttpRequest, selection: ChosenResults, number: int) -> HttpResponse:
    board, pages = selection.board, pages_of(selection.benchmark)
    if not (run := board.run(number)):
        raise Http404
    absent = (case.case_id for case in run.scorable(board.cases) if not run.score_in(case))
    summary = on_screen(selection.metric_set, board.summary(run))
    terms = filled(selection.terms, [summary])
    return _page(
        request,
        selection,
        "run",
        headline=terms,
        figures={name: each for name, each in summary["metrics"].items() if has_figure(each)},
        run=summary | ranks_of(board)[number] | own_figures(board.runs, board.cases)[number],
        own_words=trajectory_words(run, board.cases),
        rows=[
            (key, selection.case_pks[key], score, pages.note(score))
            for key, score in pages.trajectories(selection, number)
        ],
        metric=selection.metric([term.name for term in terms]),
        failures=run.failures,
        has_notes=bool(run.own_failures) or any(map(pages.note, board.scores(number).values())),
        own_drafts=len(drafted_by(selection.project, run.settings.model) & {c.case_id for c in board.cases}),
        missing=[
            (key, with_model(run.failures.get(key) or _NO_ANSWER, run.settings.model)) for key in absent
        ],
    )


@_of_selection
def compare(request: HttpRequest, selection: ChosenResults) -> HttpResponse:
    board, names = selection.board, [term.name for term in selection.terms]
    if len(board.runs) < 2:
        return _page(request, selection, "compare")
    # By default, and for a run that these results lack: the two that lead.
    summaries = {run["number"]: run for run in board.summaries}
    a = min(summaries, key=lambda number: number != selection.number("a"))
    b = min(
        (number for number in summaries if number != a), key=lambda number: number != selection.number("b")
    )
    found, pair = board.derived(compared_in, a, b, names), _on_screen(selection, (summaries[a], summaries[b]))
    terms = [
        term
        for term in filled(selection.terms, pair)
        if all(selection.metric_set.has_meaning(term.name, run["setting"]) for run in pair)
    ]
    metric = selection.metric([term.name for term in terms])
    differing = [(key, selection.case_pks[key], x, y, x - y) for key, x, y in found[metric].differing]
    return _page(
        request,
        selection,
        "compare",
        runs=board.runs,
        pair=pair,
        headline=terms,
        rules_differ=rules_differ(*(run for number in (a, b) if (run := board.run(number)))),
        asked=("a", "b", "page"),
        choices=[("a", a), ("b", b)],
        a=a,
        b=b,
        metric=metric,
        found=found,
        better={term.name: better(term, found[term.name], *pair) for term in selection.terms},
        failed=[run.failures for number in (a, b) if (run := board.run(number))],
        differing=_paged(request, differing),
    )


@_of_selection
def slices(request: HttpRequest, selection: ChosenResults) -> HttpResponse:
    (summaries, more), metric_set = selection.slices(MOST_SLICES), selection.metric_set
    term = metric_set.term(selection.sliced_metric())
    summaries = {
        value: {number: on_screen(metric_set, run) for number, run in runs.items()}
        for value, runs in summaries.items()
    }
    offered = {term, *filled(metric_set.terms, _on_screen(selection, selection.whole.summaries))}
    models = {
        run.settings.model: run.number for run in selection.whole.runs if run.settings.player != "doctor"
    }
    return _page(
        request,
        selection,
        "slices",
        asked=("metric", "by", "value"),
        facets=selection.facets,
        headline=[each for each in metric_set.terms if each in offered],
        term=term,
        key_to_marks=key_to_marks(
            (run, term.name, run["scorable"]) for each in summaries.values() for run in each.values()
        ),
        values=list(summaries),
        rows=[
            (run, [(value, each[run["number"]]) for value, each in summaries.items()])
            for run in selection.whole.summaries
        ],
        more=more,
        note=pages_of(selection.benchmark).slices_note(selection.facet),
        cutoffs=[
            (model, number, day := selection.cutoffs.get(model), cutoff_version(day))
            for model, number in models.items()
        ]
        if selection.facet == CUTOFF
        else [],
    )


@_of_selection
def flags(request: HttpRequest, selection: ChosenResults) -> HttpResponse:
    if not (page := pages_of(selection.benchmark).flags):
        raise Http404
    return _page(request, selection, "flags", asked=("page",), rows=_paged(request, page.rows(selection)))


@_of_selection
def chart_file(request: HttpRequest, selection: ChosenResults, chart: str) -> HttpResponse:
    charts = pages_of(selection.benchmark).charts
    if chart not in charts or not (svg := charts[chart].svg(chart, selection, as_file=True)):
        raise Http404
    return _attachment(selection, svg.encode(), f"{chart}.svg", "image/svg+xml")


@_of_selection
def table_file(request: HttpRequest, selection: ChosenResults, table: str, ending: str) -> HttpResponse:
    if ending not in MEDIA_TYPES:
        raise Http404
    data = write_table(table_of(selection, table), ending, selection.caption)
    return _attachment(selection, data, f"{table}.{ending}", MEDIA_TYPES[ending])


def _attachment(selection: ChosenResults, data: bytes, name: str, media_type: str) -> HttpResponse:
    return HttpResponse(data, content_type=media_type, headers=saved_as(f"{selection.project.slug}-{name}"))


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
