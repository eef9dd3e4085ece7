import re
from functools import cached_property
from typing import Any

from django.db import models

from cases.evidence import StackRef
from cases.imaging.manifest import Manifest
from cases.records import BaseCase, load_case
from projects.append_only import AppendOnly
from projects.models import Member, Project

# Any other word may give the answer away, as in "gbm_03" or "normal-7", and so may an ICD-10 code.
_NEUTRAL_ID = re.compile(
    r"(?!.*[a-z]\d\d\.\d)(?:(?:case|study|patient|pt|id|no|demo|pmc|pmid|mpx|[a-z])(?![a-z])|[\W\d_])*"
    r"|(?=.*\d)[\da-f]{8}[\da-f-]*",
    re.IGNORECASE,
)
BLIND_ID = re.compile(r"ref-([0-9]{1,18})", re.IGNORECASE)


def blind_id(key: str, pk: int) -> str:
    """What a case is called for those who must not know its answer."""
    return key if _NEUTRAL_ID.fullmatch(key) else f"ref-{pk}"


class Case(models.Model):
    project = models.ForeignKey(Project, models.PROTECT, related_name="cases")
    key = models.CharField(max_length=300)
    # Empty while an import has only staged the case.
    current = models.OneToOneField("Revision", models.PROTECT, null=True, related_name="+")
    # Those who wrote some of it here, and so do not read it.
    authors = models.ManyToManyField(Member, related_name="authored")
    is_retired = models.BooleanField(default=False)
    retired_because = models.TextField(blank=True)
    # It is frozen and scored, but stays out of exported releases, runs and sheets of cases.
    is_held_out = models.BooleanField(default=False)
    # With a reason, the next releases leave it out. It is still read and scored.
    left_out_because = models.TextField(blank=True)
    # The project's change counter when this case or its trajectories last changed.
    change_count = models.PositiveBigIntegerField(default=0)

    class Meta:
        ordering = ["id"]
        constraints = [models.UniqueConstraint(fields=["project", "key"], name="one_case_per_key")]

    def __str__(self) -> str:
        return self.key

    @property
    def blind_id(self) -> str:
        return blind_id(self.key, self.pk)

    @property
    def revision(self) -> "Revision":
        if self.current is None:
            raise Revision.DoesNotExist
        return self.current


class CaseImport(models.Model):
    """The revisions of one file. Nobody sees them until it is published."""

    project = models.ForeignKey(Project, models.PROTECT, related_name="+")
    published_at = models.DateTimeField(null=True)

    def __str__(self) -> str:
        return f"Import {self.pk}"


class Revision(AppendOnly):
    case = models.ForeignKey(Case, models.PROTECT, related_name="revisions")
    number = models.PositiveIntegerField()
    kind = models.CharField(max_length=20)
    data = models.JSONField()
    # Either the import that brought the revision, or the member who wrote it here.
    imported_in = models.ForeignKey(CaseImport, models.PROTECT, null=True, related_name="revisions")
    author = models.ForeignKey(Member, models.PROTECT, null=True, related_name="+")
    reason = models.TextField(blank=True)
    # The id that its draft had, by which an editor that is still open finds the case.
    from_draft = models.PositiveBigIntegerField(null=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["case", "number"], name="one_revision_per_number")]

    def __str__(self) -> str:
        return f"Revision {self.number}"

    @cached_property
    def record(self) -> BaseCase:
        return load_case(self.data)


class Image(models.Model):
    """A stored picture that the members of a project may see."""

    project = models.ForeignKey(Project, models.PROTECT, related_name="images")
    sha256 = models.CharField(max_length=64)
    media_type = models.CharField(max_length=40)
    # The hash of the picture as 8-bit and opaque, which is nearly always its own. Empty until that is known.
    plain_copy = models.CharField(max_length=64, blank=True, default="", db_default="")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["project", "sha256"], name="one_image_per_hash")]

    def __str__(self) -> str:
        return self.sha256


