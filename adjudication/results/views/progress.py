"""The Progress page, with its statistics as a fragment."""

from itertools import accumulate
from typing import Any

from django.conf import settings
from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from adjudication.gold.questions import QuestionKind
from adjudication.results.agreement import scale, statistics
from adjudication.results.drilldown import cases_behind
from adjudication.results.progress import WORK, summary
from adjudication.review.blinding.visibility import Scope
from adjudication.review.project_kinds import kind_titles, kinds_of
from projects.access import for_roles
from projects.membership import MANAGERS
from projects.models import Member
from projects.protocols import current_protocol
from scoring.errors import InputError

_SEGMENTS = ("agreed", "ruled", "disputed", "left_out", "open")
_PAGE_SIZE = 100


@for_roles(*MANAGERS)
def progress(request: HttpRequest, me: Member) -> HttpResponse:
    scope = Scope.of(me)
    figures = summary(scope)
    for row in figures["questions"]:
        counts = [row[state] for state in _SEGMENTS]
        row["segments"] = list(zip(_SEGMENTS, accumulate([0, *counts]), counts, strict=False))
    medians = [reader["median_seconds"] for work in figures["time"]["work"] for reader in work["readers"]]
    context = {
        "scope": scope,
        "titles": WORK,
        "kind_titles": kind_titles(me.project),
        "longest": max(medians, default=1),
        "sends_mail": settings.WORKUP_SENDS_MAIL,
    }
    return render(request, "results/progress.html", figures | context)


@for_roles(*MANAGERS)
def statistics_fragment(request: HttpRequest, me: Member) -> HttpResponse:
    scope = Scope.of(me)
    figures = statistics(scope)
    context = {
        "scope": scope,
        "kind_titles": kind_titles(me.project),
        "sources": sorted({source for kind in figures["agreement"] for source in kind["sources"]}),
        "confirming": [kind for kind in figures["agreement"] if kind["confirmed"]["value"] is not None],
        "drawn": [kind for kind in figures["agreement"] if "mean_overlap" in kind],
        "least_overlap": current_protocol(me.project).settings.lesion_overlap,
    }
    return render(request, "results/progress/_statistics.html", figures | context)


@for_roles(*MANAGERS)
def pairs(request: HttpRequest, me: Member) -> HttpResponse:
    """One kind of question, for each pair of readers."""
    scope = Scope.of(me)
    kinds = statistics(scope)["agreement"]
    chosen = next((each for each in kinds if each["kind"] == request.GET.get("kind", each["kind"])), None)
    context: dict[str, Any] = {"scope": scope, "kinds": kinds, "chosen": chosen, "left_out": scope.left_out}
    context["kind_titles"] = kind_titles(me.project)
    if chosen:
        kind = kinds_of(me.project)[chosen["kind"]]
        context["labels"] = scale(kind).values()
        for each in (chosen, *chosen["pairs"]):
            each["matrix"] = _matrix(kind, each["confusion"])
    return render(request, "results/progress/pairs.html", context)


def _matrix(kind: QuestionKind, counts: list[list[int | None]] | None) -> list[dict[str, object]]:
    if not counts:
        return []
    labels = scale(kind)
    most = max(count or 0 for row in counts for count in row) or 1
    return [
        {
            "value": value,
            "label": labels[value],
            "cells": [
                {"value": column, "count": count, "shade": -(-3 * (count or 0) // most)}
                for column, count in zip(labels, row, strict=True)
            ],
        }
        for value, row in zip(labels, counts, strict=True)
    ]


@for_roles(*MANAGERS)
def cases(request: HttpRequest, me: Member) -> HttpResponse:
    try:
        found = cases_behind(me, request.GET)
    except InputError as error:
        messages.error(request, str(error))
        return redirect("progress", me.project.slug)
    chosen = found["selection"]
    names = dict(me.project.members.values_list("number", "name"))
    kind = kinds_of(me.project).get(chosen.get("kind", ""))
    labels = {str(value): label for value, label in scale(kind).items()} if kind else {}
    words = [
        kind.listed_title if kind else None,
        chosen.get("state"),
        WORK.get(chosen.get("work")),
        " and ".join(names[chosen[key]] for key in ("reader", "other") if chosen.get(key) in names),
        " against ".join(labels[chosen[key]] for key in ("row", "column") if chosen.get(key) in labels),
    ]
    page = Paginator(found["cases"], _PAGE_SIZE).get_page(request.GET.get("page"))
    context = {"page": page, "description": ", ".join(filter(None, words))}
    return render(request, "results/progress/cases.html", found | context)
