// What a drag does with each tool. A tool takes the point where it began, and returns its `move` and `end`.
import { draggedWindow } from "./windowing.js";

// A hand that clicks also moves a little.
const SLIP = 4;
export const hasMoved = (from, to) => Math.hypot(to.x - from.x, to.y - from.y) >= SLIP;
const hundredths = (value) => Math.round(value * 100) / 100;

function stepwise(start, use) {
  let last = start;
  return {
    move(point) {
      use(point.x - last.x, point.y - last.y);
      last = point;
    },
  };
}

function marking(isBox) {
  return (viewport, start, host) => {
    if (viewport.status !== "ready") return null;
    if (viewport.isReformat) return viewport.say("Draw on the acquired slices, not on a reformat");
    const { source: { geometry, evidence, image }, view: { frame } } = viewport;
    const first = viewport.toImage(start);
    const shapeAt = (point) => {
      const isDragged = isBox && hasMoved(start, point);
      const last = isBox && !isDragged ? first : viewport.toImage(point);
      const [a, b] = [isDragged ? first : last, last].map((corner) => geometry.nearestInside(corner));
      const [x, y, right, bottom] = [Math.min(a.x, b.x), Math.min(a.y, b.y), Math.max(a.x, b.x), Math.max(a.y, b.y)].map(hundredths);
      const isOnImage = geometry.contains(last) || geometry.contains(isDragged ? first : last) || (right > x && bottom > y);
      return isOnImage ? { x, y, width: hundredths(right - x), height: hundredths(bottom - y) } : null;
    };
    const sketch = (shape) => Object.assign(viewport, { sketch: shape }).redraw();
    return {
      move: (point) => sketch(shapeAt(point)),
      cancel: () => sketch(null),
      end(point) {
        sketch(null);
        const shape = shapeAt(point);
        if (shape && viewport.holds({ evidence, image })) host.drawn({ evidence, image, frame, ...shape });
      },
    };
  };
}

export const DRAGS = {
  point: marking(false),
  box: marking(true),

  window(viewport, start) {
    const before = viewport.window;
    let isDragged = false;
    return before && {
      move(point) {
        isDragged ||= hasMoved(start, point);
        if (isDragged) viewport.change({ window: draggedWindow(before, point.x - start.x, point.y - start.y) });
      },
    };
  },

  scroll(viewport, start, host) {
    const { frames } = viewport.source;
    const pixelsPerSlice = Math.min(12, Math.max(2, viewport.canvas.clientHeight / frames));
    let done = 0;
    return {
      move({ y }) {
        const slices = Math.trunc((y - start.y) / pixelsPerSlice);
        if (slices !== done) host.scroll(viewport, slices - done);
        done = slices;
      },
    };
  },

  crosshair(viewport, start, host) {
    const move = (point) => host.pointAt(viewport, point);
    move(start);
    return { move };
  },

  pan: (viewport, start) => stepwise(start, (dx, dy) => viewport.panBy(dx, dy)),
  zoom: (viewport, start) => stepwise(start, (_dx, dy) => viewport.zoomBy(Math.exp(-dy / 150), start)),
};
