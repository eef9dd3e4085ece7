"""Planning the purge of a picture or a stack."""

from functools import cache
from typing import Any

from adjudication.releases.contents.record_files import from_lines
from adjudication.releases.models import Release
from adjudication.releases.purging.documents import with_hashes_swapped
from adjudication.releases.purging.holdings import Holdings
from adjudication.releases.purging.places import CASE_PLACES, Cell, cells_of
from adjudication.releases.purging.plan import Plan
from adjudication.releases.purging.played_pictures import drawn_from, is_played
from adjudication.releases.purging.text_files import read_blob
from cases.benchmarks.loading import load_case
from cases.blackout import with_image_replaced
from cases.records import CaseRecord, Picture, StackRef
from cases.unused_images import images_in
from projects.append_only import REMOVED
from projects.models import Project
from scoring.errors import InputError
from scoring.wording import count_of


def plan_image(project: Project, sha256: str) -> Plan:
    holdings = Holdings(project)
    chosen = next((each for each in holdings.candidates() if each.sha256 == sha256), None)
    if chosen is None and sha256 not in holdings.held and is_played(project, sha256):
        return _plan_played(project, holdings.along_with(sha256) - holdings.held.keys())
    if chosen is None:
        raise InputError(
            "That image is not waiting to be purged. In the editor, first black out its text, "
            "or remove it from every case and draft that shows it."
        )
    replacement, held = chosen.replacement, holdings.held
    originals = holdings.along_with(sha256)
    key_images = {each for original in originals & held.keys() for each in held[original].key_images}
    if not replacement:
        if any(held[each].pixels in holdings.in_use for each in originals & held.keys()):
            raise InputError("A case still shows the original of that image. Remove it there too.")
        key_images = {each for each in key_images if held[each].pixels not in holdings.in_use}
    drawn = drawn_from(project, originals | key_images) - held.keys()
    derived = {twin for each in drawn for twin in holdings.along_with(each)} - held.keys()
    going = originals | key_images | derived
    cells = list(cells_of(project, lambda text: any(each in text for each in going)))

    @cache
    def successors() -> dict[str, Picture | StackRef | None]:
        if not replacement:
            return dict.fromkeys(going)
        records = [load_case(cell.value) for cell in cells if cell.place in CASE_PLACES]
        found = _successors(project, records, originals, replacement)
        # The box may have covered nothing that a key image shows.
        plan.hashes -= key_images - found.keys()
        return found | dict.fromkeys(derived)

    def rewritten(cell: Cell) -> Any:
        if cell.place in CASE_PLACES:
            return _with_successors(load_case(cell.value), successors()).model_dump(mode="json")
        swaps: dict[str, str | None] = {}
        for old, new in successors().items():
            swaps[old] = new.sha256 if new else None
            if old in held:
                swaps[held[old].pixels] = new.pixels if new else None
        return with_hashes_swapped(cell.value, swaps)

    releases = project.releases.filter(withdrawn_at=None).order_by("pk")
    what = "a stack" if chosen.held.is_stack else "a picture"
    plan = Plan(what, cells, rewritten, [each for each in releases if _holds(each, going)], hashes=set(going))
    if derived:
        plan.warnings.append(
            f"{count_of(len(derived), 'picture')} in agents' conversations may show the same, and go too."
        )
    return plan


def _plan_played(project: Project, going: set[str]) -> Plan:
    """No editor holds a picture that only a conversation has, so it is purged outright."""
    cells = list(cells_of(project, lambda text: any(each in text for each in going)))
    releases = project.releases.filter(withdrawn_at=None).order_by("pk")
    return Plan(
        "a picture",
        cells,
        lambda cell: with_hashes_swapped(cell.value, dict.fromkeys(going)),
        [each for each in releases if _holds(each, going)],
        hashes=going,
    )


def _successors(
    project: Project, records: list[CaseRecord], originals: set[str], replacement: str
) -> dict[str, Picture | StackRef | None]:
    """What the editor would put in the place of each original, and of each of its key images."""
    found: dict[str, Picture | StackRef | None] = {}
    for before in records:
        for original in originals & images_in(before):
            after = with_image_replaced(project, before, original, replacement)
            pairs: list[tuple[Any, Any]] = list(zip(before.all_pictures(), after.all_pictures(), strict=True))
            pairs += [(a.stack, b.stack) for a, b in zip(before.evidence, after.evidence, strict=True)]
            found |= {old.sha256: new for old, new in pairs if old != new}
    return found


def _with_successors(case: CaseRecord, successors: dict[str, Picture | StackRef | None]) -> CaseRecord:
    def swapped(old: Any) -> Any:
        if not old or old.sha256 not in successors:
            return old
        new = successors[old.sha256]
        if isinstance(old, StackRef):
            return new
        if not isinstance(new, Picture):
            return Picture(name=REMOVED)
        # Two frames or windows can give the same picture, and a key image can be used on its own.
        return new.model_copy(update={"key": old.key}) if new.key else new

    units = tuple(
        unit.model_copy(update={"pictures": tuple(map(swapped, unit.pictures)), "stack": swapped(unit.stack)})
        for unit in case.evidence
    )
    figures = tuple(each.model_copy(update={"picture": swapped(each.picture)}) for each in case.figures)
    return case.model_copy(update={"evidence": units, "figures": figures})


def _holds(release: Release, hashes: set[str]) -> bool:
    """A release carries the images of its cases as they then stood, and only the hashes of earlier ones."""
    if hashes.intersection(release.files.values()):
        return True
    parts = (sha256 for path, sha256 in release.stored_files if path == "cases.jsonl")
    rows = [row for sha256 in parts for row in from_lines(read_blob(sha256))]
    return any(hashes & images_in(load_case(row["record"])) for row in rows)
