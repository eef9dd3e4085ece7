// Lengths and regions: where each lies, what it measures, and drawing, moving and deleting it.
// It sends "edit" when the reader's own have changed.
import { DRAGS, hasMoved } from "./drags.js";
import { clamp } from "./geometry.js";
import { describeArea, describeValues } from "./regions.js";
import { StackSource } from "./sources.js";

// How near a line the pointer must be to take hold of it, in pixels of the screen.
const REACH = 6;
const ELLIPSE_SIDES = 48;
const rounded = ({ x, y }) => ({ x: Math.round(x * 100) / 100, y: Math.round(y * 100) / 100 });
// An edit makes a new id, so that merging two tabs' measurements by id loses neither's.
const newId = () => Date.now() * 1000 + Math.floor(Math.random() * 1000);

// A key image shares its stack's, so both show the same measurements.
function placeOf({ evidence, isStack, series, image, plane = "acquired", slab = null }) {
  return { evidence, image: isStack ? series.image : image, plane, slab };
}

export function liesIn({ evidence, image, plane, slab }, source) {
  const place = placeOf(source);
  const isSameSlab = slab?.mode === place.slab?.mode && slab?.thickness === place.slab?.thickness;
  return evidence === place.evidence && image === place.image && plane === place.plane && isSameSlab;
}

export class Measurements extends EventTarget {
  own = [];
  // The readers', for an adjudicator. Each has its `reader`.
  others = [];
  chosen = null;
  most = Infinity;
  // The one being dragged, and the one that it will replace.
  #drag = null;
  #lines = new WeakMap();

  constructor(loader, redraw) {
    super();
    Object.assign(this, { loader, redraw });
  }

  show(own, others = this.others) {
    Object.assign(this, { own, others }).redraw();
  }