class Stack(models.Model):
    """A stored series. The row is made after its files, so a stack that has one is whole."""

    class Outdated(models.TextChoices):
        """An earlier version stored stacks without their shutters and Patient Orientation."""

        UNCHECKED = "unchecked"
        ORIENTATION = "orientation"
        SHUTTER = "shutter"

    project = models.ForeignKey(Project, models.PROTECT, related_name="stacks")
    sha256 = models.CharField(max_length=64)
    pixels = models.CharField(max_length=32)
    data = models.JSONField()
    outdated = models.CharField(max_length=12, choices=Outdated, blank=True, default="")
    # The `across` and `down` that such a stack's manifest lacks. Its hash covers the manifest.
    axes = models.JSONField(null=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["project", "sha256"], name="one_stack_per_hash")]

    def __str__(self) -> str:
        return self.sha256

    @cached_property
    def manifest(self) -> Manifest:
        return Manifest.model_validate(self.data)

    @property
    def shown_data(self) -> dict[str, Any]:
        """Its manifest, as the viewer gets it."""
        return dict(self.data, across=self.axes[0], down=self.axes[1]) if self.axes else dict(self.data)

    @property
    def reference(self) -> StackRef:
        return StackRef(sha256=self.sha256, pixels=self.pixels, frames=len(self.manifest.frames))


class ImportedSeries(models.Model):
    """Keyed hashes of a DICOM series' patient, study and day, with which a later upload is compared."""

    project = models.ForeignKey(Project, models.PROTECT, related_name="imported_series")
    # As its unit of evidence has it.
    origin = models.CharField(max_length=32)
    patients = models.JSONField()
    study = models.CharField(max_length=32, blank=True)
    day = models.CharField(max_length=32, blank=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["project", "origin"], name="one_series_per_origin")]

    def __str__(self) -> str:
        return self.origin


class TextSearch(models.Model):
    """A picture or stack has been searched for burned-in text. Whatever has no such row is pending."""

    project = models.ForeignKey(Project, models.PROTECT, related_name="text_searches")
    sha256 = models.CharField(max_length=64)
    # One of the two, with which it is deleted.
    image = models.OneToOneField(Image, models.CASCADE, null=True, related_name="search")
    stack = models.OneToOneField(Stack, models.CASCADE, null=True, related_name="search")
    has_failed = models.BooleanField(default=False)
    # The fingerprint of the finding that withholds it: a likely patient's identifier, or a failed search.
    identifier = models.CharField(max_length=32, null=True)  # noqa: DJ001

    class Meta:
        constraints = [models.UniqueConstraint(fields=["project", "sha256"], name="one_search_per_hash")]
        indexes = [
            models.Index(
                fields=["project", "identifier"],
                condition=models.Q(identifier__isnull=False),
                name="identifying_searches",
            )
        ]

    def __str__(self) -> str:
        return self.sha256


class BurnedInText(models.Model):
    """A line of text in a picture or stack, as ``cases.checks.picture_text`` sorted it."""

    search = models.ForeignKey(TextSearch, models.CASCADE, related_name="lines")
    text = models.TextField()
    kind = models.CharField(max_length=12)
    what = models.CharField(max_length=200, blank=True)
    # What the lines of one watermark or credit share, in every picture.
    mark = models.TextField(blank=True)
    frame = models.PositiveIntegerField(default=0)
    # Left, top, width and height.
    box = models.JSONField()

    def __str__(self) -> str:
        return f"Line {self.pk}"


class MarkWaiver(AppendOnly):
    """A curator's word that a watermark or credit line may stay, in whichever picture of the project."""

    project = models.ForeignKey(Project, models.PROTECT, related_name="mark_waivers")
    text = models.TextField()
    mark = models.TextField()
    reason = models.TextField()
    member = models.ForeignKey(Member, models.PROTECT, related_name="+")

    def __str__(self) -> str:
        return self.reason


class Blackout(models.Model):
    """A picture or stack that was blacked out or purged. The row outlives the image, to know it again."""

    project = models.ForeignKey(Project, models.PROTECT, related_name="blackouts")
    original = models.CharField(max_length=64)
    pixels = models.CharField(max_length=32, blank=True)
    # Empty for an image that was purged without a clean copy.
    replacement = models.CharField(max_length=64, blank=True)
    boxes = models.JSONField(default=list)
    # A hash of each frame that the boxes changed, by which a part of the series is known.
    frames = models.JSONField(default=list)
    # For what showed the same: a key image, the pixels in another file, or a tool's drawing on them.
    part_of = models.ForeignKey("self", models.CASCADE, null=True, related_name="parts")
    # False where the boxes hid only a credit line or the diagnosis. Then no purge is owed.
    identifies = models.BooleanField(default=True)
    # Whether records give the copy the original's `pixels`, so that no question is asked again.
    keeps_answers = models.BooleanField(default=False)
    member = models.ForeignKey(Member, models.PROTECT, null=True, related_name="+")
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["project", "original"], name="one_blackout_per_image")]

    def __str__(self) -> str:
        return f"Blackout {self.pk}"


