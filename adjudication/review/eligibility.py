"""Rule 2: who may answer, or rule on, which question. What any of a person's accounts did counts."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

from django.db.models import (
    BooleanField,
    Exists,
    ExpressionWrapper,
    F,
    OuterRef,
    Q,
    QuerySet,
    TextField,
    Value,
)
from django.db.models.functions import Concat
from django.db.models.lookups import Contains

from adjudication.review.models import (
    Answer,
    Assignment,
    Draw,
    Exposure,
    ExposureType,
    Phase,
    Purpose,
    Question,
    Read,
    Recusal,
    Reservation,
    Ruling,
    WorkItem,
)
from cases.models import Case, Draft
from cases.revisions import benchmark_of
from projects import invitations
from projects.models import PSEUDONYM_PREFIX, Member, Project, Role
from projects.prepared import prepared
from projects.protocols import current_protocol
from projects.transactions import while_locked
from scoring.gold import State
from scoring.protocol import ProtocolSettings

# What ends blindness for each phase. Seeing the reference only rules out a first impression.
UNBLINDING = {
    Phase.CASE: (ExposureType.CASE_ANSWERS,),
    Phase.TRAJECTORY: (ExposureType.TRAJECTORY_ANSWERS, ExposureType.RUN_IDENTITY),
}


class Circumstances(NamedTuple):
    """What few members have. The queue skips the queries about each that is absent."""

    is_barred_somewhere: bool
    has_reservations: bool
    has_set_aside: bool
    team_has_assignments: bool
    order_is_drawn: bool


def circumstances(member: Member) -> Circumstances:
    known = (while_locked(member.project) or {}).get(f"circumstances of {member.pk}")
    return known or Circumstances(*_circumstances(member.pk, member.accounts, member.project_id)[0])


@contextmanager
def choosing_for(member: Member) -> Iterator[None]:
    """Inside ``writing``, read the circumstances once. The block must record no exposure or the like."""
    known, key = while_locked(member.project), f"circumstances of {member.pk}"
    assert known is not None
    known[key] = circumstances(member)
    try:
        yield
    finally:
        known.pop(key, None)


@prepared
def _circumstances(member_id: int, accounts: list[int], project_id: int) -> QuerySet[Member, Any]:
    barred = Q(*map(Exists, _bars(Q(member__in=accounts))), _connector=Q.OR)
    return Member.objects.filter(pk=member_id).values_list(
        ExpressionWrapper(barred, output_field=BooleanField()),
        Exists(Reservation.objects.filter(member=member_id)),
        Exists(Read.objects.filter(member=member_id, state=Read.State.SET_ASIDE)),
        Exists(Assignment.objects.filter(member__project=project_id)),
        Exists(Draw.objects.filter(project=project_id)),
    )


def asked_questions(project: Project) -> QuerySet[Question]:
    return Question.objects.filter(case__project=project, asked=True)


def questions_in_review(project: Project) -> QuerySet[Question]:
    """Those that are asked, and the key images that enough readers have answered without being asked."""
    volunteered = Q(kind__in=drawn_kinds(project), in_force=True) & ~Q(state=State.OPEN)
    return Question.objects.filter(Q(asked=True) | volunteered, case__project=project)


def drawn_kinds(project: Project) -> list[str]:
    return [kind.name for kind in benchmark_of(project).questions if kind.is_drawn]


def told_kinds(project: Project) -> list[str]:
    return [kind.name for kind in benchmark_of(project).questions if kind.told_by_later_turns]


def _live_questions(project: Project) -> QuerySet[Question]:
    return Question.objects.filter(case__project=project, is_live=True)


def still_to_read(member: Member) -> QuerySet[Question]:
    """All that may yet be put to this member as a reader, whether or not it is live today."""
    return Question.objects.filter(may_yet_be_asked(member), case__project=member.project)


def may_yet_be_asked(member: Member) -> Q:
    """`still_to_read` as a condition, so that a query about one case looks at no other."""
    if not member.is_reader:
        return Q(pk__in=[])
    # As for most readers. The full condition takes longer to build than this takes to ask.
    if not may_be_barred_from(member):
        return wants_answer_from(member.accounts)
    return wants_answer_from(member.accounts) & ~not_blind(member, current_protocol(member.project).settings)


def wants_answer_from(accounts: list[int]) -> Q:
    """All of `may_yet_be_asked`, on a case that is not among those that the reader `may_be_barred_from`."""
    return Q(asked=True, wanted__gt=0) & ~Q(_answered_by(accounts))


def to_rule_on(member: Member) -> QuerySet[Question]:
    """Disputes, and questions that have no reader left, which this member may settle."""
    if not member.adjudicates:
        return Question.objects.none()
    protocol = current_protocol(member.project).settings
    # The index reaches a state only through `asked`, so both of its values are named.
    questions = _live_questions(member.project).filter(asked__in=(False, True))
    questions = questions.filter(Q(state=State.DISPUTED) | _without_readers(member.project, protocol))
    questions = questions.filter(state__in=(State.OPEN, State.DISPUTED)).exclude(_grades_own_case(member))
    questions = questions.exclude(recused(member))
    return questions if protocol.readers_may_rule else questions.exclude(_answered_by(member.accounts))


def without_anyone(project: Project) -> QuerySet[Question]:
    """Questions that wait for a ruling which no adjudicator on the team may give."""
    protocol = current_protocol(project).settings
    questions = _live_questions(project).filter(Q(state=State.DISPUTED) | _without_readers(project, protocol))
    for member in project.members.filter(user__isnull=False):
        if member.adjudicates:
            questions = questions.filter(barred_as(member, Role.ADJUDICATOR, protocol))
    return questions


def barred_as(member: Member, role: str, protocol: ProtocolSettings) -> Q:
    """Questions that the member may not take in this role, whatever their state."""
    if role == Role.READER:
        return _barred(member, protocol)
    barred = _grades_own_case(member) | recused(member)
    return barred if protocol.readers_may_rule else barred | Q(_answered_by(member.accounts))


def not_blind(member: Member, protocol: ProtocolSettings) -> Q:
    """Questions that the member knows too much about, as author or player, by exposure or recusal."""
    barred = _grades_own_case(member) | recused(member)
    seen = Exposure.objects.filter(
        member__in=member.accounts, case=OuterRef("case"), through_run__gte=OuterRef("first_run")
    )
    for phase, exposures in UNBLINDING.items():
        barred |= Q(Exists(seen.filter(of__in=exposures)), phase=phase)
    if boxed := drawn_kinds(member.project):
        barred |= Q(Exists(seen.filter(of=ExposureType.POINTS)), kind__in=boxed)
    if not protocol.authors_may_read:
        barred |= Q(case__in=written_by(member))
    return barred | was_told(member)


def was_told(member: Member) -> Q:
    """Requests whose later turns the member was shown without having answered."""
    if not (kinds := told_kinds(member.project)):
        return Q(pk__in=[])
    shown = Read.objects.filter(member__in=member.accounts, case=OuterRef("case"), was_shown=True)
    telling = shown.filter(_lists(F("requests_told"), OuterRef("subject")))
    answers = Answer.objects.filter(question=OuterRef("pk"), member__in=member.accounts)
    return Q(kind__in=kinds) & Q(Exists(telling)) & ~Q(Exists(answers))


def _lists(lines: F, subject: F) -> Contains:
    return Contains(lines, Concat(Value("\n"), subject, Value("\n"), output_field=TextField()))


def may_be_barred_from(member: Member) -> set[int]:
    """The only cases on which `not_blind` can hold, but for requests that no longer want an answer."""
    if not circumstances(member).is_barred_somewhere:
        return set()
    return {case_id for _, case_id in _barred_pairs(member.accounts)}


def _bars(whose: Q) -> list[QuerySet[Any, tuple[int, int]]]:
    """The member and the case of each row that `not_blind` looks at."""
    exposed = Exposure.objects.exclude(of=ExposureType.REFERENCE)
    # Nearly every trajectory read tells of some request. Few of those are ever open to its reader.
    own = Answer.objects.filter(question=OuterRef("pk"), member=OuterRef(OuterRef("member")))
    opened = Question.objects.filter(case=OuterRef("case"), asked__in=[True], state=State.OPEN)
    spoilt = opened.filter(_lists(OuterRef("requests_told"), F("subject")), ~Exists(own))
    telling = Read.objects.exclude(requests_told="").filter(Exists(spoilt), was_shown=True)
    tables: list[Any] = [exposed, telling, Recusal.objects, Case.authors.through.objects]
    return [rows.filter(whose).values_list("member", "case") for rows in tables]


@prepared
def _barred_pairs(accounts: list[int]) -> QuerySet[Any, tuple[int, int]]:
    exposed, *others = _bars(Q(member__in=accounts))
    return exposed.union(*others)


def recused(member: Member) -> Q:
    return Q(case__in=recusals_of(member))


def recusals_of(member: Member) -> QuerySet[Recusal, int]:
    """The ids of the cases."""
    return Recusal.objects.filter(member__in=member.accounts).values_list("case", flat=True)


def is_recused(member: Member, case_id: int) -> bool:
    return recusals_of(member).filter(case=case_id).exists()


def written_by(member: Member) -> QuerySet[Any, int]:
    """The ids of the cases."""
    return Case.authors.through.objects.filter(member__in=member.accounts).values_list("case", flat=True)


def exposures_of(member: Member) -> QuerySet[Exposure]:
    """Through any of the person's accounts."""
    return Exposure.objects.filter(member__in=member.accounts)


