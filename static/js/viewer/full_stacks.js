// One, two or four stacks side by side, scrolled together where they share a place in the patient.
import { clamp } from "./geometry.js";
import { StackSource } from "./sources.js";

const idOf = ({ evidence, image }) => `${evidence} ${image}`;

export class FullStacks {
  count = 1;
  isLinked = true;
  active = null;
  #all = [];
  // How each series looked when it last left the screen.
  #views = new Map();
  // Viewports that will move to the level of another stack's frame, once both geometries are known.
  #following = new Map();

  // `series` lists the case's stacks, and `newViewport` makes a viewport of an element.
  constructor(grid, { series, loader, newViewport }) {
    Object.assign(this, { grid, series, loader, newViewport });
  }

  get viewports() {
    return this.#all.slice(0, this.count);
  }

  // Without a frame in `view`, it opens at the level that was on screen.
  open(series, view = {}) {
    const leader = this.#place(this.active);
    const showing = [this.active, ...this.viewports].find((each) => each && idOf(each.source) === idOf(series));
    this.active = showing ?? this.active ?? this.#add();
    if (!showing) this.#load(this.active, series, leader);
    this.active.change(view);
    this.arrange(this.count);
    if ("frame" in view) this.scrollTo(this.active, view.frame);
  }

  // Puts a series into the active viewport, even if another one shows it too.
  replace(series) {
    if (idOf(series) !== idOf(this.active.source)) this.#load(this.active, series, this.#place(this.active));
  }

  arrange(count) {
    if (this.#all.indexOf(this.active) >= count) {
      this.#all = [this.active, ...this.#all.filter((each) => each !== this.active)];
      this.grid.prepend(this.active.element);
    }
    const shownBefore = Math.min(this.count, this.#all.length);
    this.count = count;
    for (let index = shownBefore; index < count; index++) {
      const series = this.#nextSeries(this.#all.slice(0, index));
      this.#load(this.#all[index] ?? this.#add(), series, this.#place(this.active));
    }
    for (const [index, { element }] of this.#all.entries()) {
      element.hidden = index >= count;
      element.classList.remove("enlarged");
    }
  }

  scrollTo(viewport, frame) {
    this.active = viewport;
    this.#following.delete(viewport);
    viewport.isBeyond = false;
    viewport.change({ frame: clamp(frame, 0, viewport.source.series.frames - 1) });
    for (const other of this.viewports) if (other !== viewport) this.#following.set(other, this.#place(viewport));
    this.align();
  }

  toggleLink() {
    this.isLinked = !this.isLinked;
    this.scrollTo(this.active, this.active.view.frame);
  }

  align() {
    for (const [viewport, leader] of this.#following) {
      const [own, other] = [viewport.source.geometry, leader.source.geometry];
      if (!own || !other) continue;
      this.#following.delete(viewport);
      viewport.isBeyond = false;
      if (!this.isLinked || !(own === other || own.scrollsWith(other))) continue;
      const { frame, reaches } = own.nearestFrame(other, leader.frame);
      viewport.isBeyond = !reaches;
      if (frame !== viewport.view.frame) viewport.change({ frame });
    }
  }

  // Where the active slice cuts the one in `viewport`.
  referenceLine({ source, view }) {
    return source.geometry?.crossing(view.frame, this.active.source.geometry, this.active.view.frame);
  }

  #place(viewport) {
    return viewport && { source: viewport.source, frame: viewport.view.frame };
  }

  #nextSeries(viewports) {
    const after = this.series.findIndex((each) => each.evidence === this.active.source.evidence) + 1;
    const inTurn = [...this.series.slice(after), ...this.series.slice(0, after), this.active.source.series];
    const uses = (series) => viewports.filter((each) => idOf(each.source) === idOf(series)).length;
    return inTurn.reduce((best, each) => (uses(each) < uses(best) ? each : best));
  }

  #add() {
    const element = Object.assign(document.createElement("figure"), { className: "frame" });
    this.grid.append(element);
    this.#all.push(this.newViewport(element));
    return this.#all.at(-1);
  }

  #load(viewport, series, leader) {
    if (viewport.source) this.#views.set(idOf(viewport.source), viewport.view);
    const view = this.#views.get(idOf(series)) ?? { frame: Math.floor(series.frames / 2) };
    viewport.load(new StackSource(series, this.loader), view);
    if (leader) this.#following.set(viewport, leader);
    this.align();
  }
}
