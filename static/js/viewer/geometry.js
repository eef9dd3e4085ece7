// Where an image's pixels lie in the patient. Points count pixels from the image's top left corner.

export const dot = (a, b) => a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
const minus = (a, b) => a.map((value, axis) => value - b[axis]);
export const cross = ([a, b, c], [d, e, f]) => [b * f - c * e, c * d - a * f, a * e - b * d];
const degrees = (angle) => (angle * Math.PI) / 180;

export const clamp = (value, low, high) => Math.min(high, Math.max(low, value));

// DICOM's axes run towards the patient's left, back and head.
const LETTERS = ["RL", "AP", "FH"];
const LEAST_NAMED_TILT = Math.sin(degrees(10));
// Axial series of one examination are often angled differently by this much.
const NEAR_PARALLEL = Math.cos(degrees(20));

function lettersOf(direction) {
  return [0, 1, 2]
    .filter((axis) => Math.abs(direction[axis]) >= LEAST_NAMED_TILT)
    .sort((a, b) => Math.abs(direction[b]) - Math.abs(direction[a]))
    .map((axis) => LETTERS[axis][Number(direction[axis] > 0)])
    .join("");
}

export class Geometry {
  // Takes a stack's manifest, or just a picture's size. `url` is the stack's.
  constructor({ columns, rows, pixel_size: pixelSize = [1, 1], calibrated, across, down, frames = [], frame_of_reference: space, thickness }, url) {
    Object.assign(this, { columns, rows, pixelSize, calibrated, across, down, thickness });
    this.positions = frames.map((frame) => frame.position);
    const isPlaced = calibrated && across && down && this.positions.every(Boolean);
    // A stack that names no frame of reference shares one with its own reformats alone.
    this.space = isPlaced ? space || url || Symbol() : null;
    this.normal = isPlaced ? cross(across, down) : null;
    this.levels = isPlaced ? this.positions.map((position) => dot(this.normal, position)) : [];
  }

  get letters() {
    if (!this.across || !this.down) return { left: "", right: "", top: "", bottom: "" };
    const [left, top] = [this.across, this.down].map((direction) => lettersOf(direction.map((value) => -value)));
    return { left, right: lettersOf(this.across), top, bottom: lettersOf(this.down) };
  }

  contains({ x, y }) {
    return x >= 0 && y >= 0 && x < this.columns && y < this.rows;
  }

  nearestInside({ x, y }) {
    return { x: clamp(x, 0, this.columns), y: clamp(y, 0, this.rows) };
  }

  describeLength(from, to) {
    const [dx, dy] = [to.x - from.x, to.y - from.y];
    if (!this.calibrated) return `${Math.hypot(dx, dy).toFixed(0)} px`;
    return `${Math.hypot(dx * this.pixelSize[0], dy * this.pixelSize[1]).toFixed(1)} mm`;
  }

  inPatient(frame, { x, y }) {
    const [right, below] = [(x - 0.5) * this.pixelSize[0], (y - 0.5) * this.pixelSize[1]];
    return this.positions[frame].map((origin, axis) => origin + right * this.across[axis] + below * this.down[axis]);
  }

  // Where a point of the patient falls on a frame, seen along the normal.
  inImage(frame, point) {
    const offset = minus(point, this.positions[frame]);
    return { x: dot(offset, this.across) / this.pixelSize[0] + 0.5, y: dot(offset, this.down) / this.pixelSize[1] + 0.5 };
  }

  scrollsWith(other) {
    return this.sharesSpaceWith(other) && Math.abs(dot(this.normal, other.normal)) >= NEAR_PARALLEL;
  }

  // The frame here that lies closest to the middle of another stack's frame, and whether this stack gets that far.
  nearestFrame(other, otherFrame) {
    if (other === this) return { frame: otherFrame, reaches: true };
    return this.frameAt(other.inPatient(otherFrame, { x: other.columns / 2, y: other.rows / 2 }));
  }

  frameAt(point) {
    const level = dot(this.normal, point);
    const offsets = this.levels.map((each) => each - level);
    const frame = offsets.reduce((best, offset, index) => (Math.abs(offset) < Math.abs(offsets[best]) ? index : best), 0);
    const [low, high] = [Math.min(...offsets), Math.max(...offsets)];
    const margin = Math.max(1, (high - low) / Math.max(1, offsets.length - 1));
    return { frame, reaches: low <= margin && high >= -margin };
  }

  // The two ends of the line along which another stack's frame cuts this frame, if it does.
  crossing(frame, other, otherFrame) {
    if (!this.sharesSpaceWith(other) || this.scrollsWith(other)) return null;
    const { columns, rows } = this;
    const corners = [[0, 0], [columns, 0], [columns, rows], [0, rows]].map(([x, y]) => {
      const height = dot(other.normal, minus(this.inPatient(frame, { x, y }), other.positions[otherFrame]));
      return { x, y, height };
    });
    const ends = corners.flatMap((from, index) => {
      const to = corners[(index + 1) % 4];
      if (from.height < 0 === to.height < 0) return [];
      const share = from.height / (from.height - to.height);
      return [{ x: from.x + share * (to.x - from.x), y: from.y + share * (to.y - from.y) }];
    });
    return ends.length === 2 ? ends : null;
  }

  sharesSpaceWith(other) {
    return Boolean(this.space) && this.space === other?.space;
  }
}