def may_rule(member: Member, questions: Collection[Question], protocol: ProtocolSettings) -> bool:
    """On all of them."""
    answered = Question.objects.filter(_answered_by(member.accounts), pk__in=[each.pk for each in questions])
    return member.adjudicates and (protocol.readers_may_rule or not answered.exists())


def has_a_stake(member: Member, question: Question) -> bool:
    return Question.objects.filter(_grades_own_case(member), pk=question.pk).exists()


def awaits_a_reader(project: Project) -> bool:
    return any(Role.READER in each.roles for each in invitations.pending().filter(project=project))


def _answered_by(accounts: list[int]) -> Q:
    """Or that grade the person's own first impression.

    An adjudicator's blind answer is not a read. The exposure that follows it bars them from one.
    """
    answers = Answer.objects.filter(question=OuterRef("pk"), member__in=accounts)
    named = Concat(Value(f",{PSEUDONYM_PREFIX}"), "number", Value(","), output_field=TextField())

    def listed_in(field: str) -> Q:
        listed = Member.objects.filter(Contains(OuterRef(field), named), pk__in=accounts)
        return ~Q(**{field: ""}) & Q(Exists(listed))

    has_answered = Q(Exists(answers.exclude(purpose=Purpose.PRE_RULING))) & ~listed_in("owed_by")
    return has_answered | listed_in("own_words_of")


