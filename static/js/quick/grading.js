// Quick grading: one key an answer, through many reads. Each read is submitted by the key of its last answer.
import { startTiming } from "../active_time.js";
import { controlFor, isTyping, onKey } from "../keys.js";
import "../leaving.js";
import { flush, watch } from "../outbox.js";
import { csrfToken, post } from "../posting.js";
import { describe } from "../save_state.js";
import { loadAfterSubmit } from "../second_enter.js";
import { closeImages, drawAnswer, drawBetween, drawPrevious, toggleImages, viewerTakes } from "./screen.js";
import { Sitting } from "./sitting.js";

// Nobody has read an answer that came this recently, so the key was meant for the one before.
const UNSEEN_MS = 250;
const RETRY_MS = 2000;
const TIMEOUT_MS = 40000;
const MOST_STEPS_BACK = 100;
const READ = /\/reads\/[^/]+\/$/;
const byId = (id) => document.getElementById(id);
const warn = (text) => (byId("warning").textContent = text);

// The answers so far, and those of the open read. `current` is null past their end.
let trail = [];
let current = null;
let shownAt;
// When the latest key was struck. A busy page may come to it much later.
let struckAt;
// The latest read that came on screen, and the one that was fetched to follow it.
let latest;
let ahead;
// The address of the work that follows the last read.
let onward;

const previous = () => trail.slice(0, current ? trail.indexOf(current) : undefined).findLast((each) => each.isGraded && !each.isFinal);

function show(answer) {
  current = answer ?? null;
  shownAt = performance.now();
  document.activeElement.blur();
  warn("");
  draw();
}

function draw() {
  const here = latest.isSent || latest.isLeft ? 0 : latest.answers.filter((each) => !each.isGraded).length || 1;
  const left = onward && !READ.test(onward) ? 0 : latest.left + here;
  byId("count").textContent = `${left} left`;
  drawPrevious(previous());
  if (current) drawAnswer(current);
  else if (!onward) drawBetween("Fetching the next answer…");
  else drawBetween(READ.test(onward) ? "Other work comes next" : "Nothing more to grade now", onward);
}

function open(sitting) {
  [latest, ahead, onward] = [sitting, null, null];
  trail = [...trail.slice(-MOST_STEPS_BACK), ...sitting.answers];
  history.replaceState(null, "", sitting.url);
  startTiming(sitting.url, Number(sitting.root.dataset.active));
  // Whoever has gone back stays there.
  if (trail.includes(current)) draw();
  else show(sitting.next);
}

function end(address) {
  onward = address;
  if (trail.includes(current)) draw();
  else show(null);
}

function forget(sitting) {
  sitting.isLeft = true;
  trail = trail.filter((each) => each.sitting !== sitting);
}

// What the server has refused must not stay on screen as if it were stored.
function drop(sitting) {
  forget(sitting);
  if (current?.sitting === sitting) show(latest.isLeft ? null : trail.find((each) => !each.isGraded));
  else draw();
}

async function fetchAhead(sitting) {
  const isWanted = () => sitting === latest && !sitting.isSent && !sitting.isLeft;
  if (sitting.role === "blind" || !isWanted()) return;
  const answer = await post(`${sitting.url}ahead/`, {}).catch(() => null);
  if (!answer) return setTimeout(() => fetchAhead(sitting), RETRY_MS);
  if (isWanted() && answer.html) ahead = Sitting.from(answer.html, answer.version);
}

// Where an address or a form leads, however many tries that takes.
async function fetchPage(address, form) {
  const request = form && { method: "POST", body: new URLSearchParams(form), headers: { "X-CSRFToken": csrfToken() } };
  for (;;) {
    try {
      const response = await fetch(address, { ...request, signal: AbortSignal.timeout(TIMEOUT_MS) });
      const next = new URL(response.url).pathname;
      if (response.ok && next !== byId("outbox").dataset.signIn) return { next, html: await response.text() };
      // Signing in leads back to the read.
      if (response.status < 500) return new Promise(() => location.assign(latest.url));
    } catch {
      // As for a fault of the server.
    }
    await new Promise((done) => setTimeout(done, RETRY_MS));
  }
}

function arrive({ next, html }, sitting = html && Sitting.from(html)) {
  if (!sitting) return end(next);
  open(sitting);
  fetchAhead(sitting);
}

