// One class for each partial in templates/review/widgets/. Each has a JSON `value`, null until
// answered, and calls `changed`, with `finished` when the reader can move on.
import { Board } from "./board.js";
import { Boxes } from "./boxes.js";
import { Highlights } from "./highlights.js";

class Choice {
  constructor(root, { changed }) {
    this.radios = [...root.querySelectorAll("[type=radio]")];
    // Click and not change, so that giving the same answer again also moves on.
    for (const radio of this.radios) radio.addEventListener("click", () => changed({ finished: this.chosen() }));
  }

  chosen() {
    return true;
  }

  get checked() {
    return this.radios.find((radio) => radio.checked);
  }

  get value() {
    return this.checked?.value ?? null;
  }

  set value(value) {
    for (const radio of this.radios) radio.checked = radio.value === String(value);
  }

  get isComplete() {
    return this.value !== null;
  }

  get summary() {
    return this.checked.dataset.label;
  }
}

class Grade extends Choice {
  get value() {
    return this.checked ? Number(this.checked.value) : null;
  }

  set value(value) {
    super.value = value;
  }
}

class Usable extends Choice {
  constructor(root, context) {
    super(root, context);
    this.reasons = root.querySelector("[data-reasons]");
    this.isRuling = context.isRuling;
  }

  chosen() {
    this.reasons.hidden = this.value !== "no" || this.isRuling;
    if (this.reasons.hidden) for (const box of this.reasons.querySelectorAll("input")) box.checked = false;
    return this.reasons.hidden;
  }

  get value() {
    return super.value;
  }

  set value(value) {
    super.value = value;
    this.chosen();
  }
}

// The usual answer on one key, or a detail that opens on another.
class UsualOrDetail {
  constructor(root, { changed }, detail) {
    this.usual = root.querySelector("[data-confirm]");
    this.other = root.querySelector("[data-correct]");
    this.detail = root.querySelector(detail);
    this.usual?.addEventListener("click", () => {
      this.detail.hidden = true;
      changed({ finished: true });
    });
    this.other.addEventListener("click", () => {
      this.detail.hidden = false;
      (this.detail.querySelector("label:not([hidden]) select") ?? this.detail).focus();
      changed({ finished: false });
    });
    this.detail.addEventListener("input", () => changed({ finished: false }));
  }

  get value() {
    if (this.usual?.checked) return this.usualValue;
    return this.other.checked ? this.read() : null;
  }

  set value(value) {
    const isUsual = Boolean(this.usual) && JSON.stringify(value) === JSON.stringify(this.usualValue);
    if (this.usual) this.usual.checked = isUsual;
    this.other.checked = value !== null && !isUsual;
    this.detail.hidden = !this.other.checked;
    if (this.other.checked) this.write(value);
  }

  get usualValue() {
    return [];
  }

  get isComplete() {
    return this.value !== null;
  }
}

class Confirm extends UsualOrDetail {
  constructor(root, context) {
    super(root, context, "[data-text]");
  }

  get usualValue() {
    return this.usual.value;
  }

  read() {
    const text = this.detail.value.trim();
    return "mayBeNone" in this.detail.dataset && /^none$/i.test(text) ? "" : text || null;
  }

  write(text) {
    this.detail.value = text || "none";
  }

  get summary() {
    return this.value || "None";
  }
}

class Sites extends UsualOrDetail {
  constructor(root, context) {
    super(root, context, "[data-text]");
    this.proposal = JSON.parse(root.querySelector("script").textContent) ?? [];
    // Only where sites are proposed. Otherwise "none" is the usual answer.
    this.none = root.querySelector("[data-none]");
    this.none?.addEventListener("click", () => {
      this.detail.hidden = true;
      context.changed({ finished: true });
    });
  }

  get usualValue() {
    return this.proposal;
  }

  get value() {
    return this.none?.checked ? [] : super.value;
  }

  set value(sites) {
    const isNone = Boolean(this.none) && sites?.length === 0;
    super.value = isNone ? null : sites;
    if (this.none) this.none.checked = isNone;
  }

  read() {
    const sites = this.detail.value.split(";").map((site) => site.trim()).filter(Boolean);
    return sites.length ? sites : null;
  }

  write(sites) {
    this.detail.value = sites.join("; ");
  }

