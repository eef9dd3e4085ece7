// The case editor. The server draws everything; this sends the form and swaps in what comes back.
import { Autosave } from "./autosave.js";
import { Unreachable } from "./posting.js";
import { ImageDialog } from "./image_dialog.js";
import { arePlainPictures, droppedFiles, Intake } from "./intake.js";
import { mountBoard } from "./order_editor.js";
import { goTo } from "./places.js";
import { redraw } from "./redraw.js";
import { mountRequestBox } from "./try_request.js";
import { addRow } from "./unsent_form.js";

const SEARCH_MS = 1500;
const byId = (id) => document.getElementById(id);
export const form = byId("editor");
export const autosave = new Autosave(form, byId("save-state"), show);
const intake = new Intake(byId("intake"));
const images = new ImageDialog(byId("images"), act);
const drawn = {};
// A button's action, or pictures, that a conflict or a lost connection has held up.
let owed = null;
// Not every kind of case has the board.
const mount = () => byId("order") && mountBoard(byId("order"), form.elements.order, () => autosave.edited());

// Returns whether the form now shows the draft as it is stored.
function show(answer, { mayRedraw }) {
  // Beside the form and never focused, so that typing goes on.
  if (answer.conflict !== drawn.conflict) byId("conflict").innerHTML = answer.conflict ?? "";
  drawn.conflict = answer.conflict;
  if (answer.conflict || answer.closed) return false;
  const focused = byId("order")?.contains(document.activeElement) && document.activeElement.dataset.unit;
  const isRedrawn = Boolean(answer.fields) && mayRedraw && redraw(byId("fields"), answer.fields, answer.rejected);
  const isCurrent = isRedrawn || !answer.fields;
  for (const field of form.elements) field.ariaInvalid = answer.rejected.includes(field.name) ? "true" : null;
  if (answer.refusal) byId("panel").scrollTop = 0;
  // Only what differs is swapped, so that a half-written waiver or a drag is not disturbed.
  if (answer.panel !== drawn.panel) byId("panel").innerHTML = answer.panel;
  if (isCurrent) for (const note of form.querySelectorAll("[data-note]")) note.textContent = answer.notes[note.dataset.note] ?? "";
  for (const part of ["lesions", "stage", "source"]) if (byId(part) && answer[part] !== drawn[part]) byId(part).innerHTML = answer[part];
  if (byId("order") && isCurrent && (isRedrawn || answer.order !== drawn.order)) {
    byId("order").innerHTML = answer.order;
    mount();
    if (focused) byId("order").querySelector(`[data-unit="${focused}"]`)?.focus();
  }
  Object.assign(drawn, answer);
  form.dispatchEvent(new Event("drawn"));
  if (owed) setTimeout(act, 0, ...owed);
  owed = null;
  return isCurrent;
}

// The form is drawn again afterwards, so nothing may be typed into it meanwhile.
async function act(action, pictures) {
  if (byId("fields").contains(document.activeElement)) document.activeElement.blur();
  form.inert = true;
  form.dispatchEvent(new Event("acting"));
  // A merge can change the place by which such a button names its target, so it is not pressed again.
  const isByPlace = [...form.querySelectorAll("[data-by-place]")].some((button) => button.dataset.action === action);
  const answer = await autosave.save(action, pictures);
  const { conflict, error } = answer;
  if ((conflict || error instanceof Unreachable) && !action.startsWith("refresh") && !isByPlace) owed = [action, pictures];
  form.inert = false;
  if (/^\w+-(up|down):/.test(action)) form.querySelector(`[data-action="${action}"]`)?.focus();
  // The last one, since a colleague's may have come with it.
  const added = /^add-(unit|pictures:$)/.test(action) ? "[data-card]" : /^add-(?!pictures)/.test(action) && "[data-item]";
  if (added && answer.fields && !answer.refusal) [...form.querySelectorAll(added)].at(-1).querySelector(".grid :is(input, textarea)")?.focus();
  return answer;
}

