"""Questions, reads, their answers and rulings, and what goes to curators."""

import uuid
from functools import cached_property
from typing import Self

from django.db import models
from django.db.models.signals import pre_save
from django.dispatch import receiver

from adjudication.gold.case_data import QuestionKey
from adjudication.gold.own_kinds import Kinds, kinds_under
from adjudication.gold.protocol import first_case_kinds
from adjudication.gold.questions import QuestionKind
from adjudication.review.project_kinds import kinds_of
from cases.benchmark_types import BenchmarkType
from cases.models import Case, Revision
from projects.append_only import AppendOnly
from projects.models import Member, Project, Protocol, Role
from projects.prepared import prepared
from projects.protocols import protocols_of
from scoring.gold import Provenance, State


class Phase(models.TextChoices):
    CASE = "case"
    TRAJECTORY = "trajectory"


class Purpose(models.TextChoices):
    """Only primary answers make gold."""

    PRIMARY = "primary"
    REPEAT = "repeat"
    TRAINING = "training"
    PRE_RULING = "pre_ruling"


class Question(models.Model):
    case = models.ForeignKey(Case, models.PROTECT, related_name="questions")
    kind = models.CharField(max_length=30)
    phase = models.CharField(max_length=12, choices=Phase)
    subject = models.TextField(blank=True)
    basis = models.CharField(max_length=32)
    # A hash of kind, subject and basis, since a subject can be too long to index.
    identity = models.CharField(max_length=32)

    # The rest is a cache of the derivation, for the queue. `refresh_cases` rebuilds it.
    in_force = models.BooleanField(default=False, help_text="Its basis is the present one.")
    asked = models.BooleanField(default=False, help_text="The protocol puts it to readers.")
    is_live = models.BooleanField(default=False, help_text="Nothing holds it back.")
    state = models.CharField(max_length=10, default=State.OPEN.value)
    wanted = models.PositiveSmallIntegerField(default=0, help_text="Answers still needed.")
    first_run = models.PositiveIntegerField(default=0, help_text="The earliest run that raised it.")
    sitting_rank = models.CharField(max_length=13, blank=True, help_text="Where its first trajectory comes.")
    moves_score = models.BooleanField(default=False, help_text="Its differing answers score a run apart.")
    own_words_of = models.TextField(
        blank=True,
        default="",
        help_text="The pseudonyms, between commas, of those whose impression it grades.",
    )
    owed_by = models.TextField(
        blank=True, default="", help_text="Likewise, those who were spared it and are now to be asked."
    )

    class Meta:
        constraints = [models.UniqueConstraint(fields=["case", "identity"], name="one_question_per_identity")]
        indexes = [models.Index(fields=["case", "asked", "state"])]

    def __str__(self) -> str:
        return f"{self.kind} {self.pk}"

    @property
    def key(self) -> QuestionKey:
        return QuestionKey(self.kind, self.subject, self.basis)


