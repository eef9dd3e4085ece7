// The board of tiers. The unit that a digit moves is the one that `viewer` shows.
import { markCurrent } from "./current.js";

export class Board {
  constructor(root, { viewer, changed, mayLeaveUnranked }) {
    Object.assign(this, { viewer, changed, mayLeaveUnranked });
    this.tiers = [...root.querySelectorAll(".tier")];
    this.cards = [...root.querySelectorAll(".unit")];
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
    const tiers = this.tiers.slice(1).map((tier) => this.#in(tier).map((card) => card.dataset.unit));
    return tiers.some((tier) => tier.length) ? tiers.filter((tier) => tier.length) : null;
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
    return `${this.value.length} tier${this.value.length === 1 ? "" : "s"}`;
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

  #in(tier) {
    return this.cards.filter((card) => card.parentElement === tier);
  }

  #card(unit) {
    return this.cards.find((card) => card.dataset.unit === unit);
  }

  #place(card, rank, wholeExamination) {
    if (!card) return;
    const wasUnplaced = this.#unplaced.includes(card);
    const together = (other) => other.dataset.examination === card.dataset.examination;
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
  }
}
