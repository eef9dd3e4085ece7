// The curator's own boxes on one key image, saved as they are drawn.
import { BoxEditor } from "./box_editor.js";

export class Proposal {
  #saved;
  #saving = Promise.resolve();

  // The second argument is the data of the button that asked for it. `send` resolves to whether it was stored.
  constructor(viewer, { propose: image, unit, picture, boxes }, send) {
    Object.assign(this, { image, send, editor: new BoxEditor(viewer, { evidence: unit, picture }) });
    this.#saved = this.editor.boxes = JSON.parse(boxes);
    this.editor.addEventListener("change", () => (this.#saving = this.#saving.then(() => this.#save())));
    this.editor.open();
  }

  async #save() {
    const { image, editor: { boxes } } = this;
    if (boxes !== this.#saved && (await this.send(`propose-lesion:${JSON.stringify({ image, boxes, seen: this.#saved })}`))) this.#saved = boxes;
  }
}
