// The board of tiers, in the editor. There is no viewer here, so the focus says which unit moves.
import { Board } from "./board.js";

class Focus extends EventTarget {
  current = "";

  constructor(root) {
    super();
    this.root = root;
  }

  show(unit) {
    this.current = unit;
    this.root.querySelector(`.unit[data-unit="${unit}"]`)?.focus();
    this.dispatchEvent(new Event("change"));
  }
}

export function mountBoard(container, field, onEdit) {
  const root = container.querySelector(".board");
  if (!root) return;
  const focus = new Focus(root);
  const changed = () => {
    field.value = JSON.stringify(board.value ?? []);
    focus.show(focus.current);
    onEdit();
  };
  const board = new Board(root, { viewer: focus, changed, mayLeaveUnranked: true });
  board.value = JSON.parse(field.value);
  root.addEventListener("focusin", ({ target }) => target.dataset.unit !== focus.current && focus.show(target.dataset.unit));
  root.addEventListener("keydown", (event) => board.handleKey(event) && event.preventDefault());
}
