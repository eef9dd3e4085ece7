"""Making stacks of frames: which belong together, in what order, and with what manifest and window."""

import hashlib
import math
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from itertools import groupby
from typing import NamedTuple

import imagecodecs
import numpy as np

from cases.evidence import Window
from cases.formats.picture_tones import sampled, window_for
from cases.imaging.geometry import Placement, dot
from cases.imaging.manifest import Curve, Frame, Manifest, Vector
from cases.imaging.slices import FULL_RANGE, FoundStack, Slice, Spool, spooled

_SAME_PLACE_IN_PIXELS = 0.1
_STATIONS_APART_MM = 50
# More lone frames than a localiser has planes are the views of a rotating projection.
_FEWEST_VIEWS = 8
# Two passes of a CT can overlap by a slice or two, which makes no second time point.
_TOLERATED_REPEATS = 0.1
# Bounds the search for a frame's plane, in a series where every frame has its own.
_PLANES_COMPARED = 100
# More volumes than this, as of a perfusion or functional run in mosaics, follow each other in one stack.
_MOST_VOLUMES_APART = 12

_SAMPLED_FRAMES = 9
# Scanners fill the corners with values below air, and do not always declare it.
_LOWEST_TRUE_HU = -1100


# Which frames make a stack, and in what order. Every frame ends up in exactly one.


class Group(NamedTuple):
    slices: list[Slice]
    # Each frame faces another way, so the stack has no geometry.
    rotating: bool = False


def grouped(slices: Iterable[Slice]) -> Iterator[Group]:
    def place(each: Slice) -> tuple[object, ...]:
        return each.facts.series, each.facts.variant, each.facts.order, each.facts.instance, each.file

    for alike in _split(sorted(slices, key=place), _kind):
        planes = _by_plane(alike)
        if _rotates(planes):
            yield Group(alike, rotating=True)
            continue
        for plane in planes:
            for same_size in _split(plane, lambda each: each.shape):
                for station in (each for run in _runs(same_size) for each in _stations(run)):
                    volumes = _time_points(station)
                    if station[0].facts.is_tile and len(volumes) > _MOST_VOLUMES_APART:
                        volumes = [[each for volume in volumes for each in volume]]
                    yield from map(Group, volumes)


def _kind(each: Slice) -> Hashable:
    facts = each.facts
    located = facts.frame_of_reference, facts.placement.position is None, facts.placement.calibrated
    return facts.series, facts.variant, frozenset(each.shape), each.values, facts.inverted, located


def _split(slices: list[Slice], key: Callable[[Slice], Hashable]) -> list[list[Slice]]:
    parts = defaultdict(list)
    for each in slices:
        parts[key(each)].append(each)
    return list(parts.values())


def _by_plane(slices: list[Slice]) -> list[list[Slice]]:
    planes: list[list[Slice]] = []
    for each in slices:
        for plane in reversed(planes[-_PLANES_COMPARED:]):
            if plane[0].facts.placement.is_parallel_to(each.facts.placement):
                plane.append(each)
                break
        else:
            planes.append([each])
    return planes


def _rotates(planes: list[list[Slice]]) -> bool:
    """A full turn meets each plane twice, and its first one three times."""
    slices = [each for plane in planes for each in plane]
    unturned = {(each.shape[1], each.shape[0]) if each.turn.transpose else each.shape[:2] for each in slices}
    return (
        len({plane[0].facts.placement.normal for plane in planes}) >= _FEWEST_VIEWS
        and len(slices) <= 2 * len(planes) + 1
        and len(unturned) == 1
    )


def _runs(slices: list[Slice]) -> list[list[Slice]]:
    """Reconstructions of the same anatomy part. Those that take over from each other stay together."""
    parts = _split(slices, lambda each: each.facts.reconstruction)
    if len(parts) > 1 and slices[0].facts.placement.position:
        places = _places(slices)
        stretches = list(groupby(place[0].facts.reconstruction for place in places))
        if len(stretches) < 2 * len(parts) and len(slices) - len(places) <= _TOLERATED_REPEATS * len(places):
            return [slices]
    return sorted(parts, key=lambda part: part[0].facts.reconstruction)


def _stations(slices: list[Slice]) -> list[list[Slice]]:
    """A whole spine comes as slabs that lie side by side, and whose slices must not interleave."""
    if not slices[0].facts.placement.position:
        return [slices]
    depth = partial(_depth, normal=slices[0].facts.placement.normal)
    stations: list[list[Slice]] = []
    for each in sorted(slices, key=depth):
        for station in stations[-_PLANES_COMPARED:]:
            last = station[-1]
            distance = math.dist(each.facts.placement.position or (), last.facts.placement.position or ())
            # A tilted gantry shifts each slice sideways, by less than it advances.
            if distance <= _STATIONS_APART_MM + 2 * (depth(each) - depth(last)):
                station.append(each)
                break
        else:
            stations.append([each])
    return sorted(stations, key=lambda station: min(each.facts.order for each in station))


