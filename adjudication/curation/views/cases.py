"""A case with its labels and where they came from."""

from collections import defaultdict

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from adjudication.curation import decisions
from adjudication.curation.concerns import close_concern, concerns_on
from adjudication.curation.label_rows import EvidenceNames, place_in_run
from adjudication.gold.labels import Label
from adjudication.gold.standing import standing
from adjudication.review import queue
from adjudication.review.blinding.identifiers import IdentifierMask, identifier_mask
from adjudication.review.blinding.masking import name_mask
from adjudication.review.blinding.visibility import ANSWERS, reveal
from adjudication.review.box_words import boxes_in_words, has_boxes, in_words, on_its_picture
from adjudication.review.disputes import must_answer_first
from adjudication.review.linked_accounts import discounts
from adjudication.review.loading import case_gold
from adjudication.review.models import Answer, Concern, ExposureType, Purpose, Question, Ruling
from adjudication.review.panes import panes_of, titles_in
from adjudication.review.project_kinds import kind_named, kinds_of
from adjudication.review.refreshing import refresh_stale
from adjudication.trajectories.runs import published_runs, recorded_runs
from cases.benchmark_types import BenchmarkType
from cases.models import Case
from cases.revisions import benchmark_of, published_cases, published_revisions
from projects.access import for_roles
from projects.membership import MANAGERS
from projects.models import Member, Role
from scoring.errors import InputError
from scoring.gold import State

OVERSEERS = (*MANAGERS, Role.ADJUDICATOR)


def find_case(me: Member, case_id: int) -> Case:
    return get_object_or_404(published_cases(me.project).select_related("current", "project"), pk=case_id)


def templates_for(benchmark: BenchmarkType, page: str) -> list[str]:
    """The kind's version of the page, if it has one."""
    return [f"{benchmark.name}/curation/{page}", f"curation/{page}"]


@for_roles(*OVERSEERS)
def case_detail(request: HttpRequest, me: Member, case_id: int) -> HttpResponse:
    case = find_case(me, case_id)
    refresh_stale(me.project)
    if not me.manages and must_answer_first(me, case):
        messages.info(
            request, f"Case {case.blind_id} is in dispute. Start adjudicating, and answer it blind first."
        )
        return redirect("project", me.project.slug)
    # Before loading, so that what arrives meanwhile counts as unseen.
    version = decisions.decisions_version(case)
    gold = case_gold(case)
    questions = {question.key: question for question in case.questions.all()}
    said: dict[int, list[Answer | Ruling]] = defaultdict(list)
    for model in (Answer, Ruling):
        for each in (
            model.objects.filter(question__case=case).select_related("member", "question").order_by("pk")
        ):
            if getattr(each, "purpose", Purpose.PRIMARY) == Purpose.PRIMARY:
                said[each.question_id].append(each)
    # After loading, so that the exposure covers an answer that arrives meanwhile.
    reveal(me, ANSWERS, case)
    mask, hide = name_mask(me.project), identifier_mask(me, case)
    keys = gold.reference.keys
    for revision in published_revisions(me.project).filter(case=case):
        keys = revision.record.keys | keys
    names = EvidenceNames(gold.reference, keys)

    # From the case's data, where two accounts of one person are one.
    entries = (Answer, gold.data.answers), (Ruling, gold.data.rulings)
    superseded = {(model, entry.supersedes) for model, given in entries for entry in given}
    void = discounts(me.project, [case.pk])
    voided = {(Answer, pk) for pk in void.answers} | {(Ruling, pk) for pk in void.rulings}

    def history(question: Question | None) -> list[dict[str, object]]:
        judgements = said[question.pk] if question else []
        return [
            _shown(each, me, names, (type(each), each.pk) in superseded, hide)
            | {"void": (type(each), each.pk) in voided}
            for each in judgements
        ]

    def row(label: Label) -> dict[str, object]:
        kind, subject, question = label.kind, label.subject, questions.get(label.key)
        is_of_case, said_of_it = kind.phase == "case", history(question)
        return {
            "label": label,
            "question": question,
            "name": mask(hide.normalised(subject.name or "")),
            "evidence": is_of_case and names.of_subject(subject.id),
            "subject": hide.normalised(subject.name or "")
            if is_of_case
            else mask(subject.text or place_in_run(kind, subject, names_run=not me.adjudicates)),
            "value": label.gold.value is not None
            and in_words(kind, gold.reference, subject.id, label.gold.value, keys),
            "parts": names.parts(kind, label.gold.value),
            "lesion": label.gold.state.settled
            and on_its_picture(me.project, kind, gold.reference, subject.id, label.gold.value),
            "history": said_of_it,
            # Answers that agree only repeat the label, unless a reader has added something.
            "is_folded": kind.makes_gold
            and label.gold.state == State.AGREED
            and bool(said_of_it)
            and not any(each["has_notes"] for each in said_of_it),
        }

    labels = [
        label
        for label in gold.labels.values()
        if label.answers
        or (label.kind.makes_gold and (label.is_current or label.key[:2] in gold.reference_sources))
    ]
    current = {label.key for label in gold.labels.values()}
    earlier = [
        {
            "kind": gold.kinds[key.kind],
            "subject": evidence.title
            if (evidence := names.of_subject(key.subject))
            else mask(hide.normalised(key.subject)),
            "history": history(question),
        }
        for key, question in questions.items()
        if key not in current and said[question.pk]
    ]
    context = {
        "case": case,
        "reference": gold.reference,
        "titles": titles_in(gold.reference),
        "proposal": gold.data.record,
        "standing": standing(gold),
        "usable": gold.labels["usable", ""].gold,
        "sent_back": case.decisions.filter(kind="sent_back").order_by("pk").values("reason").last(),
        "retired_because": case.retired_because,
        "decisions_version": version,
        "case_labels": [row(label) for label in labels if label.kind.phase == "case"],
        "grades": [row(label) for label in labels if label.kind.phase != "case"],
        "earlier": earlier,
        "concerns": concerns_on(me, case),
        "runs": published_runs(me.project).filter(trajectories__case=case).values_list("number", flat=True),
    }
    return render(request, templates_for(gold.reference.benchmark, "case.html"), hide.over(context))


