// The contact sheet: one key blacks out an image's text, or waives it.
import { controlFor, isTyping, onKey } from "./keys.js";
import { Unreachable, post } from "./posting.js";

const STEPS = { ArrowLeft: -1, ArrowRight: 1 };
const ROWS = { ArrowUp: -1, ArrowDown: 1 };
const POLL_MS = 4000;
const SMALLEST_BOX = 3;

const tilesInARow = () => getComputedStyle(document.querySelector(".tiles-of-images")).gridTemplateColumns.split(" ").length;

const sheet = document.getElementById("sheet");
const find = (selector) => document.querySelector(selector);
// By image and version: its lines as the curator has ticked and added them. They outlast a redraw.
const edits = new Map();
const done = [];
let entries = [];
let current;
let frame = 0;
let dragged;
let confirming;
let isBusy = false;
let loads = 0;

function linesOf(entry) {
  const key = entry.image + entry.version;
  if (!edits.has(key)) edits.set(key, entry.lines.map((line) => ({ ...line, isTicked: line.is_read, isUndecided: !line.is_read })));
  return edits.get(key);
}

const panel = () => find(`[data-panel="${current.image}"]`);
const tile = (entry) => find(`[data-tile="${entry.image}"]`);
const pageNumber = () => Number(find("[data-page]").dataset.page);
const tickedFindings = () =>
  current.findings.filter(({ fingerprint }) => linesOf(current).every((line) => line.isTicked || !line.findings.includes(fingerprint)));

const markReach = () => Math.max(0, ...tickedFindings().map((each) => each.images_with_mark ?? 0));
// A ticked watermark goes first, so that waiving one never takes a word with it.
const tickedWords = () => !markReach() && tickedFindings().some((each) => each.kind === "identifier") && current.unknown_words;
const countOf = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;

function say(text, isError = false) {
  find("#said").textContent = text;
  find("#said").classList.toggle("error", isError);
}

function shape(name, attributes) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", name);
  for (const [key, value] of Object.entries(attributes)) element.setAttribute(key, value);
  return element;
}

function drawBoxes(holder, lines, isNumbered) {
  const [image, svg] = holder.children;
  const { naturalWidth: columns, naturalHeight: rows } = image;
  if (!image.complete || !columns) return svg.replaceChildren();
  svg.setAttribute("viewBox", `0 0 ${columns} ${rows}`);
  const size = 14 * Math.max(columns / holder.clientWidth, rows / holder.clientHeight);
  svg.replaceChildren(...lines.flatMap(({ box: [x, y, width, height], kind, isTicked, isUndecided }, index) => {
    const box = shape("rect", { x, y, width, height, class: isTicked ? `is-${kind}` : isUndecided ? `is-${kind} undecided` : "out" });
    if (!isNumbered) return box;
    const beside = x + width + 2 * size < columns ? x + width + size / 4 : x - size;
    const number = shape("text", { x: beside, y: y + (height + size * 0.7) / 2, "font-size": size, class: `is-${kind}` });
    return [box, Object.assign(number, { textContent: index + 1 })];
  }));
}

function draw() {
  for (const entry of entries) drawBoxes(tile(entry).firstElementChild, linesOf(entry), false);
  if (!current) return;
  const lines = linesOf(current);
  drawBoxes(find("#stage"), dragged?.box ? [...lines, dragged] : lines, true);
  const list = panel().querySelector(".lines");
  lines.forEach((line, index) => {
    if (!list.children[index]) list.append(addedLine(index));
    Object.assign(list.children[index].firstElementChild, { checked: line.isTicked, indeterminate: line.isUndecided });
  });
  const reach = markReach() || tickedWords()?.images;
  panel().querySelector("[data-reach]").textContent = reach ? ` (${countOf(reach, "image")})` : "";
  const asks = lines.some((line) => line.isUndecided);
  const can = { blackOut: asks || lines.some((line) => line.isTicked), waive: asks || tickedFindings().length, waiveEverywhere: reach };
  for (const button of panel().querySelectorAll("[data-do]")) button.disabled = !can[button.dataset.do];
}

function addedLine(index) {
  const make = (name, properties) => Object.assign(document.createElement(name), properties);
  const [label, tick] = [make("label", { className: "is-added" }), make("input", { type: "checkbox" })];
  Object.assign(tick.dataset, { line: index, key: index + 1 });
  label.append(tick, make("kbd", { textContent: index + 1 }), make("strong", { textContent: "Your box" }));
  return label;
}

