// The viewer: sheets of the pictures that models are given, and one key away, the full stacks behind them.
// It sends "change" when `current` is set, "view" after it has drawn, "drawn" with a new mark,
// and "layout" with what the reader has chosen of it.
import { markCurrent } from "../current.js";
import { Cine } from "./cine.js";
import { carried } from "./following_marks.js";
import { FullStacks } from "./full_stacks.js";
import { watchGestures } from "./gestures.js";
import { LinkedViews } from "./linked_views.js";
import { Loader } from "./loader.js";
import { MeasurementList } from "./measurement_list.js";
import { Measurements, liesIn } from "./measurements.js";
import { Planes } from "./planes.js";
import { Sheet, layOut } from "./sheets.js";
import { seriesOf } from "./sources.js";
import { Toolbar } from "./toolbar.js";
import { FITTED, UNTOUCHED, Viewport } from "./viewport.js";
import { VolumeTools } from "./volume_tools.js";
import { PRESETS, sameWindow } from "./windowing.js";

// The room's answers have the digits, a to h, n, x, = and the arrows up and down.
const KEYS = new Map(Object.entries({
  j: ["step", 1],
  k: ["step", -1],
  s: ["stack"],
  i: ["invert"],
  r: ["reset"],
  w: ["nextPreset"],
  l: ["toggleTool", "length"],
  q: ["toggleTool", "region"],
  delete: ["removeMeasurement"],
  backspace: ["removeMeasurement"],
  v: ["nextLayout"],
  p: ["nextPlane"],
  t: ["nextSlab"],
  y: ["toggleCrosshair"],
  " ": ["space"],
  "+": ["zoom", 1.25],
  "-": ["zoom", 0.8],
  arrowright: ["scroll", 1],
  arrowleft: ["scroll", -1],
  pagedown: ["scroll", 1],
  pageup: ["scroll", -1],
  end: ["scroll", Infinity],
  home: ["scroll", -Infinity],
}));
const NEXT_LAYOUT = { 1: 2, 2: 4, 3: 4, 4: 1 };
// What each command says of the layout that the reader likes.
const CHOOSES = { stack: ["inStack"], layout: ["inStack", "count"], nextLayout: ["inStack", "count"], link: ["isLinked"] };

