"""Planning the purge of a picture or a stack."""

from functools import cache, partial
from typing import Any

from adjudication.purge.documents import with_hashes_swapped
from adjudication.purge.holdings import Holdings
from adjudication.purge.places import CASE_PLACES, Cell, cells_of
from adjudication.purge.plan import Plan
from adjudication.purge.text_files import read_blob
from adjudication.releases.contents.record_files import from_lines
from adjudication.releases.models import Release
from adjudication.trajectories.played_pictures import drawn_from, is_played
from cases.blackout import complete_earlier_blackouts
from cases.clean_copies import as_copy, pixels_of, with_images_changed
from cases.imaging.painting import frame_hashes, is_black
from cases.records import BaseCase, Picture, StackRef, load_case
from cases.removed_images import RemovedImages, owed_purges
from cases.stacks import as_found
from cases.stored_pictures import stored_file
from cases.text_search.places import HASH
from cases.unused_images import images_in
from projects.append_only import REMOVED
from projects.blobs import has_blob
from projects.models import Project
from scoring.errors import InputError
from scoring.wording import count_of

# In place of a hash: every blacked-out image that may identify someone.
ALL_OWED = "owed"


def plan_image(project: Project, sha256: str) -> Plan:
    holdings = Holdings(project)
    if sha256 == ALL_OWED:
        if not (owed := owed_purges(project)):
            raise InputError("No purge is owed: no blacked-out image that may identify someone is stored.")
        return _plan_blacked_out(holdings, owed, count_of(len(owed), "blacked-out image"))
    what = "a stack" if project.stacks.filter(sha256=sha256).exists() else "a picture"
    if sha256 in holdings.blacked_out:
        return _plan_blacked_out(holdings, {sha256}, what)
    if sha256 in holdings.taken_out():
        return _plan_outright(holdings, sha256, what)
    # No editor holds a picture that only a conversation has.
    played = holdings.along_with(sha256) - holdings.held.keys()
    if sha256 in played and any(is_played(project, each) for each in played):
        return _plan(holdings, what, played, outright=True)
    raise InputError(
        "That image is not waiting to be purged. First black out its text, "
        "or remove it from every case and draft that shows it."
    )


def _plan_blacked_out(holdings: Holdings, originals: set[str], what: str) -> Plan:
    removed, held = holdings.removed, holdings.held
    going = holdings.before_blackout(originals)
    # The box may have covered nothing that a key image shows.
    going |= {key for each in going & held.keys() for key in held[each].key_images if key in removed}
    copies = set(map(removed.shown_as, going))
    drawn = drawn_from(holdings.project, going) - held.keys() - copies
    plan = _plan(holdings, what, going | holdings.before_blackout(drawn), outright=False)
    return _warning_of(plan, {each for each in drawn if each not in removed})


def _plan_outright(holdings: Holdings, sha256: str, what: str) -> Plan:
    held, originals = holdings.held, holdings.along_with(sha256)
    if any(map(holdings.is_in_use, originals & held.keys())):
        raise InputError("A case still shows the original of that image. Remove it there too.")
    keys = {key for each in originals & held.keys() for key in held[each].key_images}
    going = originals.union(*(holdings.along_with(each) for each in keys if not holdings.is_in_use(each)))
    drawn = drawn_from(holdings.project, going) - held.keys()
    going |= set().union(*map(holdings.along_with, drawn)) - held.keys()
    return _warning_of(_plan(holdings, what, going, outright=True), drawn)


def _warning_of(plan: Plan, drawn: set[str]) -> Plan:
    if drawn:
        pictures = count_of(len(drawn), "picture")
        plan.warnings.append(f"{pictures} in agents' conversations may show the same, and go too.")
    return plan


def _plan(holdings: Holdings, what: str, going: set[str], *, outright: bool) -> Plan:
    """Unless they go ``outright``, those that have a clean copy give way to it."""
    project = holdings.project
    # A record that has the copy may still give it the original's pixels.
    named = going if outright else going | set(filter(None, map(holdings.removed.shown_as, going)))
    cells = list(cells_of(project, lambda text: not named.isdisjoint(HASH.findall(text))))

    @cache
    def successors() -> dict[str, tuple[str, str] | None]:
        """By hash: the hash and the pixels of what takes its place."""
        if outright:
            return dict.fromkeys(going)
        complete_earlier_blackouts(project)
        removed, pixels = RemovedImages(project), cache(partial(pixels_of, project))
        # An earlier version's blackout may have left a key image as it was.
        plan.hashes -= {each for each in going if each in holdings.removed and each not in removed}
        copies = {each: removed.shown_as(each) for each in going if each in removed}
        found = {old: (copy, pixels(copy)) for old, copy in copies.items() if copy}
        return dict.fromkeys(plan.hashes) | found | {new[0]: new for new in found.values()}

    @cache
    def swaps() -> dict[str, str | None]:
        found: dict[str, str | None] = {}
        known = dict(project.blackouts.values_list("original", "pixels"))
        for old, new in successors().items():
            found[old] = new[0] if new else None
            was = [known.get(old), *(holdings.held[old].pixels if old in holdings.held else ())]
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
    plan = Plan(what, cells, rewritten, releases, hashes=set(going), remember=remember)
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
        return Picture(name=REMOVED).model_dump() if is_gone else {}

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