class Read(models.Model):
    """One person's sitting on one case. While its lease runs, its questions are theirs."""

    class State(models.TextChoices):
        DRAFT = "draft"
        SUBMITTED = "submitted"
        SET_ASIDE = "set_aside"
        # Fetched by the browser, but not shown yet. See `leases`.
        AHEAD = "ahead"

    # Random, so that an address says nothing of who else has read what.
    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    member = models.ForeignKey(Member, models.PROTECT, related_name="reads")
    role = models.CharField(max_length=12, choices=Role)
    case = models.ForeignKey(Case, models.PROTECT, related_name="reads")
    revision = models.ForeignKey(Revision, models.PROTECT, related_name="+")
    phase = models.CharField(max_length=12, choices=Phase)
    questions = models.ManyToManyField(Question, related_name="reads")
    state = models.CharField(max_length=10, choices=State, default=State.DRAFT)
    purpose = models.CharField(max_length=12, choices=Purpose, default=Purpose.PRIMARY)
    was_shown = models.BooleanField(default=True, help_text="False while it has only been fetched ahead.")
    on_request = models.BooleanField(default=False, help_text="Opened for a ruling from the case's page.")
    draft = models.JSONField(default=dict)
    # An exposure, though only once `was_shown`. By subject, since the questions may not exist yet.
    requests_told = models.TextField(
        blank=True, default="", db_default="", help_text="Those whose later turns it held, between newlines."
    )
    # By the browser's count, without the time in which the tab was hidden or idle.
    active_seconds = models.PositiveIntegerField(default=0)
    lease_until = models.DateTimeField()
    started_at = models.DateTimeField(auto_now_add=True)
    submitted_at = models.DateTimeField(null=True)
    submission_key = models.CharField(max_length=64, blank=True)

    class Meta:
        indexes = [models.Index(fields=["member", "state"]), models.Index(fields=["state", "lease_until"])]

    def __str__(self) -> str:
        return f"Read {self.pk}"

    @property
    def benchmark(self) -> BenchmarkType:
        return self.revision.record.benchmark

    @property
    def kinds(self) -> Kinds:
        return kinds_of(self.member.project)

    def kind(self, name: str) -> QuestionKind:
        """A built-in one costs no query."""
        return self.benchmark.questions_by_name.get(name) or self.kinds[name]

    def kind_as_asked(self, question: Question) -> QuestionKind:
        """A late answer is to the question as it then was, whose type may since have changed."""
        if not (kind := self.kind(question.kind)).own or question.in_force:
            return kind
        then = (each for each in protocols_of(self.member.project) if each.created_at <= self.started_at)
        return kinds_under(self.benchmark, {each.version: each.settings for each in then}).get(
            kind.name, kind
        )

    @property
    def is_ruling(self) -> bool:
        return self.role == Role.ADJUDICATOR and self.purpose != Purpose.PRE_RULING

    def of(self, member: Member) -> Self:
        """It shares what is at hand, so that nothing is fetched or parsed twice."""
        self.member, self.case.project = member, member.project
        if self.revision_id == self.case.current_id:
            self.revision = self.case.revision
        return self

    @cached_property
    def questions_at_hand(self) -> list[Question]:
        """For its page: as they were when it was leased or found valid, if this instance was."""
        return self.load_questions()

    def load_questions(self) -> list[Question]:
        return _questions_of(self.pk)

    def question_ids(self) -> set[int]:
        return set(_question_ids_of(self.pk))


def find_read(member: Member, read_id: uuid.UUID) -> Read | None:
    """One of their own."""
    return next((read.of(member) for read in _own_read(member.pk, read_id)), None)


@prepared
def _own_read(member_id: int, read_id: uuid.UUID) -> models.QuerySet[Read]:
    return Read.objects.filter(member=member_id, pk=read_id).select_related("case__current")


@prepared
def _questions_of(read_id: uuid.UUID) -> models.QuerySet[Question]:
    return Question.objects.filter(reads=read_id).order_by("pk")


@prepared
def _question_ids_of(read_id: uuid.UUID) -> models.QuerySet[Question, int]:
    return Question.objects.filter(reads=read_id).values_list("pk", flat=True)


class ReadsImport(AppendOnly):
    project = models.ForeignKey(Project, models.PROTECT, related_name="+")
    rows_digest = models.CharField(max_length=32)
    # By this, a later sheet is known to begin with this one. Empty where it was not recorded.
    row_count = models.PositiveIntegerField(null=True)
    # Empty for a command run on the server.
    imported_by = models.ForeignKey(Member, models.PROTECT, null=True, related_name="+")

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["project", "rows_digest"], name="one_import_per_sheet")
        ]

    def __str__(self) -> str:
        return f"Spreadsheet {self.pk}"


