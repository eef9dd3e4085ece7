"""Searching what is pending, and storing the results. Any number of processes may do so at once.

An image without a `TextSearch` row is pending, so no way in has to start a search.
"""

import io
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache, partial
from itertools import chain

from django.db.models import F
from PIL import Image as Pillow

from cases.checks.picture_text import UNKNOWN_WORD, LineKind, sort_lines
from cases.formats.pictures import as_shown
from cases.imaging.burned_in.lines import Line
from cases.imaging.burned_in.reading import could_hold_text
from cases.models import BurnedInText, Image, MarkWaiver, Revision, Stack, TextSearch
from cases.removed_images import RemovedImages
from cases.revisions import mark_changed
from cases.stacks import packed_frame
from cases.text_search import reader_process
from cases.text_search.findings import TextKind, fingerprint_of, telling_lines
from cases.text_search.places import (
    MOST_NAMED,
    cases_showing,
    mentions,
    shown_places,
    waived_fingerprints,
    waived_marks,
)
from projects.append_only import REMOVED, overwrite_for_purge
from projects.models import Project
from projects.progress import Progress, in_batches, silent
from projects.storage import open_blob
from projects.transactions import writing

STAGE = "Searching images for text"
_AT_A_TIME = 8

Stored = Image | Stack
# Unsaved rows, or None for a search that failed.
Found = list[BurnedInText] | None


def search_progress(project: Project) -> dict[str, int]:
    searched = project.text_searches.count()
    return {
        "searched": searched,
        "pending": max(0, project.images.count() + project.stacks.count() - searched),
    }


def pending_hashes(project: Project, among: Collection[str] | None = None) -> list[str]:
    """In the order in which they were stored, pictures first."""
    named = {"sha256__in": among} if among is not None and len(among) <= MOST_NAMED else {}
    rows = (each.filter(search=None, **named).order_by("pk") for each in (project.images, project.stacks))
    hashes = chain.from_iterable(each.values_list("sha256", flat=True) for each in rows)
    return [each for each in hashes if among is None or each in among]


@dataclass
class _Searched:
    # The project's change counter when nothing was pending.
    up_to: int = -1


@lru_cache(maxsize=256)
def _searched(project_id: int, created_at: datetime) -> _Searched:
    return _Searched()


def is_searching(project: Project) -> bool:
    """Whether a case or run may have a pending image. One gains images only by a change that is counted."""
    known = _searched(project.pk, project.created_at)
    if known.up_to < project.change_count:
        if any(rows.filter(search=None).exists() for rows in (project.images, project.stacks)):
            return True
        known.up_to = project.change_count
    return False


def pending_as_shown(project: Project, hashes: Iterable[str]) -> list[str]:
    removed = RemovedImages(project)
    return pending_hashes(project, {removed.shown_as(each) or "" for each in hashes})


def unsearchable_hashes(project: Project) -> set[str]:
    """Those whose search failed, and for which no curator has vouched."""
    failed = project.text_searches.filter(has_failed=True).values_list("sha256", flat=True)
    marks = {fingerprint_of(each, TextKind.UNSEARCHABLE): each for each in failed}
    waived = waived_fingerprints(project) if marks else set()
    return {sha256 for fingerprint, sha256 in marks.items() if fingerprint not in waived}


def finish_search(project: Project, progress: Progress = silent) -> None:
    """Until nothing is pending, what arrives meanwhile included."""
    pending = [*unsearchable_hashes(project), *pending_hashes(project)]
    while pending:
        _hurry(project, pending, progress)
        pending = pending_hashes(project)


def search_now(project: Project, hashes: Iterable[str], progress: Progress = silent) -> None:
    """For a caller that cannot wait for the worker. A search that failed is tried again."""
    if wanted := set(hashes):
        _hurry(project, [*unsearchable_hashes(project) & wanted, *pending_hashes(project, wanted)], progress)


def search(project: Project, hashes: Sequence[str], progress: Progress, *, at_once: int = 1) -> None:
    with ThreadPoolExecutor(at_once) as pool:
        for some in in_batches(hashes, _AT_A_TIME * at_once, STAGE, progress):
            stored = {each.sha256: each for each in _unsearched(project, some)}
            found: dict[str, Found] = dict(_known_elsewhere(stored.keys()))
            new = [each for sha256, each in stored.items() if sha256 not in found]
            found |= zip((each.sha256 for each in new), pool.map(_found_in, new), strict=True)
            store_results(project, found)


def store_results(project: Project, found: Mapping[str, Found]) -> None:
    """Those that were deleted meanwhile, or that another process has searched, are passed over."""
    if not found:
        return
    # Going through the cases takes a while, so just those that change meanwhile are left for the lock.
    seen = Project.objects.values_list("change_count", flat=True).get(pk=project.pk)
    changed = _given_away(project, found, since=-1)
    with writing(project):
        changed |= _given_away(project, found, since=seen)
        stored = _unsearched(project, list(found))
        retried = project.text_searches.filter(has_failed=True, sha256__in=list(found))
        had_failed = set(retried.values_list("sha256", flat=True))
        retried.delete()
        failed = {each.sha256 for each in stored if found[each.sha256] is None}
        searches = TextSearch.objects.bulk_create(
            TextSearch(
                project=project,
                sha256=each.sha256,
                has_failed=each.sha256 in failed,
                identifier=fingerprint_of(each.sha256, TextKind.UNSEARCHABLE)
                if each.sha256 in failed
                else None,
                **{"stack" if isinstance(each, Stack) else "image": each},
            )
            for each in stored
        )
        for row in searches:
            for line in found[row.sha256] or ():
                line.pk, line.search = None, row
                line.save()
        _withhold(project, [row for row in searches if found[row.sha256]])
        if changed := changed.union(*(cases_showing(project, each) for each in failed ^ had_failed)):
            mark_changed(project, changed)


