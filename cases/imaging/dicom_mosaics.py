"""Siemens mosaics, which tile the slices of a volume into one frame."""

import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from cases.imaging.dicom_tags import Tags
from cases.imaging.dicom_variants import private_number
from cases.imaging.geometry import Placement, dot, moved
from cases.imaging.slices import Facts

_TILES = ("SIEMENS", 0x0019, "SIEMENS MR HEADER", 0x0A)


class Mosaic(NamedTuple):
    tiles: int
    # The way in which the tiles advance, which the orientation alone does not give.
    normal: tuple[float, ...]
    spacing: float

    @property
    def side(self) -> int:
        return math.ceil(math.sqrt(self.tiles))

    def slices(self, values: np.ndarray, facts: Facts) -> Iterator[tuple[np.ndarray, Facts]]:
        rows, columns = values.shape[0] // self.side, values.shape[1] // self.side
        for tile in range(self.tiles):
            top, left = tile // self.side * rows, tile % self.side * columns
            placement = self._placed(facts.placement, tile, rows, columns)
            yield (
                values[top : top + rows, left : left + columns],
                replace(facts, placement=placement, order=(facts.order[0], tile), is_tile=True),
            )

    def _placed(self, whole: Placement, tile: int, rows: int, columns: int) -> Placement:
        """The header's position is that of a slice as large as the whole mosaic, around the same centre."""
        across, down, normal, origin = whole.across, whole.down, whole.normal, whole.position
        if not (across and down and normal and origin and self.spacing and len(self.normal) == 3):
            return replace(whole, position=None)
        width, height = whole.pixel_size
        origin = moved(origin, across, width * columns * (self.side - 1) / 2)
        origin = moved(origin, down, height * rows * (self.side - 1) / 2)
        step = math.copysign(self.spacing, dot(normal, moved((0, 0, 0), self.normal, 1)))
        return replace(whole, position=moved(origin, normal, step * tile))


def mosaic_of(tags: Tags) -> Mosaic | None:
    """For a file that calls itself one. Anonymisers remove the private tags that say how it is tiled."""
    # Importing it warns that it is experimental, so that waits until warnings are off.
    from nibabel.nicom import csareader

    reader: Any = csareader
    tiles = private_number(tags, *_TILES, binary="<H")
    normal: tuple[float, ...] = ()
    # The reader has no common error.
    with suppress(Exception):
        header = reader.get_csa_header(tags.datasets[-1])
        tiles = reader.get_n_mosaic(header) or tiles
        normal = tuple(reader.get_slice_normal(header))
    if not tiles or tiles < 1:
        return None
    mosaic = Mosaic(int(tiles), normal, tags.number("SpacingBetweenSlices", "SliceThickness") or 0)
    return None if any((tags.number(side) or 1) % mosaic.side for side in ("Rows", "Columns")) else mosaic
