// What the server does not have yet. It is stored in the browser first, and sent from whichever page is open.
import { secondsOn } from "./active_time.js";
import { Unreachable, post } from "./posting.js";

const RETRY_MS = 2000;
const LONGEST_RETRY_MS = 10000;
// A first impression must reach the server before the rest of its read.
const ORDER = ["impression", "draft", "submission"];
const owner = document.querySelector("meta[name=outbox-owner]")?.content;
// One entry for each parcel, so that two tabs never overwrite each other's.
const PREFIX = `workup:outbox:${owner}:`;

// This page's own parcels, which are still sent if the browser's storage is full or forbidden.
const own = new Map();
const waiting = new Map();
const watchers = new Set();
let trouble = "";
let failures = 0;
let timer;
let sending = Promise.resolve();

// The read's own address, from that of its draft, impression or submission.
export const readOf = (url) => url.replace(/[^/]+\/$/, "");

// Resolves with the server's answer, however many tries that takes. Rejects only if the server refuses.
export function deliver({ url, key, replies, activeSeconds = secondsOn(readOf(url)), label }) {
  const draft = parcels().find((each) => each.kind === "draft" && readOf(each.url) === readOf(url));
  const body = { key, replies, active_seconds: Math.round(activeSeconds) };
  const delivered = send({ kind: "submission", url, label, body });
  // A draft can hold more, such as a flag on a question that "not usable" left unanswered.
  if (draft && Object.keys(draft.body.replies).every((id) => id in replies)) discard(draft);
  return delivered;
}

export function send(parcel) {
  keep(parcel, 0);
  const earlier = waiting.get(parcel.url) ?? [];
  return new Promise((resolve, reject) => waiting.set(parcel.url, [...earlier, { resolve, reject }]));
}

// Replaces what was kept for the same address.
export function keep(parcel, delay) {
  write({ ...parcel, stamp: `${Date.now()}:${Math.random()}` });
  later(delay);
  announce();
}

export function parcels() {
  const found = new Map(own);
  for (const parcel of stored()) if (!own.get(parcel.url)?.isVolatile) found.set(parcel.url, parcel);
  return [...found.values()].sort((a, b) => ORDER.indexOf(a.kind) - ORDER.indexOf(b.kind) || a.stamp.localeCompare(b.stamp));
}

// Unless a newer parcel has taken its place.
export function discard({ url, stamp }) {
  if (own.get(url)?.stamp === stamp) own.delete(url);
  if (stored().some((each) => each.url === url && each.stamp === stamp)) localStorage.removeItem(PREFIX + url);
  announce();
}

// Tries everything once.
export function flush() {
  clearTimeout(timer);
  return (sending = sending.then(sendAll, sendAll));
}

export function watch(watcher) {
  watchers.add(watcher);
  announce();
}

async function sendAll() {
  let failure = "";
  const heldUp = new Set();
  for (const { url } of parcels()) {
    const parcel = parcels().find((each) => each.url === url);
    if (!parcel || parcel.refusal || heldUp.has(readOf(url))) continue;
    try {
      // Nobody waits for the next read after a parcel that an earlier page left behind.
      const answer = await post(url, { ...parcel.body, unattended: !waiting.has(url) });
      discard(parcel);
      settle(url, "resolve", answer);
    } catch (error) {
      if (error instanceof Unreachable) {
        failure = error.message;
        heldUp.add(readOf(url));
      } else refuse(parcel, error);
    }
  }
  trouble = failure;
  failures = failure ? failures + 1 : 0;
  if (failure) later(Math.min(RETRY_MS * failures, LONGEST_RETRY_MS));
  announce();
}

function refuse(parcel, error) {
  const isLatest = parcels().some((each) => each.stamp === parcel.stamp);
  if (isLatest) write({ ...parcel, refusal: error.message || "The server gave no reason." });
  settle(parcel.url, "reject", error);
}

function settle(url, how, result) {
  for (const waiter of waiting.get(url) ?? []) waiter[how](result);
  waiting.delete(url);
}

function write(parcel) {
  try {
    localStorage.setItem(PREFIX + parcel.url, JSON.stringify(parcel));
    own.set(parcel.url, parcel);
  } catch {
    own.set(parcel.url, { ...parcel, isVolatile: true });
  }
}

function stored() {
  try {
    const names = owner ? Object.keys(localStorage).filter((name) => name.startsWith(PREFIX)) : [];
    return names.map((name) => JSON.parse(localStorage.getItem(name))).filter(Boolean);
  } catch {
    return [];
  }
}

function later(delay) {
  clearTimeout(timer);
  timer = setTimeout(flush, delay);
}

export function announce() {
  const all = parcels();
  for (const watcher of watchers) watcher(all, all.some((each) => !each.refusal) ? trouble : "");
}

addEventListener("online", flush);
// The reader may be back from signing in in another tab.
addEventListener("focus", flush);
addEventListener("storage", ({ key, newValue }) => {
  if (!key?.startsWith(PREFIX)) return;
  const url = key.slice(PREFIX.length);
  // Another tab has dealt with it. If this page waits for the answer, it asks again, which stores nothing more.
  if (!newValue && !waiting.has(url) && !own.get(url)?.isVolatile) own.delete(url);
  // Late enough for the tab that wrote it to go first.
  later(RETRY_MS);
  announce();
});
addEventListener("beforeunload", (event) => {
  if ([...own.values()].some((each) => each.isVolatile)) event.preventDefault();
});
later(0);
