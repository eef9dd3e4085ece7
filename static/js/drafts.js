// A read's replies, from the moment that they are entered until the server has them.
import { secondsOn, startTiming } from "./active_time.js";
import { announce, flush, keep, lastSaved, ownParcel, parcels, readOf, watch, watchDrafts } from "./outbox.js";
import { post } from "./posting.js";
import { describe } from "./save_state.js";
import { edited, hasSeen, joined, newName } from "./versions.js";

const PAUSE_MS = 300;
// The room shows one read at a time.
let shown;

const withRivals = (question) => joined([question, ...question.rivals].map((each) => each.version));

export class Drafts {
  // What waited when the read was opened. It may be delivered before it is asked for.
  #found;
  #saved = lastSaved();
  #page = newName();
  // By question: the version on screen, the replies made elsewhere without sight of it, and what shows a reply.
  #questions = new Map();

  // `onNews` gets the ids of the questions to which another tab or device has given another reply.
  constructor({ url, store, status, onNews }) {
    Object.assign(this, { url, store, status, onNews, read: readOf(url) });
    const form = document.querySelector(`[data-draft="${url}"]`);
    this.label = form?.dataset.label;
    this.#found = parcels().filter((each) => this.#concerns(each));
    const earlier = this.#found.filter((each) => readOf(each.url) === this.read).map((each) => each.body.active_seconds ?? 0);
    startTiming(this.read, Math.max(Number(form?.dataset.active ?? 0), ...earlier));
    // The first page may have come out of the browser's cache.
    if (!shown) this.catchUp();
    shown = this;
    announce();
  }

  get activeSeconds() {
    return secondsOn(this.read);
  }

  // Calls `show(reply, rivals)` with the latest reply to this question, now and whenever a later one turns up.
  // The reply is null where only its rivals have changed. `show` returns whether the screen changed.
  follow(id, basis, fromServer, show) {
    const question = { version: {}, rivals: [], show };
    this.#questions.set(String(id), question);
    const saved = this.#saved;
    this.#take(question, fromServer, true);
    if (saved?.url === this.url && saved.store === this.store) this.#take(question, saved.draft[id]);
    for (const local of this.#found.map((each) => each.body.replies?.[id])) {
      const known = [question, ...question.rivals];
      if (local?.basis !== basis || !local.version || known.some((each) => hasSeen(each.version, local.version))) continue;
      question.version = local.version;
      question.rivals = question.rivals.filter((each) => !hasSeen(local.version, each.version));
      show(local, question.rivals);
      this.#keep(id, local);
    }
  }

  // For an edit. Nothing else makes a reply newer.
  put(id, reply) {
    const question = this.#questions.get(String(id));
    question.version = edited(question.version, this.#page);
    this.#keep(id, this.withVersion(id, reply));
  }

  withVersion(id, reply) {
    return { ...reply, version: this.#questions.get(String(id)).version };
  }

  // Changes places with the first rival.
  showRival(id, reply) {
    const question = this.#questions.get(String(id));
    const [rival, ...others] = question.rivals;
    Object.assign(question, { rivals: [...others, this.withVersion(id, reply)], version: rival.version });
    question.show(rival, question.rivals);
  }

  // The next edit then replaces them.
  dropRivals(id) {
    const question = this.#questions.get(String(id));
    Object.assign(question, { rivals: [], version: withRivals(question) });
    question.show(null, []);
  }

  // For giving it all up, which takes only the versions.
  get seen() {
    return Object.fromEntries([...this.#questions].map(([id, question]) => [id, { version: withRivals(question) }]));
  }

  // Asks what other tabs and devices have saved.
  async catchUp() {
    await flush();
    const answer = await post(this.url, { replies: {} }).catch(() => null);
    if (answer && shown === this) this.receive(answer.draft);
  }

  receive(draft) {
    const news = [...this.#questions].filter(([id, question]) => this.#take(question, draft[id]));
    if (news.length) this.onNews?.(news.map(([id]) => id));
  }

  flush() {
    return flush();
  }

  // Returns whether it was news. While an edit of this page is on its way, the server's copy is not.
  #take(question, entry, isFirst = false) {
    if (!entry) return false;
    const { rivals: others = [], ...first } = entry;
    const latest = [first, ...others].find((each) => hasSeen(each.version, question.version));
    if (!latest) return false;
    const rivals = [first, ...others].filter((each) => each !== latest);
    const isLater = isFirst || !hasSeen(question.version, latest.version);
    const versions = (replies) => JSON.stringify(replies.map((each) => each.version));
    if (!isLater && versions(rivals) === versions(question.rivals)) return false;
    Object.assign(question, { version: latest.version, rivals });
    return question.show(isLater ? latest : null, rivals);
  }

  #keep(id, reply) {
    const { url, store, label } = this;
    this.isTouched = true;
    const replies = { ...ownParcel(url)?.body.replies, [id]: reply };
    keep({ kind: "draft", url, store, label, body: { replies, active_seconds: this.activeSeconds } }, PAUSE_MS);
  }

  // A case that has changed comes back as a new read, which takes over the old one's draft.
  #concerns(parcel) {
    return readOf(parcel.url) === this.read || (parcel.kind === "draft" && !parcel.refusal && parcel.store === this.store);
  }
}

watchDrafts((url, draft) => url === shown?.url && shown.receive(draft));
for (const type of ["focus", "online"]) addEventListener(type, () => shown?.catchUp());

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