class Judgement(AppendOnly):
    question = models.ForeignKey(Question, models.PROTECT, related_name="%(class)ss")
    member = models.ForeignKey(Member, models.PROTECT, related_name="%(class)ss")
    # Null means "cannot judge".
    value = models.JSONField(null=True)
    flags = models.JSONField(default=list)
    # Each is a `StoredMark`.
    marks = models.JSONField(default=list)
    # A `Placement`, if the question is about a key image.
    placement = models.JSONField(null=True)
    source = models.CharField(max_length=12)
    protocol_version = models.PositiveIntegerField()
    reason = models.TextField(blank=True)
    supersedes = models.OneToOneField("self", models.PROTECT, null=True, related_name="+")
    read = models.ForeignKey(Read, models.PROTECT, null=True, related_name="%(class)ss")
    imported_in = models.ForeignKey(ReadsImport, models.PROTECT, null=True, related_name="+")

    class Meta:
        abstract = True

    @staticmethod
    def source_in(project: Project, usual: Provenance) -> Provenance:
        return Provenance.SIMULATED if project.is_synthetic else usual


class Answer(Judgement):
    purpose = models.CharField(max_length=12, choices=Purpose, default=Purpose.PRIMARY)
    note = models.TextField(blank=True)
    independent = models.BooleanField(default=True, help_text="Given before seeing anyone else's answer.")
    confirms = models.BooleanField(
        null=True, help_text="It is the proposal that was shown. Null if there was none."
    )
    proposal_hidden = models.BooleanField(
        default=False, db_default=False, help_text="Its reader had never been shown the proposal."
    )

    class Meta:
        indexes = [models.Index(fields=["question", "member"])]
        constraints = [
            models.UniqueConstraint(
                fields=["question", "member"],
                condition=models.Q(purpose="primary", supersedes=None),
                name="one_first_answer_per_reader",
            )
        ]

    def __str__(self) -> str:
        return f"Answer {self.pk}"


class Ruling(Judgement):
    def __str__(self) -> str:
        return f"Ruling {self.pk}"


class Amendment(models.Model):
    """A correction in progress. On submission its reason goes to the new answers, and the row is deleted."""

    # Random, since it is the key that makes sending twice store once.
    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    read = models.OneToOneField(Read, models.CASCADE, related_name="+")
    reason = models.TextField()
    draft = models.JSONField(default=dict)

    def __str__(self) -> str:
        return f"Amendment {self.pk}"


@receiver(pre_save, sender=Protocol)
def _name_the_usual_questions(instance: Protocol, **signal: object) -> None:
    """A stored protocol says what it asks, and `projects` cannot look that up."""
    if instance.values.get("case_kinds") is None:
        instance.values["case_kinds"] = list(first_case_kinds())


class CuratorDecision(AppendOnly):
    case = models.ForeignKey(Case, models.PROTECT, related_name="decisions")
    member = models.ForeignKey(Member, models.PROTECT, related_name="+")
    kind = models.CharField(max_length=12)
    basis = models.CharField(max_length=32)
    rubrics = models.CharField(max_length=32, blank=True)
    edited = models.BooleanField(default=False)
    ask_again = models.BooleanField(default=False)
    reason = models.TextField(blank=True)

    def __str__(self) -> str:
        return self.kind


class Concern(models.Model):
    """Something that a physician wants a curator or the lead to look at."""

    class About(models.TextChoices):
        CASE = "case"
        INSTRUCTIONS = "instructions"

    case = models.ForeignKey(Case, models.PROTECT, related_name="concerns")
    question = models.ForeignKey(Question, models.PROTECT, null=True, related_name="+")
    about = models.CharField(max_length=12, choices=About, default=About.CASE)
    # The read in whose draft it was typed, and can still be edited.
    read = models.ForeignKey(Read, models.SET_NULL, null=True, related_name="+")
    # Null for one that follows from gold.
    raised_by = models.ForeignKey(Member, models.PROTECT, null=True, related_name="+")
    text = models.TextField()
    created_at = models.DateTimeField(auto_now_add=True)
    closed_by = models.ForeignKey(Member, models.PROTECT, null=True, related_name="+")

    def __str__(self) -> str:
        return f"Concern {self.pk}"
