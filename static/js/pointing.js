// A doctor's point on the lesion: one click on an image, kept in a hidden field as shares of its size.
import { drawable } from "./pictures.js";

export class Pointing {
  constructor(root, viewer) {
    const [field, button, status, remove] = root.children;
    Object.assign(this, { field, button, status, remove, viewer });
    button.addEventListener("click", () => this.toggle());
    remove.addEventListener("click", () => this.#set(null));
    viewer.addEventListener("drawn", ({ detail: { image, x, y } }) => {
      const { columns, rows } = drawable(this.#img(image));
      this.#set({ image: Number(image), x: x / columns, y: y / rows });
    });
    // A point that was kept can be drawn only once its image has a size.
    viewer.addEventListener("view", () => this.#isDrawn || this.show());
  }

  #isDrawn = false;

  get isMissing() {
    return !this.field.value;
  }

  toggle(isOn = this.button.ariaPressed !== "true") {
    this.button.ariaPressed = String(isOn);
    this.viewer.draw(isOn ? "point" : null);
    this.show();
  }

  show() {
    const point = this.isMissing ? null : JSON.parse(this.field.value);
    const img = point && this.#img(point.image);
    const size = img && drawable(img);
    this.#isDrawn = !img || Boolean(size);
    if (this.#isDrawn) {
      const at = size && { x: point.x * size.columns, y: point.y * size.rows };
      this.viewer.showMarks(at ? [{ image: String(point.image), frame: 0, ...at, width: 0, height: 0 }] : []);
    }
    const idle = img ? `On ${img.alt}` : "No point yet";
    this.status.textContent = this.button.ariaPressed === "true" ? "Click the lesion on any image" : idle;
    this.remove.hidden = !point;
  }

  #img(number) {
    return this.viewer.root.querySelector(`[data-picture="${number}"] img`);
  }

  #set(point) {
    this.field.value = point ? JSON.stringify(point) : "";
    this.toggle(false);
    this.field.dispatchEvent(new Event("input", { bubbles: true }));
  }
}