async function finish(sitting, delivery = sitting.submit(ahead)) {
  // A dispute may have ended since it was fetched, so it waits for the server to confirm its version.
  const [held, following] = ahead?.version ? [ahead, null] : [null, ahead];
  if (following) open(following);
  // The outbox shows a refusal. The queue then says what is open, which may be the same read.
  let answer = await delivery.catch(() => null);
  if (!answer) drop(sitting);
  // Whoever has begun to answer keeps the read.
  const mayReplace = () => (following ? latest === following && !following.isTouched : latest === sitting);
  if (!mayReplace()) return following && fetchAhead(following);
  if (following && answer?.next === following.url) return fetchAhead(following);
  if (held && answer?.version === held.version) return arrive(answer, held);
  if (!answer?.next) answer = await fetchPage(byId("trail").action, {});
  else if (!answer.html && READ.test(answer.next)) answer = await fetchPage(answer.next);
  if (!mayReplace()) return following && fetchAhead(following);
  if (following) forget(following);
  arrive(answer);
  if (following && !onward) warn("The queue has changed, so this comes next.");
}

function isSeen() {
  if (struckAt - shownAt >= UNSEEN_MS) return true;
  // A remote desktop sends a held key as one press after another.
  shownAt = Math.max(shownAt, struckAt);
  warn("That key came too soon, and was not taken.");
  return false;
}

function change(fields) {
  const { sitting } = current;
  sitting.isTouched = true;
  // The outbox shows a refusal.
  if (current.change(fields)) sitting.save()?.catch(() => drop(sitting));
}

function grade(fields) {
  if (!isSeen()) return;
  const { sitting } = current;
  const after = trail.slice(trail.indexOf(current) + 1).find((each) => !each.isFinal);
  const missing = sitting.answers.find((each) => each !== current && !each.isGraded);
  if (sitting.isSent || missing || (after && current.isGraded)) {
    change(fields);
    return show(after ?? missing);
  }
  sitting.isTouched = true;
  current.change(fields);
  current = null;
  finish(sitting);
  if (!current) show(null);
}

async function skip() {
  const { sitting } = current;
  if (sitting.isSent || !isSeen()) return;
  sitting.isTouched = true;
  forget(sitting);
  show(null);
  // Its flags are raised from its draft.
  await flush();
  arrive(await fetchPage(`${sitting.url}leave/`, { skip: "" }));
}

const undo = () => previous() && show(previous());

const ACTIONS = {
  grade: ({ key }) => grade({ value: Number(key), cannot_judge: false }),
  take: ({ value, flags }) => grade({ value: Number(value), cannot_judge: false, flags: flags.split(" ").filter(Boolean) }),
  cannot: () => grade({ value: null, cannot_judge: true }),
  flag({ flag }) {
    if (!isSeen()) return;
    const { flags } = current.reply;
    change({ flags: flags.includes(flag) ? flags.filter((each) => each !== flag) : [...flags, flag] });
    draw();
  },
  write: ({ field }) => Object.assign(current.root.querySelector(`[name=${field}]`), { hidden: false }).focus(),
  images: () => toggleImages(current.sitting).catch(() => warn("The images could not be loaded.")),
  skip,
};

function handleKey(event) {
  const { key, target } = event;
  if (isTyping(target)) return ["Enter", "Escape"].includes(key) && !target.blur();
  if (key.toLowerCase() === "u") undo();
  else if (key === "Enter") {
    if (target.matches("button, a")) return false;
    if (current?.isGraded) grade({});
    else if (!current && onward && isSeen()) loadAfterSubmit(onward);
  } else if (current) {
    const control = controlFor(event, current.root) ?? controlFor(event, current.sitting.root.querySelector(".bar"));
    if (!control) return viewerTakes(key) || (key === "Escape" && closeImages());
    if (!control.closest("[hidden]")) ACTIONS[control.dataset.do](control.dataset);
  }
  return true;
}

for (const type of ["keydown", "click"]) addEventListener(type, ({ timeStamp }) => (struckAt = timeStamp), { capture: true });
onKey(handleKey);
byId("undo").addEventListener("click", undo);
addEventListener("click", ({ target }) => {
  const control = target.closest(".sitting button[data-key][data-do]");
  // Focus left on it would take the next Enter.
  control?.blur();
  if (control) ACTIONS[control.dataset.do](control.dataset);
});
// Each keystroke in a stored read would be one more record, so its words are sent once they are whole.
for (const type of ["input", "change"]) {
  addEventListener(type, ({ target }) => {
    if (current?.root.contains(target) && current.sitting.isSent === (type === "change")) change({ [target.name]: target.value });
  });
}
// A page that Back brings out of the browser's memory may show a read that is long submitted.
addEventListener("pageshow", ({ persisted }) => persisted && location.reload());
watch((all, trouble) => {
  const unsent = all.filter((each) => !each.refusal);
  byId("save-state").textContent = trouble ? describe(trouble, unsent) : unsent.length ? "Saving…" : all.length ? "Some grades are not saved" : "Saved";
});

open(new Sitting(document.querySelector(".sitting")));
// The page was reloaded before its last key had reached the server.
if (latest.unsent.some((each) => each.kind === "submission" && !each.refusal)) {
  finish(latest, latest.sentEarlier());
  show(null);
} else fetchAhead(latest);
byId("trail").dataset.ready = "";
