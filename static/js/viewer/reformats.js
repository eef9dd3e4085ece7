// A stack shown in another plane, or as a thick slab. Loaded once a stack is open.
import { ReformattedSlabs, acquiredSlab } from "./slabs.js";
import { StackSource } from "./sources.js";
import { Volume } from "./volume.js";
import { paint } from "./windowing.js";

const SLABS = { max: "MIP", min: "MinIP" };
const volumes = new WeakMap();

export function volumeOf(stack) {
  if (!volumes.has(stack)) volumes.set(stack, new Volume(stack));
  return volumes.get(stack);
}

export class ReformatSource extends StackSource {
  isComputed = true;
  #geometry;
  #valuesOf;
  #last = {};

  // The stack's manifest has arrived. The plane "acquired" needs a slab.
  constructor(series, loader, { plane, slab }) {
    super(series, loader);
    const volume = volumeOf(this.stack);
    const isAcquired = plane === "acquired";
    const geometry = (this.#geometry = isAcquired ? this.stack.geometry : volume.geometryOf(plane));
    const slabs = slab && !isAcquired && new ReformattedSlabs(volume, geometry, slab);
    if (isAcquired) this.#valuesOf = (frame) => acquiredSlab(volume, frame, slab);
    else this.#valuesOf = (frame) => (slabs ? slabs.at(frame) : volume.sample(geometry, frame));
    const made = [!isAcquired && `${plane[0].toUpperCase()}${plane.slice(1)} reformat`, slab && `${SLABS[slab.mode]} ${slab.thickness} mm`];
    Object.assign(this, { plane, slab, made: made.filter(Boolean).join(" · "), frames: geometry.positions.length });
    // Its pixels are not the stack's, so nothing that is placed in those may take it for the stack.
    if (!isAcquired) this.image = `${series.image} ${plane}`;
  }

  get geometry() {
    return this.#geometry;
  }

  wants() {
    return { stack: this.stack, frame: Math.floor(this.series.frames / 2), isWhole: true };
  }

  status() {
    const { values, failures } = this.stack;
    if (values.size === this.series.frames) return "ready";
    return [...failures.keys()].some((frame) => !values.has(frame)) ? "failed" : "loading";
  }

  pixels(frame) {
    const { channels, manifest: { curve } } = this.stack;
    if (frame !== this.#last.frame) {
      const values = this.#valuesOf(frame);
      this.#last = { frame, values: channels > 1 ? new Uint8ClampedArray(values) : values };
    }
    return { values: this.#last.values, channels, slope: 1, intercept: 0, curve, columns: this.geometry.columns, rows: this.geometry.rows };
  }

  // What `viewer.reformat` gives.
  describe(frame, window) {
    const { evidence, series: { image }, plane, slab, frames, geometry: { positions, across, down, pixelSize, columns, rows } } = this;
    const canvas = () => {
      const [made, imageData] = [Object.assign(document.createElement("canvas"), { width: columns, height: rows }), new ImageData(columns, rows)];
      paint(imageData, this.pixels(frame), window, this.stack.manifest.inverted);
      made.getContext("2d").putImageData(imageData, 0, 0);
      return made;
    };
    const geometry = { origin: positions[frame], across, down, pixelSize, columns, rows };
    return { evidence, image, plane, slab, frame, frames, window, geometry, values: () => this.pixels(frame).values, canvas };
  }
}