function select(entry) {
  if (entry?.image !== current?.image) [frame, confirming] = [entry?.lines[0]?.frame ?? 0, null];
  current = entry;
  for (const each of entries) {
    tile(each).ariaCurrent = each === entry;
    find(`[data-panel="${each.image}"]`).hidden = each !== entry;
  }
  if (entry) showFrame(frame);
}

function showFrame(wanted) {
  let address = tile(current).querySelector("img").getAttribute("src");
  if (current.frames) {
    frame = Math.min(Math.max(wanted, 0), current.frames - 1);
    address = address.replace(/\d+\/$/, `${frame}/`);
    panel().querySelector("[data-frame]").textContent = frame + 1;
  }
  find("#stage img").src = address;
  draw();
}

// `choose` picks the entry to select from those that have come.
async function load(page, choose, isUnattended = false) {
  const turn = ++loads;
  const headers = isUnattended ? { "X-Unattended": "1" } : {};
  const response = await fetch(`?part&page=${page}`, { headers, redirect: "manual" }).catch(() => null);
  const html = response?.ok && (await response.text());
  if (turn !== loads || (isUnattended && !isIdle())) return;
  if (!html) return say("The list could not be brought up to date. Reload the page.", true);
  const fresh = new DOMParser().parseFromString(html, "text/html");
  const isSame = fresh.getElementById("entries").textContent === find("#entries").textContent;
  // An image must never change under a finger that is about to press a key.
  const wouldMove = current && !fresh.querySelector(`[data-tile="${current.image}"]`);
  if (isUnattended && (isSame ? current : wouldMove)) return sheet.firstElementChild.replaceWith(fresh.querySelector("header"));
  sheet.replaceChildren(...fresh.body.childNodes);
  history.replaceState(null, "", `?page=${pageNumber()}`);
  start(choose);
}

function start(choose) {
  entries = JSON.parse(find("#entries").textContent);
  select(choose() ?? entries.at(-1));
}

const isIdle = () => !isBusy && !dragged && !find(".recent[open]");
const named = (image) => entries.find((each) => each.image === image);

function move(step) {
  const place = entries.indexOf(current) + step;
  if (entries[place]) select(entries[place]);
  else if (place < 0 && pageNumber() > 1) load(pageNumber() - 1, () => entries.at(-1));
  else if (place > 0 && pageNumber() < find("[data-pages]").dataset.pages) load(pageNumber() + 1, () => entries[0]);
  else select(entries.at(place < 0 ? 0 : -1));
}

// Resolves to the answer, or to nothing if it was not done. Keys do nothing meanwhile.
async function send(body, image = current.image) {
  if (isBusy) return;
  sheet.ariaBusy = isBusy = true;
  const place = entries.indexOf(current);
  const later = entries.slice(place + 1).map((each) => each.image);
  let answer;
  say("Working…");
  try {
    answer = await post(sheet.dataset.act, body);
    say(answer.summary);
    if (answer.undo) done.push({ undo: answer.undo, image });
  } catch (error) {
    say(error instanceof Unreachable ? "The server did not answer. Check the connection, and try again." : error.message, true);
  }
  await load(pageNumber(), () => [image, ...later].map(named).find(Boolean) ?? entries[Math.max(place, 0)]);
  sheet.ariaBusy = isBusy = false;
  find("#undo").disabled = !done.length;
  return answer;
}

const about = (action) => ({ action, image: current.image, version: current.version });
const waiver = () => ({ ...about("waive"), reason: find("#reason").value, findings: tickedFindings().map((each) => each.fingerprint) });

// A box that could not be read is neither blacked out nor let through until the curator has chosen.
function asksAboutUnread(how) {
  const index = linesOf(current).findIndex((line) => line.isUndecided);
  if (index < 0) return false;
  showFrame(linesOf(current)[index].frame);
  say(`Box ${index + 1} could not be read. It may be a name, or anatomy. ${how}`, true);
  return true;
}

