"""The findings that burned-in text gives, with their boxes."""

import json
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from enum import StrEnum
from functools import cache, lru_cache
from typing import Any, NamedTuple

from django.db.models import QuerySet

from cases.caching import CaseCache
from cases.checks.common import BURNED_IN
from cases.checks.findings import Finding
from cases.checks.passages import Place, places_in
from cases.checks.picture_text import UNKNOWN_WORD, UNREADABLE, LineKind, covering_key, giving_away
from cases.imaging.burned_in.lines import Box
from cases.models import BurnedInText, Revision, TextSearch
from cases.picture_holders import PINNED_REVISIONS
from cases.records import BaseCase
from cases.revisions import active_cases
from cases.stored_checks import cases_to_check, stored_places
from cases.text_search.places import Origin, from_tools, mentions, replacements, shown_places, waived_marks
from projects.models import Project
from projects.prepared import prepared
from projects.transactions import snapshot
from scoring.digests import digest


class TextKind(StrEnum):
    IDENTIFIER = "identifier"
    DIAGNOSIS = "diagnosis"
    # It may identify a person or a place, such as a physician or a hospital.
    OTHER = "other"
    # A watermark, or a line that names the picture's author or source.
    CREDIT = "credit"
    UNSEARCHABLE = "unsearchable"


_NOT_FOR_THE_PUBLIC = "{label} shows {described}. {remedy}, before a public release."
_LONGEST_QUOTE = 60
NAMING = 12
_MESSAGES = {
    TextKind.IDENTIFIER: "{label} shows {described}, so readers and models do not get it. {remedy}.",
    TextKind.DIAGNOSIS: (
        "{label} shows “{text}”, which gives the diagnosis away, so readers and models do not get it. "
        "{remedy}."
    ),
    TextKind.OTHER: _NOT_FOR_THE_PUBLIC,
    TextKind.CREDIT: _NOT_FOR_THE_PUBLIC,
    TextKind.UNSEARCHABLE: (
        "{label} could not be searched for text, so no reader, model, release or export gets it. "
        "Look at it, and replace it or waive this."
    ),
}


@dataclass(frozen=True)
class TextFinding:
    kind: TextKind
    place: Place
    is_stack: bool
    fingerprint: str
    texts: tuple[str, ...] = ()
    boxes: tuple[Box, ...] = ()
    # Of a stack, a frame that shows each text.
    frames: tuple[int, ...] = ()
    what: str = ""
    # What a waiver for the whole project would cover. Empty where there can be none.
    mark: str = ""
    # The waiver's reason.
    waived: str = ""
    # Of an identifier that is only unknown words, the key and text of each that has yet to be waived.
    words: tuple[tuple[str, str], ...] = ()
    # Those of the boxes whose text could not be read.
    unread: tuple[Box, ...] = ()
    origin: Origin = Origin.CASE
    # The key that its waiver goes under. A draft of a new case has no ``case_id``.
    key: str = ""
    case_id: int | None = None
    draft_id: int | None = None

    @property
    def sha256(self) -> str:
        return self.place.sha256

    @property
    def text(self) -> str:
        return " ".join(dict.fromkeys(filter(None, self.texts)))

    @property
    def message(self) -> str:
        """It never quotes an identifier, since messages end up in terminals and logs."""
        remedy = (
            "Purge it"
            if self.origin == Origin.EARLIER and self.kind != TextKind.DIAGNOSIS
            else "Black it out"
        )
        text = self.text if len(self.text) <= _LONGEST_QUOTE else f"{self.text[:_LONGEST_QUOTE]}…"
        if not text:
            described = self.what
        elif self.kind == TextKind.IDENTIFIER:
            described = f"what looks like {self.what}"
        else:
            described = f"“{text}”, which looks like {self.what}"
        return _MESSAGES[self.kind].format(
            label=self.place.label, text=text, described=described, remedy=f"{remedy}, or waive this"
        )

    @property
    def finding(self) -> Finding:
        return Finding(
            BURNED_IN.name,
            BURNED_IN.title,
            self.message,
            self.fingerprint,
            blocks=self.kind not in (TextKind.OTHER, TextKind.CREDIT) and self.origin != Origin.EARLIER,
            waived=self.waived,
            place=self.place.unit,
            is_mark=bool(self.mark),
            is_past=self.origin == Origin.EARLIER,
        )


def fingerprint_of(sha256: str, kind: TextKind, *facts: object) -> str:
    """Without the text, so that it outlasts a purge and says nothing of an identifier."""
    fingerprint = digest(BURNED_IN.name, sha256, kind.value, *facts)
    # This finding depends on the case, and is not stored. So a waiver finds its image by the start.
    return sha256[:NAMING] + fingerprint[NAMING:] if kind == TextKind.DIAGNOSIS else fingerprint


