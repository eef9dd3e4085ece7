"""The pictures and stacks that wait to be purged, and planning the purge of one."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cache, partial
from typing import Any

from adjudication.purge.files import read_blob
from adjudication.purge.plans import PurgePlan, with_hashes_swapped
from adjudication.purge.text_fields import CASE_PLACES, Cell, cells_of
from adjudication.releases.contents.manifest import from_lines
from adjudication.releases.models import Release
from adjudication.trajectories.played_pictures import drawn_from, is_played
from cases.blackouts import complete_earlier_blackouts
from cases.evidence import Picture, StackRef
from cases.imaging.painting import frame_hashes, is_black
from cases.models import Revision
from cases.pictures import as_copy, images_in, pixels_of, stored_file, with_images_changed
from cases.records import BaseCase, load_case
from cases.removed_images import RemovedImages, owed_purges, still_stored
from cases.shown_pictures import plain_copies
from cases.stacks import as_found
from cases.text_search.places import HASH, from_tools
from projects.append_only import REMOVED
from projects.models import Project
from projects.storage import has_blob
from projects.transactions import snapshot
from scoring.errors import InputError
from scoring.wording import count_of

# In place of a hash: every blacked-out image that may identify someone.
ALL_OWED = "owed"


@dataclass
class _StoredImage:
    """A picture or stack, and where it occurs."""

    is_stack: bool
    # A clean copy can be on record with its own, and with its original's.
    pixels: set[str] = field(default_factory=set)
    case_ids: set[int] = field(default_factory=set)
    # For a stack: the pictures that were rendered from it, by hash.
    key_images: dict[str, None] = field(default_factory=dict)
    # Whether it occurs as more than a key image.
    stands_alone: bool = False


class _ImageInventory:
    """Every picture and stack that a revision or a draft has, and which of them show the same."""

    def __init__(self, project: Project) -> None:
        self.project, self.removed = project, RemovedImages(project)
        self.held: dict[str, _StoredImage] = {}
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
                twins = (self._files_of[pixels] for pixels in self.held.get(each, _StoredImage(False)).pixels)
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
        def note(sha256: str, pixels: str, *, is_stack: bool, stands_alone: bool) -> _StoredImage:
            held = self.held.setdefault(sha256, _StoredImage(is_stack))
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
            key_images = dict.fromkeys(picture.sha256 for picture in unit.images if picture.is_from_stack)
            note(stack.sha256, stack.pixels, is_stack=True, stands_alone=True).key_images |= key_images
            rendered |= key_images.keys()
        for picture in (picture for picture in case.all_pictures() if picture.sha256):
            note(picture.sha256, picture.pixels, is_stack=False, stands_alone=picture.sha256 not in rendered)


def waiting_images(project: Project) -> list[dict[str, Any]]:
    """Those that are ``owed`` come first. ``before`` and ``after`` are pictures: for a stack, a key image."""
    with snapshot():
        inventory, owed = _ImageInventory(project), owed_purges(project)
        keys = dict(project.cases.values_list("pk", "key"))
        played = from_tools(project, inventory.blacked_out.keys() - inventory.held.keys())
    removed = inventory.removed
    half_cleaned = {
        each
        for sha256 in inventory.blacked_out
        if (found := removed.successor(sha256))
        for each in found.replaces[1:]
    }

    def listed(sha256: str) -> dict[str, Any]:
        held = inventory.held.get(sha256) or _StoredImage(
            False, case_ids={pk for pk, each in played if each == sha256}
        )
        before = next(iter(held.key_images), None) if held.is_stack else sha256
        has_copy = sha256 in inventory.blacked_out
        return {
            "image": sha256,
            "is_stack": held.is_stack,
            "replacement": removed.shown_as(sha256) if has_copy else None,
            "owed": sha256 in owed,
            "cases": [keys[pk] for pk in sorted(held.case_ids)],
            "before": before,
            "after": removed.shown_as(before) if before and has_copy else None,
        }

    waiting = [*(each for each in inventory.blacked_out if each not in half_cleaned), *inventory.taken_out()]
    return sorted(map(listed, waiting), key=lambda each: not each["owed"])


def plan_image(project: Project, sha256: str) -> PurgePlan:
    inventory = _ImageInventory(project)
    if sha256 == ALL_OWED:
        if not (owed := owed_purges(project)):
            raise InputError("No purge is needed: no blacked-out image that may identify someone is stored.")
        return _plan_blacked_out(inventory, owed, count_of(len(owed), "blacked-out image"))
    what = "a stack" if project.stacks.filter(sha256=sha256).exists() else "a picture"
    if sha256 in inventory.blacked_out:
        return _plan_blacked_out(inventory, {sha256}, what)
    if sha256 in inventory.taken_out():
        return _plan_outright(inventory, sha256, what)
    # No editor holds a picture that only a conversation has.
    played = inventory.along_with(sha256) - inventory.held.keys()
    if sha256 in played and any(is_played(project, each) for each in played):
        return _plan(inventory, what, played, outright=True)
    raise InputError(
        "That image is not waiting to be purged. First black out its text, "
        "or remove it from every case and draft that shows it."
    )


def _plan_blacked_out(inventory: _ImageInventory, originals: set[str], what: str) -> PurgePlan:
    removed, held = inventory.removed, inventory.held
    going = inventory.before_blackout(originals)
    # The box may have covered nothing that a key image shows.
    going |= {key for each in going & held.keys() for key in held[each].key_images if key in removed}
    copies = set(map(removed.shown_as, going))
    drawn = drawn_from(inventory.project, going) - held.keys() - copies
    plan = _plan(inventory, what, going | inventory.before_blackout(drawn), outright=False)
    return _warning_of(plan, {each for each in drawn if each not in removed})


def _plan_outright(inventory: _ImageInventory, sha256: str, what: str) -> PurgePlan:
    held, originals = inventory.held, inventory.along_with(sha256)
    if any(map(inventory.is_in_use, originals & held.keys())):
        raise InputError("A case still shows the original of that image. Remove it there too.")
    keys = {key for each in originals & held.keys() for key in held[each].key_images}
    going = originals.union(*(inventory.along_with(each) for each in keys if not inventory.is_in_use(each)))
    drawn = drawn_from(inventory.project, going) - held.keys()
    going |= set().union(*map(inventory.along_with, drawn)) - held.keys()
    return _warning_of(_plan(inventory, what, going, outright=True), drawn)


def _warning_of(plan: PurgePlan, drawn: set[str]) -> PurgePlan:
    if drawn:
        pictures = count_of(len(drawn), "picture")
        plan.warnings.append(f"{pictures} in agents' conversations may show the same, and go too.")
    return plan


def _plan(inventory: _ImageInventory, what: str, going: set[str], *, outright: bool) -> PurgePlan:
    """Unless they go ``outright``, those that have a clean copy give way to it."""
    project = inventory.project
    # A record that has the copy may still give it the original's pixels.
    named = going if outright else going | set(filter(None, map(inventory.removed.shown_as, going)))
    cells = list(cells_of(project, lambda text: not named.isdisjoint(HASH.findall(text))))

    @cache
    def successors() -> dict[str, tuple[str, str] | None]:
        """By hash: the hash and the pixels of what takes its place."""
        if outright:
            return dict.fromkeys(going)
        complete_earlier_blackouts(project)
        removed, pixels = RemovedImages(project), cache(partial(pixels_of, project))
        # An earlier version's blackout may have left a key image as it was.
        plan.hashes -= {each for each in going if each in inventory.removed and each not in removed}
        copies = {each: removed.shown_as(each) for each in going if each in removed}
        found = {old: (copy, pixels(copy)) for old, copy in copies.items() if copy}
        return dict.fromkeys(plan.hashes) | found | {new[0]: new for new in found.values()}

    @cache
    def swaps() -> dict[str, str | None]:
        found: dict[str, str | None] = {}
        known = dict(project.blackouts.values_list("original", "pixels"))
        for old, new in successors().items():
            found[old] = new[0] if new else None
            was = [known.get(old), *(inventory.held[old].pixels if old in inventory.held else ())]
            found |= dict.fromkeys(filter(None, was), new[1] if new else None)
        return found

    def rewritten(cell: Cell) -> Any:
        if cell.place in CASE_PLACES:
            return _with_successors(load_case(cell.value), successors()).model_dump(mode="json")
        return with_hashes_swapped(cell.value, swaps())

    def remember() -> None:
        for sha256, new in successors().items():
            if new:
                project.blackouts.filter(original=sha256).update(keeps_answers=False)
            else:
                _remember_as_purged(project, sha256)

    releases = [
        each for each in project.releases.filter(withdrawn_at=None).order_by("pk") if _holds(each, going)
    ]
    plan = PurgePlan(what, cells, rewritten, releases, hashes=set(going), remember=remember)
    return plan


def _remember_as_purged(project: Project, sha256: str) -> None:
    """It is refused if it comes again."""
    facts: dict[str, object] = {"replacement": "", "keeps_answers": False, "identifies": True}
    if stack := project.stacks.filter(sha256=sha256).first():
        facts |= {"pixels": stack.pixels, "frames": list(frame_hashes(as_found(stack)))}
    elif has_blob(sha256):
        # Other blackouts give the same.
        if is_black(file := stored_file(sha256)):
            return
        facts["pixels"] = file.pixels
    project.blackouts.update_or_create(original=sha256, defaults=facts)


def _with_successors(case: BaseCase, successors: dict[str, tuple[str, str] | None]) -> BaseCase:
    def changes(old: Picture | StackRef) -> dict[str, Any]:
        if new := successors.get(old.sha256):
            return as_copy(old, *new)
        is_gone = old.sha256 in successors and isinstance(old, Picture)
        return dict(Picture(name=REMOVED)) if is_gone else {}

    case = with_images_changed(case, changes)
    units = tuple(
        unit.model_copy(update={"stack": None})
        if unit.stack and successors.get(unit.stack.sha256, True) is None
        else unit
        for unit in case.evidence
    )
    return case.model_copy(update={"evidence": units})


def _holds(release: Release, hashes: set[str]) -> bool:
    """A release carries the images of its cases as they then stood, and only the hashes of earlier ones."""
    if hashes.intersection(release.files.values()):
        return True
    parts = (sha256 for path, sha256 in release.stored_files if path == "cases.jsonl")
    rows = [row for sha256 in parts for row in from_lines(read_blob(sha256))]
    return any(hashes & images_in(load_case(row["record"])) for row in rows)
