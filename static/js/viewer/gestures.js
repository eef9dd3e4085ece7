// The mouse, the wheel and fingers on one viewport, by the conventions of a PACS.
import { DRAGS } from "./drags.js";

const TOOL_OF_BUTTON = { 1: "pan", 2: "zoom" };
const WHEEL = { notch: 120, pixelsPerSlice: 30, pixelsPerLine: 40, pauseMs: 150 };

// A mouse sends one large step for each notch, and a trackpad a stream of small ones.
class WheelSlices {
  #pixels = 0;
  #last = { at: -Infinity, direction: 0 };

  count(pixels, at) {
    const direction = Math.sign(pixels);
    const isFresh = at - this.#last.at > WHEEL.pauseMs;
    this.#pixels = direction === this.#last.direction ? this.#pixels + pixels : pixels;
    this.#last = { at, direction };
    if (!isFresh && Math.abs(this.#pixels) < WHEEL.pixelsPerSlice) return 0;
    this.#pixels = 0;
    return direction * Math.max(1, Math.round(Math.abs(pixels) / WHEEL.notch));
  }
}

// One for all viewports, since a turn of the wheel may begin on a key image and go on in its stack.
const wheel = new WheelSlices();

export function watchGestures(viewport, host, signal) {
  const { element, canvas } = viewport;
  const on = (target, type, listener) => target.addEventListener(type, listener, { signal, passive: false });
  const pointOf = ({ clientX, clientY }) => {
    const { left, top } = canvas.getBoundingClientRect();
    return { x: clientX - left, y: clientY - top };
  };
  const held = new Map();
  let drag = null;

  const pinch = (before, [a, b]) => {
    const middle = ([p, q]) => ({ x: (p.x + q.x) / 2, y: (p.y + q.y) / 2 });
    const span = ([p, q]) => Math.hypot(p.x - q.x, p.y - q.y) || 1;
    const [from, to] = [middle(before), middle([a, b])];
    viewport.zoomBy(span([a, b]) / span(before), from);
    viewport.panBy(to.x - from.x, to.y - from.y);
  };

  on(canvas, "pointerdown", (event) => {
    canvas.setPointerCapture(event.pointerId);
    host.activate(viewport);
    held.set(event.pointerId, pointOf(event));
    drag?.cancel?.();
    const tool = TOOL_OF_BUTTON[event.button] ?? (event.shiftKey ? "pan" : host.tool());
    drag = held.size === 1 ? (host.drag(tool) ?? DRAGS[tool])(viewport, pointOf(event), host) : null;
  });
  on(canvas, "pointermove", (event) => {
    viewport.pointer = pointOf(event);
    viewport.redraw();
    if (!held.has(event.pointerId)) return host.hover(viewport);
    const before = [...held.values()];
    held.set(event.pointerId, viewport.pointer);
    if (held.size === 2) pinch(before, [...held.values()]);
    else drag?.move(viewport.pointer);
  });
  for (const type of ["pointerup", "pointercancel", "lostpointercapture"]) {
    on(canvas, type, (event) => {
      if (!held.delete(event.pointerId)) return;
      const ended = drag;
      drag = null;
      if (type === "pointerup") ended?.end?.(pointOf(event));
      else ended?.cancel?.();
    });
  }
  on(canvas, "pointerleave", () => Object.assign(viewport, { pointer: null }).redraw());
  // The middle button would start the browser's own scrolling.
  on(canvas, "mousedown", (event) => event.button === 1 && event.preventDefault());
  on(canvas, "contextmenu", (event) => event.preventDefault());
  on(canvas, "dblclick", () => host.enlarge(viewport));

  on(element, "wheel", (event) => {
    event.preventDefault();
    const pixels = event.deltaY * (event.deltaMode ? WHEEL.pixelsPerLine : 1);
    if (!pixels) return;
    const { frames, isStack, key } = viewport.source;
    // A pinch on a trackpad arrives as small steps of the wheel with Ctrl held.
    if (event.ctrlKey || event.metaKey || !((isStack || key) && frames > 1)) {
      return viewport.zoomBy(Math.exp(-Math.sign(pixels) * Math.min(Math.abs(pixels), 20) / 100), pointOf(event));
    }
    const slices = wheel.count(pixels, event.timeStamp);
    if (slices) host.scroll(viewport, slices);
  });

  const bar = element.querySelector(".slices");
  const slide = ({ clientY }) => {
    const { top, height } = bar.getBoundingClientRect();
    return Math.floor(((clientY - top) / height) * viewport.source.frames);
  };
  on(bar, "pointerdown", (event) => {
    bar.setPointerCapture(event.pointerId);
    host.scroll(viewport, Number(event.target.dataset.frame ?? slide(event)) - viewport.view.frame);
  });
  on(bar, "pointermove", (event) => {
    if (bar.hasPointerCapture(event.pointerId) && event.movementY) host.scroll(viewport, slide(event) - viewport.view.frame);
  });
  on(element.querySelector(".message button"), "click", host.retry);
}
