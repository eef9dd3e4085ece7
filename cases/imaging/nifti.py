"""Reads NIfTI-1 and NIfTI-2 into frames. Only numbers are taken from the header, and none of its text."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import IO, Any

import nibabel
import numpy as np

from cases.evidence import Window
from cases.imaging import sources
from cases.imaging.deidentification import remap_uid
from cases.imaging.geometry import Placement, cross, dot, moved, unit_axes
from cases.imaging.proposals import plane_of
from cases.imaging.slices import Decoded, Facts, Proposal, Series
from cases.imaging.sources import Allowance, Unreadable

HEADER_BYTES = 540
# By the code of the unit: metres, millimetres and micrometres.
_MILLIMETRES = {1: 1000, 2: 1, 3: 0.001}
_RAS_TO_LPS = np.diag([-1.0, -1.0, 1.0])
# The codes of Talairach and MNI space.
_ATLASES = (3, 4)
_ABSURD = 1e30
_CUT_OFF = "It is cut off before the end of its voxels. Copy or export it again."


def is_nifti(start: bytes) -> bool:
    return start[344:348] in (b"n+1\0", b"ni1\0") or start[4:8] in (b"n+2\0", b"ni2\0")


def read_nifti(
    file: IO[bytes], number: int, uid_key: bytes, allowance: Allowance, named: Proposal
) -> Iterator[Decoded]:
    header = _header(file)
    dtype, shape = header.get_data_dtype(), (*map(int, header.get_data_shape()), 1, 1)
    if min(shape) < 1 or not dtype.itemsize:
        raise Unreadable("Its header does not give a valid size for its voxels. Export it again.")
    grid, volumes = shape[:3], math.prod(shape[3:])
    affine, space = _affine(header)
    spacing = np.abs(header["pixdim"][1:4]) if affine is None else np.linalg.norm(affine[:, :3], axis=0)
    axis = _slice_axis(header, grid, spacing)
    pixels = math.prod(grid) // grid[axis]
    allowance.admit(frames=grid[axis] * volumes, pixels=pixels, bytes_per_pixel=dtype.itemsize)
    if axis != 2 and math.prod(grid) * dtype.itemsize > sources.MAX_RESLICED_BYTES:
        size = sources.in_gigabytes(sources.MAX_RESLICED_BYTES)
        raise Unreadable(f"It is over {size}, and its slices are not its last axis. Reorient or crop it.")
    placements = _placements(header, affine, spacing, axis, grid[axis])
    facts = replace(
        _grey_scale(header, Facts(Series(lone_file=number))),
        frame_of_reference=_frame_of_reference(placements, space, uid_key),
        doubt=_doubt(header, placements[0]),
        proposal=replace(named, view=plane_of(placements[0].across, placements[0].down)),
    )
    offset = max(int(header["vox_offset"]), header.single_vox_offset)
    if offset > sources.MAX_HEADER_BYTES:
        raise Unreadable(f"It has no voxels in its first {sources.MAX_HEADER_BYTES // 10**6} MB.")
    allowance.spend(offset)
    file.seek(offset)
    for volume in range(volumes):
        for index, values in enumerate(_slices(file, dtype, grid, axis)):
            allowance.spend(values.nbytes, frames=1)
            if dtype.names:
                values = np.stack([values[channel] for channel in "RGB"], axis=-1)
            placement = placements[index]
            # Unplaced volumes are shown as NIfTI's tools show them, with the second axis upwards.
            values = values if placement.across else values[::-1]
            yield Decoded(values, replace(facts, variant=(volume,), order=(index,), placement=placement))
    # gzip checks its sum only at the end.
    file.read(1)


def _header(file: IO[bytes]) -> Any:
    start = file.read(HEADER_BYTES)
    kind: Any = nibabel.Nifti2Header if start[4:8] in (b"n+2\0", b"ni2\0") else nibabel.Nifti1Header
    header = kind(start[: kind.sizeof_hdr], check=False)
    if header["magic"].item() != kind.single_magic:
        raise Unreadable("It is the header of a NIfTI pair. Save the pair as one .nii or .nii.gz file.")
    return header


def _affine(header: Any) -> tuple[np.ndarray | None, int]:
    """From voxels to DICOM's patient axes in millimetres, with the code of the space that it leads to."""
    # The standard reads any other value of this sign as 1, while nibabel refuses it.
    header["pixdim"][0] = -1 if header["pixdim"][0] < 0 else 1
    return next(_forms(header), (None, 0))


