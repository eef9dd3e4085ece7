// Lesion marks: drawing them, listing them, and warning of one that lies on the other side.
// Where a question asks for boxes, those are the one way to draw, and this only lists earlier marks and warns.
import { readerTone } from "./viewer/overlay.js";

// No mark contradicts "bilateral" or "not applicable".
const CHECKED_SIDES = ["left", "right", "midline"];

export class Marks {
  #own = [];
  #boxes = [];
  #undoable = [];
  #isDrawing = false;
  #side = null;
  #widths = new Map();

  // `readers` are the marks that an adjudicator is shown. `onChange` gets this person's own.
  constructor(root, { viewer, readers = [], onChange }) {
    Object.assign(this, JSON.parse(root.querySelector("script").textContent), { root, viewer, readers, onChange });
    this.#part("draw").addEventListener("click", () => this.#draw(!this.#isDrawing));
    this.#part("undo").addEventListener("click", () => this.#undo());
    // Or Enter would press the button again, and not submit.
    root.addEventListener("click", ({ target, detail }) => detail && target.closest("button")?.blur());
    viewer.addEventListener("drawn", ({ detail }) => this.#add(detail));
    // Choosing another of the viewer's tools ends the drawing.
    viewer.addEventListener("view", () => this.#isDrawing && viewer.root.dataset.tool !== "box" && this.#draw(false));
  }

  // Returns those whose image the case still has.
  restore(marks) {
    this.#own = (marks ?? []).filter((mark) => mark && this.#imageOf(mark));
    if (this.#own.length || this.readers.length) this.#render();
    return this.#own;
  }

  // For the room, whose one history covers marks and answers alike.
  revertTo(marks) {
    this.#own = marks;
    this.#render();
  }

  // The side that this person's marks are compared with.
  set side(side) {
    if (side === this.#side) return;
    this.#side = side;
    this.#warn();
  }

  // For each question that asks for boxes, this person's, as marks.
  set boxes(boxes) {
    this.#boxes = boxes;
    this.#warn();
  }

  handleKey(key) {
    if (!this.draws) return false;
    if (key === "m") this.#draw(!this.#isDrawing);
    else if (key === "escape" && this.#isDrawing) this.#draw(false);
    else if (key === "u") this.#undo();
    else return false;
    return true;
  }

  #part(name) {
    return this.root.querySelector(`[data-part=${name}]`);
  }

  #imageOf({ evidence, image }) {
    return this.units[evidence]?.images[image];
  }

  #draw(wanted) {
    this.#isDrawing = wanted && this.#own.length < this.most;
    this.viewer.draw(this.#isDrawing ? "box" : null);
    this.#part("draw").setAttribute("aria-pressed", this.#isDrawing);
    const refusal = wanted ? `At most ${this.most}. Remove one first` : "";
    this.#part("how").textContent = this.#isDrawing ? "Click, or drag a box" : refusal;
  }

  #add({ evidence, image, frame, x, y, width, height }) {
    if (!this.#isDrawing) return;
    this.#draw(false);
    const mark = { evidence, image, frame, x, y, width, height };
    if (this.#imageOf(mark)) this.#change([...this.#own, mark]);
    else this.#part("how").textContent = "That image cannot be marked";
  }

  #change(marks) {
    this.#undoable.push(this.#own);
    this.#keep(marks);
  }

  #undo() {
    // After a reload there is no history, and undoing takes the marks back one by one.
    if (this.#undoable.length || this.#own.length) this.#keep(this.#undoable.pop() ?? this.#own.slice(0, -1));
  }

  #keep(marks) {
    this.#own = marks;
    this.#render();
    this.onChange(marks);
  }

  #render() {
    const shown = [
      ...this.#own.map((mark, index) => ({ ...mark, label: `Mark ${index + 1}`, tone: 0 })),
      ...this.readers.map((mark) => ({ ...mark, label: `Reader ${mark.reader}`, tone: readerTone(mark.reader), isAside: true })),
    ];
    this.viewer.showMarks(shown);
    this.#part("list").replaceChildren(...shown.map((mark, index) => this.#item(mark, index)));
    this.#part("undo").hidden = !this.#own.length && !this.#undoable.length;
    this.#warn();
  }

  #item(mark, index) {
    const item = this.root.querySelector("template").content.firstElementChild.cloneNode(true);
    const [jump, remove] = item.querySelectorAll("button");
    const slice = this.#imageOf(mark)?.frames > 1 ? `, slice ${mark.frame + 1}` : "";
    jump.querySelector("strong").textContent = mark.label;
    jump.querySelector("span").textContent = `${this.units[mark.evidence]?.title}${slice}`;
    jump.addEventListener("click", () => this.#jumpTo(mark));
    remove.hidden = index >= this.#own.length;
    remove.setAttribute("aria-label", `Remove ${mark.label.toLowerCase()}`);
    remove.addEventListener("click", () => this.#change(this.#own.filter((_, other) => other !== index)));
    return item;
  }

  #jumpTo(mark) {
    // Among all the evidence, the image would stay a small tile.
    if (!this.viewer.current && !this.viewer.inStack) this.viewer.show(mark.evidence);
    this.viewer.goTo(mark);
  }

  #warn() {
    const [marks, ...boxes] = [this.#own, ...this.#boxes].map((drawn) => drawn.map((mark, index) => ({ ...mark, number: index + 1, ...this.#contradiction(mark) })));
    const sentences = (drawn, one, many, where = "") => ["left", "right"].flatMap((side) => {
      const numbers = drawn.filter((each) => each.lies === side).map((each) => each.number);
      const subject = numbers.length > 1 ? `${many} ${numbers.join(", ")}${where} lie` : `${one} ${numbers[0]}${where} lies`;
      return numbers.length ? [`${subject} on the patient's ${side}`] : [];
    });
    const whereIs = ([box]) => (box && boxes.length > 1 ? ` on ${box.drawnOn}` : "");
    const places = [...sentences(marks, "Mark", "Marks"), ...boxes.flatMap((drawn) => sentences(drawn, "Box", "Boxes", whereIs(drawn)))];
    const assumed = [marks, ...boxes].flat().some((each) => each.lies && each.assumed) ? " It is assumed that the image shows the patient's left on its right." : "";
    const text = places.length ? `${places.join(". ")}, but the side is given as ${this.#side}.${assumed}` : "";
    // Rewriting the same words would have a screen reader say them again.
    if (this.#part("warning").textContent !== text) Object.assign(this.#part("warning"), { textContent: text, hidden: !text });
    this.root.hidden = !this.draws && !text && !this.#part("list").children.length;
  }

  #contradiction(mark) {
    const { midline, address } = this.#imageOf(mark) ?? {};
    if (!midline || !CHECKED_SIDES.includes(this.#side)) return {};
    const unit = address ? this.#widthOf(mark.image, address) : 1;
    if (!unit) return {};
    const { origins, per_x: perX, per_y: perY, low, high, assumed } = midline;
    const centre = origins[mark.frame] + ((mark.x + mark.width / 2) * perX + (mark.y + mark.height / 2) * perY) / unit;
    // A lesion of one side may cross the midline, and one of the midline need only touch it.
    const reach = this.#side === "midline" ? (Math.abs(mark.width * perX) + Math.abs(mark.height * perY)) / unit / 2 : 0;
    const lies = centre - reach > high ? "left" : centre + reach < low ? "right" : null;
    return lies === this.#side ? {} : { lies, assumed };
  }

  #widthOf(image, address) {
    const onPage = document.querySelector(`[data-picture="${image}"] img`)?.naturalWidth;
    if (onPage) return onPage;
    if (!this.#widths.has(address)) {
      const picture = Object.assign(new Image(), { src: address });
      picture.addEventListener("load", () => this.#warn());
      this.#widths.set(address, picture);
    }
    return this.#widths.get(address).naturalWidth;
  }
}
