// One read on the quick-grading screen: its answers, and how they reach the server.
import { secondsOn } from "../active_time.js";
import { deliver, keep, parcels, readOf, send, watch } from "../outbox.js";
import { edited, hasSeen, joined, newName } from "../versions.js";

const PAGE = newName();
const DRAFT_MS = 300;
const LONGEST_NOTE = 4000;
const BY_RUBRIC = "By the rubric, ";

class Answer {
  constructor(sitting, root, state) {
    Object.assign(this, { sitting, root, id: root.dataset.id, text: root.querySelector(".subject").textContent });
    const { basis, dispute } = root.dataset;
    const drafted = state.draft[this.id];
    const unsent = sitting.unsent.map((parcel) => parcel.body.replies?.[this.id]);
    const known = [drafted, ...(drafted?.rivals ?? []), ...unsent].filter((each) => each?.version);
    const latest = known.find((each) => known.every((other) => hasSeen(each.version, other.version)));
    // Two tabs have differed, or the dispute has changed since: it is asked again.
    const stands = latest && (latest.dispute ?? undefined) === dispute;
    const { flags = sharedFlags(state.answers[this.id]), note = "", concern = "" } = latest ?? known[0] ?? {};
    this.reply = {
      basis, dispute, flags, concern,
      note: note.startsWith(BY_RUBRIC) ? "" : note,
      value: stands ? latest.value : null,
      cannot_judge: Boolean(stands && latest.cannot_judge),
      version: joined(known.map((each) => each.version)),
    };
  }

  get isGraded() {
    return this.reply.value !== null || this.reply.cannot_judge;
  }

  get grade() {
    const { value, cannot_judge, flags } = this.reply;
    return cannot_judge ? "No grade" : [value, ...flags].join(", ");
  }

  // An adjudicator's blind answer is final once the readers' are shown, and what they passed over is no longer theirs.
  get isFinal() {
    const { isSent, role } = this.sitting;
    return isSent && (role === "blind" || (role === "ruling" && this.reply.cannot_judge));
  }

  // Returns whether anything is different.
  change(fields) {
    if (JSON.stringify({ ...this.reply, ...fields }) === JSON.stringify(this.reply)) return false;
    Object.assign(this.reply, fields, { version: edited(this.reply.version, PAGE) });
    return true;
  }

  // A ruling needs a reason.
  get asSent() {
    const { value, note } = this.reply;
    if (this.sitting.role !== "ruling" || note.trim() || value === null) return { ...this.reply };
    const prose = this.root.querySelector(`.option[data-key="${value}"] [data-prose]`).textContent;
    return { ...this.reply, note: `${BY_RUBRIC}${value}: ${prose}`.slice(0, LONGEST_NOTE) };
  }
}

// What all the readers flagged is not in dispute, and a ruling's one key must not drop it.
function sharedFlags(answers = []) {
  const given = answers.filter(({ value }) => value !== null);
  return given[0]?.flags.filter((flag) => given.every(({ flags }) => flags.includes(flag))) ?? [];
}

export class Sitting {
  isSent = false;
  isTouched = false;

  constructor(root, version) {
    const { url, label, as: role, left } = root.dataset;
    Object.assign(this, { root, version, url, label, role, left: Number(left) });
    this.unsent = parcels().filter((each) => readOf(each.url) === url);
    const state = JSON.parse(root.querySelector(":scope > script").textContent);
    this.answers = [...root.querySelectorAll(".step")].map((step) => new Answer(this, step, state));
  }

  // Null for a page of any other kind. A dispute that was fetched ahead has a version.
  static from(html, version) {
    const root = new DOMParser().parseFromString(html, "text/html").querySelector(".sitting");
    return root && new Sitting(document.adoptNode(root), version);
  }

  // A read that comes back whole shows its last answer, whose key then sends it.
  get next() {
    return this.answers.find((each) => !each.isGraded) ?? this.answers.at(-1);
  }

  get #replies() {
    const touched = this.answers.filter((each) => Object.keys(each.reply.version).length);
    return Object.fromEntries(touched.map((each) => [each.id, each.asSent]));
  }

  // Each parcel has all the replies, since it takes the place of the one before. It rejects if a change of grade is refused.
  save() {
    const { url, label } = this;
    const body = { replies: this.#replies, active_seconds: secondsOn(url) };
    if (!this.isSent) return keep({ kind: "draft", url: `${url}draft/`, label, body }, DRAFT_MS);
    return send({ kind: "correction", url: `${url}regrade/`, label, body: { ...body, key: this.root.dataset.submission } });
  }

  // Sending it anew could overtake a change of grade that waits behind it.
  sentEarlier() {
    this.isSent = true;
    return new Promise((resolve, reject) => watch((all) => {
      const own = all.find((each) => each.url === `${this.url}submit/`);
      if (!own) resolve({});
      else if (own.refusal) reject(new Error(own.refusal));
    }));
  }

  submit(following) {
    const { url, label } = this;
    this.isSent = true;
    const heldPage = following?.version;
    const shownNext = heldPage ? undefined : following?.url.split("/").at(-2);
    return deliver({ url: `${url}submit/`, key: this.root.dataset.submission, replies: this.#replies, label, shownNext, heldPage });
  }
}