  get summary() {
    return this.value.join("; ") || "None";
  }
}

class Entries extends Sites {
  read() {
    const lines = this.detail.value.split("\n").map((line) => line.trim()).filter(Boolean);
    return /^none$/i.test(lines.join()) ? [] : lines.length ? lines : null;
  }

  write(lines) {
    this.detail.value = lines.join("\n") || "none";
  }

  get summary() {
    return JSON.stringify(this.value) === JSON.stringify(this.proposal) ? "Confirmed" : "Corrected";
  }
}

class Groups extends UsualOrDetail {
  constructor(root, context) {
    super(root, context, "[data-groups]");
    this.selects = [...root.querySelectorAll("select")];
  }

  // Offers only the units that this reader called essential.
  restrictTo(units) {
    for (const select of this.selects) select.closest("label").hidden = !units.includes(select.dataset.unit);
  }

  read() {
    const groups = {};
    for (const select of this.selects) {
      if (select.value && !select.closest("label").hidden) (groups[select.value] ??= []).push(select.dataset.unit);
    }
    const all = Object.values(groups);
    return all.length && all.every((group) => group.length > 1) ? all : null;
  }

  write(groups) {
    for (const select of this.selects) {
      select.selectedIndex = groups.findIndex((group) => group.includes(select.dataset.unit)) + 1;
    }
  }

  get summary() {
    return this.value.length ? `${this.value.length} group${this.value.length === 1 ? "" : "s"}` : "None";
  }
}

class Multiple {
  movesOnAtEnter = true;

  constructor(root, { changed }) {
    this.boxes = [...root.querySelectorAll("[data-option]")];
    this.none = root.querySelector("[data-none]");
    for (const box of this.boxes) {
      box.addEventListener("click", () => {
        this.none.checked = false;
        changed({ finished: false });
      });
    }
    this.none.addEventListener("click", () => {
      this.value = [];
      changed({ finished: true });
    });
  }

  get value() {
    const chosen = this.boxes.filter((box) => box.checked).map((box) => box.value);
    return chosen.length || this.none.checked ? chosen : null;
  }

  set value(chosen) {
    for (const box of this.boxes) box.checked = Boolean(chosen?.includes(box.value));
    this.none.checked = chosen?.length === 0;
  }

  get isComplete() {
    return this.value !== null;
  }

  get summary() {
    return this.value.join("; ") || "None";
  }
}

class Amount {
  movesOnAtEnter = true;

  constructor(root, { changed }) {
    this.input = root.querySelector("[data-number]");
    this.input.addEventListener("input", () => {
      this.input.ariaInvalid = Boolean(this.input.value) && !this.isComplete;
      changed({ finished: false, continues: true });
    });
  }

  // The field takes the focus only now, so that the room's other keys work until then.
  handleKey({ key, code }) {
    const typed = /^[\d.,-]$/.test(key) && !/^Digit/.test(code) ? key : code.match(/^Digit(\d)$/)?.[1];
    if (!typed) return false;
    this.input.value = typed;
    this.input.focus();
    return this.input.dispatchEvent(new Event("input"));
  }

  get value() {
    const text = this.input.value.trim();
    // A comma is a decimal sign, but 1,500 could be read either way.
    if (!/^-?(\d+[.,]?\d*|[.,]\d+)$/.test(text) || /^-?[1-9]\d{0,2},\d{3}$/.test(text)) return null;
    return Number(text.replace(",", "."));
  }

  set value(value) {
    if (value === null || value !== this.value) this.input.value = value?.toLocaleString("en", { useGrouping: false, maximumFractionDigits: 20 }) ?? "";
    this.input.ariaInvalid = false;
  }

  get isComplete() {
    return this.value !== null;
  }

  get summary() {
    return `${this.value} ${this.input.nextElementSibling.textContent}`;
  }
}

class Remark extends Confirm {
  isOptional = true;
  movesOnAtEnter = true;

  get usualValue() {
    return "";
  }

  write(text) {
    this.detail.value = text;
  }
}

export const WIDGETS = { multiple: Multiple, number: Amount, remark: Remark, choice: Choice, grade: Grade, usable: Usable, confirm: Confirm, sites: Sites, entries: Entries, groups: Groups, board: Board, highlights: Highlights, boxes: Boxes };