export class Viewer extends EventTarget {
  current = "";
  inStack = false;
  #tool = "window";
  #shape = null;
  #drag = null;
  #marks = [];
  #marksByOwner = new Map();
  // The sheet that the stack was opened from.
  #cameFrom = "";
  // Set while the stacks that the reader likes to begin with load behind the key images.
  #awaitsStacks = false;
  #isDue = false;
  // Whoever makes a viewer goes on to fill the page and choose a sheet, and it is drawn once, after that.
  #isNew = true;
  #life = new AbortController();
  #resizes = new ResizeObserver(() => this.#draw());
  #loader = new Loader({ signal: this.#life.signal, onChange: () => this.#redraw() });
  measurements = new Measurements(this.#loader, () => this.#redraw());
  #measurementList;
  #cine = new Cine(() => this.#playOn());
  #linkedViews = new LinkedViews();
  #planes;
  #volumeTools;
  #links;
  #series;
  #sheets;
  #stacks;
  #toolbar;

  constructor(root) {
    super();
    this.root = Object.assign(root, { tabIndex: -1 });
    const strip = [...root.querySelectorAll(".strip [data-show]")];
    this.evidence = strip.map((button) => button.dataset.show);
    this.sequence = this.evidence;
    this.#series = new Map(strip.map(seriesOf).filter(Boolean).map((series) => [series.evidence, series]));
    const parts = { loader: this.#loader, newViewport: (element) => this.#newViewport(element) };
    this.#sheets = new Map([...root.querySelectorAll(".pane")].map((pane) => [pane.dataset.pane, new Sheet(pane, parts)]));
    this.#stacks = new FullStacks(root.querySelector(".full .frames"), { ...parts, series: [...this.#series.values()] });
    this.#planes = new Planes(this.#stacks);
    this.#measurementList = new MeasurementList(root, { measurements: this.measurements, goTo: (each) => this.#goToMeasurement(each) });
    root.classList.toggle("has-stacks", Boolean(root.querySelector("[data-stack]")));
    this.#listen();
    queueMicrotask(() => {
      this.#isNew = false;
      this.#draw();
    });
    this.show("");
  }

  // Shows a sheet, and so leaves the stacks.
  show(name) {
    this.#enter(this.#sheets.has(name) ? name : "", false);
  }

  // Takes on a reader's usual layout. Stacks replace only the sheet of all evidence, and only once they can be drawn.
  adopt({ inStack, count, isLinked }) {
    const [first, many] = [this.#nearSeries ?? this.#series.values().next().value, this.#series.size];
    if (!first || this.inStack) return;
    Object.assign(this.#stacks, { isLinked, count: [4, 2].find((each) => each <= count && many > each / 2) ?? 1 });
    if (!inStack || this.current) return;
    this.#stacks.open(first, { ...this.#viewport?.source.key });
    this.#awaitsStacks = true;
    this.#redraw();
  }

  // Makes j and k step through the turns inside `timeline`, or through the evidence without one.
  follow(timeline) {
    const turns = [...(timeline?.querySelectorAll("[data-show]:not([hidden])") ?? [])].map((turn) => turn.dataset.show);
    this.sequence = turns.length ? turns : this.evidence;
  }

  step(by) {
    const count = this.sequence.length;
    this.#choose(this.sequence[(this.sequence.indexOf(this.current) + by + count) % count]);
  }

  // Returns whether the key was used.
  handleKey(key) {
    const [command, value] = KEYS.get(key.toLowerCase()) ?? [];
    return Boolean(command) && this.#run(command, value);
  }

  // Returns whether the unit has a stack.
  openStack(unitId, { frame, window } = {}) {
    const series = this.#series.get(unitId);
    if (series) this.#open(series, { ...(frame != null && { frame }), ...(window && { window }) });
    return Boolean(series);
  }

  // Null on a sheet without pictures. A key image answers with its stack's hash, frame and window.
  get active() {
    if (!this.#viewport) return null;
    const { source: { evidence, image, isStack, isComputed, key }, view: { frame }, window } = this.#viewport;
    return { evidence, image, frame, window: key?.window ?? window ?? null, isStack: isStack && !isComputed };
  }

  // The reformat or slab in the active pane, once it is on screen, or null.
  get reformat() {
    const { source, view, window, status } = this.#viewport ?? {};
    return source?.isComputed && status === "ready" ? source.describe(view.frame, window) : null;
  }

  // While the shape is "point" or "box", the left button draws it. A `drag`, like those of drags.js, does so its own way.
  draw(shape, drag = null) {
    [this.#shape, this.#drag] = [shape, drag];
    if (shape) this.measurements.chosen = null;
    this.#redraw();
  }

  // They replace those of the same owner.
  showMarks(marks, owner = null) {
    this.#marksByOwner.set(owner, marks.map((mark) => ({ ...mark })));
    this.#marks = [...this.#marksByOwner.values()].flat();
    this.#redraw();
  }

  // Those on screen.
  get viewports() {
    return this.#screen.viewports;
  }

  // Where a unit's own sheet shows the picture with this hash.
  viewportOf(evidence, picture) {
    return this.#sheets.get(evidence)?.viewports.find(({ element }) => element.dataset.picture === picture);
  }

  // Gives one that `viewportOf` found the whole sheet.
  showAlone(viewport) {
    if (!viewport) return;
    const sheet = Object.assign(this.#sheets.get(viewport.source.evidence), { active: viewport });
    for (const { element } of sheet.viewports) element.classList.toggle("enlarged", element === viewport.element);
    this.show(viewport.source.evidence);
  }

  // Prefers a key image of the mark's frame, unless stacks are open. Returns whether its image is here.
  goTo(mark) {
    const shows = (viewport) => viewport.holds(mark) && viewport.view.frame === mark.frame;
    const series = [...this.#series.values()].find((each) => each.image === mark.image && each.evidence === mark.evidence);
    const name = [this.current, mark.evidence].find((each) => this.#sheets.get(each)?.viewports.some(shows));
    if (series && (this.inStack || name === undefined)) this.#open(series, { frame: mark.frame });
    else if (name === undefined) return false;
    else {
      this.show(name);
      this.#screen.active = this.#screen.viewports.find(shows);
      for (const { element } of this.#screen.viewports) element.classList.remove("enlarged");
    }
    this.#viewport.change(FITTED);
    return true;
  }

  // For what has arrived since the last frame.
  catchUp() {
    if (this.#isDue) this.#draw();
  }

  destroy() {
    this.#life.abort();
    this.#cine.pause();
    this.#resizes.disconnect();
  }

  get #screen() {
    return this.inStack ? this.#stacks : this.#sheets.get(this.current);
  }

  get #viewport() {
    return this.#screen.active;
  }

  // The stack that `s` would open.
  get #nearSeries() {
    return this.#viewport?.source.series ?? this.#series.get(this.current);
  }

  get #isHounsfield() {
    return this.#viewport?.source.stack?.manifest?.unit === "HU";
  }

  #commands = {
    step: (by) => this.step(by),
    stack: () => (this.inStack ? this.show(this.#cameFrom) : this.#openBehind()),
    scroll: (by) => this.#scroll(this.#viewport, by),
    zoom: (factor) => this.#viewport?.zoomBy(factor),
    link: () => this.#stacks.toggleLink(),
    tool: (tool) => {
      this.#tool = tool;
      this.#shape = null;
      if (tool === "crosshair") this.#openAny();
    },
    toggleTool: (tool) => this.#commands.tool(this.#tool === tool && !this.#shape ? "window" : tool),
    removeMeasurement: () => this.measurements.removeChosen(this.viewports),
    invert: () => {
      const inverted = !this.#viewport?.view.inverted;
      this.#adjust({ inverted });
    },
    reset: () => this.#adjust(UNTOUCHED),
    preset: (name) => this.#openBehind() && this.#viewport.change({ window: PRESETS.get(name) ?? null }),
    nextPreset: () => {
      if (!this.#isHounsfield) return false;
      const index = [...PRESETS.values()].findIndex((preset) => sameWindow(preset, this.active.window));
      return this.#commands.preset([...PRESETS.keys()][(index + 1) % PRESETS.size]);
    },
    layout: (count) => {
      if (!this.#openAny()) return false;
      return this.#stacks.arrange(Number(count));
    },
    plane: (plane) => this.#openAny() && this.#planes.choose({ plane }),
    nextPlane: () => this.#openAny() && this.#planes.nextPlane(),
    slab: (slab) => this.#openAny() && this.#planes.choose({ slab }),
    nextSlab: () => this.#openAny() && this.#planes.nextSlab(),
    toggleCrosshair: () => this.#series.size > 0 && this.#commands.toggleTool("crosshair"),
    cine: () => (this.#cine.isPlaying ? this.#cine.pause() : this.#openAny() && this.#cine.play()),
    // Space belongs to a control or a long text that has the focus.
    space: () => this.inStack && !document.activeElement.matches("button, summary, input, [tabindex='0']") && this.#commands.cine(),
    speed: (framesASecond) => Object.assign(this.#cine, { framesASecond }),
    nextLayout: () => this.#commands.layout(NEXT_LAYOUT[this.inStack ? this.#stacks.count : 1]),
  };

  #run(command, value) {
    this.#redraw();
    if (this.#commands[command](value) === false) return false;
    const layout = { inStack: this.inStack, count: this.#stacks.count, isLinked: this.#stacks.isLinked };
    const chosen = CHOOSES[command]?.map((name) => [name, layout[name]]);
    if (chosen) this.dispatchEvent(new CustomEvent("layout", { detail: Object.fromEntries(chosen) }));
    return true;
  }

  #goToMeasurement(measurement) {
    const { evidence, image, plane, slab, frame } = measurement;
    this.measurements.chosen = measurement;
    // Among all the evidence, the image would stay a small tile.
    if (!this.current && !this.inStack) this.show(evidence);
    const needsStack = this.#series.get(evidence)?.image === image && (this.inStack || plane !== "acquired" || slab);
    if (!needsStack) return this.goTo(measurement);
    const showing = this.inStack && this.viewports.find(({ source }) => liesIn(measurement, source));
    if (showing) this.#activate(showing);
    else this.openStack(evidence);
    if (liesIn(measurement, this.#viewport.source)) this.#stacks.scrollTo(this.#viewport, frame);
    else this.#planes.choose({ plane, slab, frame });
    return this.#viewport.change(FITTED);
  }

  // The marks that were made on other images of its frame of reference.
  #carriedOnto(viewport) {
    const geometryOf = ({ evidence, image }) => {
      const series = this.#stacks.series.find((each) => each.image === image);
      return series ? this.#loader.stack(series.url).geometry : this.viewportOf(evidence, image)?.source.geometry;
    };
    return this.#marks.filter((mark) => !viewport.holds(mark) && viewport.takes(mark)).map((mark) => carried(mark, geometryOf(mark), viewport.source.geometry)).filter(Boolean);
  }

  // The stacks that must be loaded unseen, which wait for the key images.
  #awaitedStacks() {
    if (!this.#awaitsStacks || this.viewports.some(({ status }) => status === "loading")) return [];
    this.#stacks.align();
    return this.#stacks.viewports;
  }

  // A sheet's pictures change together, and stacks one at a time.
  #adjust(changes) {
    for (const viewport of this.inStack ? [this.#viewport] : this.#screen.viewports) viewport.change(changes);
  }

  // The first step on a key image only opens its stack, at that very frame.
  #scroll(viewport, by) {
    this.#cine.pause();
    if (!this.inStack) {
      this.#screen.active = viewport;
      return this.#openBehind();
    }
    this.#activate(viewport.source.isStack ? viewport : this.#viewport);
    return this.#stacks.scrollTo(this.#viewport, this.#viewport.view.frame + by);
  }

  #playOn() {
    if (!this.inStack) return false;
    const { source, view, status } = this.#viewport;
    return status === "ready" && source.frames > 1 ? this.#stacks.scrollTo(this.#viewport, (view.frame + 1) % source.frames) : null;
  }

  #openAny() {
    return this.#openBehind() || this.openStack([...this.#series.keys()][0]);
  }

  #openBehind() {
    if (this.inStack) return true;
    const { source, view } = this.#viewport ?? {};
    const series = this.#nearSeries;
    if (series && source?.reformat && source.geometry) {
      const [{ plane, slab, window }, through] = [source.reformat, this.#viewport.middle];
      this.#open(series, { window });
      this.#planes.choose({ plane, slab, through });
    } else if (series) this.#open(series, source?.key ? { ...source.key, zoom: view.zoom, centre: view.centre } : {});
    return Boolean(series);
  }

  #open(series, view) {
    if (!this.inStack) this.#cameFrom = this.current;
    this.#stacks.open(series, view);
    this.#enter(this.#nameBeside(series), true);
  }

  // A turn stays current while its stacks are open. Otherwise the active stack's unit is.
  #nameBeside({ evidence }) {
    const name = this.evidence.includes(this.current) && this.#sheets.has(evidence) ? evidence : this.current;
    if (this.#cameFrom) this.#cameFrom = name;
    return name;
  }

  // The reader's own choice of a unit stays among the stacks, if it has one.
  #choose(name) {
    if (!this.inStack || !this.#series.has(name)) return this.show(name);
    this.#stacks.replace(this.#series.get(name));
    this.#cameFrom = name;
    this.#enter(name, true);
  }

  #activate(viewport) {
    if (viewport === this.#viewport || viewport.source.isStack !== this.inStack) return;
    this.#screen.active = viewport;
    if (this.inStack) this.#enter(this.#nameBeside(viewport.source), true);
    this.#redraw();
  }

  #enter(name, inStack) {
    Object.assign(this, { current: name, inStack });
    this.#awaitsStacks = false;
    for (const [key, { element }] of this.#sheets) element.hidden = key !== name;
    this.root.querySelector(".full").hidden = !inStack;
    for (const link of this.#links) markCurrent(link, link.dataset.show === name);
    this.#draw();
    this.dispatchEvent(new Event("change"));
  }

  #redraw() {
    if (this.#isDue) return;
    this.#isDue = true;
    requestAnimationFrame(() => {
      this.#isDue = false;
      this.#draw();
    });
  }

  #draw() {
    if (this.#isNew || this.#life.signal.aborted) return;
    const awaited = this.#awaitedStacks();
    if (awaited.length && awaited.every(({ status }) => status === "ready")) return this.#open(this.#stacks.active.source.series, {});
    this.#measurementList.update();
    if (this.inStack) {
      this.#stacks.align();
      this.#planes.settle();
    } else this.#cine.pause();
    const chosen = this.inStack ? this.#planes.chosen : {};
    this.#stacks.showsCrosshair = this.#tool === "crosshair" || chosen.plane === "three";
    const [{ inStack }, { viewports, grid, active }, stacks] = [this, this.#screen, this.#stacks];
    layOut(grid);
    const wanted = (inStack ? viewports : awaited).map(({ source, view }) => source.wants(view.frame));
    this.#loader.want([...wanted, ...this.measurements.wants(viewports)]);
    // All are measured first, since a measurement after each one's changes would lay the page out again.
    const sizes = viewports.map(({ canvas }) => canvas.getBoundingClientRect());
    if (inStack) this.#linkedViews.follow(viewports, sizes, stacks.isLinked);
    for (const [index, viewport] of viewports.entries()) {
      viewport.measured = this.measurements.on(viewport);
      viewport.draw(sizes[index], this.#marks, { ...(inStack && stacks.guides(viewport)), carried: this.#carriedOnto(viewport) });
      viewport.element.classList.toggle("active", viewport === active && viewports.length > 1);
    }
    this.measurements.settle();
    const tool = this.#shape ?? this.#tool;
    if (this.root.dataset.tool !== tool) this.root.dataset.tool = tool;
    this.#toolbar.update({
      tool,
      inStack,
      hasStack: Boolean(this.#nearSeries),
      count: stacks.count,
      isLinked: stacks.isLinked,
      inverted: active?.view.inverted,
      isHounsfield: this.#isHounsfield,
      window: this.active?.window,
    });
    this.#volumeTools.update({ ...chosen, isPlaying: this.#cine.isPlaying });
    this.dispatchEvent(new Event("view"));
  }

  #listen() {
    const { signal } = this.#life;
    // Left on a button, the focus would make Enter press it again, and not submit.
    const thenLetGo = (action) => (...values) => {
      action(...values);
      this.root.focus({ preventScroll: true });
    };
    const onClick = (element, action) => element.addEventListener("click", thenLetGo(action), { signal });
    this.#links = [...this.root.closest("dialog, main").querySelectorAll("[data-show]")];
    for (const link of this.#links) onClick(link, () => this.#choose(link.dataset.show));
    for (const button of this.root.querySelectorAll("[data-open]")) onClick(button, () => this.openStack(button.dataset.open));
    onClick(this.root.querySelector(".full header button"), () => this.#run("stack"));
    this.#toolbar = new Toolbar(this.root.querySelector(".tools"), thenLetGo((...given) => this.#run(...given)), signal);
    this.#volumeTools = new VolumeTools(this.root.querySelector(".tools"), thenLetGo((...given) => this.#run(...given)), signal);
    // Whoever has begun to work on the key images keeps them.
    this.root.addEventListener("pointerdown", () => (this.#awaitsStacks = false), { signal });
    this.root.addEventListener("pointerdown", () => this.#shape && (this.measurements.chosen = null), { signal });
    this.#resizes.observe(this.root);
  }

  #newViewport(element) {
    const viewport = new Viewport(element, this.root.querySelector("template"), () => this.#redraw());
    watchGestures(viewport, {
      tool: () => this.#shape ?? this.#tool,
      drag: (tool) => (tool === this.#shape ? this.#drag : this.measurements.dragWith(tool)),
      activate: (chosen) => this.#activate(chosen),
      hover: (chosen) => this.inStack || this.#activate(chosen),
      scroll: (chosen, by) => this.#scroll(chosen, by),
      pointAt: (chosen, point) => chosen.source.isStack && this.#stacks.pointAt(chosen, point),
      drawn: (detail) => this.dispatchEvent(new CustomEvent("drawn", { detail })),
      enlarge: () => {
        if (!this.#shape) element.classList.toggle("enlarged");
        this.#redraw();
      },
      retry: () => {
        for (const { source } of this.#screen.viewports) source.retry?.();
        this.#loader.retry();
        this.root.focus({ preventScroll: true });
      },
    }, this.#life.signal);
    return viewport;
  }
}
