"""Storing new cases as drafts. Every source ends here: a file, a folder, a deck, a PACS or a model.

A source is known again by keyed hashes, so neither a curator's corrections, nor another id, nor accepting the
draft makes it arrive a second time.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple
from uuid import uuid4

from django.utils.crypto import salted_hmac

from cases.corrections import KEPT
from cases.drafts import let_go, pass_on_exposures, unused_keys
from cases.evidence import Picture, StackRef
from cases.models import Draft, DraftSource
from cases.pictures import images_in, with_clean_copies, with_images_changed
from cases.proposing import context_of
from cases.purged_cases import cleaned_case
from cases.records import BaseCase, last_number
from cases.removed_images import RemovedImages
from cases.revisions import check_benchmark, published_cases, require_no_purge_since
from cases.source_marks import Marker
from projects import audit
from projects.models import Member, Project
from projects.progress import Progress, counted, silent
from projects.purged_text import purged_texts
from projects.transactions import writing
from scoring.wording import count_of, some_of

_BATCH = 500
# Marks of what a source said of a case, by their sort.
Said = Mapping[str, list[str]]


class Hashed(str):
    """An identity as it is stored."""


@dataclass(frozen=True)
class Arriving:
    """A new case, whose pictures and stacks are stored already."""

    record: BaseCase
    # Without one, it gets the next unused "case-N".
    key: str = ""
    # What tells it from the other cases of any source: by default its key, or else its content.
    identity: str = ""
    # What the source said of it, by default its record. Only keyed hashes of these two are stored.
    content: str = ""
    said: Said = field(default_factory=dict)


class Known(NamedTuple):
    """What the project has made of a source."""

    content: str
    key: str
    # None once it has been accepted.
    draft: int | None
    is_untouched: bool


class Sources:
    """The sources that a project's drafts came from. The project may not exist yet."""

    def __init__(self, slug: str) -> None:
        self._slug = slug
        rows = DraftSource.objects.filter(project__slug=slug).values_list(
            "identity", "content", "draft__key", "case__key", "draft", "version", "draft__version"
        )
        self._known = {
            identity: Known(content, key or accepted or "", draft, imported == version)
            for identity, content, key, accepted, draft, imported, version in rows
        }
        project = Project.objects.filter(slug=slug).first()
        originals = dict(project.blackouts.values_list("replacement", "original")) if project else {}
        originals.pop("", None)
        self.marker = Marker(slug, originals)

    def __bool__(self) -> bool:
        return bool(self._known)

    def hashed(self, text: str) -> str:
        if isinstance(text, Hashed):
            return str(text)
        return salted_hmac("workup.sources", f"{self._slug} {text}", algorithm="sha256").hexdigest()[:32]

    def content_of(self, record: BaseCase) -> str:
        """The same before and after a blackout, since a file's picture then arrives as its clean copy."""

        def original(image: Picture | StackRef) -> dict[str, str]:
            sha256 = self.marker.original(image.sha256)
            return {"sha256": sha256, "pixels": ""} | ({"name": ""} if isinstance(image, Picture) else {})

        return self.hashed(with_images_changed(record, original).model_dump_json())

    def of(self, identity: str) -> Known | None:
        return self._known.get(self.hashed(identity)) if self._known else None

    def said(self, identity: str) -> Said:
        said: Said = DraftSource.objects.get(project__slug=self._slug, identity=self.hashed(identity)).said
        return said


@dataclass
class StoredDrafts:
    # For each case in turn, its draft, whether new or not. None for one that is open already.
    ids: list[int | None] = field(default_factory=list)
    keys: list[str] = field(default_factory=list)
    # How many are new, or take the place of a draft that nobody had touched.
    stored: int = 0
    # The ids of those that the source now gives otherwise, and that stay as a curator has them.
    kept: list[str] = field(default_factory=list)

    @property
    def warnings(self) -> list[str]:
        return kept_warnings(self.kept)


def kept_warnings(keys: Sequence[str]) -> list[str]:
    warning = (
        f"The source differs from what the project has for {some_of(keys)}. "
        f"To start afresh from the source, discard the draft and import again. {KEPT}"
    )
    return [warning] if keys else []


def store_drafts(
    project: Project,
    cases: Sequence[Arriving],
    *,
    by: Member | None,
    purges: int | None = None,
    progress: Progress = silent,
) -> StoredDrafts:
    """All or nothing. ``purges`` is the project's count of them before the source was read."""
    purges = audit.purge_count(project) if purges is None else purges
    ready = with_proposals(project, cases, progress)
    with writing(project):
        require_no_purge_since(purges, project)
        return write_drafts(project, ready, by=by)