def _shown(
    judgement: Answer | Ruling, me: Member, names: EvidenceNames, superseded: bool, hide: IdentifierMask
) -> dict[str, object]:
    kind, is_ruling = (
        kind_named(me.project, judgement.question.kind),
        isinstance(judgement, Ruling),
    )
    keys = names.keys
    notes = [*kind.flags_in_words(judgement.flags), getattr(judgement, "note", ""), judgement.reason]
    return {
        # Whoever may rule must not know whose answer is whose.
        "who": ("Adjudicator" if is_ruling else "A reader") if me.adjudicates else judgement.member.name,
        "is_ruling": is_ruling,
        "value": kind.without_value(judgement.flags)
        if judgement.value is None
        else boxes_in_words(judgement.value)
        if has_boxes(kind)
        else (hide.normalised if kind.choices else hide)(kind.value_type.describe(judgement.value, keys)),
        "parts": names.parts(kind, judgement.value),
        "notes": notes,
        "has_notes": any(notes),
        "source": judgement.source,
        "superseded": superseded,
        "informed": not getattr(judgement, "independent", True),
        "at": None if me.adjudicates else judgement.created_at,
    }


@for_roles(*MANAGERS)
def trajectory(request: HttpRequest, me: Member, case_id: int, number: int) -> HttpResponse:
    case = find_case(me, case_id)
    run = get_object_or_404(recorded_runs(me.project), number=number, trajectories__case=case)
    # The results of an earlier release still link here.
    if run.is_withdrawn:
        return redirect("run", me.project.slug, number)
    gold = case_gold(case)
    reveal(me, [ExposureType.REFERENCE, ExposureType.CASE_ANSWERS, ExposureType.RUN_IDENTITY], case)
    trajectory = next(trajectory for trajectory in gold.data.trajectories if trajectory.run == number)
    panes = panes_of(gold.reference.benchmark)
    anchors: dict[str, dict[str, str]] = {name: {} for name in gold.bases}
    for (name, subject), label in gold.labels.items():
        anchors[name][subject] = label.anchor
    context = {
        "case": case,
        "run": run,
        "reference": gold.reference,
        "units": gold.reference.evidence,
        "titles": titles_in(gold.reference),
        "panes": panes,
        "timelines": panes.timelines(gold.reference, {"T": trajectory}, str),
        "anchors": anchors,
    }
    return render(request, "curation/trajectory.html", context)


@for_roles(Role.ADJUDICATOR)
@require_POST
def rule_again(request: HttpRequest, me: Member, question_id: int) -> HttpResponse:
    gold_kinds = [kind.name for kind in kinds_of(me.project).values() if kind.makes_gold]
    question = get_object_or_404(Question, pk=question_id, case__project=me.project, kind__in=gold_kinds)
    try:
        return redirect("read", me.project.slug, queue.rule_again(me, question).pk)
    except InputError as error:
        messages.error(request, str(error))
        return redirect("case", me.project.slug, question.case_id)


@for_roles(*MANAGERS)
@require_POST
def decide(request: HttpRequest, me: Member, case_id: int) -> HttpResponse:
    case = find_case(me, case_id)
    action, reason = request.POST.get("action", ""), request.POST.get("reason", "")[:2000]
    try:
        decisions.decide(case, action, by=me, reason=reason, seen=request.POST.get("seen"))
    except InputError as error:
        messages.error(request, f"{error} Your reason was: “{reason}”" if reason.strip() else str(error))
    return redirect("case", me.project.slug, case.pk)


@for_roles(*MANAGERS)
def reconfirm(request: HttpRequest, me: Member, case_id: int) -> HttpResponse:
    case = find_case(me, case_id)
    if page := benchmark_of(me.project).pages.reconfirm:
        return page(request, me, case)
    messages.info(request, f"Case {case} has nothing to reconfirm.")
    return redirect("project", me.project.slug)


@for_roles(*MANAGERS)
@require_POST
def close_flag(request: HttpRequest, me: Member, concern_id: int) -> HttpResponse:
    if not Concern.objects.filter(pk=concern_id).exists():
        messages.info(request, "That flag has been reworded or withdrawn meanwhile, so nothing was closed.")
        return redirect("project", me.project.slug)
    concern = close_concern(me, concern_id)
    if "on_case" in request.POST:
        return redirect("case", me.project.slug, concern.case_id)
    return redirect("project", me.project.slug)
