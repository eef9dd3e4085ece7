"""The training set: settled cases that a reader does for practice."""

from collections import defaultdict

from django.db.models import Exists, Max, OuterRef, Q, QuerySet

from adjudication.gold.standing import Status
from adjudication.review.allocation.reservations import reserved_cases
from adjudication.review.caches.sync import refresh_stale
from adjudication.review.eligibility import asked_questions, not_blind
from adjudication.review.models import Answer, CaseStanding, Phase, Purpose, Question, Read, TrainingCase
from adjudication.review.visibility import record_feedback
from cases.models import Case
from projects import audit
from projects.models import Member, Project
from projects.protocols import current_protocol
from projects.transactions import writing
from scoring.errors import InputError
from scoring.gold import State

SETTLED = (State.AGREED.value, State.RULED.value)


def set_training_case(case: Case, is_training: bool, *, by: Member) -> None:
    refresh_stale(case.project)
    with writing(case.project):
        if not is_training:
            changed = bool(TrainingCase.objects.filter(case=case).delete()[0])
        elif not teachable(case.project).filter(case=case).exists():
            settled = CaseStanding.objects.filter(case=case, status=Status.SETTLED).exists()
            lack = "has no settled answers to learn from" if settled else "is not settled"
            raise InputError(f"Case {case} {lack}. Choose one that physicians have finished.")
        else:
            changed = TrainingCase.objects.get_or_create(case=case)[1]
        if changed:
            summary = f"Added case {case} to" if is_training else f"Took case {case} out of"
            audit.record(case.project, by, "training.changed", f"{summary} the training set")


def teachable(project: Project) -> QuerySet[Question]:
    """Feedback is an exposure. So it stops short of the first run with a question that is not settled."""
    unsettled = Question.objects.filter(
        case=OuterRef("case"), phase=OuterRef("phase"), asked=True, first_run__lte=OuterRef("first_run")
    ).exclude(state__in=SETTLED)
    return asked_questions(project).filter(
        ~Exists(unsettled), is_live=True, case__standing__status=Status.SETTLED
    )


def training_due(member: Member) -> list[list[Question]]:
    """The member's remaining training reads, case reads first. What they know already is left out."""
    if not member.is_reader or not TrainingCase.objects.filter(case__project=member.project).exists():
        return []
    answered = Answer.objects.filter(
        member__in=member.accounts,
        question__case=OuterRef("case"),
        question__phase=OuterRef("phase"),
    ).filter(Q(question__in_force=True) | Q(purpose=Purpose.TRAINING))
    questions = (
        teachable(member.project)
        .filter(~Exists(answered), case__training__isnull=False)
        .exclude(not_blind(member, current_protocol(member.project).settings))
        .exclude(case__in=reserved_cases(member))
    )
    reads = defaultdict(list)
    for question in questions:
        reads[question.phase != Phase.CASE, question.case_id].append(question)
    return [reads[key] for key in sorted(reads)]


def training_required(member: Member) -> list[list[Question]]:
    """It is a gate in the queue, and no bar, so questions wait for a trainee instead of being stranded."""
    return training_due(member) if current_protocol(member.project).settings.training_first else []


def finish_training(read: Read) -> None:
    """With the submission, so that no primary read can slip in before the feedback is on record."""
    last_run = read.questions.aggregate(last=Max("first_run"))["last"]
    record_feedback(read.member, read.case, Phase(read.phase), last_run)
