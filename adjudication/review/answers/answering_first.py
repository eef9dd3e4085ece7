"""An adjudicator's own blind answers, which the protocol can ask for before a ruling."""

from django.db.models import QuerySet

from adjudication.review.eligibility import not_blind, to_rule_on
from adjudication.review.models import Purpose, Question, Read
from cases.models import Case
from projects.models import Member
from projects.protocols import current_protocol
from scoring.gold import State


def to_answer_first(member: Member, questions: list[Question]) -> list[Question]:
    """Without a dispute there is nothing to be swayed by, so the question is not asked twice."""
    if not current_protocol(member.project).settings.adjudicators_answer_first:
        return []
    due = _unanswered(member, Question.objects.filter(pk__in=[question.pk for question in questions]))
    return list(due)


def must_answer_first(member: Member, case: Case) -> bool:
    if not member.adjudicates or not current_protocol(member.project).settings.adjudicators_answer_first:
        return False
    return _unanswered(member, to_rule_on(member).filter(case=case)).exists()


def is_blind(read: Read, question: Question) -> bool:
    """An adjudicator may have met the case's answers before, in the results or an earlier dispute."""
    protocol = current_protocol(read.member.project).settings.model_copy(update={"authors_may_read": True})
    return not Question.objects.filter(not_blind(read.member, protocol), pk=question.pk).exists()


def _unanswered(member: Member, questions: QuerySet[Question]) -> QuerySet[Question]:
    # By sitting, since "not usable" ends one with its other questions unanswered.
    sat = member.reads.filter(purpose=Purpose.PRE_RULING, state=Read.State.SUBMITTED)
    disputed = questions.filter(state=State.DISPUTED)
    return disputed.exclude(reads__in=sat).exclude(answers__member__in=member.accounts)
