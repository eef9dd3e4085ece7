"""Questions and what physicians say about them, what decides who is asked, and the queue's caches."""

import uuid
from functools import cached_property
from typing import Self

from django.db import models
from django.db.models.signals import pre_save
from django.dispatch import receiver
from django.utils import timezone

from adjudication.gold.case_data import QuestionKey
from adjudication.gold.protocol import first_case_kinds
from adjudication.trajectories.models import Run
from cases.benchmark_types import BenchmarkType
from cases.models import Case, Revision
from projects.append_only import AppendOnly
from projects.models import Member, Project, Protocol, Role
from projects.prepared import prepared
from scoring.gold import State

# Questions, reads, and the answers and rulings that they give.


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
    source = models.CharField(max_length=12)
    protocol_version = models.PositiveIntegerField()
    reason = models.TextField(blank=True)
    supersedes = models.OneToOneField("self", models.PROTECT, null=True, related_name="+")
    read = models.ForeignKey(Read, models.PROTECT, null=True, related_name="%(class)ss")
    imported_in = models.ForeignKey(ReadsImport, models.PROTECT, null=True, related_name="+")

    class Meta:
        abstract = True


class Answer(Judgement):
    purpose = models.CharField(max_length=12, choices=Purpose, default=Purpose.PRIMARY)
    note = models.TextField(blank=True)
    independent = models.BooleanField(default=True, help_text="Given before seeing anyone else's answer.")
    confirms = models.BooleanField(
        null=True, help_text="It is the proposal that was shown. Null if there was none."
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


# What curators decide, and what physicians ask them to look at.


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
    raised_by = models.ForeignKey(Member, models.PROTECT, related_name="+")
    text = models.TextField()
    created_at = models.DateTimeField(auto_now_add=True)
    closed_by = models.ForeignKey(Member, models.PROTECT, null=True, related_name="+")

    def __str__(self) -> str:
        return f"Concern {self.pk}"


# What decides who gets which case.


class ExposureType(models.TextChoices):
    REFERENCE = "reference", "the reference"
    CASE_ANSWERS = "case_answers", "others' answers on the case"
    TRAJECTORY_ANSWERS = "trajectory_answers", "others' grades"
    RUN_IDENTITY = "run_identity", "models' names and automatic grades"
    EPISODE = "episode", "the case, as a doctor's episode"


class Exposure(AppendOnly):
    """The record that someone was shown what a blind reader must not see."""

    member = models.ForeignKey(Member, models.PROTECT, related_name="exposures")
    case = models.ForeignKey(Case, models.PROTECT, related_name="exposures")
    of = models.CharField(max_length=20, choices=ExposureType)
    # Runs with a higher number came later, and can still be read blind.
    through_run = models.PositiveIntegerField(default=0)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["member", "case", "of", "through_run"], name="one_exposure_of_each"
            )
        ]

    def __str__(self) -> str:
        return f"Exposure to {self.of}"


class Reservation(models.Model):
    """A case that waits to be played by a doctor, who must not be shown it meanwhile."""

    member = models.ForeignKey(Member, models.PROTECT, related_name="reservations")
    case = models.ForeignKey(Case, models.PROTECT, related_name="+")
    run = models.ForeignKey(Run, models.PROTECT, related_name="reservations")
    is_paused = models.BooleanField(default=False, help_text="Its run is cancelled, and may be resumed.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["run", "case"], name="one_reservation_per_episode")]

    def __str__(self) -> str:
        return f"Reservation {self.pk}"


class Assignment(models.Model):
    """A case that comes first for one person, and on which their place is held against others."""

    member = models.ForeignKey(Member, models.PROTECT, related_name="assignments")
    role = models.CharField(max_length=12, choices=Role)
    case = models.ForeignKey(Case, models.PROTECT, related_name="assignments")
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["member", "role", "case"], name="one_assignment_per_role")
        ]

    def __str__(self) -> str:
        return f"Assignment {self.pk}"


class Recusal(AppendOnly):
    """Someone has stepped back from a case for good, in every role."""

    member = models.ForeignKey(Member, models.PROTECT, related_name="recusals")
    case = models.ForeignKey(Case, models.PROTECT, related_name="recusals")
    reason = models.TextField()
    recorded_by = models.ForeignKey(Member, models.PROTECT, related_name="+")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["member", "case"], name="one_recusal_per_case")]

    def __str__(self) -> str:
        return f"Recusal {self.pk}"


class Draw(AppendOnly):
    """The seed of the drawn order. All runs share it, so one sitting on a case serves each one's sample."""

    project = models.OneToOneField(Project, models.PROTECT, related_name="+")
    seed = models.PositiveBigIntegerField()

    def __str__(self) -> str:
        return f"Seed {self.seed}"


class ReadingPlan(AppendOnly):
    """How much of a run is read. The latest is in force."""

    class Kind(models.TextChoices):
        EVERYTHING = "everything", "Everything"
        SAMPLE = "sample", "A random sample of a set size"
        UNTIL_NARROW = "until_narrow", "A random sample, until narrow enough"
        UNSURE = "unsure", "What the automatic judge is unsure of"

    project = models.ForeignKey(Project, models.PROTECT, related_name="reading_plans")
    # Not a key, since a fuller file of the run takes over its number, and with it the plan.
    run_number = models.PositiveIntegerField()
    kind = models.CharField(max_length=12, choices=Kind)
    size = models.PositiveIntegerField(null=True)
    half_width = models.FloatField(null=True)
    chosen_by = models.ForeignKey(Member, models.PROTECT, related_name="+")

    def __str__(self) -> str:
        return f"Plan for run {self.run_number}"


