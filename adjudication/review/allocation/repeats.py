"""Hidden repeat reads: which of a reader's reads come back to them, and when."""

from collections import Counter
from datetime import timedelta
from uuid import UUID

from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils import timezone

from adjudication.review.eligibility import not_blind
from adjudication.review.models import Phase, Purpose, Question, Read
from cases.revisions import benchmark_of
from projects.models import Member, Role
from projects.protocols import current_protocol
from scoring.digests import digest
from scoring.protocol import ProtocolSettings


def due_again(member: Member) -> QuerySet[Question]:
    """The questions that can be put to this reader a second time now."""
    protocol = current_protocol(member.project).settings
    if not (protocol.repeat_share and member.is_reader):
        return Question.objects.none()
    own = member.answers.filter(question=OuterRef("pk"))
    drawn = member.answers.filter(read__in=_drawn(member, protocol), purpose=Purpose.PRIMARY)
    # By read and not by answer, since "not usable" ends a read with its other questions unanswered.
    repeated = member.reads.filter(purpose=Purpose.REPEAT, state=Read.State.SUBMITTED)
    # An amendment brings the answer back to mind, so the interval starts again.
    too_recent = own.filter(created_at__gt=timezone.now() - timedelta(days=protocol.repeat_after_days))
    # A trajectory read shows the settled diagnosis and site, which others' answers made.
    graded = member.reads.filter(phase=Phase.TRAJECTORY).values("case")
    return (
        Question.objects.filter(pk__in=drawn.values("question"), is_live=True)
        .exclude(pk__in=Question.objects.filter(reads__in=repeated))
        .exclude(Exists(too_recent))
        .exclude(Q(kind__in=benchmark_of(member.project).graded_against, case__in=graded))
        .exclude(not_blind(member, protocol))
    )


def _drawn(member: Member, protocol: ProtocolSettings) -> list[UUID]:
    """Each read has a fixed draw, so raising the share only adds to those that come back."""
    reads = member.reads.filter(role=Role.READER, purpose=Purpose.PRIMARY, state=Read.State.SUBMITTED)
    sittings: Counter[tuple[str, str]] = Counter()
    drawn = []
    for pk, case, phase in reads.order_by("submitted_at").values_list("pk", "case__key", "phase"):
        sittings[case, phase] += 1
        seed = digest("repeat", member.project.slug, member.number, case, phase, sittings[case, phase])
        if int(seed[:8], 16) / 16**8 < protocol.repeat_share:
            drawn.append(pk)
    return drawn
