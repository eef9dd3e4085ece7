// The widget for boxes round lesions. An adjudicator's also offers each reader's boxes, to keep or not.
import { BoxEditor, MOST_BOXES } from "./box_editor.js";
import { readerTone, toneOf } from "./viewer/overlay.js";

const NUMBERS = ["x", "y", "width", "height", "first_slice", "last_slice"];
const KEYS_OF_OFFERED = "456789";
const ENDS = { "[": "first_slice", "]": "last_slice" };

const isSame = (one, other) => NUMBERS.every((name) => one[name] === other[name]);
const shared = (one, other, at, size) => Math.max(0, Math.min(one[at] + one[size], other[at] + other[size]) - Math.max(one[at], other[at]));
// As when both readers' boxes round one lesion are kept.
const isDouble = (one, other) => one !== other && 2 * shared(one, other, "x", "width") * shared(one, other, "y", "height") > one.width * one.height;
const slicesOf = ({ first_slice: first, last_slice: last }) => (!first ? "" : first === last ? `slice ${first}` : `slices ${first} to ${last}`);

export class Boxes {
  #offered = [];
  #listed = "";

  constructor(root, { viewer, changed, readersAnswers = [] }) {
    const step = root.closest(".step");
    Object.assign(this, { root, changed, words: [...root.querySelectorAll("[type=radio]")] });
    this.editor = new BoxEditor(viewer, { evidence: step.dataset.pane, picture: step.dataset.image });
    this.#offer(readersAnswers, [...step.querySelectorAll("[data-take]")].map((each) => each.dataset.reader));

    this.editor.addEventListener("state", () => this.#render());
    this.editor.addEventListener("pick", ({ detail }) => this.#toggle(detail.box));
    this.editor.addEventListener("change", ({ detail }) => {
      for (const word of this.words) word.checked = false;
      this.#say("");
      changed({ finished: false, ...detail });
    });
    for (const word of this.words) {
      word.addEventListener("click", () => {
        this.value = word.value;
        changed({ finished: true });
      });
    }
    const onClick = (name, action) => this.#part(name).addEventListener("click", action);
    onClick("done", () => (this.isComplete ? changed({ finished: true }) : this.#say("There is no box yet. Drag one on the image, or press 2 or 3.")));
    onClick("add", () => {
      this.enter();
      this.editor.add();
    });
    onClick("back", () => this.enter());
    for (const end of Object.values(ENDS)) onClick(end, () => this.#setSlice(end));
    // Or Enter would press the button again, and not submit.
    root.addEventListener("click", ({ target, detail }) => detail && target.closest("button")?.blur());
  }

  get value() {
    return this.words.find((word) => word.checked)?.value ?? (this.editor.boxes.length ? this.editor.boxes : null);
  }

  set value(value) {
    for (const word of this.words) word.checked = word.value === value;
    this.#say("");
    this.editor.boxes = Array.isArray(value) ? value : [];
  }

  get isComplete() {
    return this.value !== null;
  }

  get summary() {
    const { length } = this.editor.boxes;
    return this.words.find((word) => word.checked)?.dataset.label ?? `${length} box${length === 1 ? "" : "es"}`;
  }

  // For the warning about the side.
  get marks() {
    return this.editor.size ? this.editor.boxes.map((box) => this.editor.asMark(box)) : [];
  }

  get holdsArrows() {
    return this.editor.isHeld;
  }

  enter() {
    this.editor.open();
  }

  leave() {
    this.editor.close();
  }

  handleKey(event) {
    if (!ENDS[event.key]) return this.editor.handleKey(event);
    this.#setSlice(ENDS[event.key]);
    return true;
  }

  #part(name) {
    return this.root.querySelector(`[data-part=${name}]`);
  }

  #say(text) {
    Object.assign(this.#part("problem"), { textContent: text, hidden: !text });
  }

  #copy(name) {
    return this.#part(name).content.firstElementChild.cloneNode(true);
  }

  #offer(answers, names) {
    this.#offered = answers.flatMap(({ value }, index) => (Array.isArray(value) ? value : []).map((box) => ({ box, name: names[index], tone: readerTone(index + 1) })));
    for (const [index, offered] of this.#offered.entries()) {
      const [{ box, name, tone }, row, key] = [offered, this.#copy("offered-row"), KEYS_OF_OFFERED[index]];
      const { colour, dash } = toneOf({ tone });
      offered.digit = index + Number(KEYS_OF_OFFERED[0]);
      offered.tick = row.querySelector("input");
      if (key) offered.tick.dataset.key = key;
      offered.tick.addEventListener("click", () => this.#toggle(box));
      row.querySelector("kbd").textContent = offered.digit;
      row.querySelector("kbd").classList.toggle("no-key", !key);
      Object.assign(row.querySelector("rect").style, { stroke: colour, strokeDasharray: dash.join(" ") });
      row.querySelector("span").textContent = [name, slicesOf(box)].filter(Boolean).join(", ");
      this.#part("offered").append(row);
    }
    this.editor.others = this.#offered.map(({ box, name, digit, tone }) => ({ ...box, box, label: name, digit, tone }));
    this.editor.labelOf = (box, index) => (this.#isOffered(box) ? "Kept" : `Box ${index + 1}`);
  }

  #isOffered(box) {
    return this.#offered.some((each) => isSame(each.box, box));
  }

  #toggle(box) {
    const others = this.editor.boxes.filter((each) => !isSame(each, box));
    this.editor.change(others.length < this.editor.boxes.length || others.length >= MOST_BOXES ? others : [...others, box]);
  }

  #setSlice(end) {
    const { boxes, selected, keySlice, shownSlice } = this.editor;
    if (!keySlice) return;
    if (!boxes[selected]) return this.#say("Draw a box first.");
    if (!shownSlice) return this.#say("Scroll the stack behind this image to the lesion's end first.");
    const box = { first_slice: keySlice, last_slice: keySlice, ...boxes[selected], [end]: shownSlice };
    if (box.first_slice <= keySlice && keySlice <= box.last_slice) return this.editor.change(boxes.with(selected, box));
    this.#say(`The box is on slice ${keySlice}, so its ${end === "first_slice" ? "first cannot come after" : "last cannot come before"} that.`);
  }

  #render() {
    const { boxes, selected, isHeld, isDrawing, keySlice, size } = this.editor;
    this.#part("back").hidden = isDrawing || !size;
    this.#part("held").hidden = !isHeld;
    this.#part("full").hidden = boxes.length < MOST_BOXES;
    this.#part("doubled").hidden = !boxes.some((box) => boxes.some((other) => isDouble(box, other)));
    this.#part("slices").hidden = !keySlice || !boxes[selected];
    for (const { box, tick } of this.#offered) tick.checked = boxes.some((each) => isSame(each, box));
    const texts = boxes.map((box, index) => [`Box ${index + 1}`, this.#isOffered(box) && "kept", slicesOf(box)].filter(Boolean).join(", "));
    // The rows stay while a box is only moved, and so does the focus.
    if (this.#listed !== (this.#listed = texts.join(";"))) this.#part("list").replaceChildren(...texts.map((text, index) => this.#row(text, index)));
    for (const [index, row] of [...this.#part("list").children].entries()) row.firstElementChild.ariaPressed = index === selected;
    this.root.dispatchEvent(new Event("boxes", { bubbles: true }));
  }

  #row(text, index) {
    const row = this.#copy("row");
    const [choose, remove] = row.children;
    choose.textContent = text;
    // Chosen by keyboard, it takes the arrows.
    choose.addEventListener("click", ({ detail }) => this.editor.select(index, !detail));
    remove.ariaLabel = `Remove box ${index + 1}`;
    remove.addEventListener("click", () => this.editor.remove(index));
    return row;
  }
}