def _given_away(project: Project, found: Mapping[str, Found], since: int) -> set[int]:
    """The cases, of those changed after that count, whose diagnosis has been read in one of their images."""
    read = {sha256: [(each.text, each.box) for each in lines] for sha256, lines in found.items() if lines}
    current = Revision.objects.filter(
        case__project=project, case__current=F("pk"), case__change_count__gt=since
    )
    return {
        revision.case_id
        for revision in Revision.objects.in_bulk([pk for pk, _, _ in mentions(current, read)]).values()
        for place in shown_places(revision.record)
        if place.sha256 in read and telling_lines(read[place.sha256], place.answers)
    }


def heed_purge(project: Project) -> None:
    """A purge of text leaves the pixels, so a picture in which it was read is now known to identify."""
    hit = project.text_searches.filter(lines__text__contains=REMOVED).distinct()
    words = BurnedInText.objects.filter(search__project=project, mark__startswith=UNKNOWN_WORD)
    purged_words = set(words.filter(text__contains=REMOVED).values_list("mark", flat=True))
    _withhold(project, list(hit))
    for pk in project.mark_waivers.filter(text__contains=REMOVED).values_list("pk", flat=True):
        overwrite_for_purge(MarkWaiver, pk, mark="")
    # Another reading of the word, such as one with a zero for an O, has the same key.
    for pk in project.mark_waivers.filter(mark__in=purged_words).values_list("pk", flat=True):
        overwrite_for_purge(MarkWaiver, pk, text=REMOVED, mark="")
    heed_word_waivers(project)
    words.filter(mark__in=purged_words).update(mark="")


def heed_word_waivers(project: Project) -> None:
    """Stored with each search, so that a read need not ask. Call this inside ``writing``."""
    searches = project.text_searches.filter(lines__mark__startswith=UNKNOWN_WORD).distinct()
    for some in in_batches(list(searches), MOST_NAMED, "", silent):
        _withhold(project, list(some))


def _withhold(project: Project, searches: list[TextSearch]) -> None:
    lines = BurnedInText.objects.filter(search__in=searches)
    purged = lines.filter(text__contains=REMOVED)
    lines.filter(mark__in=set(purged.values_list("mark", flat=True)) - {""}).update(mark="")
    purged.exclude(kind=LineKind.PATIENT).update(kind=LineKind.PATIENT, what="an identifier that was purged")
    of_patients = list(lines.filter(kind=LineKind.PATIENT).values_list("search", "mark"))
    waived = waived_marks(project) if any(mark for _, mark in of_patients) else {}
    identifying = {pk for pk, mark in of_patients if mark not in waived}
    if changed := [row for row in searches if (row.pk in identifying) != bool(row.identifier)]:
        for row in changed:
            row.identifier = None if row.identifier else fingerprint_of(row.sha256, TextKind.IDENTIFIER)
        TextSearch.objects.bulk_update(changed, ["identifier"])
        mark_changed(project, cases_showing(project, *(row.sha256 for row in changed)))


def _hurry(project: Project, hashes: list[str], progress: Progress) -> None:
    # From the end, since the worker may be going through the same ones from the start.
    search(
        project,
        hashes[::-1],
        progress,
        at_once=reader_process.MOST_AT_ONCE if len(hashes) > 2 * _AT_A_TIME else 1,
    )


def _unsearched(project: Project, hashes: Sequence[str]) -> list[Stored]:
    return [
        each
        for rows in (project.images, project.stacks)
        for each in rows.filter(sha256__in=hashes).exclude(search__has_failed=False)
    ]


def _known_elsewhere(hashes: Collection[str]) -> Iterator[tuple[str, Found]]:
    """From other projects that have the same images."""
    rows = TextSearch.objects.filter(project__in=Project.objects.all(), sha256__in=hashes, has_failed=False)
    for row in rows.prefetch_related("lines"):
        lines = sorted(row.lines.all(), key=lambda line: line.pk)
        if not any(REMOVED in line.text for line in lines):
            yield row.sha256, lines


def _found_in(stored: Stored) -> Found:
    """It leaves the database alone, so any thread can call it."""
    try:
        lines = _stack_lines(stored) if isinstance(stored, Stack) else _picture_lines(stored)
    except OSError:
        return None
    if lines is None:
        return None
    return [
        BurnedInText(
            text=each.line.text.replace("\0", ""),
            kind=each.kind,
            what=each.what,
            mark=each.key,
            frame=min(each.line.frames, default=0),
            box=list(each.line.box),
        )
        for each in sort_lines(lines)
    ]


def _stack_lines(stack: Stack) -> list[Line] | None:
    if not could_hold_text(stack.manifest.columns, stack.manifest.rows):
        return []
    return reader_process.read_text(stack.manifest, partial(packed_frame, stack))


def _picture_lines(image: Image) -> list[Line] | None:
    with open_blob(image.sha256) as file:
        data = file.read()
    try:
        data = as_shown(data)
        size = Pillow.open(io.BytesIO(data)).size
    # Pillow has many kinds of error for a damaged file.
    except Exception:
        return None
    return reader_process.read_text(data) if could_hold_text(*size) else []
