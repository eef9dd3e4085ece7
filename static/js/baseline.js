// A doctor's turn: the keys, the shares of the differential, and keeping what is typed.
import "./autocomplete.js";
import { isTyping, onKey } from "./keys.js";
import { sayNotDone } from "./leaving.js";
import { Pointing } from "./pointing.js";
import { csrfToken, post } from "./posting.js";
import { Viewer } from "./viewer/viewer.js";

const byId = (id) => document.getElementById(id);
const form = byId("turn");
const viewer = new Viewer(byId("viewer"));
const fields = [...form.querySelectorAll("input:not([type=hidden]), select")];
const pointing = byId("pointing") && new Pointing(byId("pointing"), viewer);
const keptFields = pointing ? [...fields, pointing.field] : fields;
const rows = [...form.querySelectorAll(".candidate")].map(({ children: [text, percent, share] }) => ({ text, percent, share }));
const isFilled = (field) => field.value.trim() !== "";
const turn = form.elements.turn.value;
const SITE = ["laterality", "region", "substructure", "point"];
const PAGES = { PageDown: 1, PageUp: -1 };
const POINTS = { ArrowUp: 5, ArrowDown: -5 };
// A turn is final, so the second half of a double click or key press must not play the next one.
const SETTLING_MS = 1200;
let isAsking = false;
let isReachable = false;
const stored = () => JSON.parse(localStorage.getItem(form.dataset.store));

// The server's own arithmetic, so that the doctor sees what will be stored.
function showShares() {
  const named = rows.filter(({ text }) => isFilled(text));
  const blank = named.filter(({ percent }) => !isFilled(percent));
  const stated = named.reduce((sum, { percent }) => sum + Number(percent.value), 0);
  const weight = (row) => (blank.includes(row) ? Math.max(0, 100 - stated) / blank.length : Number(row.percent.value));
  const total = named.reduce((sum, row) => sum + weight(row), 0);
  for (const row of rows) {
    row.share.value = named.includes(row) ? `${Math.round(100 * (total ? weight(row) / total : 1 / named.length))}%` : "";
  }
}

function onChange() {
  showShares();
  rows[0].text.setCustomValidity(rows.some(({ text }) => isFilled(text)) ? "" : "Name at least one diagnosis.");
  const request = byId("request")?.value.trim();
  const withoutPoint = pointing?.isMissing ? "Stop and answer without pointing at the lesion?" : "";
  byId("stop").dataset.confirm = request ? `Stop and answer without requesting “${request}”? That ends this case.` : withoutPoint;
  withStorage(() => {
    // A tab that was left behind must not replace what was typed for a later turn.
    if (Number(stored()?.turn) > Number(turn)) return;
    const typed = Object.fromEntries(keptFields.map(({ name, value }) => [name, value]));
    localStorage.setItem(form.dataset.store, JSON.stringify({ turn, typed }));
  });
}

// The site belongs to the whole episode, and the rest to one turn.
function restore() {
  const kept = stored();
  for (const field of kept ? keptFields : []) {
    if (kept.turn === turn || SITE.includes(field.name)) field.value = kept.typed[field.name] ?? field.value;
  }
}

function withStorage(action) {
  try {
    action();
  } catch {
    // Storage is full or forbidden. The form still works.
  }
}

function allowSending() {
  for (const button of form.querySelectorAll("button[name=action]")) button.disabled = false;
}

function advance(from) {
  if (from.id === "request" && isFilled(from)) return byId("ask").click();
  const leavesList = rows.some(({ text }) => text === from) && !isFilled(from);
  const unused = rows.filter(({ text }) => !isFilled(text)).map(({ percent }) => percent);
  const isDue = (field) => !isFilled(field) && !unused.includes(field) && !(leavesList && field.closest(".candidate"));
  (fields.slice(fields.indexOf(from) + 1).find(isDue) ?? byId("stop")).focus();
}

onKey(({ key, target, repeat }) => {
  if (key in PAGES) viewer.step(PAGES[key]);
  else if (key === "Enter" && fields.includes(target)) repeat || advance(target);
  else if (key === "Enter" && !target.matches("button, a")) rows[0].text.focus();
  else if (key in POINTS && target.type === "number") {
    target.value = Math.min(100, Math.max(0, Math.round(Number(target.value)) + POINTS[key]));
    target.dispatchEvent(new Event("input", { bubbles: true }));
  } else if (key === "Escape") target.blur();
  else if (key === "m" && pointing && !isTyping(target)) pointing.toggle();
  else return !isTyping(target) && viewer.handleKey(key);
  return true;
});

document.addEventListener("keydown", (event) => {
  if (event.key !== "Enter" || !(event.ctrlKey || event.metaKey) || byId("keys").open) return;
  event.preventDefault();
  // A held key would go on to stop the next case too.
  if (!event.repeat) byId("stop").click();
});

// Only a request needs its text.
byId("ask")?.addEventListener("click", (event) => {
  if (isFilled(byId("request"))) return;
  event.preventDefault();
  byId("request").focus();
});
// A turn is a plain form, so the server is tried first: otherwise the browser's own error page would replace the room.
form.addEventListener("submit", async (event) => {
  if (isReachable) return;
  event.preventDefault();
  if (isAsking) return;
  isAsking = true;
  const asking = new FormData();
  asking.set("later", "");
  try {
    await post(location.href, asking, { "X-Wants-Address": "yes" });
    // The page's token ends with its login.
    form.elements.csrfmiddlewaretoken.value = csrfToken();
    isReachable = true;
    form.requestSubmit(event.submitter);
  } catch (error) {
    sayNotDone(byId("leave"), error);
  }
  isAsking = isReachable = false;
});
form.addEventListener("input", () => {
  allowSending();
  onChange();
});
setTimeout(allowSending, SETTLING_MS);

if (!("returned" in form.dataset)) withStorage(restore);
onChange();
pointing?.show();
viewer.show(form.dataset.pane);
document.querySelector(".timeline li:last-child")?.scrollIntoView({ block: "nearest" });
rows[0].text.focus();
form.dataset.ready = "";
