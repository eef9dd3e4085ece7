// Sends the editor's form to the server, one request at a time, and says how that stands.
import { Unreachable, post } from "./posting.js";
import { entriesOf, fill, Unsent } from "./unsent_form.js";

const PAUSE_MS = 700;
const RETRY_MS = 3000;
const WORDS = {
  saved: "Draft saved",
  saving: "Saving…",
  partly: "Saved, except as noted below",
  conflict: "Not saved until you choose below. Kept in this browser",
  closed: "Someone has finished or discarded this draft. Type to carry on in a new one",
  offline: "Not saved: no connection. Kept in this browser",
  signedOut: "Not saved: sign in again in another tab",
  full: "Not saved: the server's disk is full. Kept in this browser",
  failing: "Not saved: the server has a fault. Kept in this browser",
  refused: "Not saved: your login or role has changed. Copy your text",
};

export class Autosave {
  #edits = 0;
  #sent = 0;
  #timer;
  #queue = Promise.resolve();
  #choices = [];
  // A form that was sent and never answered. The server may have it.
  #unanswered = null;

  constructor(form, status, onAnswer) {
    Object.assign(this, { form, status, onAnswer, unsent: new Unsent(form.dataset) });
    addEventListener("beforeunload", (event) => this.isPending && event.preventDefault());
  }

  get isPending() {
    return this.#edits !== this.#sent;
  }

  edited() {
    this.#edits += 1;
    this.#keep();
    this.#report("saving");
    this.#later(PAUSE_MS);
  }

  abandon() {
    this.#sent = this.#edits;
    this.unsent.forget();
  }

  // Puts back what an earlier page left unsent, with the draft that it was typed over.
  restore() {
    const kept = this.unsent.take();
    if (!kept) return;
    fill(this.form, kept.entries);
    this.#unanswered = kept.unanswered;
    this.edited();
  }

  choose(side, clash) {
    this.#choices.push([`keep-${side}`, clash]);
  }

  // Resolves to the server's answer, or to the error that kept it away.
  save(action = "", pictures = []) {
    clearTimeout(this.#timer);
    this.#report("saving");
    return (this.#queue = this.#queue.then(() => this.#send(action, pictures)));
  }

  async #send(action, pictures) {
    try {
      // Or the half word that it held would count as a colleague's.
      if (this.#unanswered) this.form.elements.shown.value = (await this.#post(this.#unanswered)).sent ?? this.form.elements.shown.value;
      const edits = this.#edits;
      const answer = await this.#post(entriesOf(this.form), action, pictures);
      const mayRedraw = edits === this.#edits && (Boolean(action) || !answer.rejected?.length);
      const isCurrent = this.onAnswer(answer, { mayRedraw });
      // Until the page shows a colleague's changes, the next save starts from what it does show.
      if (answer.sent) this.form.elements.shown.value = isCurrent ? answer.shown : answer.sent;
      if (!answer.conflict) [this.#sent, this.#choices] = [edits, []];
      if (this.isPending || answer.rejected?.length) this.#keep();
      else this.unsent.forget();
      const stop = ["conflict", "closed"].find((state) => answer[state]);
      this.#report(stop ?? (this.isPending ? "saving" : answer.complete ? "saved" : "partly"));
      return answer;
    } catch (error) {
      this.#report(error.message);
      if (error instanceof Unreachable && error.message !== "refused") this.#later(RETRY_MS);
      return { error };
    }
  }

  async #post(entries, action = "", pictures = []) {
    this.#unanswered = entries;
    if (this.isPending) this.#keep();
    const files = pictures.map((picture) => ["pictures", picture]);
    const body = new FormData();
    for (const entry of [...entries, ...this.#choices, ["action", action], ...files]) body.append(...entry);
    const answer = await post(this.form.dataset.save, body).catch((error) => {
      if (!(error instanceof Unreachable)) this.#unanswered = null;
      throw error;
    });
    this.#unanswered = null;
    if (answer.moved) this.#follow(answer.moved);
    return answer;
  }

  // The draft has ended, and another carries it on. The page stays, so that typing is not disturbed.
  #follow({ draft, url }) {
    const old = this.form.dataset.save.replace(/autosave\/(\?.*)?$/, "");
    for (const element of document.querySelectorAll("*")) {
      for (const each of element.attributes) if (each.value.startsWith(old)) each.value = each.value.replace(old, url);
    }
    history.replaceState(null, "", url);
    this.unsent.forget();
    this.form.dataset.draft = draft;
    document.getElementById("carried").hidden = false;
  }

  #keep() {
    this.unsent.keep({ entries: entriesOf(this.form), unanswered: this.#unanswered });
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
