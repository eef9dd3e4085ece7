// What an adjudicator can do other than rule: send the case back, exclude it, or flag the instructions.
import { Unreachable, post } from "./posting.js";
import { isTyping } from "./keys.js";
import { flush } from "./outbox.js";
import { explain } from "./save_state.js";
import { loadAfterSubmit } from "./second_enter.js";

// Looked up each time, since the room may be replaced without a page load.
const dialog = () => document.getElementById("dispute-actions");

function complain(...parts) {
  Object.assign(dialog().querySelector("[role=alert]"), { hidden: !parts.length }).replaceChildren(...parts);
}

function chooseByDigit(event) {
  const { what, reason } = dialog().querySelector("form").elements;
  const choice = what[(event.code.match(/^Digit(\d)$/)?.[1] ?? event.key) - 1];
  if (!choice || isTyping(event.target)) return;
  event.preventDefault();
  choice.checked = true;
  reason.focus();
}

function close() {
  dialog().close();
  // Focus left on the button would take the Enter that submits the rulings.
  document.activeElement.blur();
}

// On the way down, so that the room's own keys stay quiet while the dialog is open.
addEventListener("keydown", (event) => {
  if (!dialog() || event.ctrlKey || event.metaKey || event.altKey) return;
  if (dialog().open) {
    event.stopPropagation();
    chooseByDigit(event);
  } else if (event.key.toLowerCase() === "e" && !event.shiftKey && !isTyping(event.target) && !document.querySelector("dialog[open]")) {
    event.preventDefault();
    dialog().showModal();
  }
}, { capture: true });

addEventListener("click", ({ target }) => {
  if (target.closest("#show-actions")) dialog().showModal();
  else if (target.closest("#dispute-actions [name=cancel]")) close();
});

addEventListener("submit", async (event) => {
  const form = event.target;
  if (!dialog()?.contains(form)) return;
  event.preventDefault();
  const { what, reason } = form.elements;
  const question = Number(document.querySelector(".step:not([hidden])")?.dataset.id) || null;
  try {
    await flush();
    const { next } = await post(form.action, { action: what.value, reason: reason.value, question, seen: form.dataset.seen });
    if (next) return loadAfterSubmit(next);
    form.reset();
    complain();
    close();
    document.getElementById("actions-status").textContent = "The lead has your flag.";
  } catch (error) {
    complain(...(error instanceof Unreachable ? explain(error.message, "Your reason is still here.") : [error.message]));
  }
});
