// A stack as a volume: planes through it in the patient's axes, sampled between its slices' true values.
import { Geometry, cross, dot } from "./geometry.js";

// The screen's right and bottom, as radiologists hang each plane.
const HANGINGS = {
  axial: [[1, 0, 0], [0, 1, 0]],
  coronal: [[1, 0, 0], [0, 0, -1]],
  sagittal: [[0, 1, 0], [0, 0, -1]],
};
// Nothing is drawn between slices that are further apart than this, or than this many times the spacing nearby.
const GAP = { mm: 15, spacings: 2.5 };
// As in cases/imaging/stacking.py.
const SAME_PLACE_IN_PIXELS = 0.1;
const TOLERATED_REPEATS = 0.25;
// A sample this near a voxel's centre, in voxels, is that voxel. Headers are rounded more than that.
const ON_VOXEL = 1e-5;
const SIDE = { refined: 1024, most: 4096 };

const median = (values) => values.toSorted((a, b) => a - b)[(values.length - 1) >> 1];

export class Volume {
  // Why it cannot be reformatted, or "".
  refusal = "";
  // One for each place, by depth. `x` and `y` are its first pixel's, which a tilted gantry shifts from slice to slice.
  slices = [];
  // Stretches of depth, each filled from the two slices `a` and `b`, or empty without them.
  #layers = [];
  #spacing = Infinity;

  constructor(stack) {
    this.stack = stack;
    this.refusal = this.#arrange() ?? "";
  }

