// Thick slabs: the highest or lowest value of all planes within half the thickness of the one shown.

// Planes are projected in blocks of this many, so that a step of the wheel uses most of the last slab's work again.
const BLOCK = 4;
// Headers round positions, which must not decide whether a slice on the slab's very face belongs to it.
const ROUNDING_MM = 0.01;

// NaN is where nothing was scanned, and loses to any value.
function keepHighest(into, start, from, fromStart, count, slope, intercept) {
  for (let i = 0; i < count; i++) {
    const value = from[fromStart + i] * slope + intercept;
    const held = into[start + i];
    // The greater of the two without a comparison, whose outcome the processor cannot foresee in noise.
    if (value === value) into[start + i] = held === -Infinity ? value : (value + held + Math.abs(value - held)) * 0.5;
  }
}

// `fill` gets the values and a sign, by which the lowest value is found as the highest of their negatives.
function projection(length, mode, fill) {
  const [values, sign] = [new Float32Array(length).fill(-Infinity), mode === "max" ? 1 : -1];
  fill(values, sign);
  for (let i = 0; i < length; i++) values[i] = values[i] === -Infinity ? NaN : sign * values[i];
  return values;
}

// Along the normal, to the nearest pixel, so that a tilted gantry neither smears nor blurs a vessel.
export function acquiredSlab({ stack, slices }, frame, { mode, thickness }) {
  const { channels, values: stored, geometry } = stack;
  const { columns, rows } = geometry;
  const distance = (slice) => Math.abs(geometry.levels[slice.frame] - geometry.levels[frame]);
  const middle = slices.reduce((best, slice) => (distance(slice) < distance(best) ? slice : best));
  return projection(columns * rows * channels, mode, (values, sign) => {
    for (const slice of slices.filter((each) => distance(each) <= thickness / 2 + ROUNDING_MM)) {
      const [dx, dy] = [Math.round(slice.x - middle.x), Math.round(slice.y - middle.y)];
      const [from, left, count] = [stored.get(slice.frame), Math.max(0, dx), (columns - Math.abs(dx)) * channels];
      for (let row = Math.max(0, dy); row < Math.min(rows, rows + dy); row++) {
        const start = (row * columns + left) * channels;
        keepHighest(values, start, from, start - (dy * columns + dx) * channels, count, sign * slice.slope, sign * slice.intercept);
      }
    }
  });
}

export class ReformattedSlabs {
  #kept = new Map();

  constructor(volume, geometry, { mode, thickness }) {
    const [first, second = Infinity] = geometry.levels;
    Object.assign(this, { volume, geometry, mode, reach: Math.floor((thickness / 2 + ROUNDING_MM) / (second - first)) });
  }

  at(frame) {
    const [before, kept] = [this.#kept, new Map()];
    const part = (key, make) => kept.set(key, kept.get(key) ?? before.get(key) ?? make()).get(key);
    const sample = (index) => this.volume.sample(this.geometry, index);
    const block = (start) => this.#projected(Array.from({ length: BLOCK }, (_, index) => before.get(start + index) ?? sample(start + index)));
    const end = Math.min(this.geometry.levels.length, frame + this.reach + 1);
    const parts = [];
    for (let index = Math.max(0, frame - this.reach); index < end;) {
      const isBlock = index % BLOCK === 0 && index + BLOCK <= end;
      parts.push(isBlock ? part(`block ${index}`, () => block(index)) : part(index, () => sample(index)));
      index += isBlock ? BLOCK : 1;
    }
    this.#kept = kept;
    return this.#projected(parts);
  }

  #projected(parts) {
    return projection(parts[0].length, this.mode, (values, sign) => {
      for (const part of parts) keepHighest(values, 0, part, 0, values.length, sign, 0);
    });
  }
}
