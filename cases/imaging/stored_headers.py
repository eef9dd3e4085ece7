"""What the stored headers of a stack say of its shutter and orientation, which an earlier version ignored."""

from collections.abc import Iterator
from itertools import groupby

import numpy as np

from cases.imaging.deidentification import read_header
from cases.imaging.dicom_geometry import hanging_of, placement_of
from cases.imaging.dicom_pixels import ShutterError, hidden_by_shutter
from cases.imaging.dicom_reading import may_turn
from cases.imaging.dicom_tags import Tags, tags_by_frame
from cases.imaging.geometry import Hanging, Turn, hang
from cases.imaging.manifest import Manifest
from cases.imaging.painting import Box
from cases.imaging.slices import FoundStack


class StoredHeaders:
    def __init__(self, found: FoundStack) -> None:
        self._manifest = found.manifest
        self._tags = list(_tags_of(found))

    def hidden(self) -> np.ndarray:
        """The stored pixels that its shutter hides. It is an error if that is lost, or varies by frame."""
        if not any(tags.text("ShutterShape") for tags in self._tags):
            return np.zeros(self._manifest.shape[:2], bool)
        masks = (_hidden(tags, self._manifest) for tags in self._tags)
        first = next(masks)
        if not all(np.array_equal(first, each) for each in masks):
            raise ShutterError
        return first

    def axes(self) -> Hanging | None:
        """Where Patient Orientation says that the screen's right and bottom lie, if all frames agree."""
        placements = (placement_of(tags, 0, 1) for tags in self._lettered())
        (across, down), *others = {(each.across, each.down) for each in placements} or {(None, None)}
        return (across, down) if across and down and not others else None

    def hangs_wrongly(self) -> bool:
        for tags in self._lettered():
            placement = placement_of(tags, 0, 1)
            if may_turn(tags) and hang(placement, 1, 1, hanging_of(tags, placement))[0] != Turn():
                return True
        return False

    def _lettered(self) -> list[Tags]:
        """Direction cosines were always honoured."""
        has_cosines = self._manifest.across or any(t.values("ImageOrientationPatient") for t in self._tags)
        return [] if has_cosines else self._tags


def boxes_over(mask: np.ndarray) -> list[Box]:
    """Boxes that cover just its true pixels."""
    boxes: list[Box] = []
    top = 0
    for _, same in groupby(mask, key=np.ndarray.tobytes):
        height = len(list(same))
        edges = np.flatnonzero(np.diff(mask[top], prepend=False, append=False)).reshape(-1, 2).tolist()
        boxes += ((left, top, right - left, height) for left, right in edges)
        top += height
    return boxes


def _tags_of(found: FoundStack) -> Iterator[Tags]:
    headers = map(found.header, range(len(found.manifest.frames)))
    for header in dict.fromkeys(headers):
        dataset = read_header(header)
        frames = len(Tags(dataset).items("PerFrameFunctionalGroupsSequence"))
        yield from tags_by_frame(dataset, frames or 1)


def _hidden(tags: Tags, manifest: Manifest) -> np.ndarray:
    placement, turn = placement_of(tags, 0, 1), Turn()
    if manifest.across and manifest.down:
        turn, _ = hang(placement, 1, 1, (manifest.across, manifest.down))
    rows, columns = manifest.shape[1::-1] if turn.transpose else manifest.shape[:2]
    hidden = hidden_by_shutter(tags, rows, columns, placement.pixel_size)
    return turn.apply(np.zeros((rows, columns), bool) if hidden is None else hidden)
