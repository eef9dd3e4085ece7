"""The contact sheet: the images with open findings of burned-in text, and what a curator does about each."""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import Any, Self

from adjudication.review.blinding.pictures import may_see_picture
from adjudication.review.blinding.visibility import references_shown
from adjudication.review.eligibility import avoids_references
from cases.blackouts import BlackoutSource, black_out, source_of, undo_blackout
from cases.checks.picture_text import covering_key
from cases.imaging import painting
from cases.imaging.burned_in.lines import Box
from cases.models import Blackout, Case, Draft, Revision
from cases.project_checks import waive, waive_everywhere, waive_words, withdraw_waivers
from cases.records import BaseCase
from cases.removed_images import shown_as, still_stored
from cases.revisions import active_cases
from cases.text_search.findings import TextFinding, TextKind, text_findings
from cases.text_search.places import Origin
from projects.models import Member, Project
from projects.transactions import writing
from projects.versions import StaleError, require_seen, seal, unseal, version_of
from scoring.errors import InputError
from scoring.wording import count_of

# Worst first.
TITLES = {
    TextKind.IDENTIFIER: "May identify the patient",
    TextKind.DIAGNOSIS: "Gives the diagnosis away",
    TextKind.UNSEARCHABLE: "Could not be searched",
    TextKind.OTHER: "May name a person or a place",
    TextKind.CREDIT: "Watermark or credit line",
}
_RANK = {kind: rank for rank, kind in enumerate(TITLES)}
# Beyond the search's own margin, for the halo that JPEG leaves around letters.
_PADDING = 2
_CHANGED = "That image's findings have changed since you saw them, so nothing was done. Look at it again."


@dataclass
class ProposedBox:
    """Words that were read, in the pixels of the picture or stack that would be blacked out."""

    box: Box
    text: str
    kind: TextKind
    frame: int
    findings: list[str]
    # If not, it may be a name or it may be anatomy, and only a person can tell.
    is_read: bool

    def is_repeated_by(self, text: str, box: Box) -> bool:
        """Two readings of the same words seldom have quite the same outline."""
        return box.share_in(self.box) > (0.5 if text and text == self.text else 0.9)


@dataclass
class FlaggedImage:
    """One picture, or one stack with its key images, however many cases show it."""

    source: BlackoutSource
    findings: list[TextFinding] = field(default_factory=list)
    # The frame of each key image, by its hash.
    key_frames: dict[str, int] = field(default_factory=dict)

    @classmethod
    def of(cls, found: TextFinding, draft: Draft) -> Self:
        return cls(source_of(draft.project, found.sha256, [draft.record]), [found])

    @property
    def kind(self) -> TextKind:
        return self.findings[0].kind

    @property
    def case_ids(self) -> set[int]:
        return {each.case_id for each in self.findings if each.case_id}

    @property
    def words(self) -> dict[str, str]:
        """The unknown words that alone keep it from readers, by their keys."""
        held = [each.words for each in self.findings if each.kind == TextKind.IDENTIFIER]
        return {key: text for words in held for key, text in words} if all(held) else {}

    @property
    def version(self) -> str:
        return version_of(sorted({(each.fingerprint, each.key) for each in self.findings}))

    def lines(self) -> list[ProposedBox]:
        lines: list[ProposedBox] = []
        for found in self.findings:
            for text, read, seen_in in zip(found.texts, found.boxes, found.frames, strict=True):
                x, y, width, height = map(round, self.source.box_from(found.sha256, read))
                box = Box(x - _PADDING, y - _PADDING, width + 2 * _PADDING, height + 2 * _PADDING)
                # A key image repeats its stack's text, and a second case repeats the first's.
                if same := next((each for each in lines if each.is_repeated_by(text, box)), None):
                    same.box = same.box.around(box)
                    same.findings.append(found.fingerprint)
                else:
                    frame = self.key_frames.get(found.sha256, seen_in)
                    is_read = found.kind == TextKind.DIAGNOSIS or read not in found.unread
                    lines.append(ProposedBox(box, text, found.kind, frame, [found.fingerprint], is_read))
        return lines