  // What a viewport draws.
  on(viewport) {
    if (viewport.status !== "ready") return [];
    return this.#in(viewport).map((each) => ({
      ...each,
      lines: this.#measure(each, viewport.source) ?? ["Loading its values…"],
      isChosen: each === this.chosen || each === this.#drag?.now,
    }));
  }

  // A key image holds only greys, so a region on it needs its stack's frame.
  wants(viewports) {
    const needy = viewports.filter((each) => each.source.key && this.#in(each).some((measurement) => measurement.is_region));
    return needy.map(({ source, view }) => ({ stack: source.stack, frame: view.frame }));
  }

  // Brings the stored words up to date with what has been measured since.
  settle() {
    const stale = this.own.filter((each) => this.#lines.has(each) && each.text !== this.#lines.get(each).join(" · "));
    for (const each of stale) each.text = this.#lines.get(each).join(" · ");
    if (stale.length) this.#keep(this.own);
  }

  remove(measurement) {
    this.#keep(this.own.filter((each) => each !== measurement));
  }

  // Never one that is out of sight. Returns whether there was one.
  removeChosen(viewports) {
    const isShown = this.own.includes(this.chosen) && viewports.some((each) => this.#in(each).includes(this.chosen));
    if (isShown) this.remove(this.chosen);
    return isShown;
  }

  // As those of drags.js. Null for a tool that leaves measurements alone.
  dragWith(tool) {
    if (!["window", "length", "region"].includes(tool)) return null;
    return (viewport, start, host) => {
      const isReady = viewport.status === "ready";
      const isHeld = (each) => this.own.includes(each) && (tool === "window" || each.is_region === (tool === "region"));
      const grips = isReady ? this.#in(viewport).filter(isHeld).map((each) => [each, grip(each, viewport, start, each === this.chosen)]) : [];
      const [held, endsAt] = grips.findLast(([, found]) => found) ?? [];
      this.chosen = held ?? null;
      this.redraw();
      if (held) return this.#dragging(viewport, start, held, endsAt);
      if (tool === "window") return DRAGS.window(viewport, start, host);
      if (!isReady) return null;
      if (this.own.length >= this.most) return viewport.say(`At most ${this.most} measurements. Delete one first`);
      const made = { is_region: tool === "region", ...placeOf(viewport.source), frame: viewport.view.frame };
      return this.#dragging(viewport, start, made, (point) => [viewport.toImage(start), point]);
    };
  }

  #dragging(viewport, start, before, endsAt) {
    const { source } = viewport;
    const cancel = () => {
      this.#drag = null;
      this.redraw();
    };
    return {
      cancel,
      move: (point) => {
        if (viewport.source !== source) return;
        if (!hasMoved(start, point)) return cancel();
        const ends = endsAt(viewport.toImage(point)).map((end) => rounded(source.geometry.nearestInside(end)));
        this.#drag = { before, now: { ...before, id: newId(), ends, text: "" } };
        this.redraw();
      },
      end: () => {
        const now = this.#drag?.now;
        cancel();
        if (!now) return;
        const [wide, high] = ["x", "y"].map((axis) => now.ends[0][axis] !== now.ends[1][axis]);
        if (now.is_region ? !(wide && high) : !(wide || high)) return;
        this.chosen = now;
        this.#keep(this.own.includes(before) ? this.own.map((each) => (each === before ? now : each)) : [...this.own, now]);
      },
    };
  }

  #keep(own) {
    this.show(own);
    this.dispatchEvent(new Event("edit"));
  }

  #in({ source, view }) {
    const all = [...this.others, ...this.own.filter((each) => each !== this.#drag?.before), this.#drag?.now];
    return all.filter((each) => each?.frame === view.frame && liesIn(each, source));
  }

  // Undefined until its values have arrived.
  #measure(measurement, source) {
    if (this.#lines.has(measurement)) return this.#lines.get(measurement);
    const { is_region: isRegion, ends, frame } = measurement;
    const valued = source.key ? new StackSource(source.series, this.loader) : source;
    if (isRegion && valued.status(frame) !== "ready") return undefined;
    const unit = valued.isStack ? valued.stack.manifest.unit : "grey levels";
    const lines = isRegion
      ? [describeArea(source.geometry, ends), ...describeValues(valued.pixels(frame), unit, ends)]
      : [source.geometry.describeLength(...ends)];
    return this.#lines.set(measurement, lines).get(measurement);
  }
}

// If `start` takes hold of a measurement, a function from the pointer's place in the image to its new ends.
function grip({ is_region: isRegion, ends: [from, to] }, viewport, start, isChosen) {
  const [at, beside] = [viewport.toImage(start), viewport.toImage({ x: start.x + 1, y: start.y + 1 })];
  const fromPointer = ({ x, y }) => ({ x: (x - at.x) / (beside.x - at.x), y: (y - at.y) / (beside.y - at.y) });
  const isNear = (a, b = a) => distanceToLine(fromPointer(a), fromPointer(b)) <= REACH;
  const [third, fourth] = [{ x: from.x, y: to.y }, { x: to.x, y: from.y }];
  const handles = isRegion ? (isChosen ? [[from, to], [to, from], [third, fourth], [fourth, third]] : []) : [[from, to], [to, from]];
  const opposite = handles.find(([handle]) => isNear(handle))?.[1];
  if (opposite) return (point) => [opposite, point];

  const outline = isRegion ? ellipseBetween(from, to) : [from, to];
  if (!outline.slice(1).some((point, index) => isNear(outline[index], point))) return null;
  const { columns, rows } = viewport.source.geometry;
  return (point) => {
    // It stops at the image's edge, and keeps its size.
    const shift = (axis, size) => clamp(point[axis] - at[axis], -Math.min(from[axis], to[axis]), size - Math.max(from[axis], to[axis]));
    const by = rounded({ x: shift("x", columns), y: shift("y", rows) });
    return [from, to].map(({ x, y }) => ({ x: x + by.x, y: y + by.y }));
  };
}

function ellipseBetween(from, to) {
  return Array.from({ length: ELLIPSE_SIDES + 1 }, (_, index) => {
    const angle = (2 * Math.PI * index) / ELLIPSE_SIDES;
    return { x: (from.x + to.x + (to.x - from.x) * Math.cos(angle)) / 2, y: (from.y + to.y + (to.y - from.y) * Math.sin(angle)) / 2 };
  });
}

// From the origin.
function distanceToLine(a, b) {
  const [dx, dy] = [b.x - a.x, b.y - a.y];
  const share = clamp(-(a.x * dx + a.y * dy) / (dx * dx + dy * dy || 1), 0, 1);
  return Math.hypot(a.x + share * dx, a.y + share * dy);
}
