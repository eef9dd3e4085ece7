"""Makes a stack of a group of frames: its manifest, its digest and the window that it opens with."""

import hashlib
from dataclasses import replace

import imagecodecs
import numpy as np

from cases.formats.picture_tones import sampled, window_for
from cases.imaging.found import FoundStack
from cases.imaging.geometry import Placement
from cases.imaging.grouping import Group
from cases.imaging.manifest import Curve, Frame, Manifest
from cases.imaging.slices import FULL_RANGE, Slice, spooled
from cases.imaging.spool import Spool
from cases.records import Window

_SAMPLED_FRAMES = 9
# Scanners fill the corners with values below air, and do not always declare it.
_LOWEST_TRUE_HU = -1100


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
