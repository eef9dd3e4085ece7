"""Keeping the caches in step with a submission, without deriving its whole case where that is safe.

Answers that leave a question open change just its own row. So does a grade that settles, in a benchmark whose
grades stand alone. Anything else may change other questions, and goes to `refreshing`.
"""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any
from uuid import UUID, uuid4

from django.db.models import Exists, Q, QuerySet

from adjudication.gold.questions import USABLE
from adjudication.review.models import Answer, CaseStanding, Phase, Purpose, Question, Read, Ruling
from adjudication.review.refreshing import QuestionChanges, answers_wanted, is_stale, plan_refresh
from cases.models import Case
from projects.models import Member, pseudonym_of
from projects.prepared import prepared
from projects.protocols import protocols_of
from scoring.gold import Gold, Opinion, Provenance, State, settle

_OPINION = ("question", "pk", "member__number", "value", "source", "protocol_version")


def refresh_after(read: Read, asked: set[int]) -> None:
    """Call inside the ``writing`` that stored its answers or rulings. ``asked`` are its questions' ids."""
    project = read.member.project
    if changes := _changes_in_place(read, asked):
        changes.store(project, [read.case_id])
        CaseStanding.objects.filter(case=read.case_id).update(version=uuid4())
    else:
        plan_refresh(project, [read.case_id]).store(only_answers=True)


def _changes_in_place(read: Read, asked: set[int]) -> QuestionChanges | None:
    """None unless these questions are sure to be all that changes."""
    questions = _current_questions(read.member.project_id, read.case_id, read.case.revision.pk)
    if not asked <= {question.pk for question in questions}:
        return None
    # First impressions are stored before the submission, and refresh nothing themselves.
    blind = list(read.benchmark.blind_questions)
    answered = [question for question in questions if question.pk in asked or question.kind in blind]
    answers = _by_question(_answers(read.case_id, read.pk, blind))
    is_ruled = read.is_ruling or any(question.state == State.RULED for question in answered)
    rulings = _by_question(_rulings(read.case_id) if is_ruled else [])
    rules = [protocol.settings.rule(protocol.version) for protocol in protocols_of(read.member.project)]
    golds: dict[int, Gold] = {}
    for question in answered:
        kind = read.benchmark.question(question.kind)
        given = [_opinion(row) for row in answers[question.pk] if row.purpose == Purpose.PRIMARY]
        ruled = [_opinion(row) for row in rulings[question.pk]]
        proposal = kind.proposed(read.case.revision.record, question.subject)
        gold = golds[question.pk] = settle(kind.value_type, given, ruled, rules, proposal)
        may_send_back = kind is USABLE and any(answer.value == "no" for answer in given)
        if may_send_back or not _stands_alone(read, question, gold):
            return None
    # Whether a dispute could change a score rests on settled grades, and on any answer about the case.
    is_news = read.phase == Phase.CASE or any(golds[pk].state.settled for pk in asked)
    if is_news and any(each.state == State.DISPUTED and each.pk not in golds for each in questions):
        return None
    changes = QuestionChanges()
    for question in questions:
        wanted = question.wanted
        if question.pk in asked:
            gold = golds[question.pk]
            wanted = answers_wanted(gold) if question.asked else 0
            changes.update(question, {"state": gold.state.value, "wanted": wanted, "moves_score": False})
        if question.is_live and wanted:
            people = ((pseudonym_of(row.member__number), row.purpose) for row in answers[question.pk])
            changes.count_work(read.case_id, question.phase, wanted, people)
    return changes


def _stands_alone(read: Read, question: Any, gold: Gold) -> bool:
    if question.kind in read.benchmark.blind_questions:
        return bool(gold.state == question.state)
    if gold.state == State.OPEN:
        return bool(question.state == State.OPEN)
    return gold.state.settled and question.phase == Phase.TRAJECTORY and read.benchmark.grades_stand_alone


@prepared
def _current_questions(project_id: int, case_id: int, revision_id: int) -> QuerySet[Question, Any]:
    """None if their caches are stale, or if some answers may not count since accounts are linked."""
    case = Case.objects.filter(pk=case_id, current=revision_id)
    linked = Member.objects.filter(project=project_id, same_as__isnull=False)
    is_plain = Exists(case) & ~Exists(case.filter(is_stale(project_id))) & ~Exists(linked)
    return Question.objects.filter(is_plain, case=case_id, in_force=True).values_list(
        "pk", "kind", "subject", "phase", "asked", "is_live", "state", "wanted", "moves_score", named=True
    )


@prepared
def _answers(case_id: int, read_id: UUID, blind: list[str]) -> QuerySet[Answer, Any]:
    """To the read's questions, to the blind ones, and to all that the work items count."""
    needed = Q(pk__in=Question.objects.filter(reads=read_id)) | Q(kind__in=blind) | Q(wanted__gt=0)
    answers = Answer.objects.filter(question__in=Question.objects.filter(needed, case=case_id))
    return answers.order_by("pk").values_list(*_OPINION, "purpose", named=True)


@prepared
def _rulings(case_id: int) -> QuerySet[Ruling, Any]:
    return Ruling.objects.filter(question__case=case_id).order_by("pk").values_list(*_OPINION, named=True)


def _by_question(rows: Sequence[Any]) -> dict[int, list[Any]]:
    grouped = defaultdict(list)
    for row in rows:
        grouped[row.question].append(row)
    return grouped


def _opinion(row: Any) -> Opinion:
    person = pseudonym_of(row.member__number)
    return Opinion(row.pk, person, row.value, Provenance(row.source), row.protocol_version)
