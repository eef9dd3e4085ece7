// The plane and the slab of each pane. A choice waits for the stack's manifest, and for the code that reformats.
import { StackSource } from "./sources.js";
import { FITTED } from "./viewport.js";

const THREE = ["axial", "coronal", "sagittal"];
const PLANES = ["acquired", ...THREE, "three"];
const NEXT_MODE = { none: "max", max: "min" };

export class Planes {
  #code = null;
  #isAsked = false;
  #wanted = null;
  #thickness = 10;

  constructor(stacks) {
    this.stacks = stacks;
  }

  get chosen() {
    const { active, count, viewports } = this.stacks;
    const isThree = count === THREE.length && viewports.every(({ source }, index) => source.plane === THREE[index] && source.stack === active.source.stack);
    return this.#wanted ?? { plane: isThree ? "three" : active.source.plane, slab: active.source.slab };
  }

  choose(changes) {
    this.#wanted = { ...this.chosen, ...changes, source: this.stacks.active.source };
    this.#thickness = this.#wanted.slab?.thickness ?? this.#thickness;
    this.settle();
  }

  nextPlane() {
    this.choose({ plane: PLANES[(PLANES.indexOf(this.chosen.plane) + 1) % PLANES.length] });
  }

  nextSlab() {
    const mode = NEXT_MODE[this.chosen.slab?.mode ?? "none"];
    this.choose({ slab: mode ? { mode, thickness: this.#thickness } : null });
  }

  settle() {
    const { active } = this.stacks;
    if (!this.#isAsked) this.#fetchCode();
    if (this.#wanted?.source !== active.source) this.#wanted = null;
    if (!this.#wanted || !active.source.geometry || this.#code === null) return;
    const { plane, slab, frame, through } = this.#wanted;
    this.#wanted = null;
    const refusal = this.#code ? this.#code.volumeOf(active.source.stack).refusal : "a script did not load. Reload the page";
    if (refusal) active.say(`No reformat or slab: ${refusal}`);
    else if (plane === "three") this.#showThree(slab);
    else {
      if (this.chosen.plane === "three") this.stacks.arrange(1);
      this.#show(active, active, { plane, slab }, this.stacks.turnAbout(active, through));
      const wanted = through ? active.source.geometry.frameAt(through).frame : frame;
      if (wanted !== undefined) this.stacks.scrollTo(active, wanted);
    }
  }

  async #fetchCode() {
    this.#isAsked = true;
    this.#code = await import("./reformats.js").catch(() => false);
    this.stacks.active.redraw();
  }

  #showThree(slab) {
    const { stacks } = this;
    const [like, point] = [{ ...stacks.active }, stacks.turnAbout(stacks.active)];
    stacks.arrange(THREE.length);
    for (const [index, viewport] of stacks.viewports.entries()) this.#show(viewport, like, { plane: THREE[index], slab }, point);
  }

  // Shows the stack of `like`, with its window, on the plane through `point`.
  #show(viewport, like, { plane, slab }, point) {
    const { source: { series, stack }, view: { window, inverted } } = like;
    const { loader } = this.stacks;
    const source = plane === "acquired" && !slab ? new StackSource(series, loader) : new this.#code.ReformatSource(series, loader, { plane, slab });
    const isSamePlane = viewport.source.stack === stack && viewport.source.plane === plane;
    const view = isSamePlane ? viewport.view : { ...FITTED, frame: source.geometry.frameAt(point).frame };
    this.stacks.put(viewport, source, { ...view, window, inverted });
  }
}