def text_findings(project: Project, *, with_drafts: bool = False) -> list[TextFinding]:
    """Of the active cases, waived or not. A picture that several cases show has its findings in each."""
    with snapshot():
        texts = _Texts(project)
        if not texts.hashes:
            return []
        cases = cases_to_check(project)
        places = stored_places(project, cases)
        texts.recall_telling(project, places)
    keys = {case_id: case.key for case_id, case in cases.items()}
    found = [
        replace(each, key=keys[case_id], case_id=case_id)
        for case_id in keys
        for each in texts.findings_in(places[case_id])
    ]
    known = {(each.case_id, each.sha256) for each in found}
    for case_id, origin, place in _other_places(project, texts, {sha256 for _, sha256 in known}):
        if case_id in keys and (case_id, place.sha256) not in known:
            known.add((case_id, place.sha256))
            found += (
                replace(each, origin=origin, key=keys[case_id], case_id=case_id)
                for each in texts.findings_in([place])
                if origin == Origin.TOOL or each.kind in (TextKind.IDENTIFIER, TextKind.UNSEARCHABLE)
            )
    listed = {(each.case_id, each.fingerprint) for each in found}
    for case_id, place in _pinned_places(project):
        for each in texts.findings_in([place]) if case_id in keys else ():
            if each.kind == TextKind.DIAGNOSIS and (case_id, each.fingerprint) not in listed:
                listed.add((case_id, each.fingerprint))
                found.append(replace(each, origin=Origin.EARLIER, key=keys[case_id], case_id=case_id))
    for draft in project.drafts.order_by("pk") if with_drafts else ():
        found += (
            replace(each, origin=Origin.DRAFT, key=draft.checked_as, case_id=draft.case_id, draft_id=draft.pk)
            for each in texts.findings_in(places_in(draft.record))
            if (draft.case_id, each.sha256) not in known
        )
    return found


def text_findings_of(project: Project, record: BaseCase) -> list[TextFinding]:
    return text_findings_in(project, places_in(record))


def text_findings_in(project: Project, places: Collection[Place]) -> list[TextFinding]:
    return list(_Texts(project, [place.sha256 for place in places]).findings_in(places))


# Every read of a case asks this of its pictures again.
_giving_away = lru_cache(maxsize=50_000)(giving_away)


def telling_lines(lines: Iterable[tuple[str, list[int]]], answers: tuple[str, ...]) -> set[int]:
    """The indexes of those that name an answer. Each is a text and its box."""
    return _giving_away(tuple((text, Box(*box)) for text, box in lines), answers)


class _Line(NamedTuple):
    text: str
    kind: str
    what: str
    mark: str
    frame: int
    box: list[int]
    stack: int | None


def _searches(project_id: int, among: list[str] | None) -> QuerySet[TextSearch]:
    return TextSearch.objects.filter(project=project_id, **{} if among is None else {"sha256__in": among})


@prepared
def _lines_found(project_id: int, among: list[str] | None) -> QuerySet[BurnedInText, Any]:
    rows = BurnedInText.objects.filter(search__in=_searches(project_id, among)).order_by("pk")
    return rows.values_list("search__sha256", *_Line._fields[:-1], "search__stack")


@prepared
def _failed_searches(project_id: int, among: list[str] | None) -> QuerySet[TextSearch, Any]:
    return _searches(project_id, among).filter(has_failed=True).values_list("sha256", "stack")


