"""The pictures and stacks that can be purged: those that were blacked out, or taken out of their case."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

from cases.models import Revision
from cases.records import BaseCase, load_case
from cases.removed_images import RemovedImages, still_stored
from cases.shown_pictures import plain_copies
from projects.models import Project


@dataclass
class Held:
    """A picture or stack, and where it occurs."""

    is_stack: bool
    # A clean copy can be on record with its own, and with its original's.
    pixels: set[str] = field(default_factory=set)
    case_ids: set[int] = field(default_factory=set)
    # For a stack: the pictures that were rendered from it, by hash.
    key_images: dict[str, None] = field(default_factory=dict)
    # Whether it occurs as more than a key image.
    stands_alone: bool = False


class Holdings:
    def __init__(self, project: Project) -> None:
        self.project, self.removed = project, RemovedImages(project)
        self.held: dict[str, Held] = {}
        # The pixels that a current revision or a draft shows.
        self._in_use: set[str] = set()
        self._files_of: dict[str, set[str]] = defaultdict(set)
        revisions = Revision.objects.filter(case__project=project)
        for pk, case_id, current, data in revisions.values_list(
            "pk", "case", "case__current", "data"
        ).iterator():
            self._note(load_case(data), case_id, is_in_use=pk == current)
        for draft in project.drafts.all():
            self._note(draft.record, draft.case_id, is_in_use=True)
        rows = still_stored(project).filter(part_of=None).exclude(replacement="").order_by("pk")
        # The stored originals that have a clean copy.
        self.blacked_out = dict.fromkeys(
            filter(self.removed.shown_as, rows.values_list("original", flat=True))
        )
        self._copies = set(self.removed.copies().values())
        self._parts: dict[str, set[str]] = defaultdict(set)
        self._related: dict[str, set[str]] = defaultdict(set)
        for original, copy, whole in project.blackouts.values_list(
            "original", "replacement", "part_of__original"
        ):
            self._parts[whole].add(original)
            if copy:
                self._related[copy].add(original)
                self._related[original].add(copy)
        for original, copy in plain_copies(project).items():
            self._parts[original].add(copy)
            self._related[original].add(copy)
            self._related[copy].add(original)

    def is_in_use(self, sha256: str) -> bool:
        return not self._in_use.isdisjoint(self.held[sha256].pixels)

    def taken_out(self) -> list[str]:
        """Those without a clean copy that no case shows any more."""
        return [
            sha256
            for sha256, held in self.held.items()
            if held.stands_alone and sha256 not in self.removed and not self.is_in_use(sha256)
        ]

    def before_blackout(self, hashes: Iterable[str]) -> set[str]:
        """These, and all that shows the same text: half-cleaned copies, and what went with each."""
        found, waiting = set(), set(hashes)
        while waiting:
            found.add(each := waiting.pop())
            waiting |= self._parts[each]
            if successor := self.removed.successor(each):
                waiting.update(successor.replaces)
                # What it is itself a copy of.
                waiting |= {other for other in self._related[each] if other in self.removed}
                # An earlier version did not look for the same pixels in another file.
                twins = (self._files_of[pixels] for pixels in self.held.get(each, Held(False)).pixels)
                waiting |= set().union(*twins) - self._copies
            waiting -= found
        return found

    def along_with(self, sha256: str) -> set[str]:
        """It, and all that show the same: its originals, its copies, and files saved again."""
        found, waiting = set(), {sha256}
        while waiting:
            found.add(each := waiting.pop())
            waiting |= self._related[each]
            if held := self.held.get(each):
                waiting.update(*(self._files_of[pixels] for pixels in held.pixels))
            waiting -= found
        return found

    def _note(self, case: BaseCase, case_id: int | None, *, is_in_use: bool) -> None:
        def note(sha256: str, pixels: str, *, is_stack: bool, stands_alone: bool) -> Held:
            held = self.held.setdefault(sha256, Held(is_stack))
            held.pixels.add(pixels)
            held.case_ids |= {case_id} if case_id else set()
            held.stands_alone |= stands_alone
            if not is_stack:
                self._files_of[pixels].add(sha256)
            if is_in_use:
                self._in_use.add(pixels)
            return held

        rendered: set[str] = set()
        for unit, stack in ((unit, unit.stack) for unit in case.evidence if unit.stack):
            key_images = dict.fromkeys(picture.sha256 for picture in unit.images if picture.key)
            note(stack.sha256, stack.pixels, is_stack=True, stands_alone=True).key_images |= key_images
            rendered |= key_images.keys()
        for picture in (picture for picture in case.all_pictures() if picture.sha256):
            note(picture.sha256, picture.pixels, is_stack=False, stands_alone=picture.sha256 not in rendered)