@dataclass
class ContactSheet:
    entries: list[FlaggedImage]
    # The cases that the member may yet read blind, whether or not they have findings.
    hidden_cases: int
    # By the keys of their `words`. Those of the hidden cases are here too, since a waiver covers them.
    held_by_words: dict[frozenset[str], list[FlaggedImage]]

    def reach_of_words(self, entry: FlaggedImage) -> dict[str, Any] | None:
        """What a waiver of its unknown words would let through."""
        if not (words := entry.words):
            return None
        freed = [each for keys, some in self.held_by_words.items() if keys <= words.keys() for each in some]
        cases = {found.key for each in freed for found in each.findings}
        return {"words": list(words.values()), "images": len(freed), "cases": len(cases)}

    def shown(self, entries: Sequence[FlaggedImage], me: Member) -> list[dict[str, Any]]:
        """These entries as JSON. Their words can give a diagnosis away, so the exposure is recorded."""
        references_shown(me, [Case(pk=pk) for each in entries for pk in each.case_ids])
        marks = Counter(mark for each in self.entries for mark in {found.mark for found in each.findings})
        return [_as_json(each, marks) | {"unknown_words": self.reach_of_words(each)} for each in entries]

    def entry(self, image: str, seen: str | None) -> FlaggedImage:
        if not (found := next((each for each in self.entries if each.source.sha256 == image), None)):
            raise StaleError("That image has no open finding any more, so nothing was done.")
        require_seen(seen, found.version, _CHANGED)
        return found


def sheet_for(me: Member) -> ContactSheet:
    project = me.project
    entries: dict[str, FlaggedImage] = {}
    found = [each for each in text_findings(project, with_drafts=True) if not each.waived]
    records = _records_of(project, found)
    for each in sorted(found, key=lambda each: _RANK[each.kind]):
        record = records.get((each.case_id, each.draft_id))
        pictures = record.all_pictures() if record else []
        key = next((picture.key for picture in pictures if picture.sha256 == each.sha256), None)
        is_on_a_stack = key or each.is_stack
        source = (
            source_of(project, each.sha256, [record] if record else [])
            if is_on_a_stack
            else BlackoutSource(each.sha256)
        )
        entry = entries.setdefault(source.sha256, FlaggedImage(source))
        entry.findings.append(each)
        if key and source.stack:
            entry.key_frames[each.sha256] = key.frame
    blind: set[int] = set()
    if avoids_references(me):
        cases = list(active_cases(project).only("pk", "project"))
        blind = {case.pk for case in cases} - references_shown(me, cases)
    visible = [
        each
        for each in entries.values()
        if (blind.isdisjoint(each.case_ids) if each.case_ids else may_see_picture(me, each.source.sha256))
    ]
    held_by_words = defaultdict(list)
    for entry in entries.values():
        if words := entry.words:
            held_by_words[frozenset(words)].append(entry)
    return ContactSheet(visible, len(blind), held_by_words)


def black_out_image(
    me: Member, image: str, boxes: Sequence[painting.Box] | None = None, version: str | None = None
) -> dict[str, Any]:
    """Without ``boxes``, all that are proposed. With them and no ``version``, it needs no finding."""
    if boxes is None or version is not None:
        entry = sheet_for(me).entry(image, version)
        boxes = [line.box for line in entry.lines()] if boxes is None else boxes
    elif not may_see_picture(me, image):
        raise InputError("The project has no such image, or you may still read its case blind.")
    row = black_out(image, boxes, by=me)
    is_stored = still_stored(me.project).filter(pk=row.pk).exists()
    said = [f"Blacked out {count_of(len(boxes), 'box', 'boxes')}."]
    if not is_stored:
        said.append("The original is deleted.")
    if is_stored and not row.keeps_answers:
        said.append("Any answers that rest on this image are asked again.")
    if is_stored and row.identifies:
        said.append("The lead is told to purge the original.")
    return {
        "image": row.original,
        "replacement": row.replacement,
        "purge_owed": is_stored and row.identifies,
        "undo": _token(me.project, blackout=row.pk) if is_stored else None,
        "summary": " ".join(said),
    }


def waive_image(
    me: Member,
    image: str,
    reason: str,
    findings: Collection[str] | None = None,
    version: str | None = None,
    everywhere: bool = False,
    unknown_words: bool = False,
) -> dict[str, Any]:
    """Without ``findings``, all that are open. ``everywhere`` takes just the watermarks and credit lines."""
    project, sheet = me.project, sheet_for(me)
    entry = sheet.entry(image, version)
    if unknown_words:
        return _waive_words(me, entry, sheet.reach_of_words(entry), reason)
    chosen = [each for each in entry.findings if findings is None or each.fingerprint in findings]
    distinct = {(each.mark if everywhere else each.fingerprint): each for each in chosen}
    distinct.pop("", None)
    if not distinct:
        raise InputError(
            "Only a watermark or a credit line can be waived for the whole project."
            if everywhere
            else "Choose a finding to waive."
        )
    with writing(project):
        if shown_as(project, image) != image:
            raise StaleError(_CHANGED)
        rows = project.mark_waivers if everywhere else project.waivers
        before = rows.order_by("pk").values_list("pk", flat=True).last() or 0
        for each in distinct.values():
            if everywhere:
                waive_everywhere(project, each, by=me, reason=reason)
            else:
                waive(project, each.key, each.fingerprint, by=me, reason=reason)
        made = list(rows.filter(pk__gt=before).values_list("pk", flat=True))
    what = count_of(len(distinct), "text" if everywhere else "finding")
    return {
        "waived": len(distinct),
        "undo": _token(project, **{"marks" if everywhere else "waivers": made}),
        "summary": f"Waived {what}{' in every picture, and in those to come' * everywhere}.",
    }


