// A draft in the queue. The editor saves and draws it; this adds the keys, the chosen series, and accepting.
import { autosave, form } from "./editor.js";
import { controlFor, isTyping, onKey } from "./keys.js";
import { goTo } from "./places.js";
import { post, Unreachable } from "./posting.js";
import { BOUNCE_MS, followsSubmit, loadAfterSubmit } from "./second_enter.js";

const ALL_LARGE = 4;
const byId = (id) => document.getElementById(id);
const rows = () => [...form.querySelectorAll("[data-series]")];
const valuesOf = (json) => Object.entries(JSON.parse(json));
const holds = (button) => valuesOf(button.dataset.set).every(([name, value]) => form.elements[name]?.value === value);
let chosen = null;
let isFinishing = false;
// The source's choices as they were when the cursor entered a field, since a save takes them away.
let choices = [];
// Keys that were pressed while a button's action was on its way.
const held = [];
// An Enter that was meant for the last draft must not accept this one unseen.
let deafUntil = followsSubmit() ? performance.now() + BOUNCE_MS : 0;

function choose(unit = chosen) {
  chosen = (rows().find((row) => row.dataset.series === unit) ?? rows()[0])?.dataset.series;
  for (const each of form.querySelectorAll("[data-series], [data-card]")) {
    each.ariaCurrent = (each.dataset.series ?? each.dataset.card) === chosen ? "true" : null;
  }
  const stage = byId("stage");
  const isFew = stage.querySelectorAll("figure").length <= ALL_LARGE;
  const large = stage.querySelectorAll(isFew ? "figure" : "[aria-current] figure").length;
  stage.toggleAttribute("data-large", isFew);
  stage.style.setProperty("--span", large === 1 ? 6 : large <= ALL_LARGE ? 3 : 2);
  for (const button of form.querySelectorAll("[data-unset]")) button.ariaPressed = holds(button);
}

// Through the fields, so that it is kept like any typing when there is no connection.
function set(button) {
  const { set, unset } = button.dataset;
  for (const [name, value] of valuesOf(unset && holds(button) ? unset : set)) {
    const field = form.elements[name];
    field.value = value;
    field.dispatchEvent(new Event("input", { bubbles: true }));
  }
  autosave.save();
}

function point({ place, quote, skip }) {
  choose(form.querySelector(`[data-series="${CSS.escape(place.split(/[. ]/)[0])}"]`)?.dataset.series);
  const button = form.querySelector(`[data-need="${CSS.escape(place)}"]`);
  const isTyped = place.includes(".") || form.elements[place] || quote;
  if (button) button.focus();
  else if (place === "side") form.querySelector("[aria-label=Side] button").focus();
  else if (isTyped) goTo(form, place, quote, skip);
  else byId("findings").querySelector(".finding :is(button, summary, a)")?.focus();
}

// The search can take ribs for writing, and a blackout may be final. So it is offered only with the image on screen.
async function previewBlackout(dialog) {
  const image = dialog.querySelector("img");
  image.src = image.dataset.src;
  form.inert = true;
  const isLoaded = await image.decode().then(() => true, () => false);
  // They were pressed without seeing it.
  held.length = 0;
  form.inert = false;
  if (!isLoaded) return refuse("The image could not be loaded, so nothing was blacked out. Try again.");
  dialog.querySelector("svg").setAttribute("viewBox", `0 0 ${image.naturalWidth} ${image.naturalHeight}`);
  if (dialog.isConnected) dialog.showModal();
}

// A refusal puts the cursor in the empty field, where the key of one of its choices is typed as a letter.
function takeTypedChoice(field) {
  const choice = choices.find(({ dataset }) => dataset.key === field.value?.trim().toLowerCase() && field.name in JSON.parse(dataset.set));
  if (choice) set(choice);
}

function refuse(text) {
  Object.assign(byId("refused"), { textContent: text, hidden: !text });
}

