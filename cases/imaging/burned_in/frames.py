"""Finding and reading the lines of text in a frame, and in a sample of the frames of a stack."""

from collections.abc import Callable, Iterable, Iterator, Sequence

import cv2
import numpy as np
from rapidocr.utils.process_img import get_rotate_crop_image

from cases.imaging.burned_in import engine
from cases.imaging.burned_in.lines import LINE_SHAPE, Box, Line
from cases.imaging.burned_in.writing import Ink, outlines_of_words

# Contrast is judged over a square of this side: wider than a stroke, but clear of bright things nearby.
_REACH, _EASE = 7, 3
# Faint detail is raised to this many grey levels, and less if it is near the noise or the rounding of values.
_RAISED_TO = 96
_NOISE_DEVIATIONS, _STORED_STEPS = 12, 6
_NOISE_BLOCK = 32
# How far from a patch without noise its text may lie.
_FLAT_REACH = 15

CELL = 8
# A stroke starts with a rise of this many grey levels within two pixels.
_RISE = 48
# Small type has about twice as many strokes in a stretch of this length, and an outline has one or two.
_STRETCH, _LEAST_STROKES = 40, 3.2
_LETTER_HEIGHT = 5
# In cells: along the line, so as to take in its ends, and across it.
_MARGINS = (5, 2)

_OVERVIEW_PIXELS = 800 * 800
_SCALE_STEP = 2.5
# The detector needs about 300 bytes for each pixel, so a large patch is cut into bands that overlap.
_BAND_PIXELS, _BAND_OVERLAP = 1024 * 1024, 48
# At each end, as a share of the line's height.
_LENGTHENED_BY = 0.25
_SURE = 0.9
_LEGIBLE = 0.6
# An outline higher than both, in pixels and as a share of the frame, is a row of things and no label.
_TALL_LINE, _TALL_SHARE = 64, 1 / 14
# A line up to this high is small type, which the detector may find only in part.
_SMALL_LINE = 40
# Beside a line, a stroke rises by this share of that line's own contrast.
_LIKE_CONTRAST = 0.35
# How far along its row the rest of a line is looked for, in heights of the line.
_ROW_REACH = 30
# A row of type has this many strokes in a stretch, over this many pixels of its height.
_ROW_STROKES, _ROW_CORE = 4, 3
_ROW_HEIGHTS, _ROW_SHAPE, _ROW_MARGIN = range(3, 25), 8, 16
# The detector finds a row lower than this only when it is enlarged.
_TINY_ROW, _ENLARGED = 9, 3

_SPREAD = 5
# A frame stands out if a run of cells has edges this many times as sharp as in the frame before.
_STANDS_OUT = 2
_RUN = 4
# Those that stand out most are read, until this many have had no new text.
_PATIENCE = 4
_MOST_FRAMES = 40


def _raised(values: np.ndarray) -> np.ndarray:
    """The whole range of values as 0 to 255, with a narrower window wherever the contrast is low."""
    lowest, highest = float(values.min()), float(values.max())
    grey = (values - lowest) * np.float32(255 / ((highest - lowest) or 1))
    square = np.ones((_REACH, _REACH), np.uint8)
    low = cv2.blur(cv2.erode(grey, square), (_EASE, _EASE))
    span = cv2.blur(cv2.dilate(grey, square), (_EASE, _EASE)) - low
    floor = np.maximum(_noise(grey) * _NOISE_DEVIATIONS, _STORED_STEPS * 255 / max(highest - lowest, 255))
    gain = np.maximum(_RAISED_TO / np.maximum(span, floor), 1)
    shown = np.minimum(low, 255 - span * gain) + (grey - low) * gain
    return np.asarray(np.clip(shown, 0, 255), np.uint8)


