// The words around an image, and its slice bar.
import { marksOn } from "./following_marks.js";
import { toneOf } from "./overlay.js";
import { sameWindow, shortNumber } from "./windowing.js";

const describeWindow = ({ level, width }) => `W ${shortNumber(width)} L ${shortNumber(level)}`;

function describeBorrowed({ source, view, status }, marks) {
  const shown = status === "ready" ? marksOn(source, view.frame, marks.filter((mark) => mark.isBorrowed && mark.drawnOn && !mark.tone)) : [];
  const names = [...new Set(shown.map((mark) => mark.drawnOn))];
  return names.length ? `Dashed: from ${names.length > 1 ? "other images" : names[0]}` : "";
}

export class Readouts {
  #ticked = "";

  constructor(element) {
    this.element = element;
    this.fields = [...element.querySelectorAll("[data-readout]")];
    this.message = element.querySelector(".message");
    this.bar = element.querySelector(".slices");
  }

  update(viewport, marks) {
    const { source, view, status } = viewport;
    const texts = { ...source.geometry?.letters, ...this.#texts(viewport) };
    texts.note ||= describeBorrowed(viewport, marks);
    for (const field of this.fields) {
      const text = texts[field.dataset.readout] || "";
      if (field.textContent !== text) field.textContent = text;
    }
    if (this.element.dataset.status !== status) this.element.dataset.status = status;
    this.message.hidden = status === "ready" || (status === "loading" && !source.isStack && Boolean(source.geometry));
    this.message.querySelector("button").hidden = status !== "failed";
    this.bar.hidden = !source.isStack || source.frames < 2;
    if (!this.bar.hidden) this.#placeBar(view.frame, source.frames, marks);
  }

  #texts({ source, view, status, window, cursor, measured, isBeyond, notice }) {
    const { isStack, key, series, geometry, stack } = source;
    const what = isStack ? (source.isComputed ? "The whole stack" : `Slice ${view.frame + 1}`) : key && geometry ? "This image's geometry" : "This image";
    const isAdjusted = view.inverted || (window && !sameWindow(window, source.window));
    const isReady = status === "ready";
    const isFetching = isStack && stack.fetching.size > 0;
    return {
      title: isStack && source.title,
      made: source.made,
      slice: (isStack || key) && `${key ? "Key image · " : ""}${view.frame + 1}/${source.frames}`,
      note: isStack ? notice || (isBeyond && "This stack ends before the linked level") : isAdjusted && "Adjusted: r resets",
      window: isStack ? window && describeWindow(window) + (view.inverted ? " · inverted" : "") : key && describeWindow(key.window),
      zoom: view.zoom !== 1 && `×${view.zoom.toFixed(1)}`,
      value: isReady && cursor && geometry.contains(cursor) && source.describeValue(view.frame, cursor),
      length: measured.findLast((each) => !each.is_region && !each.reader)?.lines[0],
      loaded: isFetching && `${stack.values.size} of ${series.frames} loaded`,
      status: { loading: `${what} is loading…`, failed: `${what} did not load. Check your connection and sign-in.` }[status],
    };
  }

  #placeBar(frame, frames, marks) {
    const top = (each) => `${(100 * (each + 0.5)) / frames}%`;
    Object.assign(this.bar, { ariaValueMax: frames, ariaValueNow: frame + 1 });
    this.bar.querySelector(".handle").style.top = top(frame);
    const ticked = JSON.stringify([frames, marks]);
    if (ticked === this.#ticked) return;
    this.#ticked = ticked;
    const ticks = marks.map((mark) => {
      const tick = Object.assign(document.createElement("i"), { title: `${mark.label ?? "Mark"}: slice ${mark.frame + 1}` });
      Object.assign(tick.style, { top: top(mark.frame), background: toneOf(mark).colour });
      tick.dataset.frame = mark.frame;
      return tick;
    });
    this.bar.querySelector(".ticks").replaceChildren(...ticks);
  }
}