// What the search for text finds is shown when it ends. Nothing is saved, so typing is not disturbed.
async function watchSearch() {
  const note = byId("panel").querySelector("[data-searched]");
  try {
    const response = note && (await fetch(note.dataset.searched, { headers: { "X-Unattended": "1" }, redirect: "manual" }));
    const html = response?.status === 200 && (await response.text());
    // A save may have brought a newer panel, and a waiver may be half written.
    if (html && note.isConnected && !byId("findings").querySelector("[open]")) {
      byId("findings").replaceWith(new DOMParser().parseFromString(html, "text/html").getElementById("findings"));
      drawn.panel = null;
    }
  } catch {
    // The next try may have a connection.
  }
  setTimeout(watchSearch, SEARCH_MS);
}

function keep(side, clash) {
  autosave.choose(side, clash);
  const [action, pictures] = owed ?? ["refresh"];
  owed = null;
  act(action, pictures);
}

async function addFiles(target, files) {
  if (!files.length || document.querySelector("dialog[open]")) return;
  if (await arePlainPictures(files)) return act(`add-pictures:${target.closest?.("[data-card]")?.dataset.card ?? ""}`, files);
  // Saved first, so that the job's additions meet nothing that is still unsent.
  await autosave.save("refresh");
  if (await intake.run(files)) act("refresh");
}

byId("fields").addEventListener("input", ({ target }) => {
  if (target.type === "file") return;
  if (target.matches(".rows input:last-of-type") && target.value) addRow(target);
  if (target.name.endsWith("-key")) target.closest("[data-card]")?.querySelector("[data-label]").replaceChildren(target.value);
  autosave.edited();
});
form.addEventListener("change", ({ target }) => {
  if (target.type !== "file") return;
  addFiles(target, [...target.files]);
  // Or choosing the same files again would do nothing.
  target.value = "";
});
form.addEventListener("submit", (event) => event.preventDefault());
document.addEventListener("click", ({ target }) => {
  if (target.dataset.action) act(target.dataset.action);
  if (target.dataset.view) images.open(target.dataset.view);
  if (target.dataset.propose) images.propose({ ...target.dataset });
  if (target.dataset.keep) keep(target.dataset.keep, target.dataset.clash);
  if ("reload" in target.dataset) {
    autosave.abandon();
    location.reload();
  }
});
byId("panel").addEventListener("click", (event) => {
  const { place, quote, skip } = event.target.dataset;
  if (!place) return;
  event.preventDefault();
  goTo(form, place, quote, skip);
});
byId("panel").addEventListener("keydown", ({ key, target }) => key === "Enter" && target.matches("input") && target.nextElementSibling.click());
form.addEventListener("click", async (event) => {
  const link = event.target.closest("#publish, [data-after-saving]");
  if (!link) return;
  event.preventDefault();
  let answer;
  // A diagnosis's code can arrive while the form is on its way.
  do answer = await autosave.save();
  while (answer.complete && autosave.isPending);
  if (answer.complete) location.assign(link.href);
  else if (answer.rejected?.length) goTo(form, answer.rejected[0]);
});

document.addEventListener("paste", (event) => {
  // A spreadsheet puts a picture of its cells beside their text, and it is the text that is meant.
  const isText = event.clipboardData.getData("text/plain") && event.target.matches?.("textarea");
  if (!event.clipboardData.files.length || isText) return;
  event.preventDefault();
  addFiles(event.target, [...event.clipboardData.files]);
});
for (const type of ["dragover", "dragleave", "drop"]) {
  document.addEventListener(type, (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    event.target.closest?.("[data-card], .dropzone")?.classList.toggle("over", type === "dragover");
    if (type === "drop") droppedFiles(event.dataTransfer).then((files) => addFiles(event.target, files));
  });
}

autosave.restore();
setTimeout(watchSearch, SEARCH_MS);
mount();
if (byId("try-request")) mountRequestBox(byId("try-request"), autosave);
// The last look before finishing links to each check's field.
const linked = location.hash && [...form.querySelectorAll("[data-place]")].find((link) => link.hash === location.hash);
if (linked) goTo(form, linked.dataset.place, linked.dataset.quote, linked.dataset.skip);
form.dataset.ready = "";
