"""The pictures that an import would add to existing cases. Its preview shows them before any is stored."""

import io
from base64 import b64decode
from collections.abc import Iterable

from cases.diffs import Change
from cases.formats.found_pictures import PictureSources
from cases.import_plans import ImportPlan
from cases.models import HeldUpload
from cases.pictures import images_in
from cases.removed_images import RemovedImages
from cases.shown_pictures import make_thumbnail

# They are kept in the upload's row, which goes with the upload, and at every purge.
_MOST, _SIDE = 300, 320


def small_pictures(plan: ImportPlan) -> PictureSources:
    new = (
        sha256
        for change in plan.changes
        if change.replaces
        for sha256 in sorted(images_in(change.record) - images_in(change.replaces.record))
    )
    small: PictureSources = {}
    for sha256 in [each for each in dict.fromkeys(new) if each in plan.pictures][:_MOST]:
        source = plan.pictures[sha256]
        small[sha256] = make_thumbnail(
            io.BytesIO(source if isinstance(source, bytes) else source.read_bytes()), _SIDE
        )
    return small


def held_picture(held: HeldUpload, sha256: str) -> bytes | None:
    """None too if it has been blacked out since."""
    encoded = _kept_in(held).get(sha256)
    return b64decode(encoded) if encoded and sha256 not in RemovedImages(held.member.project) else None


def picture_context(held: HeldUpload, changes: Iterable[Change]) -> dict[str, object]:
    """For `curation/_diff.html`."""
    shown = {picture.sha256 for change in changes for picture in change.pictures}
    stored = held.member.project.images.filter(sha256__in=shown).values_list("sha256", flat=True)
    return {"unstored": shown - set(stored), "previewed": _kept_in(held).keys()}


def _kept_in(held: HeldUpload) -> dict[str, str]:
    return dict(held.details.get("plan", {}).get("pictures", {}))
