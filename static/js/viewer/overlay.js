// Lines drawn over an image. Each has a dark edge, so that it shows on bone as well as on air.

const TONES = [
  { colour: "#ffd24d", dash: [] },
  { colour: "#5cd6ff", dash: [7, 4] },
  { colour: "#ff8ad8", dash: [2, 3] },
  { colour: "#8cf08c", dash: [9, 3, 2, 3] },
];
const RULER = { colour: "#8cf08c", dash: [] };
const REFERENCE = { colour: "#6cb6ff", dash: [4, 4] };
const CROSSHAIR = { colour: "#6cb6ff", dash: [], gap: 12 };
const RING_RADIUS = 9;
// Of one's own mark that was made on another image.
const BORROWED_DASH = [3, 3];
// Handles would hide the lesion in a box with a shorter side.
const LEAST_FOR_HANDLES = 20;
const LINE_HEIGHT = 15;

export const toneOf = ({ tone = 0 }) => TONES[tone % TONES.length];
// The first is one's own.
export const readerTone = (number) => 1 + ((number - 1) % (TONES.length - 1));

export class Overlay {
  #labels = [];

  // `toScreen` turns a point of the image into one of the canvas, which measures `width` by `height`.
  constructor(context, toScreen, { width, height }) {
    Object.assign(this, { context, toScreen, width, height });
  }

  mark(mark) {
    const from = this.toScreen(mark);
    const to = this.toScreen({ x: mark.x + mark.width, y: mark.y + mark.height });
    const path = new Path2D();
    // A ring leaves the lesion itself in view.
    const margin = mark.width || mark.height ? 0 : RING_RADIUS;
    if (margin) path.arc(from.x, from.y, margin, 0, 2 * Math.PI);
    else if (mark.outline) for (const { x, y } of [...mark.outline, mark.outline[0]].map(this.toScreen)) path.lineTo(x, y);
    else path.rect(from.x, from.y, to.x - from.x, to.y - from.y);
    if (mark.handles && Math.min(to.x - from.x, to.y - from.y) >= LEAST_FOR_HANDLES) path.addPath(this.#handles(from, to));
    this.#stroke(path, { ...toneOf(mark), ...(mark.isBorrowed && !mark.tone && { dash: BORROWED_DASH }) });
    // One's own number belongs to another question's list, and the corner says which.
    if (mark.label && !(mark.isBorrowed && mark.drawnOn && !mark.tone)) this.#label(mark.label, { x: to.x + margin, y: from.y }, toneOf(mark));
  }

  // At the corners, and in the middle of each side.
  #handles(from, to) {
    const path = new Path2D();
    for (const across of [0, 0.5, 1]) {
      for (const down of across === 0.5 ? [0, 1] : [0, 0.5, 1]) path.rect(from.x + across * (to.x - from.x) - 2, from.y + down * (to.y - from.y) - 2, 4, 4);
    }
    return path;
  }

  measurement({ is_region: isRegion, ends, lines, isChosen, reader }) {
    const [from, to] = ends.map(this.toScreen);
    const tone = reader ? TONES[readerTone(reader)] : RULER;
    const path = isRegion ? this.#ellipse(from, to) : this.#ruler(from, to);
    const handles = isRegion ? [from, to, { x: from.x, y: to.y }, { x: to.x, y: from.y }] : [from, to];
    for (const { x, y } of isChosen && !reader ? handles : []) path.rect(x - 2, y - 2, 4, 4);
    this.#stroke(path, tone);
    const right = from.x > to.x ? from : to;
    const anchor = isRegion ? { x: right.x, y: Math.min(from.y, to.y) + LINE_HEIGHT / 2 } : right;
    const texts = reader ? [`Reader ${reader}`, ...lines] : lines;
    // Near the bottom, its lines move up together.
    const top = anchor.y < this.height ? Math.min(anchor.y, this.height - LINE_HEIGHT * (texts.length - 0.5)) : anchor.y;
    for (const [index, text] of texts.entries()) this.#label(text, { x: anchor.x, y: Math.round(Math.max(top, LINE_HEIGHT / 2)) + index * LINE_HEIGHT }, tone);
  }

  #ellipse(from, to) {
    const path = new Path2D();
    path.ellipse((from.x + to.x) / 2, (from.y + to.y) / 2, Math.abs(to.x - from.x) / 2, Math.abs(to.y - from.y) / 2, 0, 0, 2 * Math.PI);
    return path;
  }

  #ruler(from, to) {
    const path = this.#line(from, to);
    const angle = Math.atan2(to.y - from.y, to.x - from.x);
    const [dx, dy] = [-4 * Math.sin(angle), 4 * Math.cos(angle)];
    for (const { x, y } of [from, to]) path.addPath(this.#line({ x: x - dx, y: y - dy }, { x: x + dx, y: y + dy }));
    return path;
  }

  referenceLine(ends) {
    this.#stroke(this.#line(...ends.map(this.toScreen)), REFERENCE);
  }

  // Open in the middle, where the lesion is.
  crosshair(point) {
    const { x, y } = this.toScreen(point);
    const path = new Path2D();
    for (const [dx, dy] of [[1, 0], [-1, 0], [0, 1], [0, -1]]) {
      path.addPath(this.#line(...[CROSSHAIR.gap, this.width + this.height].map((reach) => ({ x: x + dx * reach, y: y + dy * reach }))));
    }
    this.#stroke(path, CROSSHAIR);
  }

  #line(from, to) {
    const path = new Path2D();
    path.moveTo(from.x, from.y);
    path.lineTo(to.x, to.y);
    return path;
  }

  #stroke(path, { colour, dash }) {
    this.context.setLineDash(dash);
    Object.assign(this.context, { strokeStyle: "#000a", lineWidth: 3.5 }).stroke(path);
    Object.assign(this.context, { strokeStyle: colour, lineWidth: 1.5 }).stroke(path);
  }

  #label(text, anchor, { colour }) {
    if (anchor.x < 0 || anchor.y > this.height) return;
    const context = Object.assign(this.context, { font: "600 12px Inter, system-ui, sans-serif", textBaseline: "middle" });
    const width = context.measureText(text).width;
    const box = { x: Math.min(anchor.x + 6, this.width - width - 2), y: Math.max(anchor.y, LINE_HEIGHT / 2), width };
    // Readers who agree mark the same spot.
    const covers = (other) => Math.abs(other.y - box.y) < LINE_HEIGHT && other.x < box.x + width && box.x < other.x + other.width;
    while (this.#labels.some(covers)) box.y += LINE_HEIGHT;
    this.#labels.push(box);
    context.setLineDash([]);
    Object.assign(context, { strokeStyle: "#000", lineWidth: 3, lineJoin: "round" }).strokeText(text, box.x, box.y);
    Object.assign(context, { fillStyle: colour }).fillText(text, box.x, box.y);
  }
}
