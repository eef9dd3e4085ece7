// The panes of pictures that the server rendered: all evidence, one unit, or what came with a turn.
import { PictureSource } from "./sources.js";

// What the images may lose in size for each pair that stays side by side.
const PRICE_OF_PAIR = 0.85;

// Chooses the number of columns that makes the images largest, and parts few pairs.
export function layOut(grid) {
  const tiles = [...grid.querySelectorAll(":scope > :not([hidden])")].map((tile) => tile.dataset);
  const count = tiles.length || 1;
  const isPartedAt = (index) => tiles[index - 1].partner && tiles[index - 1].partner === tiles[index].evidence;
  const parted = (columns) => tiles.filter((_, index) => index > 0 && index % columns === 0 && isPartedAt(index)).length;
  const size = (columns) => Math.min(grid.clientWidth / columns, grid.clientHeight / Math.ceil(count / columns)) * PRICE_OF_PAIR ** parted(columns);
  const choices = Array.from({ length: count }, (_, index) => index + 1);
  grid.style.setProperty("--columns", choices.reduce((best, each) => (size(each) > size(best) ? each : best)));
}

export class Sheet {
  #viewports = null;
  #active = null;

  constructor(element, { loader, newViewport }) {
    Object.assign(this, { element, loader, newViewport, grid: element.querySelector(".frames") });
  }

  // Made when first shown, since a long read has hundreds of pictures.
  get viewports() {
    this.#viewports ??= [...this.element.querySelectorAll(".frame")].map((figure) => {
      const [viewport, source] = [this.newViewport(figure), new PictureSource(figure, this.loader)];
      for (const type of ["decoded", "load", "error"]) source.img.addEventListener(type, viewport.redraw);
      viewport.load(source, { frame: source.key?.frame ?? 0 });
      return viewport;
    });
    return this.#viewports;
  }

  get active() {
    return this.#active ?? this.viewports.find((each) => each.source.series) ?? this.viewports[0];
  }

  set active(viewport) {
    this.#active = viewport;
  }
}
