// The board of tiers. The unit that a digit moves is the one that `viewer` shows.
import { markCurrent } from "./current.js";

export class Board {
  #unnecessary = [];

  constructor(root, { viewer, changed, mayLeaveUnranked }) {
    Object.assign(this, { viewer, changed, mayLeaveUnranked });
    this.tiers = [...root.querySelectorAll(".tier")];
    this.cards = [...root.querySelectorAll(".unit")];
    this.aside = root.querySelector("[data-aside]");
    viewer.addEventListener("change", () => {
      for (const card of this.cards) markCurrent(card, card === this.#active);
    });
    for (const card of this.cards) {
      card.addEventListener("click", (event) => {
        event.stopPropagation();
        card.blur();
        viewer.show(card.dataset.unit);
      });
      card.addEventListener("dragstart", (event) => event.dataTransfer.setData("text/plain", card.dataset.unit));
    }
    this.tiers.forEach((tier, rank) => {
      tier.addEventListener("click", (event) => this.#place(this.#active, rank, event.shiftKey));
      tier.addEventListener("dragover", (event) => {
        event.preventDefault();
        tier.classList.add("over");
      });
      tier.addEventListener("dragleave", () => tier.classList.remove("over"));
      tier.addEventListener("drop", (event) => {
        event.preventDefault();
        tier.classList.remove("over");
        this.#place(this.#card(event.dataTransfer.getData("text/plain")), rank, event.shiftKey);
      });
    });
    this.#trim();
  }

  get value() {
    const tiers = this.#ranked;
    if (!tiers.length && this.#unplaced.length) return null;
    // Orders agree only if they hold the same units, so what was set aside shares a last tier.
    const all = [...tiers, this.#in(this.aside)].filter((cards) => cards.length);
    return all.length ? all.map((cards) => cards.map((card) => card.dataset.unit)) : null;
  }

  set value(tiers) {
    this.tiers[0].append(...this.cards);
    const ranked = (tiers ?? []).map((units) => units.map((unit) => this.#card(unit)).filter(Boolean));
    ranked.filter((cards) => cards.length).forEach((cards, index) => this.tiers[index + 1].append(...cards));
    this.#trim();
  }

  get isComplete() {
    return this.value !== null && (this.mayLeaveUnranked || !this.#unplaced.length);
  }

  get summary() {
    const count = this.#ranked.length;
    return `${count} step${count === 1 ? "" : "s"}`;
  }

  // Spares the reader ranking these. One that an earlier answer ranked stays, unless the reader has `justNow` called it unnecessary.
  setAside(units, justNow) {
    const cards = this.cards.filter((card) => units.includes(card.dataset.unit));
    const last = this.#ranked.at(-1) ?? [];
    const wasAside = !this.#in(this.aside).length && last.every((card) => cards.includes(card)) ? last : [];
    const isNew = (card) => justNow && !this.#unnecessary.includes(card);
    this.tiers[0].append(...this.#in(this.aside).filter((card) => !cards.includes(card)));
    this.aside.append(...cards.filter((card) => isNew(card) || wasAside.includes(card) || this.#unplaced.includes(card)));
    this.#unnecessary = cards;
    this.#trim();
  }

  enter() {
    this.viewer.show((this.#unplaced[0] ?? this.cards[0])?.dataset.unit);
  }

  // The physical key is used, since Shift turns digits into other characters.
  handleKey({ code, key, shiftKey }) {
    const digit = code.match(/^(?:Digit|Numpad)(\d)$/)?.[1];
    // The digits reach only nine tiers.
    const last = this.tiers.findLastIndex((tier, rank) => rank === 0 || this.#in(tier).length);
    const rank = Number(digit ?? { ",": Math.max(last, 1), ".": last + 1 }[key]);
    if (!this.tiers[rank]) return false;
    this.#place(this.#active ?? this.#unplaced[0], rank, shiftKey);
    return true;
  }

  get #active() {
    return this.#card(this.viewer.current);
  }

  get #unplaced() {
    return this.#in(this.tiers[0]);
  }

  get #ranked() {
    return this.tiers.slice(1).map((tier) => this.#in(tier)).filter((cards) => cards.length);
  }

  #in(tier) {
    return this.cards.filter((card) => card.parentElement === tier);
  }

  #card(unit) {
    return this.cards.find((card) => card.dataset.unit === unit);
  }

  #place(card, rank, wholeExamination) {
    if (!card) return;
    const wasUnplaced = this.#unplaced.includes(card);
    const together = (other) => other === card || (other.parentElement !== this.aside && other.dataset.examination === card.dataset.examination);
    this.tiers[rank].append(...(wholeExamination ? this.cards.filter(together) : [card]));
    this.#trim();
    const next = this.#unplaced[0];
    if (next && rank) this.viewer.show(next.dataset.unit);
    this.changed({ finished: wasUnplaced && !next });
  }

  // One empty tier is enough to drop on.
  #trim() {
    const last = this.tiers.findLastIndex((tier, rank) => rank === 0 || this.#in(tier).length);
    this.tiers.forEach((tier, rank) => (tier.hidden = rank > Math.max(last + 1, 3)));
    if (this.aside) this.aside.hidden = !this.#in(this.aside).length;
  }
}