def _grades_own_case(member: Member) -> Q:
    """A doctor who played a case would grade their own answers, or their rivals'."""
    return Q(phase=Phase.TRAJECTORY) & played_by(member, "case")


def _barred(member: Member, protocol: ProtocolSettings) -> Q:
    return Q(_answered_by(member.accounts)) | not_blind(member, protocol)


def _without_readers(project: Project, protocol: ProtocolSettings) -> Q:
    readers = [member for member in _with_accounts(project.pk) if member.is_reader]
    if not _may_lack_readers(project, readers) or awaits_a_reader(project):
        return Q(pk__in=[])
    stranded = Q(wanted__gt=0)
    if remarks := [question.name for question in protocol.questions if question.type == "text"]:
        stranded &= ~Q(kind__in=remarks)
    for reader in readers:
        stranded &= _barred(reader, protocol)
    # A project that has not recruited yet has not run out of readers.
    return stranded if readers else stranded & Q(Exists(Answer.objects.filter(question=OuterRef("pk"))))


def _may_lack_readers(project: Project, readers: list[Member]) -> bool:
    """False if all work has a reader whom nothing bars. That spares a long condition for each reader."""
    # A work item leaves out those answers of linked accounts that do not count.
    names = {each.pk: each.pseudonym for each in readers if not (each.same_as_id or each.closed_accounts)}
    barred = defaultdict(set)
    for member_id, case_id in _barred_pairs(list(names)):
        barred[case_id].add(names[member_id])
    everyone = set(names.values())
    return any(everyone <= barred[case_id].union(by.split(",")) for case_id, by in _answerers(project.pk))


@prepared
def _with_accounts(project_id: int) -> QuerySet[Member]:
    return Member.objects.filter(project=project_id, user__isnull=False)


@prepared
def _answerers(project_id: int) -> QuerySet[WorkItem, tuple[int, str]]:
    return WorkItem.objects.filter(project=project_id).values_list("case", "answered_by")


# Cases that are kept unseen for a doctor, who is to play them as episodes.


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
    if not circumstances(member).has_reservations:
        return set()
    return set(reserved_cases(member).values_list("pk", flat=True))


def avoids_references(member: Member) -> bool:
    """Whether lists must leave out the answers that this member has not seen yet."""
    return member.is_reader or bool(reserved_ids(member))
