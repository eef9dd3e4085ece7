// The viewer in the editor: picking key images, drawing a proposal, blacking out text, and confirming that none is left.
import { keepFromQuickFind } from "./keys.js";
import { Proposal } from "./proposal.js";
import { pictureOf } from "./reformat_picture.js";
import { Viewer } from "./viewer/viewer.js";

// The room keeps the arrows for its questions. Here they scroll, as at a workstation.
const SCROLLING = { ArrowUp: "PageUp", ArrowDown: "PageDown" };

export class ImageDialog {
  #viewer;
  #unit;
  #box;
  #proposal = null;
  #isBusy = false;

  // `act` sends one of the editor's actions, and resolves to the server's answer.
  constructor(dialog, act) {
    Object.assign(this, { dialog, act });
    dialog.addEventListener("click", ({ target }) => {
      if (target.closest("[data-close]")) dialog.close();
      const button = target.closest("[data-do], [data-send]");
      if (button) this.#once(() => (button.dataset.do ? this[button.dataset.do]() : this.#send(button.dataset.send)));
    });
    dialog.addEventListener("keydown", keepFromQuickFind);
    dialog.addEventListener("keydown", (event) => {
      if (event.ctrlKey || event.metaKey || event.altKey || event.target.matches("select")) return;
      // Space presses a button that has the focus.
      if (event.key === " " && event.target.matches("button")) return;
      if (event.key === "a" && !this.#proposal) this.#once(() => this.pick());
      else if (!this.#proposal?.editor.handleKey(event) && !this.#viewer?.handleKey(SCROLLING[event.key] ?? event.key)) return;
      event.preventDefault();
    });
    dialog.addEventListener("close", () => this.#viewer?.destroy());
  }

  async open(unit, place) {
    const response = await fetch(this.dialog.dataset.viewer, { redirect: "manual" }).catch(() => null);
    if (!response?.ok) return alert("The images could not be loaded. Check the connection, and that you are signed in.");
    if (this.dialog.open) this.#viewer.destroy();
    else this.dialog.showModal();
    const root = this.#find(".viewer").cloneNode();
    root.innerHTML = await response.text();
    this.#find(".viewer").replaceWith(root);
    this.#viewer = new Viewer(root);
    this.#proposal = null;
    this.#viewer.addEventListener("drawn", ({ detail }) => this.#setBox(detail.width && detail.height ? detail : null));
    this.#viewer.addEventListener("change", () => this.#describe());
    // Choosing one of the viewer's own tools ends the drawing.
    this.#viewer.addEventListener("view", () => (this.#find("[data-do=draw]").ariaPressed = root.dataset.tool === "box"));
    this.#viewer.show(unit);
    if (this.#card(unit).dataset.stack) this.#viewer.openStack(unit, place);
    this.#complain("");
    this.#setDrawing(false);
    this.#describe();
    return true;
  }

  async propose(asked) {
    if (!(await this.open(asked.unit))) return;
    this.#proposal = new Proposal(this.#viewer, asked, (action) => this.#send(action));
    this.#find("[data-part=proposal] strong").textContent = asked.name;
    this.#describe();
  }

  addBox() {
    this.#proposal.editor.open();
    this.#proposal.editor.add();
  }

  drawBoxes() {
    this.#proposal.editor.open();
  }

  clearBoxes() {
    this.#proposal.editor.change([]);
  }

  async pick() {
    const { reformat } = this.#viewer;
    if (reformat) {
      const { record, file } = await pictureOf(reformat);
      return this.#send(`reformat:${reformat.evidence}:${JSON.stringify(record)}`, [file]);
    }
    if (!this.#viewer.inStack) return this.#complain("Open the full stack first, with s.");
    const { evidence, frame, window, isStack } = this.#viewer.active;
    if (!isStack || !window) return this.#complain("The stack is still loading.");
    return this.#send(`key-image:${evidence}:${JSON.stringify({ frame, window })}`);
  }

  confirm() {
    return this.#send(`confirm:${this.#unit}`);
  }

  draw() {
    this.#setDrawing(this.#find("[data-do=draw]").ariaPressed !== "true");
  }

  async blackOut() {
    const { evidence, image, frame, x, y, width, height } = this.#box;
    const { window } = this.#viewer.active;
    if (await this.#send(`black-out:${image}:${JSON.stringify([x, y, width, height])}`)) await this.open(evidence, { frame, window });
  }

  async #once(work) {
    if (this.#isBusy) return;
    this.dialog.ariaBusy = this.#isBusy = true;
    try {
      await work();
    } finally {
      this.dialog.ariaBusy = this.#isBusy = false;
    }
  }

  async #send(action, pictures) {
    const { refusal = "", conflict, error } = await this.act(action, pictures);
    if (conflict) this.dialog.close();
    this.#complain(error ? document.getElementById("save-state").textContent : refusal);
    this.#describe();
    return !(conflict || error || refusal);
  }

  // The side panel mirrors the card of the unit that is on screen.
  #describe() {
    this.#unit = this.#viewer.active?.evidence ?? this.#viewer.current;
    const card = this.#card(this.#unit);
    const state = card?.dataset.stack;
    this.#find("aside h2").textContent = card?.ariaLabel ?? "All evidence";
    this.#find("[data-part=confirm]").hidden = state !== "unconfirmed";
    this.#find("[data-part=keys]").hidden = state !== "shown" || Boolean(this.#proposal);
    this.#find("[data-part=text]").hidden = Boolean(this.#proposal);
    this.#find("[data-part=proposal]").hidden = !this.#proposal;
    const figures = [...(card?.querySelectorAll(".pictures figure") ?? [])].map((figure) => figure.cloneNode(true));
    for (const { dataset } of figures.flatMap((figure) => [...figure.querySelectorAll("button")])) {
      dataset.send = dataset.action;
      delete dataset.action;
    }
    this.#find("aside .pictures").replaceChildren(...figures);
    // A button that has just gone would take the keys with it.
    if (!this.dialog.contains(document.activeElement) || !document.activeElement.checkVisibility()) this.dialog.focus();
  }

  #setDrawing(isOn) {
    this.#find("[data-do=draw]").ariaPressed = isOn;
    this.#viewer.draw(isOn ? "box" : null);
    this.#setBox(null);
  }

  #setBox(box) {
    this.#box = box;
    this.#viewer.showMarks(box ? [{ ...box, label: "Black out", tone: 0, stays: true }] : []);
    this.#find("[data-do=blackOut]").hidden = !box;
  }

  #complain(text) {
    Object.assign(this.#find("aside [role=alert]"), { textContent: text, hidden: !text });
  }

  #card(unit) {
    return document.querySelector(`[data-card="${unit}"]`);
  }

  #find(selector) {
    return this.dialog.querySelector(selector);
  }
}