def _stretched(values: np.ndarray) -> np.ndarray:
    """A line of text, under the window that suits its middle. Its margins can hold far brighter things."""
    rows, columns = values.shape[:2]
    above, beside = rows // 3, min(rows * 2 // 3, columns // 4)
    low, high = np.percentile(values[above : rows - above, beside : columns - beside], (1, 99))
    return np.asarray(np.clip((values - low) * (255 / ((high - low) or 1)), 0, 255), np.uint8)


def _noise(grey: np.ndarray) -> np.ndarray:
    """About the noise's standard deviation at each pixel. A median hardly sees the edges of text."""
    rows, columns = grey.shape[:2]
    steps = np.abs(grey[:-2:2, :-2:2] - grey[2::2, 2::2])
    side = min(_NOISE_BLOCK // 2, *steps.shape[:2])
    down, across = steps.shape[0] // side, steps.shape[1] // side
    blocks = steps[: down * side, : across * side].reshape(down, side, across, side, -1)
    medians = np.median(blocks, axis=(1, 3))
    # Dense text fills a block, but seldom most of the blocks around it.
    noise = cv2.resize(cv2.medianBlur(medians, 3), (columns, rows))
    # A patch that was painted over has no noise, however small it is.
    is_flat = cv2.morphologyEx(grey, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8)) == 0
    return np.where(
        cv2.dilate(is_flat.view(np.uint8), np.ones((_FLAT_REACH, _FLAT_REACH), np.uint8)), 0, noise
    )


def _patches(picture: np.ndarray) -> list[Box]:
    """The parts of an 8-bit picture that could hold type of up to about 20 pixels, level or on its side."""
    likely = _likely_cells(picture) | _likely_cells(cv2.transpose(picture)).T
    whole = Box(0, 0, picture.shape[1], picture.shape[0])
    count = None
    while True:
        rectangles = cv2.connectedComponentsWithStats(likely)[2][1:, :4].tolist()
        if len(rectangles) == count:
            return [Box(*(side * CELL for side in each)).within(whole) for each in rectangles]
        # Filling them joins those that overlap.
        count = len(rectangles)
        for x, y, width, height in rectangles:
            likely[y : y + height, x : x + width] = 1


def _stroke_starts(picture: np.ndarray) -> np.ndarray:
    rises = cv2.subtract(picture[:, 2:], picture[:, :-2])
    is_rising = (rises if rises.ndim == 2 else rises.max(axis=2)) > _RISE
    return np.pad(is_rising[:, 1:] & ~is_rising[:, :-1], ((0, 0), (2, 1))).view(np.uint8)


def _likely_cells(picture: np.ndarray) -> np.ndarray:
    counts = cv2.boxFilter(_stroke_starts(picture), -1, (_STRETCH, _LETTER_HEIGHT), normalize=False)
    cells = (_cell_maxima(counts) >= _LEAST_STROKES * _LETTER_HEIGHT).view(np.uint8)
    along, across = _MARGINS
    return cv2.dilate(cells, np.ones((2 * across + 1, 2 * along + 1), np.uint8))


def _cell_maxima(values: np.ndarray) -> np.ndarray:
    return cv2.dilate(values, np.ones((CELL, CELL), np.uint8), anchor=(0, 0))[::CELL, ::CELL]


# Finding and reading the lines of text in one frame.
#
# The detector's time grows with the area that it is given. So it gets a large frame at a reduced size, and at
# the finer scales only the patches where small text could be.


def read_frame(values: np.ndarray, known: Sequence[Box] = ()) -> list[Line]:
    """Its lines, other than those in the ``known`` boxes."""
    values = _plain(values)
    if values.min() == values.max():
        return []
    lines: list[Line] = []
    raised = _raised(values)
    for outlines in _outlines_by_scale(values, raised):
        read = [*known, *(line.box for line in lines if line.confidence >= _SURE)]
        found = [
            line
            for corners in map(_lengthened, _joined(outlines))
            if not _is_covered(_box(corners, values.shape), read)
            for line in _read(values, corners)
        ]
        lines = _better_of(lines, found)
    lines += _passed_over(values, [*known, *(line.box for line in lines)])
    lines = _with_whole_blocks(values, lines, known)
    lines += _in_long_rows(values, raised, [*known, *(line.box for line in lines)])
    return sorted(lines, key=lambda line: (line.box.y, line.box.x))


