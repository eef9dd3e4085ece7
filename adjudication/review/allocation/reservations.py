"""Cases that are kept unseen for a doctor, who is to play them as episodes."""

from django.db.models import Q, QuerySet

from adjudication.review.models import Answer, Exposure, ExposureType, Read, Recusal, Ruling
from cases.models import Case, Draft
from projects.models import Member


def exposures_of(member: Member) -> QuerySet[Exposure]:
    """Through any of the person's accounts."""
    return Exposure.objects.filter(member__in=member.accounts)


def known_to(member: Member, field: str = "pk") -> Q:
    """Cases whose answer or evidence the member may have seen, other than in an episode."""
    own = {"member__in": member.accounts}
    sources = (
        exposures_of(member).exclude(of=ExposureType.EPISODE).values("case"),
        Read.objects.filter(**own).values("case"),
        Recusal.objects.filter(**own).values("case"),
        # A spreadsheet brings answers and rulings without a read.
        Answer.objects.filter(**own).values("question__case"),
        Ruling.objects.filter(**own).values("question__case"),
        Case.authors.through.objects.filter(**own).values("case"),
        Draft.objects.filter(editors__in=member.accounts, case__isnull=False).values("case"),
    )
    return Q(*((f"{field}__in", source) for source in sources), _connector=Q.OR)


def played_by(member: Member, field: str = "pk") -> Q:
    """Cases on which the member has started an episode, whether or not they finished it."""
    return Q((f"{field}__in", exposures_of(member).filter(of=ExposureType.EPISODE).values("case")))


def reserved_cases(member: Member) -> QuerySet[Case]:
    """Those that showing would spoil."""
    reserved = member.reservations.filter(is_paused=False).values("case")
    return Case.objects.filter(pk__in=reserved, is_retired=False).exclude(known_to(member))


def reserved_ids(member: Member) -> set[int]:
    # Few people have any, and the full query is slow to build.
    if not member.reservations.exists():
        return set()
    return set(reserved_cases(member).values_list("pk", flat=True))


def avoids_references(member: Member) -> bool:
    """Whether lists must leave out the answers that this member has not seen yet."""
    return member.is_reader or reserved_cases(member).exists()