def _forms(header: Any) -> Iterator[tuple[np.ndarray, int]]:
    """The sform and then the qform, as far as they are set and sound."""
    for code, form in ((header["sform_code"], header.get_sform), (header["qform_code"], header.get_qform)):
        try:
            matrix = form()[:3]
        except (ValueError, nibabel.spatialimages.HeaderDataError):
            continue
        if code > 0 and np.isfinite(matrix).all() and np.linalg.matrix_rank(matrix[:, :3]) == 3:
            yield _RAS_TO_LPS @ matrix * (_unit(header) or 1), int(code)


def _doubt(header: Any, placement: Placement) -> str:
    remedy = "Check the side against the report, or import the DICOM files"
    if not placement.across:
        return f"is NIfTI that does not say which side is left and which is right. {remedy}"
    first, *others = (matrix[:, :3] / np.linalg.norm(matrix[:, :3], axis=0) for matrix, _ in _forms(header))
    # Mirror images of each other, or with left along opposite ways through the voxels.
    if any(np.linalg.det(first) * np.linalg.det(other) < 0 or first[0] @ other[0] < 0 for other in others):
        return f"is NIfTI whose qform and sform disagree about left and right. The sform is used. {remedy}"
    return ""


def _unit(header: Any) -> float | None:
    return _MILLIMETRES.get(int(header["xyzt_units"]) & 7)


def _slice_axis(header: Any, grid: tuple[int, ...], spacing: np.ndarray) -> int:
    if 1 in grid:
        return max(axis for axis in range(3) if grid[axis] == 1)
    _, middle, thickest = np.sort(spacing)
    # Tools that reorder the axes often leave the declared one behind, so thick slices outrank it.
    if thickest > 1.5 * middle:
        return int(np.argmax(spacing))
    if (declared := header.get_dim_info()[2]) is not None:
        return int(declared)
    return int(np.argmax(spacing)) if thickest > 1.1 * middle else 2


def _placements(
    header: Any, affine: np.ndarray | None, spacing: np.ndarray, axis: int, count: int
) -> list[Placement]:
    first, second = (other for other in range(3) if other != axis)
    width, height = float(spacing[first]), float(spacing[second])
    if not (0 < width < math.inf and 0 < height < math.inf):
        return [Placement()] * count
    if affine is None:
        unit = _unit(header)
        return [
            Placement(pixel_size=(width * (unit or 1), height * (unit or 1)), calibrated=bool(unit))
        ] * count
    columns = affine.T.tolist()
    across, down = unit_axes(columns[first], columns[second])
    if not across:
        return [Placement(pixel_size=(width, height))] * count
    return [
        Placement(across, down, moved(columns[3], columns[axis], index), (width, height), calibrated=True)
        for index in range(count)
    ]


def _frame_of_reference(placements: list[Placement], space: int, uid_key: bytes) -> str:
    """NIfTI names none. Volumes share one if they are in one atlas, or were cut in the very same planes."""
    first, last = placements[0], placements[-1]
    if not (first.across and first.down and first.position and last.position):
        return ""
    if space in _ATLASES:
        return remap_uid(f"atlas {space}", uid_key)
    normal = cross(first.across, first.down)
    normal = moved((0, 0, 0), normal, math.copysign(1, max(normal, key=abs)))
    depths = sorted(dot(position, normal) for position in (first.position, last.position))
    planes = [round(part * 1000) for part in normal], [round(depth * 10) for depth in depths], len(placements)
    return remap_uid(f"planes {planes}", uid_key)


def _grey_scale(header: Any, facts: Facts) -> Facts:
    if header.get_data_dtype().names:
        return facts
    slope, intercept, low, high = (
        float(header[name]) for name in ("scl_slope", "scl_inter", "cal_min", "cal_max")
    )
    if 0 < abs(slope) < _ABSURD:
        facts = replace(facts, slope=slope, intercept=intercept if abs(intercept) < _ABSURD else 0)
    if 0 < high - low < math.inf:
        facts = replace(facts, window=Window(level=(low + high) / 2, width=high - low))
    return facts


def _slices(file: IO[bytes], dtype: np.dtype, grid: tuple[int, ...], axis: int) -> Iterator[np.ndarray]:
    """The first axis varies fastest, so only slices along the last can be read one at a time."""
    if axis == 2:
        for _ in range(grid[2]):
            yield _read(file, dtype, grid[1::-1])
    else:
        yield from np.moveaxis(_read(file, dtype, grid[::-1]), 2 - axis, 0)


def _read(file: IO[bytes], dtype: np.dtype, shape: tuple[int, ...]) -> np.ndarray:
    size = math.prod(shape) * dtype.itemsize
    try:
        data = file.read(size)
    except EOFError:
        raise Unreadable(_CUT_OFF) from None
    if len(data) < size:
        raise Unreadable(_CUT_OFF)
    return np.frombuffer(data, dtype).reshape(shape)
