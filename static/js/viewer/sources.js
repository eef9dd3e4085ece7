// What a viewport can show: a stack, or a picture, which may be a key image of a stack.
import { drawable } from "../pictures.js";
import { Geometry } from "./geometry.js";
import { WHOLE_BYTE, paint, sameWindow, shortNumber } from "./windowing.js";

// Reads what _series.html writes.
export function seriesOf({ dataset: { evidence, title, stack, stackUrl, frames, partner } }) {
  return stack ? { evidence, title, image: stack, url: stackUrl, frames: Number(frames), partner } : null;
}

// An image at its own size, painted again only when its values or its window change.
class Bitmap {
  #canvas = document.createElement("canvas");
  #imageData = null;
  #painted = [];

  of(pixels, window, inverted) {
    const wanted = [pixels.values, window.level, window.width, inverted];
    if (wanted.every((each, index) => each === this.#painted[index])) return this.#canvas;
    if (!this.#imageData) {
      Object.assign(this.#canvas, { width: pixels.columns, height: pixels.rows });
      this.#imageData = new ImageData(pixels.columns, pixels.rows);
    }
    paint(this.#imageData, pixels, window, inverted);
    this.#canvas.getContext("2d").putImageData(this.#imageData, 0, 0);
    this.#painted = wanted;
    return this.#canvas;
  }
}

function channelsAt({ values, channels, columns }, { x, y }) {
  const at = (Math.floor(y) * columns + Math.floor(x)) * channels;
  return [...values.subarray(at, at + Math.min(channels, 3))];
}

export class StackSource {
  isStack = true;
  plane = "acquired";
  slab = null;
  #bitmap = new Bitmap();

  constructor(series, loader) {
    const { evidence, title, image, frames } = series;
    Object.assign(this, { series, evidence, title, image, frames, stack: loader.stack(series.url) });
  }

  get geometry() {
    return this.stack.geometry;
  }

  get window() {
    return this.stack.manifest?.window;
  }

  // What the loader must fetch to show a frame.
  wants(frame) {
    return { stack: this.stack, frame };
  }

  status(frame) {
    if (this.stack.values.has(frame)) return "ready";
    return this.stack.failed || this.stack.failures.get(frame) ? "failed" : "loading";
  }

  bitmap({ frame, window, inverted }) {
    if (this.status(frame) !== "ready") return null;
    return this.#bitmap.of(this.pixels(frame), window, inverted !== this.stack.manifest.inverted);
  }

  describeValue(frame, point) {
    const pixels = this.pixels(frame);
    const values = channelsAt(pixels, point).map((stored) => shortNumber(stored * pixels.slope + pixels.intercept));
    if (values[0] === "NaN") return "Not scanned";
    return values.length > 1 ? `RGB ${values.join(" ")}` : `${values[0]} ${this.stack.manifest.unit}`.trim();
  }

  pixels(frame) {
    const { manifest, values, channels } = this.stack;
    const { slope, intercept } = manifest.frames[frame];
    return { values: values.get(frame), channels, slope, intercept, curve: manifest.curve, columns: manifest.columns, rows: manifest.rows };
  }
}

// Of a picture that was taken from a reformat, from its record.
function reformatOf({ origin, pixel_size: side, plane, slab: thickness, projection, window, ...rest }, url) {
  const geometry = new Geometry({ ...rest, pixel_size: [side, side], calibrated: true, frames: [{ position: origin }], thickness }, url);
  return { geometry, plane, window, slab: thickness ? { mode: projection.slice(0, 3), thickness } : null };
}

// A key image takes its stack's geometry, so that lengths and marks on it are in the stack's own pixels.
export class PictureSource {
  isStack = false;
  window = WHOLE_BYTE;
  #bitmap = new Bitmap();
  #decoded = null;

  constructor(figure, loader) {
    const { evidence, title, picture, frame, level, width, reformat } = figure.dataset;
    const pictures = [...figure.parentNode.querySelectorAll(".frame")].filter((each) => each.dataset.evidence === evidence);
    this.name = pictures.length > 1 ? `${title}, image ${pictures.indexOf(figure) + 1}` : title;
    this.reformat = reformat ? reformatOf(JSON.parse(reformat), figure.dataset.stackUrl) : null;
    Object.assign(this, { evidence, title, picture, img: figure.querySelector("img"), series: seriesOf(figure) });
    this.key = this.series && frame ? { frame: Number(frame), window: { level: Number(level), width: Number(width) } } : null;
    this.stack = this.series && loader.stack(this.series.url);
    this.frames = this.series?.frames ?? 1;
    this.image = this.key ? this.series.image : picture;
  }

  get geometry() {
    const found = drawable(this.img);
    return found && (this.reformat?.geometry || (this.key && this.stack.geometry) || new Geometry({ columns: found.columns, rows: found.rows }));
  }

  status() {
    if (!drawable(this.img)) return this.img.src && this.img.complete ? "failed" : "loading";
    if (this.key && this.stack.failed) return "failed";
    return this.key && !this.stack.manifest ? "loading" : "ready";
  }

  retry() {
    if (this.img.src && this.img.complete && !this.img.naturalWidth) this.img.setAttribute("src", this.img.getAttribute("src"));
  }

  bitmap({ window, inverted }) {
    if (!this.geometry) return null;
    return sameWindow(window, WHOLE_BYTE) && !inverted ? drawable(this.img).picture : this.#bitmap.of(this.pixels(), window, inverted);
  }

  describeValue(_frame, { x, y }) {
    const [pixels, { columns, rows }] = [this.pixels(), this.geometry];
    const values = channelsAt(pixels, { x: (x * pixels.columns) / columns, y: (y * pixels.rows) / rows });
    return new Set(values).size > 1 ? `RGB ${values.join(" ")}` : `Grey ${values[0]}`;
  }

  pixels() {
    if (!this.#decoded) {
      const { picture, columns, rows } = drawable(this.img);
      const canvas = Object.assign(document.createElement("canvas"), { width: columns, height: rows });
      const context = canvas.getContext("2d", { alpha: false, willReadFrequently: true });
      context.drawImage(picture, 0, 0);
      const values = context.getImageData(0, 0, columns, rows).data;
      this.#decoded = { values, channels: 4, slope: 1, intercept: 0, columns, rows };
    }
    return this.#decoded;
  }
}
