// A read's replies, from the moment that they are entered until the server has them.
import { secondsOn, startTiming } from "./active_time.js";
import { announce, flush, keep, parcels, readOf, watch } from "./outbox.js";
import { describe } from "./save_state.js";

const PAUSE_MS = 300;
// The room shows one read at a time.
let shown;

export class Drafts {
  // What waited when the read was opened. It may be delivered before it is asked for.
  #found;

  constructor({ url, store, status }) {
    Object.assign(this, { url, store, status, read: readOf(url) });
    const form = document.querySelector(`[data-draft="${url}"]`);
    this.label = form?.dataset.label;
    this.#found = parcels().filter((each) => this.#concerns(each));
    const earlier = this.#found.filter((each) => readOf(each.url) === this.read).map((each) => each.body.active_seconds ?? 0);
    startTiming(this.read, Math.max(Number(form?.dataset.active ?? 0), ...earlier));
    shown = this;
    announce();
  }

  get activeSeconds() {
    return secondsOn(this.read);
  }

  // The later of what the server has and what this browser could not send.
  restore(id, basis, fromServer) {
    const kept = this.#found.map((each) => each.body.replies?.[id]).filter((reply) => reply?.basis === basis);
    const [local] = kept.sort((a, b) => b.at - a.at);
    if (!local || local.at <= (fromServer?.at ?? 0)) return fromServer;
    this.put(id, local);
    return local;
  }

  put(id, reply) {
    const { url, store, label } = this;
    this.isTouched = true;
    const replies = { ...this.#parcel?.body.replies, [id]: reply };
    keep({ kind: "draft", url, store, label, body: { replies, active_seconds: this.activeSeconds } }, PAUSE_MS);
  }

  flush() {
    return flush();
  }

  get #parcel() {
    return parcels().find((each) => each.url === this.url);
  }

  // A case that has changed comes back as a new read, which takes over the old one's draft.
  #concerns(parcel) {
    return readOf(parcel.url) === this.read || (parcel.kind === "draft" && !parcel.refusal && parcel.store === this.store);
  }
}

watch((all, trouble) => {
  if (!shown?.status) return;
  const unsent = all.filter((each) => !each.refusal);
  const refused = all.find((each) => each.refusal && each.url === shown.url);
  if (!unsent.length && !refused && !shown.status.dataset.state) return;
  const state = trouble || refused ? "unsent" : unsent.length ? "saving" : "saved";
  const words = { unsent: refused?.refusal ?? describe(trouble, unsent), saving: "Saving…", saved: shown.isTouched ? "Draft saved" : "Saved" }[state];
  // Rewriting the same words would have a screen reader say them again.
  if (shown.status.textContent !== words) shown.status.textContent = words;
  shown.status.dataset.state = state;
});