class Opening(AppendOnly):
    """A plan has put this many of the drawn order to readers."""

    plan = models.ForeignKey(ReadingPlan, models.PROTECT, related_name="openings")
    count = models.PositiveIntegerField()

    def __str__(self) -> str:
        return f"Opening of {self.count}"


# Training, instructions, qualifications and reminders.


class TrainingCase(models.Model):
    """A settled case on which readers practise."""

    case = models.OneToOneField(Case, models.CASCADE, primary_key=True, related_name="training")

    def __str__(self) -> str:
        return f"Training case {self.pk}"


class Acknowledgement(AppendOnly):
    """The record that someone has read the instructions of one version of the protocol."""

    member = models.ForeignKey(Member, models.PROTECT, related_name="acknowledgements")
    protocol = models.ForeignKey("projects.Protocol", models.PROTECT, related_name="+")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["member", "protocol"], name="one_acknowledgement")]

    def __str__(self) -> str:
        return f"Acknowledgement {self.pk}"


class Qualification(models.Model):
    """An empty one means that the member was asked, and did not say."""

    class Level(models.TextChoices):
        STUDENT = "student", "Student"
        RESIDENT = "resident", "Resident or registrar"
        FELLOW = "fellow", "Fellow"
        ATTENDING = "attending", "Attending or consultant"
        OTHER = "other", "Other"

    member = models.OneToOneField(Member, models.CASCADE, primary_key=True, related_name="qualification")
    speciality = models.CharField(max_length=100, blank=True)
    level = models.CharField(max_length=12, choices=Level, blank=True)
    years = models.PositiveSmallIntegerField(null=True, blank=True)

    def __str__(self) -> str:
        return f"Qualification {self.pk}"


class ReminderSchedule(models.Model):
    project = models.OneToOneField(Project, models.CASCADE, primary_key=True, related_name="+")
    every_days = models.PositiveSmallIntegerField(default=0, help_text="0 sends none by itself.")
    failed_at = models.DateTimeField(null=True, help_text="Set while automatic reminders cannot be sent.")

    def __str__(self) -> str:
        return f"Every {self.every_days} days"


class LastReminder(models.Model):
    member = models.OneToOneField(Member, models.CASCADE, primary_key=True, related_name="+")
    sent_at = models.DateTimeField(null=True)
    claimed_until = models.DateTimeField(null=True, help_text="Some process is sending one.")

    def __str__(self) -> str:
        return f"Reminder of member {self.pk}"


# Caches, which `refreshing` and the reading plans can derive again.


class CaughtUp(models.Model):
    """The project's change counter when its questions were last brought up to date."""

    project = models.OneToOneField(Project, models.CASCADE, primary_key=True, related_name="caught_up")
    change_count = models.PositiveBigIntegerField(default=0)

    def __str__(self) -> str:
        return f"Caught up to {self.change_count}"


class CaseStanding(models.Model):
    """A cache of where a case stands."""

    case = models.OneToOneField(Case, models.CASCADE, primary_key=True, related_name="standing")
    status = models.CharField(max_length=20)
    grading = models.CharField(max_length=20)
    # The project's change counter when the case's caches were last rebuilt.
    change_count = models.PositiveBigIntegerField(default=0)
    # New with every refresh, which shows that one was overtaken by another.
    version = models.UUIDField(default=uuid.uuid4)

    def __str__(self) -> str:
        return self.status


class WorkItem(models.Model):
    """A cache that counts a case's live questions which want answers, so the queue need not read them."""

    case = models.ForeignKey(Case, models.CASCADE, related_name="+")
    project = models.ForeignKey(Project, models.CASCADE, related_name="+")
    phase = models.CharField(max_length=12, choices=Phase)
    wanted = models.PositiveSmallIntegerField()
    # The pseudonyms of those who have answered these questions, each between commas.
    answered_by = models.TextField()
    questions = models.PositiveIntegerField()

    def __str__(self) -> str:
        return f"{self.questions} questions"


class CaseWords(models.Model):
    """A cache of what the list's search looks through."""

    case = models.OneToOneField(Case, models.CASCADE, primary_key=True, related_name="words")
    # Repeated here, so that a search joins no other table.
    project = models.ForeignKey(Project, models.CASCADE, related_name="+")
    plain = models.TextField(help_text="The id and the history, which a blind reader sees.")
    revealing = models.TextField(help_text="The title, the diagnosis and the tags.")

    def __str__(self) -> str:
        return f"Words of case {self.pk}"


class CaseFacet(models.Model):
    """A cache of a case's section, or of one of its tags, for the list's filters."""

    class Of(models.TextChoices):
        SECTION = "section"
        TAG = "tag"

    case = models.ForeignKey(Case, models.CASCADE, related_name="facets")
    project = models.ForeignKey(Project, models.CASCADE, related_name="+", db_index=False)
    of = models.CharField(max_length=10, choices=Of)
    value = models.CharField(max_length=200)

    class Meta:
        indexes = [models.Index(fields=["project", "of", "value", "case"])]

    def __str__(self) -> str:
        return self.value


class Selected(models.Model):
    """A cache of what a run's plan puts to readers of one trajectory. See `Selection`."""

    case = models.ForeignKey(Case, models.CASCADE, related_name="+")
    run_number = models.PositiveIntegerField()
    whole = models.BooleanField()
    answers = models.JSONField(default=list)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["case", "run_number"], name="one_selection_per_trajectory")
        ]

    def __str__(self) -> str:
        return f"Selection from run {self.run_number}"