  // The planes of one direction that cover the volume, as a stack's geometry.
  geometryOf(plane) {
    const [across, down] = HANGINGS[plane];
    const [right, below, behind] = [across, down, cross(across, down)].map((direction) => this.#ruleAlong(direction));
    const [width, height] = [right, below].map((rule) => this.#refined(rule));
    const position = (depth) => [0, 1, 2].map((axis) => right.start * across[axis] + below.start * down[axis] + depth * behind.direction[axis]);
    return new Geometry({
      columns: Math.round(right.length / width) + 1,
      rows: Math.round(below.length / height) + 1,
      pixel_size: [width, height],
      calibrated: true,
      across,
      down,
      frames: Array.from({ length: Math.round(behind.length / behind.step) + 1 }, (_, index) => ({ position: position(behind.start + index * behind.step) })),
      frame_of_reference: this.stack.geometry.space,
    });
  }

  // True values on one frame of any geometry, and NaN where nothing was scanned.
  sample({ columns, rows, pixelSize, across, down, positions }, frame) {
    const { channels, geometry: own, values: stored } = this.stack;
    const [start, perColumn, perRow] = [[positions[frame], 1], [across, pixelSize[0]], [down, pixelSize[1]]]
      .map(([vector, length]) => this.#inStack(vector).map((each) => each * length));
    const values = new Float32Array(columns * rows * channels).fill(NaN);
    const size = { lastX: own.columns - 1, lastY: own.rows - 1, channels };
    const layers = this.#layers;
    let index = 0;
    for (let row = 0; row < rows; row++) {
      const first = start.map((each, axis) => each + row * perRow[axis]);
      for (let column = 0; column < columns;) {
        const depth = first[2] + column * perColumn[2] + ON_VOXEL * this.#spacing;
        while (depth >= layers[index].to) index++;
        while (depth < layers[index].from) index--;
        const { from, to, a, b } = layers[index];
        const inLayer = perColumn[2] ? ((perColumn[2] > 0 ? to : from) - depth) / perColumn[2] : Infinity;
        const end = Math.min(columns, column + Math.max(1, Math.ceil(inLayer)));
        if (a) fillRun(values, row * columns, column, end, first, perColumn, a, b, stored.get(a.frame), stored.get(b.frame), size);
        column = end;
      }
    }
    return values;
  }

  // Pixels across and down, and millimetres along the normal. A header's two directions may be a little off square.
  #inStack(vector) {
    const { across, down, normal, pixelSize: [width, height] } = this.stack.geometry;
    const area = dot(normal, normal);
    return [dot(vector, cross(down, normal)) / area / width, dot(vector, cross(normal, across)) / area / height, dot(vector, normal) / Math.sqrt(area)];
  }

  #arrange() {
    const { geometry, manifest: { frames }, fitsInMemory } = this.stack;
    if (!geometry.normal) return "its files give no position or scale";
    if (!fitsInMemory) return "it is too large for the browser's memory";
    const placed = frames.map(({ position, slope, intercept }, frame) => {
      const [x, y, depth] = this.#inStack(position);
      return { frame, x, y, depth, slope, intercept };
    });
    const samePlace = SAME_PLACE_IN_PIXELS * Math.min(...geometry.pixelSize);
    const { slices } = this;
    for (const slice of placed.sort((a, b) => a.depth - b.depth)) {
      if (!slices.length || slice.depth - slices.at(-1).depth >= samePlace) slices.push(slice);
    }
    if (frames.length > slices.length * (1 + TOLERATED_REPEATS)) return "it shows the same places again and again";
    if (slices.length < 3) return "it has fewer than three slices";
    const intervals = slices.slice(1).map((slice, index) => slice.depth - slices[index].depth);
    if (median(intervals) > GAP.mm) return `its slices are over ${GAP.mm} mm apart`;
    this.#layer(intervals);
    const rules = [[1, 0, 0], [0, 1, 0], [0, 0, 1]].map((direction) => this.#ruleAlong(direction));
    return rules.every(({ length, step }) => length / step < SIDE.most) ? null : "it spans too great a distance";
  }

  #layer(intervals) {
    const { slices } = this;
    const nearby = intervals.map((_, index) => median(intervals.slice(Math.max(0, index - 2), index + 3)));
    const isJoined = intervals.map((interval, index) => interval <= Math.min(GAP.mm, GAP.spacings * nearby[index]));
    this.#spacing = Math.min(...nearby);
    const add = (to, a, b = a) => this.#layers.push({ from: this.#layers.at(-1)?.to ?? -Infinity, to, a, b });
    for (const [index, slice] of slices.entries()) {
      // At an end or a gap, a slice reaches as far as it does on its other side.
      const reach = (other) => (isJoined[other] ? intervals[other] : this.#spacing) / 2;
      if (!isJoined[index - 1]) {
        add(slice.depth - Math.min(reach(index), (intervals[index - 1] ?? Infinity) / 2));
        add(slice.depth, slice);
      }
      if (isJoined[index]) add(slices[index + 1].depth, slice, slices[index + 1]);
      else add(slice.depth + Math.min(reach(index - 1), (intervals[index] ?? Infinity) / 2), slice);
    }
    add(Infinity);
  }

  // From the first voxel's centre to the last one's, in steps that skip none.
  #ruleAlong(direction) {
    const { across, down, positions, columns, rows, pixelSize: [width, height] } = this.stack.geometry;
    const levels = positions.map((position) => dot(position, direction));
    const sides = [dot(across, direction) * width * (columns - 1), dot(down, direction) * height * (rows - 1)];
    const [start, end] = [Math.min, Math.max].map((pick) => pick(...levels) + pick(0, sides[0]) + pick(0, sides[1]));
    const [x, y, depth] = this.#inStack(direction).map(Math.abs);
    const step = (end - start) / Math.max(1, Math.round((end - start) * Math.max(x, y, depth / this.#spacing))) || this.#spacing;
    const isOnSlices = levels.toSorted((a, b) => a - b).every((level, index) => Math.abs((level - start) / step - index) < 0.01);
    return { direction, start, length: end - start, step, isOnSlices };
  }

  // Near the finest spacing, and a whole part of the step, so that an upright volume's own values are among the samples.
  #refined({ length, step, isOnSlices }) {
    // The canvas draws the same straight line between two slices, for nothing.
    if (isOnSlices) return step;
    const finest = Math.min(...this.stack.geometry.pixelSize, this.#spacing);
    return step / Math.max(1, Math.min(Math.round(step / finest), Math.floor((SIDE.refined * step) / length)));
  }
}

// The columns of one row that lie between the slices `a` and `b`.
function fillRun(values, rowStart, from, to, first, perColumn, a, b, inA, inB, { lastX, lastY, channels }) {
  const perDepth = a === b ? 0 : 1 / (b.depth - a.depth);
  const [share0, shareStep] = [(first[2] - a.depth) * perDepth, perColumn[2] * perDepth];
  const [x0, xStep] = [first[0] - a.x - share0 * (b.x - a.x), perColumn[0] - shareStep * (b.x - a.x)];
  const [y0, yStep] = [first[1] - a.y - share0 * (b.y - a.y), perColumn[1] - shareStep * (b.y - a.y)];
  const { slope: slopeA, intercept: interceptA } = a;
  const { slope: slopeB, intercept: interceptB } = b;
  const line = (lastX + 1) * channels;
  const needsB = Math.max(share0 + from * shareStep, share0 + to * shareStep) > ON_VOXEL;
  // An upright stack's rows are its reformats' rows too.
  const [firstX, firstY] = [Math.round(x0 + from * xStep), Math.round(y0 + from * yStep)];
  const strays = (column) => Math.hypot(x0 + column * xStep - (firstX + column - from), y0 + column * yStep - firstY) > ON_VOXEL;
  if (!needsB && !strays(from) && !strays(to) && firstX >= 0 && firstX + to - from <= lastX + 1 && firstY >= 0 && firstY <= lastY) {
    const [start, at] = [(rowStart + from) * channels, firstY * line + firstX * channels];
    for (let i = 0; i < (to - from) * channels; i++) values[start + i] = inA[at + i] * slopeA + interceptA;
    return;
  }
  for (let channel = 0; channel < channels; channel++) {
    for (let column = from; column < to; column++) {
      let x = x0 + column * xStep;
      let y = y0 + column * yStep;
      if (x < -0.5 || y < -0.5 || x > lastX + 0.5 || y > lastY + 0.5) continue;
      x = x < 0 ? 0 : x > lastX ? lastX : x;
      y = y < 0 ? 0 : y > lastY ? lastY : y;
      const left = (x + ON_VOXEL) | 0;
      const top = (y + ON_VOXEL) | 0;
      const at = top * line + left * channels + channel;
      const right = x - left > ON_VOXEL ? channels : 0;
      const below = y - top > ON_VOXEL ? line : 0;
      let value = (right || below ? bilinear(inA, at, right, below, x - left, y - top) : inA[at]) * slopeA + interceptA;
      if (needsB) {
        const onB = (right || below ? bilinear(inB, at, right, below, x - left, y - top) : inB[at]) * slopeB + interceptB;
        value += (share0 + column * shareStep) * (onB - value);
      }
      values[(rowStart + column) * channels + channel] = value;
    }
  }
}

function bilinear(stored, at, right, below, across, down) {
  const upper = stored[at] + across * (stored[at + right] - stored[at]);
  const lower = stored[at + below] + across * (stored[at + below + right] - stored[at + below]);
  return upper + down * (lower - upper);
}