// What the page shows is what is accepted: a colleague's change has to be seen first.
async function finish(how) {
  if (isFinishing) return;
  isFinishing = true;
  takeTypedChoice(document.activeElement);
  try {
    let saved;
    do saved = await autosave.save();
    while (saved.complete && autosave.isPending);
    if (saved.overtaken) throw new Error("Someone else has just changed this draft. Look at it again.");
    if (saved.error || saved.conflict || (!saved.complete && how === "accept")) throw new Error("The draft is not saved yet, so nothing was done.");
    const body = new FormData();
    body.set("shown", form.elements.shown.value);
    body.set(how, "");
    const { next, missing } = await post(form.dataset.finish, body);
    if (next) return loadAfterSubmit(next, { isRedirected: true });
    refuse(`Fix before opening: ${missing.map((each) => each.message).join(" ")}`);
    point(missing[0]);
  } catch (error) {
    refuse(error instanceof Unreachable ? "The server could not be reached. Your work is kept: try again." : error.message);
    autosave.save();
  }
  isFinishing = false;
}

function press(event) {
  const { key, target } = event;
  if (isTyping(target)) {
    const isLeaving = key === "Escape" || (key === "Enter" && !event.shiftKey);
    if (isLeaving) target.blur();
    return isLeaving;
  }
  if (key === "Enter") {
    if (target.matches("a, summary, button:not([data-set])")) return false;
    if (performance.now() > deafUntil) finish("accept");
    return true;
  }
  deafUntil = 0;
  if (key === "Escape") target.blur();
  if (key.startsWith("Page")) {
    byId("source").scrollBy(0, byId("source").clientHeight * (key === "PageUp" ? -0.8 : 0.8));
    return true;
  }
  if (/^Arrow(Up|Down)$/.test(key) && !event.shiftKey) {
    const at = rows().findIndex((row) => row.dataset.series === chosen);
    choose(rows()[at + (key === "ArrowUp" ? -1 : 1)]?.dataset.series);
    return true;
  }
  // Every series has the same keys, and only the chosen one shows its own.
  const control = controlFor(event, { querySelectorAll: (all) => [...form.querySelectorAll(all)].filter((each) => each.checkVisibility()) });
  control?.click();
  return Boolean(control);
}

function replay() {
  while (held.length && !form.inert) {
    const { key, code, shiftKey } = held.shift();
    const target = document.activeElement;
    if (isTyping(target) && key.length === 1) document.execCommand("insertText", false, key);
    else if (isTyping(target) && key === "Backspace") document.execCommand("delete");
    else target.dispatchEvent(new KeyboardEvent("keydown", { key, code, shiftKey, bubbles: true, cancelable: true }));
  }
}

onKey((event) => {
  if (document.querySelector("dialog[open]")) return false;
  // Enter in a waiver's reason has itself started the action.
  if (form.inert && !isTyping(event.target)) held.push(event);
  return form.inert || isFinishing || press(event);
});
document.addEventListener("keydown", ({ key, ctrlKey, metaKey, repeat }) => {
  if (key === "Enter" && (ctrlKey || metaKey) && !repeat && !form.inert && !document.querySelector("dialog[open]") && performance.now() > deafUntil) finish("accept");
});
new MutationObserver(replay).observe(form, { attributeFilter: ["inert"] });

form.addEventListener("click", (event) => {
  const { target } = event;
  const { series, card } = target.closest("[data-series], [data-card]")?.dataset ?? {};
  if (target.dataset.set) set(target);
  const preview = target.closest("[data-preview]");
  if (preview) previewBlackout(preview.nextElementSibling);
  if (target.closest("button")) target.closest("dialog")?.close();
  choose(series ?? card);
  if (target.dataset.focus) {
    const field = byId(target.dataset.focus);
    field.focus();
    if (field.matches("input")) field.select();
  }
  const details = target.closest("summary")?.parentNode;
  if (details) {
    event.preventDefault();
    details.open = !details.open;
    if (details.open) details.querySelector("input, textarea").focus();
  }
  if (target.dataset.place) {
    event.preventDefault();
    event.stopPropagation();
    point(target.dataset);
  }
}, { capture: true });
form.addEventListener("focusin", () => (choices = [...form.querySelectorAll("[data-choices] [data-key]")]));
form.addEventListener("focusout", ({ target }) => takeTypedChoice(target));
byId("stage").addEventListener("dblclick", () => form.querySelector("[aria-current] [data-view]")?.click());
byId("accept").addEventListener("click", () => finish("accept"));
byId("discard").addEventListener("click", () => finish("discard"));
form.addEventListener("drawn", () => choose());
form.addEventListener("input", () => refuse(""));
form.addEventListener("acting", () => refuse(""));
// The browser's own Back may bring this page back as it was left.
addEventListener("pageshow", ({ persisted }) => persisted && location.reload());
choose();
form.dataset.keys = "";
