"""Which reads go on the quick-grading screen. They are ordinary reads, and only their page differs."""

from django.db.models import Count, Q

from adjudication.review.blinding.visibility import blind_spots
from adjudication.review.models import Phase, Purpose, Question, Read
from adjudication.review.reading_plans import current_plans
from adjudication.review.worklist import available, due_again
from projects.models import Project, Role
from projects.protocols import current_protocol
from scoring.values import Grade


def is_quick(read: Read) -> bool:
    """Training is followed by its feedback, and a ruling on request needs the room's reasons."""
    if read.phase != Phase.TRAJECTORY or read.purpose == Purpose.TRAINING or read.on_request:
        return False
    kinds = {question.kind for question in read.questions_at_hand}
    return kinds <= quick_kinds(read) and _grades_diagnoses_alone(read.member.project)


def quick_kinds(read: Read) -> set[str]:
    """A pooled grade is given without its trajectory, so its text is all that there is to show."""
    return {k.name for k in read.benchmark.questions if k.pooled and isinstance(k.value_type, Grade)}


def _grades_diagnoses_alone(project: Project) -> bool:
    """Otherwise such a read is a rare remainder, and not worth a change of screen."""
    depths = {plan.depth for plan in current_plans(project).values()}
    return "diagnosis" in {current_protocol(project).settings.depth, *depths}


def left_after(read: Read) -> int:
    """How many such grades wait for the member, besides those of this read and of any that they have open."""
    member, is_reading = read.member, read.role == Role.READER
    in_hand = member.reads.filter(Q(state=Read.State.DRAFT, role=read.role) | Q(pk=read.pk))
    taken = Question.objects.filter(reads__in=in_hand)
    # A count of disputes would tell a reader what colleagues have said.
    hidden = set() if is_reading else blind_spots(member)
    waiting = [available(member, read.role), *([due_again(member)] if is_reading else [])]
    return sum(
        count
        for questions in waiting
        for case_id, count, others in questions.filter(phase=read.phase)
        .exclude(pk__in=taken)
        .values_list("case")
        .annotate(count=Count("pk"), others=Count("pk", filter=~Q(kind__in=quick_kinds(read))))
        if not others and (case_id, read.phase) not in hidden
    )
