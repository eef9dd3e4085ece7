// What supports a diagnosis: passages selected in the note, findings typed in, and units of evidence.
// A passage's `start` counts code points, as the server does.
// A bar stands for a character of a likely identifier.
const WORD = /[\p{L}\p{N}░]/u;
const length = (text) => [...text].length;
const isPassage = (item) => Number.isInteger(item.start);
const endOf = (item) => item.start + length(item.text);
const same = (a, b) => a.text === b.text && a.start === b.start && a.evidence === b.evidence;
const element = (tag, properties, ...children) => {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
};

export class Highlights {
  #items = null;
  #isOnScreen = false;

  constructor(root, { changed }) {
    const room = root.closest("main");
    Object.assign(this, { changed, note: room.querySelector("#note"), list: root.querySelector("[data-findings]") });
    this.letters = [...JSON.parse(room.querySelector("#note-text").textContent)];
    this.proposal = JSON.parse(root.querySelector("script").textContent) ?? [];
    this.units = [...root.querySelectorAll("[data-unit]")];
    this.words = root.querySelector("[data-words]");

    const onClick = (button, action) => button.addEventListener("click", () => (button.blur(), action()));
    for (const button of root.querySelectorAll("[data-set]")) onClick(button, () => this.#change(JSON.parse(button.dataset.set), true));
    for (const box of this.units) box.addEventListener("change", () => this.#toggle({ evidence: box.dataset.unit }));
    onClick(root.querySelector("[data-done]"), () => this.#items && changed({ finished: true }));
    root.querySelector("[data-selected]").addEventListener("pointerdown", () => this.#takeSelection());
    this.words.addEventListener("change", () => this.#takeWords());
    this.words.addEventListener("keydown", (event) => {
      if (event.key !== "Enter" || event.isComposing || !this.words.value.trim()) return;
      event.preventDefault();
      event.stopPropagation();
      this.#takeWords();
    });
    // On the whole room, since a drag may end outside the note.
    room.addEventListener("mouseup", (event) => this.#isOnScreen && !this.#takeSelection() && this.#removeAt(event.target));
    this.#draw();
  }

  get value() {
    return this.#items;
  }

  set value(items) {
    this.#items = items;
    this.#draw();
  }

  get isComplete() {
    return this.#items !== null;
  }

  get summary() {
    return this.#items.length ? `${this.#items.length} finding${this.#items.length === 1 ? "" : "s"}` : "Nothing";
  }

  enter() {
    this.#isOnScreen = true;
    this.#draw();
  }

  leave() {
    this.#isOnScreen = false;
    this.note.textContent = this.letters.join("");
  }

  handleKey({ key }) {
    if (key === "t") this.words.focus();
    return key === "t";
  }

  #change(items, finished = false) {
    this.value = items;
    this.changed({ finished });
  }

  // Taking the last one away leaves the question unanswered. "Nothing" has a key of its own.
  #without(isDropped) {
    const left = this.#items.filter((item) => !isDropped(item));
    this.#change(left.length ? left : null);
  }

  #has(item) {
    return Boolean(this.#items?.some((each) => same(each, item)));
  }

  #toggle(item) {
    if (this.#has(item)) this.#without((each) => same(each, item));
    else this.#change([...(this.#items ?? []), item]);
  }

  #takeWords() {
    const text = this.words.value.trim();
    this.words.value = "";
    if (!text) return;
    const whole = this.letters.join("");
    const at = whole.search(new RegExp(text.replace(/[.*+?^${}()|[\]\\]/g, "\\$&"), "iu"));
    const item = { text, start: at < 0 ? null : length(whole.slice(0, at)) };
    if (!this.#has(item)) this.#toggle(item);
  }

  // It grows to whole words, and replaces the passages that it touches.
  #takeSelection() {
    const selection = getSelection();
    if (selection.isCollapsed || !selection.getRangeAt(0).intersectsNode(this.note)) return false;
    const range = selection.getRangeAt(0);
    let [start, end] = [this.#offset(range.startContainer, range.startOffset), this.#offset(range.endContainer, range.endOffset)];
    const isWord = (at) => WORD.test(this.letters[at] ?? "");
    while (start < end && !isWord(start)) start++;
    while (start < end && /[\s.,;:]/.test(this.letters[end - 1])) end--;
    if (start === end) return false;
    while (isWord(start - 1)) start--;
    while (isWord(end) && isWord(end - 1)) end++;
    selection.removeAllRanges();
    const others = (this.#items ?? []).filter((item) => !(isPassage(item) && item.start < end && start < endOf(item)));
    this.#change([...others, { text: this.letters.slice(start, end).join(""), start }]);
    return true;
  }

  #offset(node, offset) {
    const before = new Range();
    before.selectNodeContents(this.note);
    const side = before.comparePoint(node, offset);
    if (side) return side < 0 ? 0 : this.letters.length;
    before.setEnd(node, offset);
    return length(before.toString());
  }

  #removeAt(target) {
    if (!target.matches?.("#note mark")) return;
    const at = Number(target.dataset.start);
    this.#without((item) => isPassage(item) && item.start <= at && at < endOf(item));
  }

  #draw() {
    const own = this.#items ?? [];
    const isProposed = (item) => this.proposal.some((each) => same(each, item));
    const rows = [...this.proposal, ...own.filter((item) => !isProposed(item))].filter((item) => !item.evidence);
    const focused = [...this.list.querySelectorAll("input")].indexOf(document.activeElement);
    this.list.replaceChildren(...rows.map((item) => {
      const box = element("input", { type: "checkbox", checked: this.#has(item), onchange: () => this.#toggle(item) });
      const remarks = [isProposed(item) && "proposed", !isPassage(item) && "not word for word"].filter(Boolean);
      return element("label", { className: "check" }, box, element("span", {}, `${item.text} `, element("span", { className: "hint" }, remarks.join(", "))));
    }));
    this.list.querySelectorAll("input")[focused]?.focus();
    for (const box of this.units) {
      box.checked = this.#has({ evidence: box.dataset.unit });
      box.parentElement.querySelector(".hint").hidden = !isProposed({ evidence: box.dataset.unit });
    }
    if (this.#isOnScreen) this.#paint(own.filter(isPassage), this.proposal.filter(isPassage));
  }

  #paint(marked, suggested) {
    const edges = [...new Set([0, this.letters.length, ...[...marked, ...suggested].flatMap((item) => [item.start, endOf(item)])])].sort((a, b) => a - b);
    this.note.replaceChildren(...edges.slice(0, -1).map((start, index) => {
      const text = this.letters.slice(start, edges[index + 1]).join("");
      const covers = (item) => item.start <= start && start < endOf(item);
      if (!marked.some(covers)) return suggested.some(covers) ? element("span", { className: "suggested" }, text) : text;
      const mark = element("mark", {}, text);
      mark.dataset.start = start;
      return mark;
    }));
  }
}
