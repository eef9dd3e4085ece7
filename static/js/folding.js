// Folds the side panels into a line above the images and one below. They come back for a question that does not fit there.
import { isTyping } from "./keys.js";
import { prefer, preferences } from "./preferences.js";

const NEEDS_PANELS = "[data-widget=board], [data-widget=highlights], :has(.answers)";
// These answer nothing.
const PASSING_KEYS = /^(Arrow(Up|Down)|Shift|Tab|F\d+)$/;

export class Folding {
  #step;
  // The question whose panels the reader folded away although it needs them.
  #hidden = null;

  constructor(screen, viewer, signal) {
    Object.assign(this, { viewer, signal, main: screen.querySelector("main"), button: screen.querySelector("[data-fold]") });
    this.button?.addEventListener("click", () => {
      this.button.blur();
      this.#toggle();
    });
    this.fit(screen.querySelector(".step"));
  }

  // For when the page comes on screen. The reader may have changed their mind since it was laid out.
  open() {
    addEventListener("resize", () => this.fit(this.#step), { signal: this.signal });
    this.fit(this.#step);
  }

  // Call it whenever the question, or what it shows, has changed.
  fit(step) {
    const { main, button } = this;
    if (step !== this.#hidden) this.#hidden = null;
    this.#step = step;
    if (!button || !(preferences.isFolded || main.dataset.folded)) return;
    // The first impression and "usable" are judged on the history, as every question of another kind of case is.
    main.classList.toggle("with-history", !step.dataset.id || step.dataset.kind === "usable" || Boolean(main.dataset.layout));
    const isWanted = preferences.isFolded && !step.matches(NEEDS_PANELS);
    const state = this.#hidden ? "hidden" : isWanted ? "line" : "";
    if (main.dataset.folded !== state) main.dataset.folded = state;
    if (state === "line" && this.#overflows) main.dataset.folded = "";
    button.lastElementChild.textContent = main.dataset.folded ? "Show panels" : "Fold panels";
  }

  // Returns whether the key was used.
  handleKey({ key, target, shiftKey }) {
    if (!this.button || isTyping(target)) return false;
    const isFoldKey = key.toLowerCase() === "z" && !shiftKey;
    if (!isFoldKey && (!this.#hidden || PASSING_KEYS.test(key))) return false;
    // Nothing is answered unseen: such a key brings the question back, and does no more.
    if (isFoldKey || !this.viewer.handleKey(key)) this.#toggle();
    return true;
  }

  get #overflows() {
    const parts = this.main.querySelectorAll(".left, .steps, .right > .step");
    return [...parts].some((part) => part.scrollHeight > part.clientHeight + 1 || part.scrollWidth > part.clientWidth + 1);
  }

  #toggle() {
    const wasFolded = Boolean(this.main.dataset.folded);
    // Going back to such a question is no change of mind about the others.
    if (!this.#hidden) prefer({ isFolded: !wasFolded });
    this.#hidden = null;
    this.fit(this.#step);
    if (wasFolded || this.main.dataset.folded) return;
    this.#hidden = this.#step;
    this.fit(this.#step);
  }
}
