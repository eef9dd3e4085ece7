// The centre of the room: one pane of images at a time.

const clamp = (value, low, high) => Math.min(high, Math.max(low, value));
const UNTOUCHED = { zoom: 1, x: 0, y: 0, brightness: 1, contrast: 1, inverted: false };

export class Viewer extends EventTarget {
  current = "";
  #views = new Map();

  constructor(root) {
    super();
    this.root = root;
    this.panes = new Map([...root.querySelectorAll(".pane")].map((pane) => [pane.dataset.pane, pane]));
    this.evidence = [...root.querySelectorAll(".strip [data-show]")].map((button) => button.dataset.show);
    this.sequence = this.evidence;
    for (const link of document.querySelectorAll("[data-show]")) {
      link.addEventListener("click", () => {
        this.show(link.dataset.show);
        // Or Enter would press it again, and not submit.
        link.blur();
      });
    }
    for (const frame of root.querySelectorAll(".frame")) this.#watch(frame);
    new ResizeObserver(() => this.#layOut()).observe(root);
    this.show("");
  }

  show(name) {
    this.current = this.panes.has(name) ? name : "";
    for (const [key, pane] of this.panes) pane.hidden = key !== this.current;
    for (const link of document.querySelectorAll("[data-show]")) {
      markCurrent(link, link.dataset.show === this.current);
    }
    this.#layOut();
    this.dispatchEvent(new Event("change"));
  }

  // Makes j and k step through the turns inside `timeline`, or through the evidence without one.
  follow(timeline) {
    const turns = [...(timeline?.querySelectorAll("[data-show]") ?? [])].map((turn) => turn.dataset.show);
    this.sequence = turns.length ? turns : this.evidence;
  }

  step(by) {
    const count = this.sequence.length;
    this.show(this.sequence[(this.sequence.indexOf(this.current) + by + count) % count]);
  }

  handleKey(key) {
    const frames = this.panes.get(this.current).querySelectorAll(".frame");
    if (key === "j" || key === "k") this.step(key === "j" ? 1 : -1);
    else if (key === "i") frames.forEach((frame) => this.#adjust(frame, (view) => ({ inverted: !view.inverted })));
    else if (key === "r") frames.forEach((frame) => this.#adjust(frame, () => UNTOUCHED));
    else return false;
    return true;
  }

  // Chooses the number of columns that makes the images largest.
  #layOut() {
    const grid = this.panes.get(this.current).querySelector(".frames");
    const count = grid.children.length || 1;
    const size = (columns) => Math.min(grid.clientWidth / columns, grid.clientHeight / Math.ceil(count / columns));
    const choices = Array.from({ length: count }, (_, index) => index + 1);
    grid.style.setProperty("--columns", choices.reduce((best, each) => (size(each) > size(best) ? each : best)));
  }

  #adjust(frame, change) {
    const before = this.#views.get(frame) ?? UNTOUCHED;
    const view = { ...before, ...change(before) };
    this.#views.set(frame, view);
    const { style } = frame.querySelector("img");
    style.transform = `translate(${view.x}px, ${view.y}px) scale(${view.zoom})`;
    style.filter = `brightness(${view.brightness}) contrast(${view.contrast}) invert(${Number(view.inverted)})`;
  }

  #watch(frame) {
    frame.addEventListener("contextmenu", (event) => event.preventDefault());
    frame.addEventListener("dblclick", () => frame.classList.toggle("enlarged"));
    frame.addEventListener("pointerdown", (event) => frame.setPointerCapture(event.pointerId));
    frame.addEventListener("pointermove", ({ buttons, shiftKey, pointerId, movementX: dx, movementY: dy }) => {
      if (!frame.hasPointerCapture(pointerId)) return;
      if (buttons !== 1 || shiftKey) this.#adjust(frame, ({ x, y }) => ({ x: x + dx, y: y + dy }));
      else this.#adjust(frame, ({ brightness, contrast }) => ({
        brightness: clamp(brightness - dy / 200, 0.2, 5),
        contrast: clamp(contrast - dx / 200, 0.2, 5),
      }));
    });
    frame.addEventListener("wheel", (event) => {
      event.preventDefault();
      this.#adjust(frame, ({ zoom, x, y }) => {
        const next = clamp(zoom * Math.exp(-event.deltaY / 600), 1, 12);
        const ratio = next === 1 ? 0 : next / zoom;
        return { zoom: next, x: x * ratio, y: y * ratio };
      });
    }, { passive: false });
  }
}

export function markCurrent(element, isCurrent) {
  if (!isCurrent) return element.removeAttribute("aria-current");
  element.setAttribute("aria-current", "true");
  element.scrollIntoView({ block: "nearest", inline: "nearest" });
}