class _Texts:
    """What the searches found, in the whole project or in some of its pictures."""

    def __init__(self, project: Project, among: Collection[str] | None = None) -> None:
        hashes = None if among is None else list(among)
        self._lines: dict[str, list[_Line]] = defaultdict(list)
        for sha256, *line in _lines_found(project.pk, hashes):
            self._lines[sha256].append(_Line(*line))
        self._failed = dict(_failed_searches(project.pk, hashes))
        self._telling: dict[Place, Collection[int]] = {}
        self.hashes = self._lines.keys() | self._failed.keys()
        self.serious = self._failed.keys() | {
            sha256 for sha256, lines in self._lines.items() if any(e.kind == LineKind.PATIENT for e in lines)
        }
        if self.hashes:
            self._reasons = dict(project.waivers.order_by("pk").values_list("fingerprint", "reason"))
            self._marks = waived_marks(project)
            # A word one letter from a waived one may be a name.
            marks = {key: reason for key, reason in self._marks.items() if not key.startswith(UNKNOWN_WORD)}
            self._reason_for = cache(lambda mark: marks.get(covering_key(mark, marks) or "", ""))

    def recall_telling(self, project: Project, places: Mapping[int, list[Place]]) -> None:
        """Which lines name an answer is the costly part of a whole project's findings, so it is stored."""
        worded = {pk: [each for each in some if each.sha256 in self._lines] for pk, some in places.items()}
        asked = {
            pk: [
                ([(line.text, line.box) for line in self._may_tell(each.sha256)], each.answers)
                for each in some
            ]
            for pk, some in worded.items()
            if some
        }
        stored = CaseCache(project, "telling lines", asked).get(
            lambda stale: {
                pk: json.dumps([sorted(telling_lines(*each)) for each in asked[pk]]) for pk in stale
            }
        )
        for pk, text in stored.items():
            self._telling.update(zip(worded[pk], json.loads(text), strict=True))

    def _may_tell(self, sha256: str) -> list[_Line]:
        lines = self._lines[sha256]
        rest = [line for line in lines if line.kind != LineKind.PATIENT or line.mark in self._marks]
        # What was taken for a surname may be a disease's, which gives the answer away.
        is_waived = len(rest) < len(lines) and self._reasons.get(fingerprint_of(sha256, TextKind.IDENTIFIER))
        return lines if is_waived else rest

    def findings_in(self, places: Iterable[Place]) -> Iterator[TextFinding]:
        for place in places:
            if place.sha256 in self._failed:
                mark = fingerprint_of(place.sha256, TextKind.UNSEARCHABLE)
                is_stack = bool(self._failed[place.sha256])
                yield TextFinding(
                    TextKind.UNSEARCHABLE, place, is_stack, mark, waived=self._reasons.get(mark, "")
                )
            if lines := self._lines.get(place.sha256):
                yield from self._in_lines(place, lines)

    def _in_lines(self, place: Place, lines: list[_Line]) -> Iterator[TextFinding]:
        def found(kind: TextKind, some: list[_Line], mark: str = "") -> TextFinding:
            boxes = tuple(Box(*line.box) for line in some)
            fingerprint = fingerprint_of(place.sha256, kind, *(() if kind == TextKind.IDENTIFIER else boxes))
            return TextFinding(
                kind,
                place,
                some[0].stack is not None,
                fingerprint,
                tuple(line.text for line in some),
                boxes,
                tuple(line.frame for line in some),
                some[0].what,
                mark,
                self._reasons.get(fingerprint) or self._reason_for(mark),
                unread=tuple(Box(*line.box) for line in some if not line.text or line.what in UNREADABLE),
            )

        if identifying := [line for line in lines if line.kind == LineKind.PATIENT]:
            whole = found(TextKind.IDENTIFIER, identifying)
            words = {line.mark: line.text for line in identifying if line.mark not in self._marks}
            if not words:
                yield replace(whole, waived=whole.waived or self._marks[identifying[0].mark])
            else:
                yield whole if "" in words else replace(whole, words=tuple(words.items()))
        rest = self._may_tell(place.sha256)
        if (indexes := self._telling.get(place)) is None:
            indexes = telling_lines(((line.text, line.box) for line in rest), place.answers)
        if telling := [rest[index] for index in sorted(indexes)]:
            yield found(TextKind.DIAGNOSIS, telling)
        marks: dict[str, list[_Line]] = defaultdict(list)
        for line in rest:
            if line.kind in (LineKind.OTHER, LineKind.CREDIT) and line not in telling:
                marks[line.mark].append(line)
        for mark, some in marks.items():
            yield found(TextKind.CREDIT if some[0].kind == LineKind.CREDIT else TextKind.OTHER, some, mark)


def _other_places(project: Project, texts: _Texts, listed: set[str]) -> Iterator[tuple[int, Origin, Place]]:
    """Trajectories and earlier revisions never change, and are shown with the project's blackouts."""
    copies = replacements(project)

    def written_as(hashes: set[str]) -> set[str]:
        return hashes - copies.keys() | {original for original, copy in copies.items() if copy in hashes}

    for case_id, sha256 in sorted(from_tools(project, written_as(texts.hashes))):
        yield case_id, Origin.TOOL, Place(copies.get(sha256, sha256), "A picture that a tool returned")
    revisions = Revision.objects.filter(case__in=active_cases(project))
    for _, holder, hashes in mentions(revisions, written_as(texts.serious - listed)):
        for sha256 in hashes:
            place = Place(copies.get(sha256, sha256), "A picture of an earlier revision")
            yield holder or 0, Origin.EARLIER, place


def _pinned_places(project: Project) -> Iterator[tuple[int, Place]]:
    """A diagnosis in an earlier revision's picture matters only while it holds an episode back."""
    revisions = [revision for find in PINNED_REVISIONS for revision in find(project)]
    copies = replacements(project) if revisions else {}
    for revision in revisions:
        for place in shown_places(revision.record):
            sha256, label = (
                copies.get(place.sha256, place.sha256),
                "A picture of an earlier revision that a run plays",
            )
            yield revision.case_id, Place(sha256, label, answers=place.answers)
