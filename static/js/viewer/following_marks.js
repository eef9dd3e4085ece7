// Where a mark on one image lies on another stack, reformat or key image in the same frame of reference.
import { dot } from "./geometry.js";

// Of a box's eight corners, which are numbered by a bit for each of its directions.
const EDGES = [0, 1, 2, 3, 4, 5, 6, 7].flatMap((corner) => [1, 2, 4].filter((bit) => !(corner & bit)).map((bit) => [corner, corner | bit]));
const ROUNDING_MM = 0.01;

// The first and last frame of a mark, from 0.
export function framesOf({ frame, first_slice: first, last_slice: last }) {
  return [first ? first - 1 : frame, last ? last - 1 : frame];
}

const mean = (points) => [0, 1, 2].map((axis) => points.reduce((sum, point) => sum + point[axis], 0) / points.length);
const between = (a, b, share) => a.map((value, axis) => value + share * (b[axis] - value));

// The mark with the frames of `to`, and with `outlineOn(frame)`, its corners there. Null if `to` does not reach it.
export function carried(mark, from, to) {
  if (!from?.sharesSpaceWith(to) || !framesOf(mark).every((frame) => from.positions[frame])) return null;
  const corners = cornersOf(mark, from);
  const centre = mean(corners);
  const [near, far] = [mean(corners.slice(0, 4)), mean(corners.slice(4))];
  // A thin box cut at a slight angle would show as slivers, so a stack that is nearly parallel shows it whole.
  const isWhole = from.scrollsWith(to);
  const levels = (isWhole ? [near, far] : corners).map((corner) => dot(to.normal, corner));
  const [low, high] = [Math.min(...levels) + ROUNDING_MM, Math.max(...levels) - ROUNDING_MM];
  const inside = [...to.levels.keys()].filter((frame) => to.levels[frame] >= low && to.levels[frame] <= high);
  const { frame, reaches } = to.frameAt(centre);
  if (!inside.length && !reaches) return null;

  const outlineOn = (shown) => {
    // A box that lies between two planes is shown on the nearer one.
    const level = inside.length ? to.levels[shown] : dot(to.normal, centre);
    const share = isWhole ? (level - levels[0]) / (levels[1] - levels[0]) : 0;
    const cut = isWhole ? [0, 1, 3, 2].map((corner) => between(corners[corner], corners[corner + 4], share)) : section(corners, to.normal, level);
    return inTurn((cut.length ? cut : [centre]).map((point) => to.inImage(shown, point)));
  };
  return { ...mark, handles: false, frame, first_slice: (inside[0] ?? frame) + 1, last_slice: (inside.at(-1) ?? frame) + 1, outlineOn };
}

// A slice is as thick as the way to its nearer neighbour, so that a box does not reach into a gap.
function cornersOf(mark, geometry) {
  const { levels, normal } = geometry;
  const { x, y, width, height } = mark;
  return framesOf(mark).sort((a, b) => levels[a] - levels[b]).flatMap((frame, side) => {
    const distances = levels.map((level) => Math.abs(level - levels[frame])).filter((distance) => distance > ROUNDING_MM);
    const outward = (side - 0.5) * (distances.length ? Math.min(...distances) : geometry.thickness || 1);
    return [[x, y], [x + width, y], [x, y + height], [x + width, y + height]]
      .map(([across, down]) => geometry.inPatient(frame, { x: across, y: down }).map((value, axis) => value + outward * normal[axis]));
  });
}

function section(corners, normal, level) {
  const heights = corners.map((corner) => dot(normal, corner) - level);
  const cutEdges = EDGES.filter(([a, b]) => heights[a] < 0 !== heights[b] < 0);
  return cutEdges.map(([a, b]) => between(corners[a], corners[b], heights[a] / (heights[a] - heights[b])));
}

function inTurn(points) {
  const [x, y] = mean(points.map((point) => [point.x, point.y, 0]));
  return points.sort((a, b) => Math.atan2(a.y - y, a.x - x) - Math.atan2(b.y - y, b.x - x));
}

// Those of `marks` that lie on a frame, or in the slab round it, each with its shape there.
export function marksOn({ geometry, slab }, frame, marks) {
  return marks.flatMap((mark) => {
    const [first, last] = framesOf(mark);
    const nearest = Math.min(last, Math.max(first, frame));
    const isInSlab = slab && Math.abs(geometry.levels[nearest] - geometry.levels[frame]) <= slab.thickness / 2 + ROUNDING_MM;
    if (nearest !== frame && !isInSlab) return [];
    // It can be taken hold of only where it was drawn.
    if (!mark.outlineOn) return [{ ...mark, handles: mark.handles && mark.frame === frame }];
    const outline = mark.outlineOn(nearest);
    const [xs, ys] = [outline.map(({ x }) => x), outline.map(({ y }) => y)];
    const [x, y, right, bottom] = [Math.min(...xs), Math.min(...ys), Math.max(...xs), Math.max(...ys)];
    if (right < 0 || bottom < 0 || x > geometry.columns || y > geometry.rows) return [];
    if (!mark.width && !mark.height) return [{ ...mark, x: (x + right) / 2, y: (y + bottom) / 2 }];
    return [{ ...mark, x, y, width: right - x, height: bottom - y, outline }];
  });
}
