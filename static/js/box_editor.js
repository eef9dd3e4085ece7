// Drawing, moving, resizing and deleting boxes on one picture of the viewer.
// Boxes are in the picture's own pixels. The viewer shows a key image in its stack's, so they are converted here.
import { drawable } from "./pictures.js";
import { DRAGS, hasMoved } from "./viewer/drags.js";
import { clamp } from "./viewer/geometry.js";

export const MOST_BOXES = 50;
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const AXES = [["x", "width"], ["y", "height"]];
// How near to an edge, on the screen, takes hold of it.
const reach = () => (matchMedia("(pointer: coarse)").matches ? 16 : 7);

const isIn = (box, point) => AXES.every(([at, size]) => box[at] <= point[at] && point[at] <= box[at] + box[size]);
const smallestFirst = (a, b) => a.width * a.height - b.width * b.height;

// For each axis, -1 or 1 for the edge that the point holds, or 0 for neither. Null if it misses the box.
// Its handles resize it and the rest of its line moves it, which leaves its inside free for another box.
function gripOn(box, point, near) {
  const grip = AXES.map(([at, size]) => {
    // A small box keeps a middle to move it by.
    const [offset, inward] = [point[at] - box[at], Math.min(near[at], box[size] / 4)];
    if (offset < -near[at] || offset > box[size] + near[at]) return null;
    return offset < inward ? -1 : Number(offset > box[size] - inward);
  });
  if (grip.includes(null)) return null;
  if (!grip.some(Boolean)) return AXES.some(([at, size]) => box[size] < 4 * near[at]) ? grip : null;
  const isOnHandle = AXES.every(([at, size], axis) => grip[axis] || Math.abs(point[at] - box[at] - box[size] / 2) <= 1.5 * near[at]);
  return isOnHandle ? grip : [0, 0];
}

// Without an edge in the grip, the whole box moves. It stays on the picture, and in whole pixels.
function dragged(box, grip, by, picture) {
  const result = { ...box };
  for (const [axis, [at, size]] of AXES.entries()) {
    const ends = [box[at], box[at] + box[size]];
    if (grip[axis]) {
      ends[Number(grip[axis] > 0)] += by[at];
      const [low, high] = ends.map((end) => Math.round(clamp(end, 0, picture[size]))).sort((a, b) => a - b);
      [result[at], result[size]] = [Math.min(low, picture[size] - 1), Math.max(1, high - low)];
    } else if (!grip.some(Boolean)) result[at] = clamp(Math.round(box[at] + by[at]), 0, Math.floor(picture[size] - box[size]));
  }
  return result;
}

const cursorFor = ([across, down]) => (across || down ? `${["n", "", "s"][down + 1]}${["w", "", "e"][across + 1]}-resize` : "move");

// It sends "change" when the person has changed `boxes`, with `detail.continues` for a key that is held down,
// "state" when anything else that it tells has changed, and "pick" with one of `others` that was clicked.
export class BoxEditor extends EventTarget {
  // Boxes that are only shown, each with a `label`, a `tone`, and the `digit` that picks it.
  others = [];
  labelOf = (_box, index) => `Box ${index + 1}`;
  selected = -1;
  // Whether the arrow keys belong to the selected box.
  isHeld = false;
  #boxes = [];
  #isOpen = false;
  #told = "";