def _time_points(slices: list[Slice]) -> list[list[Slice]]:
    places = _places(slices)
    # A single place, seen again and again, is a cine loop.
    if len(places) == 1 or len(slices) - len(places) <= _TOLERATED_REPEATS * len(places):
        return [[each for place in places for each in place]]
    visits = max(map(len, places))
    for label in range(len(slices[0].facts.moments)):
        parts = _split(slices, lambda each, label=label: each.facts.moments[label])  # type: ignore[misc]
        # Some scanners count these labels up with every slice.
        if 1 < len(parts) <= visits and all(len(_places(part)) > 1 for part in parts):
            parts.sort(key=lambda part: part[0].facts.moments)
            return [stack for part in parts for stack in _time_points(part)]
    return [[place[visit] for place in places if visit < len(place)] for visit in range(visits)]


def _depth(each: Slice, normal: Vector | None) -> float:
    position = each.facts.placement.position
    return dot(position, normal) if position and normal else 0


def _places(slices: list[Slice]) -> list[list[Slice]]:
    """The frames at each depth along the normal, each in order of time."""
    depth = partial(_depth, normal=slices[0].facts.placement.normal)
    tolerance = _SAME_PLACE_IN_PIXELS * min(slices[0].facts.placement.pixel_size)
    places: list[list[Slice]] = []
    for each in sorted(slices, key=depth):
        if places and depth(each) - depth(places[-1][0]) < tolerance:
            places[-1].append(each)
        else:
            places.append([each])
    return [sorted(place, key=lambda each: (each.facts.moments, each.facts.order)) for place in places]


def assembled(group: Group, spool: Spool) -> FoundStack:
    slices = [_without_geometry(each, spool) for each in group.slices] if group.rotating else group.slices
    middle = slices[len(slices) // 2]
    facts, placement = middle.facts, middle.facts.placement
    window, curve = _default_window(slices, spool)
    manifest = Manifest(
        rows=middle.shape[0],
        columns=middle.shape[1],
        values=middle.values,
        frames=tuple(
            Frame(slope=each.slope, intercept=each.intercept, position=each.placement.position)
            for each in (each.facts for each in slices)
        ),
        across=placement.across,
        down=placement.down,
        pixel_size=placement.pixel_size,
        calibrated=placement.calibrated,
        frame_of_reference=facts.frame_of_reference if placement.position else "",
        inverted=facts.inverted,
        window=window,
        unit=facts.unit,
        curve=curve,
    )
    last_file_first = sorted(slices, key=lambda each: -each.file)
    return FoundStack(
        manifest=manifest,
        pixels=hashlib.sha256(b"".join(each.digest for each in slices)).hexdigest()[:32],
        packed=lambda frame: spool.get(slices[frame].packed),
        header=lambda frame: spool.get(slices[frame].header),
        files=tuple(sorted({each.file for each in slices})),
        proposal=facts.proposal,
        must_confirm=next((each.facts.must_confirm for each in slices if each.facts.must_confirm), ""),
        series=f"{facts.series.number} {facts.series.uid}",
        instances=frozenset((facts.series.uid, each.facts.instance) for each in slices if each.facts.visit),
        visits={each.facts.visit: each.file for each in last_file_first if each.facts.visit},
        doubt=facts.doubt,
    )


def _values(each: Slice, spool: Spool) -> np.ndarray:
    dtype = np.dtype("uint8" if each.values == "rgb" else each.values).newbyteorder("<")
    return np.frombuffer(imagecodecs.gzip_decode(spool.get(each.packed)), dtype).reshape(each.shape)


def _without_geometry(each: Slice, spool: Spool) -> Slice:
    """As the scanner drew it, since frames that were each hung by themselves would jump as they rotate."""
    width, height = each.facts.placement.pixel_size
    placement = Placement(pixel_size=(height, width) if each.turn.transpose else (width, height))
    facts = replace(each.facts, placement=placement, proposal=replace(each.facts.proposal, view=""))
    return spooled(
        each.turn.undo(_values(each, spool)), facts, file=each.file, header=each.header, spool=spool
    )


def _default_window(slices: list[Slice], spool: Spool) -> tuple[Window, Curve]:
    if slices[0].values == "rgb":
        return FULL_RANGE, None
    ends = [end * each.facts.slope + each.facts.intercept for each in slices for end in each.stored_range]
    # MR has a window for each slice, and those at the ends were made for little but air.
    for index in sorted(range(len(slices)), key=lambda index: abs(index - len(slices) // 2)):
        if window := slices[index].facts.window:
            # One that misses every value would show a blank.
            if window.level - window.width / 2 <= max(ends) and window.level + window.width / 2 >= min(ends):
                return window, slices[index].facts.curve
            break
    chosen = np.unique(np.linspace(0, len(slices) - 1, _SAMPLED_FRAMES).round().astype(int))
    sample = np.concatenate([_sample(slices[index], spool) for index in chosen])
    return window_for(sample, min(ends), max(ends)), None


def _sample(each: Slice, spool: Spool) -> np.ndarray:
    facts, stored = each.facts, sampled(_values(each, spool))
    if facts.padding:
        stored = stored[(stored < facts.padding[0]) | (stored > facts.padding[1])]
    true = stored.astype(np.float64) * facts.slope + facts.intercept
    return true[true >= _LOWEST_TRUE_HU] if facts.unit == "HU" else true
