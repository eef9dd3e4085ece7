// What the server does not have yet. It is stored in the browser first, and sent from whichever page is open.
import { secondsOn } from "./active_time.js";
import { Unreachable, post } from "./posting.js";
import { hasSeen, newName } from "./versions.js";

const RETRY_MS = 2000;
const LONGEST_RETRY_MS = 10000;
// Time for the next read to be painted, with which a server on the same machine would compete.
const PAINT_MS = 50;
// A first impression must reach the server before the rest of its read.
const ORDER = ["impression", "draft", "submission", "correction"];
const owner = document.querySelector("meta[name=outbox-owner]")?.content;
const PREFIX = `workup:outbox:${owner}:`;
const SAVED = `workup:saved:${owner}`;
const PAGE = newName();

// This page's own parcels, which are still sent if the browser's storage is full or forbidden.
const own = new Map();
const waiting = new Map();
const watchers = new Set();
const draftWatchers = new Set();
let trouble = "";
let failures = 0;
let timer;
let sending = Promise.resolve();

// The read's own address, from that of its draft, impression or submission.
export const readOf = (url) => url.replace(/[^/]+\/$/, "");

// Each page has its own entry for an address, so that two tabs never overwrite each other's.
const ownSlot = (url) => `${url}${PAGE}`;
const slotOf = (parcel) => parcel.slot ?? parcel.url;

// Resolves with the server's answer, however many tries that takes. Rejects only if the server refuses.
export function deliver({ url, key, replies, locks, reason, activeSeconds = secondsOn(readOf(url)), label, shownNext, heldPage }) {
  const earlier = parcels().filter((each) => each.body.replies && readOf(each.url) === readOf(url));
  const body = { key, replies, locks, reason, active_seconds: Math.round(activeSeconds), shown_next: shownNext };
  const delivered = send({ kind: "submission", url, label, body, wantsPage: !shownNext, heldPage });
  // A parcel can hold more: another tab's answer, or a flag on a question that "not usable" left unanswered.
  const isIncluded = ([id, { version }]) => version && id in replies && hasSeen(replies[id].version, version);
  earlier.filter((each) => Object.entries(each.body.replies).every(isIncluded)).forEach(discard);
  return delivered;
}

// With `wantsPage`, the answer may have the page that follows, as `html`, unless `heldPage` is still its version.
export function send(parcel) {
  keep(parcel, parcel.body.shown_next ? PAINT_MS : 0);
  // Somebody is looking at the old page until the answer comes, and a timer would wait for the next frame.
  if (parcel.wantsPage) flush();
  const slot = ownSlot(parcel.url);
  return new Promise((resolve, reject) => waiting.set(slot, [...(waiting.get(slot) ?? []), { resolve, reject }]));
}

// Replaces what this page kept for the same address.
export function keep(parcel, delay) {
  write({ ...parcel, slot: ownSlot(parcel.url), stamp: `${Date.now()}:${Math.random()}` });
  later(delay);
  announce();
}

export const ownParcel = (url) => parcels().find((each) => each.slot === ownSlot(url));

export function parcels() {
  const found = new Map(own);
  for (const parcel of stored()) if (!own.get(slotOf(parcel))?.isVolatile) found.set(slotOf(parcel), parcel);
  return [...found.values()].sort((a, b) => ORDER.indexOf(a.kind) - ORDER.indexOf(b.kind) || a.stamp.localeCompare(b.stamp));
}

// Unless a newer parcel has taken its place.
export function discard(parcel) {
  if (!parcel) return;
  const [slot, { stamp }] = [slotOf(parcel), parcel];
  if (own.get(slot)?.stamp === stamp) own.delete(slot);
  if (stored().some((each) => slotOf(each) === slot && each.stamp === stamp)) localStorage.removeItem(PREFIX + slot);
  announce();
}

// The draft as the server last gave it to this tab. The page may have been drawn before that was saved.
export function lastSaved() {
  try {
    return JSON.parse(sessionStorage.getItem(SAVED));
  } catch {
    return null;
  }
}

function noteSaved({ kind, url, store }, { draft }) {
  try {
    if (draft && readOf(url) === location.pathname) sessionStorage.setItem(SAVED, JSON.stringify({ url, store, draft }));
    else if (kind === "submission" && readOf(lastSaved()?.url ?? "") === readOf(url)) sessionStorage.removeItem(SAVED);
  } catch {
    // The room also asks the server.
  }
  if (draft) for (const watcher of draftWatchers) watcher(url, draft);
}

export function watchDrafts(watcher) {
  draftWatchers.add(watcher);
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
  for (const slot of parcels().map(slotOf)) {
    const parcel = parcels().find((each) => slotOf(each) === slot);
    if (!parcel || parcel.refusal || heldUp.has(readOf(parcel.url))) continue;
    const { url } = parcel;
    try {
      // Nobody waits for the next read after a parcel that an earlier page left behind.
      const unattended = !waiting.has(slot);
      // Not after a failure, or a page that cannot be built would hold up the answers for good.
      const withPage = parcel.wantsPage && !unattended && !failures;
      const answer = await post(url, { ...parcel.body, unattended }, withPage && { "X-With-Page": "yes", "X-Held-Page": parcel.heldPage ?? "" });
      noteSaved(parcel, answer);
      discard(parcel);
      settle(slot, "resolve", answer);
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
  settle(slotOf(parcel), "reject", error);
}

function settle(slot, how, result) {
  for (const waiter of waiting.get(slot) ?? []) waiter[how](result);
  waiting.delete(slot);
}

function write(parcel) {
  try {
    localStorage.setItem(PREFIX + slotOf(parcel), JSON.stringify(parcel));
    own.set(slotOf(parcel), parcel);
  } catch {
    own.set(slotOf(parcel), { ...parcel, isVolatile: true });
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
  const slot = key.slice(PREFIX.length);
  // Another tab has dealt with it. If this page waits for the answer, it asks again, which stores nothing more.
  if (!newValue && !waiting.has(slot) && !own.get(slot)?.isVolatile) own.delete(slot);
  // Late enough for the tab that wrote it to go first.
  later(RETRY_MS);
  announce();
});
addEventListener("beforeunload", (event) => {
  if ([...own.values()].some((each) => each.isVolatile)) event.preventDefault();
});
later(0);
