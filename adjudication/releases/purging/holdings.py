"""The pictures and stacks that can be purged: those that were blacked out, or taken out of their case."""

from collections import defaultdict
from dataclasses import dataclass, field

from cases.benchmarks.loading import load_case
from cases.models import Revision
from cases.records import CaseRecord
from cases.shown_pictures import plain_copies
from projects.models import Project


@dataclass
class Held:
    """A picture or stack, and where it occurs."""

    pixels: str
    is_stack: bool
    case_ids: set[int] = field(default_factory=set)
    # For a stack: the pictures that were rendered from it, by hash.
    key_images: dict[str, None] = field(default_factory=dict)
    # Whether it occurs as more than a key image.
    stands_alone: bool = False


@dataclass(frozen=True)
class Candidate:
    sha256: str
    held: Held
    # None for one that was taken out, and is purged outright.
    replacement: str | None


class Holdings:
    def __init__(self, project: Project) -> None:
        self.held: dict[str, Held] = {}
        # The pixels that a current revision or a draft shows.
        self.in_use: set[str] = set()
        revisions = Revision.objects.filter(case__project=project)
        for pk, case_id, current, data in revisions.values_list(
            "pk", "case", "case__current", "data"
        ).iterator():
            self._note(load_case(data), case_id, is_in_use=pk == current)
        for draft in project.drafts.all():
            self._note(draft.record, draft.case_id, is_in_use=True)
        self._stored = {
            *project.images.values_list("sha256", flat=True),
            *project.stacks.values_list("sha256", flat=True),
        }
        self._copies: dict[str, str] = {}
        self._related: dict[str, set[str]] = defaultdict(set)
        for original, copy in project.blackouts.order_by("pk").values_list("original", "replacement"):
            if original != copy:
                self._copies[original] = copy
                self._related[copy].add(original)
        for original, copy in plain_copies(project).items():
            self._related[original].add(copy)
            self._related[copy].add(original)

    def replacement_of(self, sha256: str) -> str | None:
        """The end of a chain of blackouts. Where an image was blacked out twice, the later copy stands."""
        seen, last = set(), sha256
        while last in self._copies and last not in seen:
            seen.add(last)
            last = self._copies[last]
        return last if last not in seen | {sha256} and last in self._stored else None

    def along_with(self, sha256: str) -> set[str]:
        """It, and all that show the same: its originals, half-cleaned copies, and files saved again."""
        end, found, waiting = self.replacement_of(sha256), set(), {sha256}
        while waiting:
            found.add(each := waiting.pop())
            waiting |= self._related[each]
            if end and self.replacement_of(each) == end:
                waiting.add(self._copies[each])
            if (held := self.held.get(each)) and not held.is_stack:
                waiting |= {twin for twin, other in self.held.items() if other.pixels == held.pixels}
            waiting -= found | {end}
        return found

    def candidates(self) -> list[Candidate]:
        return [
            Candidate(sha256, held, replacement)
            for sha256, held in self.held.items()
            if (replacement := self.replacement_of(sha256))
            or (held.stands_alone and held.pixels not in self.in_use)
        ]

    def _note(self, case: CaseRecord, case_id: int | None, *, is_in_use: bool) -> None:
        def note(sha256: str, pixels: str, *, is_stack: bool, stands_alone: bool) -> Held:
            held = self.held.setdefault(sha256, Held(pixels, is_stack))
            held.case_ids |= {case_id} if case_id else set()
            held.stands_alone |= stands_alone
            if is_in_use:
                self.in_use.add(pixels)
            return held

        rendered: set[str] = set()
        for unit, stack in ((unit, unit.stack) for unit in case.evidence if unit.stack):
            key_images = dict.fromkeys(picture.sha256 for picture in unit.images if picture.key)
            note(stack.sha256, stack.pixels, is_stack=True, stands_alone=True).key_images |= key_images
            rendered |= key_images.keys()
        for picture in (picture for picture in case.all_pictures() if picture.sha256):
            note(picture.sha256, picture.pixels, is_stack=False, stands_alone=picture.sha256 not in rendered)
