// One canvas, showing one source. Whoever changes its view asks the viewer to draw it.
import { marksOn } from "./following_marks.js";
import { clamp } from "./geometry.js";
import { Overlay } from "./overlay.js";
import { Readouts } from "./readouts.js";

// `centre` is the point of the image, as shares of its sides, that lies in the middle of the canvas.
export const FITTED = { zoom: 1, centre: { x: 0.5, y: 0.5 } };
// Without a window of its own, a view has its source's.
export const UNTOUCHED = { ...FITTED, window: null, inverted: false };
const ZOOMS = [0.5, 32];
let moves = 0;

export class Viewport {
  source = null;
  view = null;
  // Where the mouse is on the canvas, and the mark that it is drawing.
  pointer = null;
  sketch = null;
  // The lengths and regions on its frame, each with its lines of text.
  measured = [];
  // Set while linked scrolling has gone past this stack's end.
  isBeyond = false;
  // Why the last thing asked of it was not done.
  notice = "";
  // Of linked viewports, the one that was zoomed or panned last leads.
  movedAt = 0;
  #drawn = [];

  constructor(element, template, redraw) {
    element.append(template.content.cloneNode(true));
    Object.assign(this, { element, redraw, canvas: element.querySelector("canvas"), readouts: new Readouts(element) });
    this.context = this.canvas.getContext("2d", { alpha: false });
  }

  load(source, view) {
    Object.assign(this, { source, view: { ...UNTOUCHED, ...view }, isBeyond: false, notice: "", movedAt: 0 });
    this.canvas.ariaLabel = source.title;
    this.redraw();
  }

  change(changes) {
    this.view = { ...this.view, ...changes };
    this.notice = "";
    if ("zoom" in changes || "centre" in changes) this.movedAt = ++moves;
    this.redraw();
  }

  say(notice) {
    Object.assign(this, { notice }).redraw();
  }

  get isReformat() {
    return this.source.isStack && this.source.plane !== "acquired";
  }

  // The point of the patient in the middle of the canvas.
  get middle() {
    const [{ geometry }, { frame, centre }] = [this.source, this.view];
    return geometry.inPatient(frame, { x: centre.x * geometry.columns, y: centre.y * geometry.rows });
  }

  // Pans to a point of the image that zooming has left off the canvas.
  reveal({ x, y }) {
    const room = this.canvas.getBoundingClientRect();
    const [from, to] = [this.toImage({ x: 0, y: 0 }), this.toImage({ x: room.width, y: room.height })];
    const { geometry } = this.source;
    if (!room.width || !geometry.contains({ x, y }) || (x >= from.x && x <= to.x && y >= from.y && y <= to.y)) return;
    this.view = { ...this.view, centre: { x: x / geometry.columns, y: y / geometry.rows } };
  }

  // Pixels of the screen to a millimetre, without zoom.
  fittedScale(room) {
    const { columns, rows, pixelSize: [pixelWidth, pixelHeight] } = this.source.geometry;
    return Math.min(room.width / (columns * pixelWidth), room.height / (rows * pixelHeight));
  }

  get status() {
    return this.source.status(this.view.frame);
  }

  get window() {
    return this.view.window ?? this.source.window;
  }

  get cursor() {
    return this.pointer && this.source.geometry && this.toImage(this.pointer);
  }

  holds({ evidence, image }) {
    return image === this.source.image && (!evidence || evidence === this.source.evidence);
  }

  takes(mark) {
    if (mark.stays) return this.holds(mark);
    // The readers' boxes of every question at once would bury the image that is being ruled on.
    return this.source.isStack || !(mark.isAside && mark.tone) || !this.#borrows(mark);
  }

  toImage({ x, y }) {
    const { left, top, scaleX, scaleY } = this.#placement();
    return { x: (x - left) / scaleX, y: (y - top) / scaleY };
  }

  panBy(dx, dy) {
    if (!this.source.geometry) return;
    const [{ width, height }, { x, y }] = [this.#placement(), this.view.centre];
    this.change({ centre: { x: clamp(x - dx / width, 0, 1), y: clamp(y - dy / height, 0, 1) } });
  }

  // What lies under `fixed` stays there.
  zoomBy(factor, fixed) {
    if (!this.source.geometry) return;
    const point = fixed && this.toImage(fixed);
    this.change({ zoom: clamp(this.view.zoom * factor, ...ZOOMS) });
    if (!fixed) return;
    const { left, top, scaleX, scaleY } = this.#placement();
    this.panBy(fixed.x - left - point.x * scaleX, fixed.y - top - point.y * scaleY);
  }

  // Pixels and words change together, so a number never stands over another slice.
  draw({ width, height }, allMarks, { reference, crosshair, carried }) {
    const state = [this.source, this.view, this.status, this.source.geometry?.columns, this.sketch, allMarks];
    state.push(width, height, devicePixelRatio, JSON.stringify([reference, crosshair, this.measured]), carried.length);
    const marks = [...allMarks.filter((mark) => this.holds(mark) && this.takes(mark)), ...carried].map((mark) => ({ ...mark, isBorrowed: this.#borrows(mark) }));
    if (width && height && state.some((each, index) => each !== this.#drawn[index])) {
      this.#drawn = state;
      this.#paint({ width, height }, marks, reference, crosshair);
    }
    this.readouts.update(this, marks);
  }

  // Two key images of one stack are two questions, so a box on one must not pass for an answer on the other.
  #borrows(mark) {
    const { isStack, evidence, series, image, picture } = this.source;
    if (!mark.picture) return mark.image !== (isStack ? series.image : image);
    return isStack ? mark.isAside || mark.evidence !== evidence : mark.picture !== picture;
  }

  #paint(size, marks, reference, crosshair) {
    const { canvas, context, source, view } = this;
    const [width, height] = [size.width, size.height].map((side) => Math.round(side * devicePixelRatio));
    if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
    context.setTransform(width / size.width, 0, 0, height / size.height, 0, 0);
    context.clearRect(0, 0, size.width, size.height);
    const bitmap = source.bitmap({ ...view, window: this.window });
    if (!bitmap) return;
    const place = this.#placement(size);
    // Bilinear is quick, but skips pixels when it shrinks an image much.
    context.imageSmoothingQuality = place.width * devicePixelRatio < bitmap.width / 2 ? "high" : "low";
    context.drawImage(bitmap, place.left, place.top, place.width, place.height);
    if (this.status !== "ready") return;

    const toScreen = ({ x, y }) => ({ x: place.left + x * place.scaleX, y: place.top + y * place.scaleY });
    const overlay = new Overlay(context, toScreen, size);
    if (crosshair) overlay.crosshair(crosshair);
    else if (reference) overlay.referenceLine(reference);
    for (const each of this.measured) overlay.measurement(each);
    for (const mark of marksOn(source, view.frame, marks)) overlay.mark({ ...mark, handles: mark.handles && !mark.isBorrowed });
    if (this.sketch) overlay.mark(this.sketch);
  }

  #placement(room = this.canvas.getBoundingClientRect()) {
    const { columns, rows, pixelSize: [pixelWidth, pixelHeight] } = this.source.geometry;
    const { zoom, centre } = this.view;
    const scale = zoom * this.fittedScale(room);
    const [scaleX, scaleY] = [scale * pixelWidth, scale * pixelHeight];
    const [width, height] = [columns * scaleX, rows * scaleY];
    return { scaleX, scaleY, width, height, left: room.width / 2 - centre.x * width, top: room.height / 2 - centre.y * height };
  }
}