def _waive_words(
    me: Member, entry: FlaggedImage, reach: dict[str, Any] | None, reason: str
) -> dict[str, Any]:
    if not reach:
        raise InputError(
            "Only an unknown word can be waived for the whole project, and never a name, a number or a date."
        )
    with writing(me.project):
        rows = me.project.mark_waivers
        before = rows.order_by("pk").values_list("pk", flat=True).last() or 0
        waive_words(me.project, entry.words, by=me, reason=reason)
        made = list(rows.filter(pk__gt=before).values_list("pk", flat=True))
    where = f"{count_of(reach['images'], 'image')} of {count_of(reach['cases'], 'case')}"
    return {
        "waived": len(entry.words),
        "undo": _token(me.project, marks=made),
        "summary": f"Waived {count_of(len(entry.words), 'word')} in {where}, and in those to come.",
    }


def undo_action(me: Member, undo: str) -> dict[str, Any]:
    project = me.project
    done = unseal(undo, of=f"contact-sheet-{project.pk}")
    if "blackout" not in done:
        withdraw_waivers(project, done.get("waivers", ()), done.get("marks", ()), by=me)
        return {"summary": "The waiver is withdrawn."}
    undo_blackout(done["blackout"], by=me)
    return {"summary": "The blackout is undone."}


def recent_blackouts(me: Member, most: int = 10) -> list[dict[str, Any]]:
    """Those that can still be undone, the editor's too, newest first."""
    rows = still_stored(me.project).filter(part_of=None).exclude(replacement="")
    rows = rows.exclude(replacement__in=me.project.blackouts.values("original")).select_related("member")
    return [_recent(row) for row in rows.order_by("-pk")[:most] if may_see_picture(me, row.replacement)]


def _recent(row: Blackout) -> dict[str, Any]:
    return {
        "image": row.original,
        "replacement": row.replacement,
        "is_stack": row.project.stacks.filter(sha256=row.original).exists(),
        "by": str(row.member or "Workup"),
        "at": row.created_at,
        "undo": _token(row.project, blackout=row.pk),
    }


def _token(project: Project, **done: object) -> str:
    return seal(done, of=f"contact-sheet-{project.pk}")


def _records_of(
    project: Project, found: Sequence[TextFinding]
) -> dict[tuple[int | None, int | None], BaseCase]:
    """By the ids of case and draft. They are needed only to tell a key image."""
    if not (found and project.stacks.exists()):
        return {}
    current = project.cases.filter(pk__in={each.case_id for each in found}).values("current")
    with_stacks = Revision.objects.filter(pk__in=current, data__icontains='"frames"')
    drafts = project.drafts.filter(pk__in={each.draft_id for each in found})
    records: dict[tuple[int | None, int | None], BaseCase] = {
        (each.case_id, None): each.record for each in with_stacks
    }
    return records | {(each.case_id, each.pk): each.record for each in drafts}


def _as_json(entry: FlaggedImage, marks: Counter[str]) -> dict[str, Any]:
    stack, places = entry.source.stack, defaultdict(list)
    for each in entry.findings:
        places[each.key, each.case_id, each.draft_id].append(each.place.label)

    def images_with(mark: str) -> int:
        return sum(count for other, count in marks.items() if covering_key(other, [mark]))

    return {
        "image": entry.source.sha256,
        "version": entry.version,
        "kind": entry.kind,
        "frames": len(stack.manifest.frames) if stack else None,
        # Only drafts hold it, so a blackout deletes the original.
        "is_final": all(each.origin == Origin.DRAFT for each in entry.findings),
        "places": [
            {"case_id": key if case else None, "case": case, "draft": draft, "label": labels[0]}
            for (key, case, draft), labels in places.items()
        ],
        "findings": [
            {
                "fingerprint": each.fingerprint,
                "kind": each.kind,
                "images_with_mark": images_with(each.mark) if each.mark else None,
            }
            for each in {each.fingerprint: each for each in entry.findings}.values()
        ],
        "lines": [
            {
                "box": list(each.box),
                "text": each.text,
                "is_read": each.is_read,
                "kind": each.kind,
                "frame": each.frame,
                "findings": each.findings,
            }
            for each in entry.lines()
        ],
    }