const ACTIONS = {
  blackOut() {
    // Nobody can judge boxes on an image that has not arrived.
    if (!find("#stage img").complete) return;
    if (asksAboutUnread("Tick it to black it out, or tick and untick it to leave it.")) return;
    if (current.is_final && confirming !== current.image) {
      confirming = current.image;
      return say("Only a draft has this image, so the original is deleted for good. Press b again to black it out.", true);
    }
    send({ ...about("black-out"), boxes: linesOf(current).filter((line) => line.isTicked).map((line) => line.box) });
  },
  waive() {
    if (!find("#stage img").complete) return;
    if (tickedFindings().length) send(waiver());
    else asksAboutUnread("If it is harmless, tick it and waive again.");
  },
  waiveEverywhere() {
    if (!tickedWords()) return send({ ...waiver(), everywhere: true });
    const { words, images, cases } = tickedWords();
    const question =
      `Waive ${words.map((word) => `“${word}”`).join(" and ")} in ${countOf(images, "image")} of ${countOf(cases, "case")}, and in any to come?\n\n` +
      "Readers, models and releases will get them. Do this only for a scanner’s or a vendor’s word, and never for a person’s name.";
    if (confirm(question)) send({ ...waiver(), unknown_words: true });
  },
};

function undoLast() {
  if (isBusy) return;
  const { undo, image } = done.pop();
  send({ action: "undo", undo }, image);
}

function pointIn(event) {
  const { naturalWidth, naturalHeight } = find("#stage img");
  const { x, y } = new DOMPoint(event.clientX, event.clientY).matrixTransform(find("#stage svg").getScreenCTM().inverse());
  return [Math.round(Math.min(Math.max(x, 0), naturalWidth)), Math.round(Math.min(Math.max(y, 0), naturalHeight))];
}

sheet.addEventListener("pointerdown", (event) => {
  if (event.button || isBusy || !event.target.closest("#stage")) return;
  find("#stage").setPointerCapture(event.pointerId);
  dragged = { from: pointIn(event), kind: "added", isTicked: true, findings: [] };
});
sheet.addEventListener("pointermove", (event) => {
  if (!dragged) return;
  const [[x, y], [toX, toY]] = [dragged.from, pointIn(event)];
  dragged.box = [Math.min(x, toX), Math.min(y, toY), Math.abs(toX - x), Math.abs(toY - y)];
  draw();
});
sheet.addEventListener("lostpointercapture", () => {
  if (dragged?.box?.slice(2).every((side) => side >= SMALLEST_BOX)) linesOf(current).push(dragged);
  dragged = confirming = null;
  draw();
});
sheet.addEventListener("load", draw, { capture: true });
sheet.addEventListener("change", ({ target }) => {
  const line = linesOf(current)[target.dataset.line];
  if (line.isUndecided) say("");
  [line.isTicked, line.isUndecided, confirming] = [target.checked, false, null];
  showFrame(line.frame ?? frame);
});
sheet.addEventListener("click", ({ target }) => {
  const { tile, undo, image, do: action } = target.closest("button")?.dataset ?? {};
  if (isBusy) return;
  if (tile) select(named(tile));
  else if (undo) send({ action: "undo", undo }, image);
  else if (action) ACTIONS[action]();
});
find("#undo").addEventListener("click", undoLast);
addEventListener("resize", draw);

onKey((event) => {
  if (isTyping(event.target)) {
    if (!["Enter", "Escape"].includes(event.key)) return false;
    event.target.blur();
    return true;
  }
  const control = controlFor(event, find("main > footer")) ?? (current && controlFor(event, panel()));
  if (isBusy || dragged) return Boolean(control);
  if (control?.disabled && control.dataset.do === "waive" && linesOf(current).some((line) => line.isTicked && line.findings.length)) {
    say("This text can only be waived together with the rest of its kind. Black out what must go, and then waive what is left.", true);
  } else if (control) control.click();
  else if (current && event.key in STEPS) move(STEPS[event.key]);
  else if (current && event.key in ROWS) move(ROWS[event.key] * tilesInARow());
  else if (current?.frames && event.key.startsWith("Page")) showFrame(frame + (event.key === "PageUp" ? -1 : 1));
  else return false;
  return true;
});

setInterval(() => {
  if (find("[data-searching]") && isIdle() && !document.hidden) load(pageNumber(), () => named(current?.image) ?? entries[0], true);
}, POLL_MS);
start(() => entries[0]);