class Draft(models.Model):
    """The curators' shared working copy of a new case, or of a change to an open one."""

    project = models.ForeignKey(Project, models.PROTECT, related_name="drafts")
    case = models.OneToOneField(Case, models.PROTECT, null=True, related_name="draft")
    based_on = models.ForeignKey(Revision, models.PROTECT, null=True, related_name="+")
    key = models.CharField(max_length=300)
    data = models.JSONField()
    # Rises with each save, so that a save over someone else's is noticed.
    version = models.PositiveIntegerField(default=1)
    # The highest number that a unit or other part of this draft has had, even if it has been removed.
    last_unit = models.PositiveIntegerField(default=0)
    # The id of a discarded draft, which an editor that was still open has carried on.
    continues = models.PositiveBigIntegerField(null=True)
    # The same for the drafts that one import brought. Empty for one that was started in the editor.
    batch = models.CharField(max_length=32, default="")
    # The queue gives it to nobody else meanwhile.
    reserved_by = models.ForeignKey(Member, models.PROTECT, null=True, related_name="+")
    reserved_until = models.DateTimeField(null=True)
    editors = models.ManyToManyField(Member, related_name="+")
    # Nobody, for one that a command imported.
    updated_by = models.ForeignKey(Member, models.PROTECT, null=True, related_name="+")
    updated_at = models.DateTimeField(auto_now=True)

    def __str__(self) -> str:
        return self.key

    @property
    def blind_id(self) -> str:
        if self.case_id:
            return blind_id(self.key, self.case_id)
        return self.key if _NEUTRAL_ID.fullmatch(self.key) else "Draft"

    @property
    def record(self) -> BaseCase:
        return load_case(self.data)

    @property
    def checked_as(self) -> str:
        """The key that its waivers go under. A new case's own can still change, or be used again."""
        return self.key if self.case_id else f"(draft {self.pk})"


class DraftSource(models.Model):
    """Keyed hashes of what a draft was made from, by which the same source is known after any correction."""

    project = models.ForeignKey(Project, models.PROTECT, related_name="draft_sources")
    # Which case of a source it is, and what the source said of it.
    identity = models.CharField(max_length=32)
    content = models.CharField(max_length=32)
    # One of the two. A discarded draft takes the row with it, so its source can be imported again.
    draft = models.OneToOneField(Draft, models.CASCADE, null=True, related_name="source")
    case = models.ForeignKey(Case, models.PROTECT, null=True, related_name="+")
    # The draft's version as it was imported. Any other holds a curator's work.
    version = models.PositiveIntegerField(default=1)
    uploaded_by = models.ForeignKey(Member, models.PROTECT, null=True, related_name="+")
    # The same for its single values or images. See ``cases.source_marks``.
    said = models.JSONField(default=dict)
    # Who uploaded it with answers that readers must give unprompted, such as a lesion's box.
    answers_seen_by = models.ManyToManyField(Member, related_name="+")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["project", "identity"], name="one_draft_per_source")]

    def __str__(self) -> str:
        return self.identity


class Waiver(AppendOnly):
    """A curator's word that a check's finding is no fault."""

    project = models.ForeignKey(Project, models.PROTECT, related_name="waivers")
    # The key and not the case, since a draft has none yet.
    case_key = models.CharField(max_length=300)
    fingerprint = models.CharField(max_length=32)
    reason = models.TextField()
    member = models.ForeignKey(Member, models.PROTECT, related_name="+")

    def __str__(self) -> str:
        return self.reason


class Terminology(models.Model):
    """A list of terms that the lead loaded, for autocompletion, the rule judge and the leak check."""

    class Of(models.TextChoices):
        DIAGNOSIS = "diagnosis"
        SITE = "site"

    project = models.ForeignKey(Project, models.PROTECT, related_name="terminologies")
    name = models.CharField(max_length=100)
    of = models.CharField(max_length=12, choices=Of)
    # A list without any bears on no grade. An earlier version kept none apart from `Term.search`.
    synonym_count = models.PositiveIntegerField(default=0)
    # Of the file.
    sha256 = models.CharField(max_length=64, blank=True)

    def __str__(self) -> str:
        return self.name


