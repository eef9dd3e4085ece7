"""Which frames make a stack, and in what order. Every frame ends up in exactly one."""

import math
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator
from functools import partial
from itertools import groupby
from typing import NamedTuple

from cases.imaging.geometry import dot
from cases.imaging.manifest import Vector
from cases.imaging.slices import Slice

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