  // `picture` is the hash of one of the pictures of the unit `evidence`.
  constructor(viewer, { evidence, picture }) {
    super();
    Object.assign(this, { viewer, evidence, picture, viewport: viewer.viewportOf(evidence, picture) });
    viewer.addEventListener("view", () => this.#follow());
  }

  get boxes() {
    return this.#boxes;
  }

  set boxes(boxes) {
    if (boxes.length !== this.#boxes.length) [this.selected, this.isHeld] = [boxes.length - 1, false];
    this.#boxes = boxes;
    this.#show();
  }

  // The picture's size, once it has loaded.
  get size() {
    const found = this.viewport?.status === "ready" && drawable(this.viewport.source.img);
    return found ? { width: found.columns, height: found.rows } : null;
  }

  // The slice, from 1, that the picture was cut from. Null without a stack to scroll.
  get keySlice() {
    const { key, series } = this.viewport?.source ?? {};
    return key && series.frames > 1 ? key.frame + 1 : null;
  }

  // The slice of its stack that is on screen, if one is.
  get shownSlice() {
    const shown = this.viewer.viewports.find((each) => each.holds(this.#place));
    return shown ? shown.view.frame + 1 : null;
  }

  // Whether a drag would now draw.
  get isDrawing() {
    return this.#isOpen && this.#hasTool && this.viewer.viewports.some((each) => this.#isOn(each));
  }

  // Shows the picture large, and gives the left button to drawing.
  open() {
    this.#isOpen = true;
    this.viewer.showAlone(this.viewport);
    this.viewer.draw("box", (viewport, start, host) => (this.#isOn(viewport) ? this.#drag(viewport, start) : DRAGS.window(viewport, start, host)));
    this.#show();
  }

  close() {
    if (!this.#isOpen) return;
    this.#isOpen = this.isHeld = false;
    this.viewport?.element.classList.remove("enlarged");
    this.viewer.draw(null);
    this.#show();
  }

  select(index, isHeld = false) {
    Object.assign(this, { selected: index, isHeld });
    this.#show();
  }

  // For the keyboard: a box in the middle, which the arrows then place.
  add() {
    if (!this.size || this.#boxes.length >= MOST_BOXES) return;
    const [width, height] = [this.size.width, this.size.height].map((side) => Math.ceil(side / 8));
    this.change([...this.#boxes, { x: (this.size.width - width) >> 1, y: (this.size.height - height) >> 1, width, height }]);
    this.select(this.selected, true);
  }

  remove(index) {
    this.change(this.#boxes.filter((_, other) => other !== index));
  }

  change(boxes, continues = false) {
    this.boxes = boxes;
    this.dispatchEvent(new CustomEvent("change", { detail: { continues } }));
  }

  // Returns whether the key was used.
  handleKey({ key, shiftKey, repeat }) {
    const box = this.#boxes[this.selected];
    if (!box || !this.#isOpen) return false;
    // With another tool in hand, Delete is meant for a measurement.
    if ((key === "Delete" || key === "Backspace") && this.#hasTool) this.remove(this.selected);
    else if (this.isHeld && key === "Escape") this.select(this.selected);
    else if (this.isHeld && ARROWS[key] && this.size) {
      const [x, y] = ARROWS[key].map((sign) => sign * Math.ceil(Math.max(this.size.width, this.size.height) / 100));
      this.change(this.#boxes.with(this.selected, dragged(box, shiftKey ? [1, 1] : [0, 0], { x, y }, this.size)), repeat);
    } else return false;
    return true;
  }

  // A box as the viewer takes marks. The picture must have loaded.
  asMark({ x, y, width, height, ...rest }) {
    const [across, down] = this.#stretch;
    const { picture, name: drawnOn } = this.viewport.source;
    return { ...rest, ...this.#place, picture, drawnOn, isAside: !this.#isOpen, x: x / across, y: y / down, width: width / across, height: height / down };
  }

  get #hasTool() {
    return this.viewer.root.dataset.tool === "box";
  }

  get #place() {
    return { evidence: this.evidence, image: this.viewport?.source.image, frame: this.viewport?.view.frame };
  }

  get #stretch() {
    const { columns, rows } = this.viewport.source.geometry;
    return [this.size.width / columns, this.size.height / rows];
  }

  #isOn(viewport) {
    return Boolean(this.size) && viewport.holds(this.#place) && viewport.view.frame === this.#place.frame && viewport.status === "ready";
  }

  #pointOn(viewport, onCanvas) {
    const [{ x, y }, [across, down]] = [viewport.toImage(onCanvas), this.#stretch];
    return { x: x * across, y: y * down };
  }

  #gripAt(viewport, onCanvas) {
    const point = this.#pointOn(viewport, onCanvas);
    const beside = this.#pointOn(viewport, { x: onCanvas.x + reach(), y: onCanvas.y + reach() });
    const near = { x: beside.x - point.x, y: beside.y - point.y };
    const box = this.#boxes.filter((each) => gripOn(each, point, near)).sort(smallestFirst)[0];
    return box && { index: this.#boxes.indexOf(box), grip: gripOn(box, point, near) };
  }

  #drag(viewport, start) {
    const [before, { size }, from, held] = [this.#boxes, this, this.#pointOn(viewport, start), this.#gripAt(viewport, start)];
    let isDragged = false;
    const boxesAt = (point) => {
      const to = this.#pointOn(viewport, point);
      const by = { x: to.x - from.x, y: to.y - from.y };
      if (held) return before.with(held.index, dragged(before[held.index], held.grip, by, size));
      const isOnPicture = AXES.every(([at, side]) => Math.max(from[at], to[at]) > 0 && Math.min(from[at], to[at]) < size[side]);
      // A drag that comes back to where it began draws nothing.
      if (!isOnPicture || !hasMoved(start, point) || before.length >= MOST_BOXES) return before;
      return [...before, dragged({ ...from, width: 0, height: 0 }, [1, 1], by, size)];
    };
    // A key, the wheel or another tab may have changed things under the drag.
    const holds = () => this.#isOpen && this.#boxes === before && this.#isOn(viewport);
    this.select(held?.index ?? this.selected);
    return {
      move: (point) => (isDragged ||= hasMoved(start, point)) && holds() && this.#show(boxesAt(point)),
      cancel: () => this.#show(),
      end: (point) => {
        const boxes = holds() && isDragged ? boxesAt(point) : this.#boxes;
        const picked = holds() && !isDragged && this.others.filter((each) => isIn(each, from)).sort(smallestFirst)[0];
        if (boxes !== this.#boxes) this.change(boxes);
        else if (picked) this.dispatchEvent(new CustomEvent("pick", { detail: picked }));
        else this.#show();
      },
    };
  }

  #follow() {
    for (const viewport of this.viewer.viewports) {
      const held = viewport.pointer && this.isDrawing && this.#isOn(viewport) && this.#gripAt(viewport, viewport.pointer);
      if (this.#isOpen) viewport.canvas.style.setProperty("--grip", held ? cursorFor(held.grip) : this.#isOn(viewport) ? "cell" : "crosshair");
    }
    const told = JSON.stringify([this.size, this.isDrawing]);
    if (told === this.#told) return;
    this.#told = told;
    this.#show();
  }

  #show(boxes = this.#boxes) {
    const own = boxes.map((box, index) => ({ ...box, label: this.labelOf(box, index), handles: this.#isOpen && index === this.selected }));
    // At another question, the same digit gives an answer.
    const others = this.others.map(({ digit, label, ...box }) => ({ ...box, label: this.#isOpen ? `${digit}: ${label}` : label }));
    this.viewer.showMarks(this.size ? [...others, ...own].map((box) => this.asMark(box)) : [], this);
    if (boxes === this.#boxes) this.dispatchEvent(new Event("state"));
  }
}