def _with_whole_blocks(values: np.ndarray, lines: list[Line], known: Sequence[Box]) -> list[Line]:
    """In a whole frame the detector can lose most of a block of small type, which it finds in a strip."""
    whole = Box(0, 0, values.shape[1], values.shape[0])
    # The highest is taken first, since its strip often holds the others.
    waiting, seen = sorted(lines, key=lambda line: line.box.height), list[Box]()
    while waiting:
        line = waiting.pop()
        if len(line.text) < 3 or line.box.height > min(_SMALL_LINE, line.box.width):
            continue
        part = _around_row(line.box, line.box.height).within(whole)
        found = [*known, *(each.box for each in lines)]
        if any(part.share_in(each) > 0.9 for each in seen) or not _goes_on(values, line.box, part, found):
            continue
        seen.append(part)
        for outline in _joined(engine.detect(_raised(values[part.slices]))):
            corners = _lengthened(outline + part[:2])
            box = _box(corners, values.shape)
            if any(_holds(each, box) for each in (*known, *(each.box for each in lines))):
                continue
            for new in _read(values, corners):
                # Anatomy that lies beside a label is seldom read with certainty.
                if new.confidence >= _SURE and len(new.text) >= 3:
                    lines = [*(each for each in lines if not _is_piece_of(each, new)), new]
                    waiting.append(new)
    return lines


