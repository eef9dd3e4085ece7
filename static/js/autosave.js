// Sends the editor's form to the server, one request at a time, and says how that stands.
import { Unreachable, post } from "./posting.js";
import { forget, keep } from "./unsent_form.js";

const PAUSE_MS = 700;
const RETRY_MS = 3000;
const WORDS = {
  saved: "Draft saved",
  saving: "Saving…",
  partly: "Saved, except as noted below",
  conflict: "Not saved: the draft was changed elsewhere",
  offline: "Not saved: no connection. Kept in this browser",
  signedOut: "Not saved: sign in again in another tab",
  full: "Not saved: the server's disk is full. Kept in this browser",
  failing: "Not saved: the server has a fault. Kept in this browser",
  refused: "Not saved: the draft has been finished or discarded, or your login has changed. Copy your text",
};

export class Autosave {
  #edits = 0;
  #sent = 0;
  #timer;
  #queue = Promise.resolve();

  constructor(form, status, onAnswer) {
    Object.assign(this, { form, status, onAnswer });
    addEventListener("beforeunload", (event) => this.isPending && event.preventDefault());
  }

  get isPending() {
    return this.#edits !== this.#sent;
  }

  edited() {
    this.#edits += 1;
    keep(this.form);
    this.#report("saving");
    this.#later(PAUSE_MS);
  }

  abandon() {
    this.#sent = this.#edits;
    forget(this.form);
  }

  // Resolves to the server's answer, or to the error that kept it away.
  save(action = "", pictures = []) {
    clearTimeout(this.#timer);
    this.#report("saving");
    return (this.#queue = this.#queue.then(() => this.#send(action, pictures)));
  }

  async #send(action, pictures) {
    const edits = this.#edits;
    const body = new FormData(this.form);
    body.set("action", action);
    for (const picture of pictures) body.append("pictures", picture);
    try {
      const answer = await post(this.form.dataset.save, body);
      if (!answer.conflict) {
        this.form.elements.shown.value = answer.shown;
        this.#sent = edits;
      }
      this.onAnswer(answer);
      if (this.isPending || answer.rejected?.length) keep(this.form);
      else forget(this.form);
      this.#report(answer.conflict ? "conflict" : this.isPending ? "saving" : answer.complete ? "saved" : "partly");
      return answer;
    } catch (error) {
      this.#report(error.message);
      if (error instanceof Unreachable && error.message !== "refused") this.#later(RETRY_MS);
      return { error };
    }
  }

  #later(delay) {
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.save(), delay);
  }

  #report(state) {
    this.status.textContent = WORDS[state] ?? state;
    this.status.dataset.state = state === "saved" || state === "saving" ? state : "unsent";
  }
}