def with_proposals(project: Project, cases: Sequence[Arriving], progress: Progress) -> list[Arriving]:
    """The slow half, which needs no lock."""
    sources, purged, ready = Sources(project.slug), purged_texts(project), []
    context = context_of(project)
    for each in counted(cases, "Proposing what is missing", progress):
        content = each.content or sources.content_of(each.record)
        record = cleaned_case(each.record.benchmark.propose(each.record, context), purged).tidied()
        identity = each.identity or each.key or content
        ready.append(Arriving(record, purged.cleaned(each.key), identity, content, each.said))
    return ready


def write_drafts(project: Project, cases: Sequence[Arriving], *, by: Member | None) -> StoredDrafts:
    """Call this inside ``writing``, with what `with_proposals` gave."""
    for kind in {each.record.kind for each in cases}:
        check_benchmark(project, kind)
    sources, removed, result = Sources(project.slug), RemovedImages(project), StoredDrafts()
    held: dict[str, int | None] = dict(project.drafts.filter(case=None).values_list("key", "pk"))
    held |= dict.fromkeys(published_cases(project).values_list("key", flat=True))
    free = unused_keys(project, (each.key for each in cases if each.key))
    new: dict[str, Arriving] = {}
    for each in cases:
        each = replace(each, record=with_clean_copies(each.record, removed))
        if known := sources.of(each.identity):
            key = known.key
            held[key] = known.draft
            if known.content != sources.hashed(each.content):
                if known.draft and known.is_untouched:
                    _replace(project, known.draft, each, sources, by)
                    result.stored += 1
                else:
                    result.kept.append(key)
                    let_go(project, images_in(each.record))
        elif each.identity in new:
            key = new[each.identity].key
        elif each.key in held and each.identity == each.key:
            result.kept.append(key := each.key)
            let_go(project, images_in(each.record))
        else:
            key = each.key if each.key and each.key not in held else next(free)
            new[each.identity], held[key] = replace(each, key=key), None
        result.keys.append(key)
    held |= _create(project, list(new.values()), sources, by)
    if by:
        pairs = zip(cases, result.keys, strict=True)
        answered = [held[key] for each, key in pairs if each.record != each.record.without_own_answers()]
        for source in project.draft_sources.filter(draft__in=filter(None, answered)):
            source.answers_seen_by.add(by)
    result.ids, result.stored = [held[key] for key in result.keys], result.stored + len(new)
    if result.stored:
        audit.record(project, by, "drafts.imported", f"Imported {count_of(result.stored, 'draft')}")
    return result


def opened_from(project: Project, contents: Mapping[str, tuple[str, Said]]) -> bool:
    """An import opens or revises the cases of these identities, and their untouched drafts give way.

    False if a curator has begun on one of those meanwhile. Call this inside ``writing``.
    """
    sources = Sources(project.slug)
    for identity, (content, said) in contents.items():
        if (known := sources.of(identity)) and known.draft:
            if not known.is_untouched:
                return False
            draft = project.drafts.get(pk=known.draft)
            if known.content != sources.hashed(content):
                let_go(project, images_in(draft.record))
            if case := published_cases(project).filter(key=known.key).first():
                pass_on_exposures(draft, case)
            draft.delete()
        elif known:
            rows = project.draft_sources.filter(identity=sources.hashed(identity))
            rows.update(content=sources.hashed(content), said=said)
    return True


def _create(
    project: Project, cases: list[Arriving], sources: Sources, by: Member | None
) -> Mapping[str, int]:
    batch = uuid4().hex
    drafts = [
        Draft(
            project=project,
            key=each.key,
            data=each.record.model_dump(mode="json"),
            last_unit=last_number([each.record]),
            batch=batch,
            updated_by=by,
        )
        for each in cases
    ]
    Draft.objects.bulk_create(drafts, _BATCH)
    rows = (
        DraftSource(
            project=project,
            identity=sources.hashed(each.identity),
            content=sources.hashed(each.content),
            draft=draft,
            uploaded_by=by,
            said=each.said,
        )
        for each, draft in zip(cases, drafts, strict=True)
    )
    DraftSource.objects.bulk_create(rows, _BATCH)
    return {draft.key: draft.pk for draft in drafts}


def _replace(project: Project, pk: int, case: Arriving, sources: Sources, by: Member | None) -> None:
    draft = project.drafts.get(pk=pk)
    let_go(project, images_in(draft.record) - images_in(case.record))
    draft.data, draft.updated_by = case.record.model_dump(mode="json"), by
    draft.version, draft.last_unit = draft.version + 1, max(draft.last_unit, last_number([case.record]))
    draft.save()
    project.draft_sources.filter(draft=draft).update(
        content=sources.hashed(case.content), said=case.said, version=draft.version
    )
