// One, two or four stacks side by side, scrolled together where they share a place in the patient.
import { clamp } from "./geometry.js";
import { StackSource } from "./sources.js";

const idOf = ({ evidence, image }) => `${evidence} ${image}`;

export class FullStacks {
  count = 1;
  isLinked = true;
  active = null;
  // The point of the patient that planes were last turned about, or that the crosshair was put on.
  pivot = null;
  showsCrosshair = false;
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
    viewport.change({ frame: clamp(frame, 0, viewport.source.frames - 1) });
    if (this.#hasPivot(viewport)) this.pivot.point = this.#pivotOn(viewport);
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
      if (!this.isLinked) continue;
      if (own !== other && this.showsCrosshair && own.sharesSpaceWith(other) && this.#hasPivot(viewport)) this.#go(viewport, own.frameAt(this.pivot.point));
      else if (own === other || own.scrollsWith(other)) this.#go(viewport, own.nearestFrame(other, leader.frame));
    }
  }

  // Moves every pane in the frame of reference to a point of `viewport`'s canvas.
  pointAt(viewport, onCanvas) {
    const { source: { geometry }, view: { frame } } = viewport;
    if (!geometry?.space) return geometry && viewport.say("No crosshair: its files give no position or scale");
    const point = geometry.inPatient(frame, geometry.nearestInside(viewport.toImage(onCanvas)));
    this.pivot = { space: geometry.space, point };
    for (const other of this.viewports.filter((each) => each !== viewport && this.#hasPivot(each))) {
      this.#go(other, other.source.geometry.frameAt(point));
      other.reveal(other.source.geometry.inImage(other.view.frame, point));
    }
    viewport.redraw();
  }

  // Chooses the point on `viewport`'s slice that another plane will pass through, unless one is given.
  turnAbout(viewport, point) {
    const isKept = this.#hasPivot(viewport) && (this.showsCrosshair || viewport.view.zoom <= 1);
    this.pivot = { space: viewport.source.geometry.space, point: point ?? (isKept ? this.#pivotOn(viewport) : viewport.middle) };
    return this.pivot.point;
  }

  // Shows another source in a viewport, as it last looked but for `changes`.
  put(viewport, source, changes) {
    if (viewport.source) this.#views.set(idOf(viewport.source), viewport.view);
    this.#following.delete(viewport);
    viewport.load(source, { frame: Math.floor(source.frames / 2), ...this.#views.get(idOf(source)), ...changes });
  }

  // What other panes add to this one: where the active slice cuts it, and the crosshair.
  guides(viewport) {
    const { source: { geometry }, view: { frame } } = viewport;
    if (!geometry?.space) return {};
    return {
      reference: geometry.crossing(frame, this.active.source.geometry, this.active.view.frame),
      crosshair: this.showsCrosshair && this.#hasPivot(viewport) && geometry.inImage(frame, this.pivot.point),
    };
  }

  #hasPivot({ source }) {
    return Boolean(this.pivot) && this.pivot.space === source.geometry?.space;
  }

  // It stays where it is for as long as this is its nearest slice, so that turning planes does not make it wander.
  #pivotOn({ source: { geometry }, view: { frame } }) {
    const { point } = this.pivot;
    const nearest = geometry.frameAt(point);
    return nearest.frame === frame && nearest.reaches ? point : geometry.inPatient(frame, geometry.inImage(frame, point));
  }

  #go(viewport, { frame, reaches }) {
    viewport.isBeyond = !reaches;
    if (frame !== viewport.view.frame) viewport.change({ frame });
  }

  #place(viewport) {
    return viewport && { source: viewport.source, frame: viewport.view.frame };
  }

  #nextSeries(viewports) {
    const after = this.series.findIndex((each) => each.evidence === this.active.source.evidence) + 1;
    // The right of each row compares with its left: before and after contrast, DWI and ADC, or now and before.
    const partner = this.series.filter((each) => viewports.length % 2 && each.evidence === viewports.at(-1).source.series.partner);
    const inTurn = [...partner, ...this.series.slice(after), ...this.series.slice(0, after), this.active.source.series];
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
    this.put(viewport, new StackSource(series, this.loader));
    if (leader) this.#following.set(viewport, leader);
    this.align();
  }
}