class Term(models.Model):
    terminology = models.ForeignKey(Terminology, models.CASCADE, related_name="terms")
    code = models.CharField(max_length=60, blank=True)
    text = models.CharField(max_length=300)
    # The normalised text, code and synonyms.
    search = models.TextField()
    # The exact ones, each on a line.
    synonyms = models.TextField(blank=True)

    def __str__(self) -> str:
        return self.text


class TermsVersion(AppendOnly):
    """One change to a project's synonyms: of a terminology, or of one synonym by hand."""

    project = models.ForeignKey(Project, models.PROTECT, related_name="terms_versions")
    number = models.PositiveIntegerField()
    # A hash of the files and of the changes by hand.
    fingerprint = models.CharField(max_length=8)
    summary = models.TextField()
    of = models.CharField(max_length=12, choices=Terminology.Of)
    term = models.CharField(max_length=300, blank=True)
    synonym = models.CharField(max_length=300, blank=True)
    removes = models.BooleanField(default=False)
    member = models.ForeignKey(Member, models.PROTECT, null=True, related_name="+")
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["project", "number"], name="one_version_of_terms")]

    def __str__(self) -> str:
        return f"Terms {self.number}"


class RubricTemplate(AppendOnly):
    """One version of the texts from which a project's rubrics are proposed."""

    project = models.ForeignKey(Project, models.PROTECT, related_name="rubric_templates")
    number = models.PositiveIntegerField()
    texts = models.JSONField()
    member = models.ForeignKey(Member, models.PROTECT, related_name="+")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["project", "number"], name="one_version_of_template")]

    def __str__(self) -> str:
        return f"Rubric template {self.number}"


class HeldUpload(models.Model):
    """An uploaded file that waits for its uploader to check a preview and confirm."""

    member = models.ForeignKey(Member, models.PROTECT, related_name="held_uploads")
    what = models.CharField(max_length=20)
    stored = models.CharField(max_length=300)
    file_name = models.CharField(max_length=300)
    details = models.JSONField(default=dict)
    created_at = models.DateTimeField(auto_now_add=True)

    def __str__(self) -> str:
        return f"Upload {self.pk}"


class ImportMapping(models.Model):
    """How a project's files of one purpose were last read. The next preview starts from it."""

    project = models.ForeignKey(Project, models.PROTECT, related_name="import_mappings")
    purpose = models.CharField(max_length=20)
    values = models.JSONField(default=dict)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["project", "purpose"], name="one_mapping_per_purpose")]

    def __str__(self) -> str:
        return f"Mapping of {self.purpose}"


class CachedResult(models.Model):
    """Something that was computed for a case. See ``cases.caching``."""

    case = models.ForeignKey(Case, models.CASCADE, related_name="+", db_index=False)
    name = models.CharField(max_length=100)
    # A hash of all that it rests on.
    version = models.CharField(max_length=32)
    contents = models.TextField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["case", "name"], name="one_cached_result_per_name")]

    def __str__(self) -> str:
        return self.name


class CachedProjectResult(models.Model):
    """Something that was computed from all of a project's cases together."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="+", db_index=False)
    name = models.CharField(max_length=100)
    # A hash of all that it rests on.
    version = models.CharField(max_length=32)
    contents = models.TextField()

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["project", "name"], name="one_project_result_per_name")
        ]

    def __str__(self) -> str:
        return self.name


class CaseLikeness(models.Model):
    """A cache of what a case is compared by. See ``cases.duplicate_index``."""

    case = models.OneToOneField(Case, models.CASCADE, primary_key=True, related_name="likeness")
    # The primary key of the revision that it and the case's marks were made from.
    revision = models.BigIntegerField()
    code_version = models.CharField(max_length=32)
    contents = models.TextField()

    def __str__(self) -> str:
        return f"Likeness of case {self.pk}"


class LikenessMark(models.Model):
    """A cache of the hashes of a case's images and wordings, by which similar cases are found."""

    case = models.ForeignKey(Case, models.CASCADE, related_name="+")
    project = models.ForeignKey(Project, models.CASCADE, related_name="+", db_index=False)
    mark = models.BigIntegerField()

    class Meta:
        indexes = [models.Index(fields=["project", "mark", "case"])]

    def __str__(self) -> str:
        return f"Mark of case {self.case_id}"
