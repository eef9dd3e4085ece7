// Zoom and pan that follow across one frame of reference, and one window for a stack and its reformats.
import { FITTED } from "./viewport.js";

export class LinkedViews {
  // What each viewport last followed, and the window that it last had.
  #followed = new WeakMap();
  #tones = new WeakMap();

  // `sizes` are those of the viewports' canvases.
  follow(viewports, sizes, isLinked) {
    this.#shareWindows(viewports);
    for (const [index, viewport] of viewports.entries()) {
      const linked = viewports.filter((each) => isLinked && each.source.geometry?.sharesSpaceWith(viewport.source.geometry));
      const leader = linked.reduce((best, each) => (each.movedAt > best.movedAt ? each : best), viewport);
      const rooms = [sizes[index], sizes[viewports.indexOf(leader)]];
      const state = [leader.movedAt, viewport.source.geometry, ...rooms.flatMap(({ width, height }) => [width, height])];
      if (leader === viewport) this.#followed.delete(viewport);
      else if (state.every(Boolean) && state.some((each, at) => each !== this.#followed.get(viewport)?.[at])) {
        this.#followed.set(viewport, state);
        // Just behind the leader, so that it leads when that one shows another stack.
        Object.assign(viewport, { view: { ...viewport.view, ...matching(viewport, leader, rooms) }, movedAt: Math.ceil(leader.movedAt) - 0.5 });
      }
    }
  }

  #shareWindows(viewports) {
    const toneOf = ({ source, view }) => ({ source, window: view.window, inverted: view.inverted });
    for (const viewport of viewports) {
      const [{ source, window, inverted }, before] = [toneOf(viewport), this.#tones.get(viewport)];
      if (before?.source !== source || (before.window === window && before.inverted === inverted)) continue;
      const kin = viewports.filter((other) => other.source.stack === source.stack && other.source.plane !== source.plane);
      for (const other of kin) other.view = { ...other.view, window, inverted };
    }
    for (const viewport of viewports) this.#tones.set(viewport, toneOf(viewport));
  }
}

// A fitted view leaves the others fitted, so that each shows all of its image.
function matching(viewport, leader, [room, leadersRoom]) {
  const { zoom, centre } = leader.view;
  if (zoom === FITTED.zoom && centre.x === FITTED.centre.x && centre.y === FITTED.centre.y) return FITTED;
  const { geometry } = viewport.source;
  const { x, y } = geometry.inImage(viewport.view.frame, leader.middle);
  return { zoom: (zoom * leader.fittedScale(leadersRoom)) / viewport.fittedScale(room), centre: { x: x / geometry.columns, y: y / geometry.rows } };
}