def _goes_on(values: np.ndarray, line: Box, part: Box, found: Sequence[Box]) -> bool:
    """Whether strokes like the line's adjoin it, in this part of the frame and outside the found boxes."""
    low, high = np.percentile(values[line.slices], (1, 99))
    gain = _RISE / (_LIKE_CONTRAST * (high - low) or 1)
    picture = np.clip((values[part.slices] - low) * gain + _RISE, 0, 255).astype(np.uint8)
    for box in found:
        # A box's margin can hold part of the next line.
        margin = box.height // 5
        x, y, width, height = Box(box.x, box.y + margin, box.width, box.height - 2 * margin).within(part)
        picture[Box(x - part.x, y - part.y, width, height).slices] = _RISE
    left = line.x - part.x
    return bool(_likely_cells(picture)[:, left // CELL : (left + line.width) // CELL + 1].any())


def _holds(box: Box, other: Box) -> bool:
    """Whether it is on the same line as the other, and reaches its ends to within a letter."""
    slack = other.height / 2
    return box.is_level_with(other) and box.x - slack <= other.x and other.right <= box.right + slack


def _is_piece_of(piece: Line, line: Line) -> bool:
    """Writing that could not be read stays, since the longer reading may have passed over it."""
    return bool(piece.text) and not piece.has_unread_part and _holds(line.box, piece.box)


def _in_long_rows(values: np.ndarray, raised: np.ndarray, found: Sequence[Box]) -> list[Line]:
    """The detector can miss a whole line of small type, above all along an edge."""
    whole = Box(0, 0, values.shape[1], values.shape[0])
    counts = cv2.boxFilter(_stroke_starts(raised), -1, (_STRETCH, _ROW_CORE), normalize=False)
    is_dense = (counts >= _ROW_STROKES * _ROW_CORE).view(np.uint8)
    lines: list[Line] = []
    for row in map(Box._make, cv2.connectedComponentsWithStats(is_dense)[2][1:, :4].tolist()):
        if row.height not in _ROW_HEIGHTS or row.width < max(2 * _STRETCH, _ROW_SHAPE * row.height):
            continue
        taken = [*found, *(line.box for line in lines)]
        if sum(map(row.share_in, taken)) > 0.6:
            continue
        part = _around_row(row, _ROW_MARGIN).within(whole)
        scale = _ENLARGED if row.height < _TINY_ROW else 1
        strip = cv2.resize(raised[part.slices], None, fx=scale, fy=scale, interpolation=cv2.INTER_CUBIC)
        for outline in _joined(engine.detect(strip)):
            corners = _lengthened(outline / scale + part[:2])
            box = _box(corners, values.shape)
            if box.y <= row.y + row.height / 2 <= box.bottom and not _is_covered(box, taken):
                lines += (line if scale == 1 else _unless_doubtful(line) for line in _read(values, corners))
    return lines


def _unless_doubtful(tiny: Line) -> Line:
    """Type too small to read comes out as numbers and names that are not there. It is left to a curator."""
    return tiny if tiny.confidence >= _SURE else Line(text="", box=tiny.box, confidence=0, is_writing=False)


def _around_row(row: Box, margin: int) -> Box:
    reach = _ROW_REACH * margin
    return Box(row.x - reach, row.y - margin, row.width + 2 * reach, row.height + 2 * margin)


def _passed_over(values: np.ndarray, found: Sequence[Box]) -> Iterator[Line]:
    """The detector often passes over a script that it was not trained on, such as small Arabic."""
    for corners in outlines_of_words(values):
        box = _box(corners, values.shape)
        if sum(box.share_in(each) for each in found) > 0.6:
            continue
        ink = Ink(get_rotate_crop_image(values, corners))
        if ink.stands_alone() and ink.is_writing():
            yield from _read(values, corners)


def _plain(values: np.ndarray) -> np.ndarray:
    """As finite numbers, and in one channel if the colours are all grey."""
    if values.ndim == 3 and (values[..., 1:] == values[..., :-1]).all():
        values = values[..., 0]
    return np.nan_to_num(values.astype(np.float32), copy=False, posinf=0, neginf=0)


def _outlines_by_scale(values: np.ndarray, raised: np.ndarray) -> Iterator[list[np.ndarray]]:
    """The corners of what may be lines, in the frame's pixels, from the finest scale to the coarsest."""
    rows, columns = values.shape[:2]
    overview = min(1, (_OVERVIEW_PIXELS / (rows * columns)) ** 0.5)
    scale = 1.0
    while True:
        size = max(round(columns * scale), 4), max(round(rows * scale), 4)
        picture = raised if scale == 1 else _raised(cv2.resize(values, size, interpolation=cv2.INTER_AREA))
        parts = [Box(0, 0, *size)] if scale == overview else _patches(picture)
        yield [
            np.asarray((corners + band[:2]) * (columns / size[0], rows / size[1]), np.float32)
            for part in parts
            for band in _bands(part)
            for corners in engine.detect(picture[band.slices])
        ]
        if scale == overview:
            return
        scale = max(scale / _SCALE_STEP, overview)


def _bands(part: Box) -> Iterator[Box]:
    step = max(_BAND_PIXELS // part.width, 2 * _BAND_OVERLAP)
    for top in range(part.y, max(part.bottom - _BAND_OVERLAP, part.y + 1), step):
        yield Box(part.x, top, part.width, step + _BAND_OVERLAP).within(part)


def _joined(outlines: list[np.ndarray]) -> list[np.ndarray]:
    """The detector can cut a line at a space or a dash, and half a date is not seen to be one."""
    for along in (0, 1):
        joined: list[np.ndarray] = []
        for corners in sorted(outlines, key=lambda each: each[:, along].min()):
            place = next((i for i, each in enumerate(joined) if _runs_on(each, corners, along)), None)
            if place is None:
                joined.append(corners)
            else:
                both = np.vstack((joined[place], corners))
                (left, top), (right, bottom) = both.min(axis=0), both.max(axis=0)
                joined[place] = np.array([(left, top), (right, top), (right, bottom), (left, bottom)])
        outlines = joined
    return outlines


def _runs_on(first: np.ndarray, second: np.ndarray, along: int) -> bool:
    (start, end), (next_start, next_end) = ((each.min(axis=0), each.max(axis=0)) for each in (first, second))
    across = 1 - along
    thin, thick = sorted((end[across] - start[across], next_end[across] - next_start[across]))
    longest = max(end[along] - start[along], next_end[along] - next_start[along])
    offset = abs(start[across] + end[across] - next_start[across] - next_end[across]) / 2
    gap = next_start[along] - end[along]
    return bool(
        longest > 2 * thick and thick < 1.6 * thin and offset < thin / 4 and -2 * thick < gap < thin / 2
    )


def _lengthened(corners: np.ndarray) -> np.ndarray:
    """The detector's outline can stop short of the first or last letter."""
    across, down = corners[1] - corners[0], corners[3] - corners[0]
    width, height = np.linalg.norm(across), np.linalg.norm(down)
    side, signs = (across, (-1, 1, 1, -1)) if width >= height else (down, (-1, -1, 1, 1))
    more = side * _LENGTHENED_BY * min(width, height) / max(width, height)
    return np.asarray(corners + np.outer(signs, more), np.float32)


def _box(corners: np.ndarray, shape: tuple[int, ...]) -> Box:
    margin = 2 + round(0.08 * min(np.ptp(corners, axis=0).min(), 100))
    left, top = (corners.min(axis=0).astype(int) - margin).tolist()
    right, bottom = (corners.max(axis=0).astype(int) + margin + 1).tolist()
    return Box(left, top, right - left, bottom - top).within(Box(0, 0, shape[1], shape[0]))


def _is_covered(box: Box, others: Sequence[Box]) -> bool:
    """Whether they reach along all of it. A coarser scale gives the same line a looser outline."""
    covered = np.zeros((box.height, box.width), bool)
    for other in others:
        part = other.within(box)
        covered[Box(part.x - box.x, part.y - box.y, part.width, part.height).slices] = True
    along = covered.mean(axis=0 if box.width >= box.height else 1) > 0.4
    return bool((~along).sum() <= 0.4 * min(covered.shape))


def _better_of(earlier: list[Line], later: list[Line]) -> list[Line]:
    """Where two scales read the same place, the reading with more sure letters stands."""
    kept, added = list(earlier), []
    for line in later:
        rivals = [
            each for each in kept if max(each.box.share_in(line.box), line.box.share_in(each.box)) > 0.6
        ]
        if not rivals or _weight(line) > sum(map(_weight, rivals)):
            kept = [each for each in kept if each not in rivals]
            added.append(line)
    return kept + added


def _weight(line: Line) -> float:
    return len(line.text) * line.confidence**4


def _read(values: np.ndarray, corners: np.ndarray) -> list[Line]:
    """The line in this outline, or the two, or none."""
    line = _read_line(values, corners)
    is_in_doubt = line and line.confidence < _SURE and line.box.width > line.box.height
    if is_in_doubt and (gap := Ink(get_rotate_crop_image(values, corners)).gap_between_lines()):
        left, right = corners[:2] + (corners[[3, 2]] - corners[:2]) * np.float32(gap)
        halves = np.array([(*corners[:2], right, left), (left, right, *corners[2:])])
        both = [each for half in halves if (each := _read_line(values, half))]
        if len(both) == 2 and all(each.confidence >= _SURE for each in both):
            return both
    return [line] if line else []


def _read_line(values: np.ndarray, corners: np.ndarray) -> Line | None:
    box, part = _box(corners, values.shape), get_rotate_crop_image(values, corners)
    strip, ink = _stretched(part), Ink(part)
    is_long = strip.shape[1] >= LINE_SHAPE * strip.shape[0]
    is_tall = len(strip) > max(_TALL_LINE, max(values.shape) * _TALL_SHARE)
    is_stub = not is_long and box.height > box.width and not ink.stands_alone()
    is_writing = not is_tall and not is_stub and ink.is_writing()
    read = engine.recognise(strip)
    # Upside down, mirrored, or both. Upside down is also how text that runs up an edge is cut out.
    for flip in (-1, 1, 0) if is_long or is_writing else ():
        if read.confidence >= (0.98 if flip == -1 and box.height > box.width else _SURE):
            break
        if (other := engine.recognise(cv2.flip(strip, flip))).confidence > read.confidence:
            read = other._replace(places=tuple(1 - each for each in other.places)) if flip else other
    if read.confidence >= _LEGIBLE and read.text:
        return Line(
            text=read.text,
            box=box,
            confidence=round(read.confidence, 2),
            is_writing=is_writing,
            has_unread_part=is_writing and ink.has_more_than(read.places),
        )
    # Cyrillic and Arabic are found, but read as nothing.
    if is_writing or (is_long and not _is_bar(values[box.slices])):
        return Line(text="", box=box, confidence=0, is_writing=is_writing)
    return None


def _is_bar(part: np.ndarray) -> bool:
    """The detector takes a blackout for a line too. Letters would cross its middle."""
    rows, columns = part.shape[:2]
    top, left = (rows // 3, columns // 6) if columns >= rows else (rows // 6, columns // 3)
    middle = part[top : rows - top, left : columns - left]
    return bool(middle.min() == middle.max())


def read_frames(count: int, load: Callable[[int], np.ndarray], key_frames: Iterable[int]) -> list[Line]:
    seen: list[tuple[Line, np.ndarray]] = []
    spread = np.linspace(0, count - 1, _SPREAD).round().astype(int).tolist()
    chosen = sorted({*spread, *key_frames})
    for index in chosen:
        _add_frame(seen, index, load(index))
    others = [each for each in _standing_out(count, load) if each not in chosen]
    in_vain = 0
    for index in others[:_MOST_FRAMES]:
        in_vain += not _add_frame(seen, index, load(index))
        if in_vain == _PATIENCE:
            break
    return [line for line, _ in seen]


def _add_frame(seen: list[tuple[Line, np.ndarray]], index: int, values: np.ndarray) -> bool:
    """Adds the frame's lines to those seen, each with its pixels. Returns whether any words are new."""
    again = [place for place, (line, was) in enumerate(seen) if np.array_equal(values[line.box.slices], was)]
    has_news = False
    for line in read_frame(values, [seen[place][0].box for place in again]):
        same = [
            i for i, (old, _) in enumerate(seen) if old.text == line.text and line.box.share_in(old.box) > 0.9
        ]
        again += same[:1] or [len(seen)]
        if not same:
            seen.append((line, values[line.box.slices].copy()))
            has_news |= sum(map(str.isalpha, line.text)) > 3
    for place in again:
        line, pixels = seen[place]
        seen[place] = line.model_copy(update={"frames": tuple(sorted({*line.frames, index}))}), pixels
    return has_news


def _standing_out(count: int, load: Callable[[int], np.ndarray]) -> list[int]:
    """The frames in which something sharp appears, the most sudden first."""
    jumps, before = {}, None
    for index in range(count):
        values = np.nan_to_num(load(index).astype(np.float32), posinf=0, neginf=0)
        edges = _cell_maxima(np.abs(cv2.Laplacian(values, -1)))
        sharpness = np.log1p(edges if edges.ndim == 2 else edges.max(axis=2))
        if before is not None:
            # Anatomy moves a little from one frame to the next.
            rise = sharpness - cv2.dilate(before, np.ones((3, 3), np.uint8))
            jumps[index] = max(float(cv2.blur(rise, run).max()) for run in ((_RUN, 1), (1, _RUN)))
        before = sharpness
    return sorted(
        (each for each in jumps if jumps[each] > np.log(_STANDS_OUT)), key=lambda each: -jumps[each]
    )
