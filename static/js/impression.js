// The first impression, or a blind answer to one part of a case: kept as it is typed, and delivered through the outbox like any other answer.
import { discard, flush, ownParcel, parcels, readOf, send } from "./outbox.js";
import { notify } from "./pages.js";

// The proposal comes only once the server has the impression.
export function mountImpression(form, { drafts, go, signal, isAfterSubmit }) {
  const url = form.getAttribute("action");
  const name = `${form.dataset.store}:impression`;
  const fields = [...new Set([...form.querySelectorAll(".step :is(input, select, textarea)[name]")].map((field) => field.name))];
  const subject = form.elements.subject?.value ?? "";
  const entered = () => ({ subject, ...Object.fromEntries(fields.map((field) => [field, form.elements[field].value])) });
  // Several answers at once, where the protocol hides the proposal.
  const { unaided } = form.elements;
  // Offline, typing goes on without suggestions.
  if (form.querySelector("[data-terms]")) import("./autocomplete.js").catch(() => {});
  const isOfThisPart = (answer) => (answer.subject ?? "") === subject;

  async function give() {
    if (form.inert) return;
    form.inert = true;
    // Marks go with the locked answers, so the server must have them first.
    if (unaided) await drafts.flush();
    const body = { ...entered(), basis: form.elements.basis.value, active_seconds: drafts.activeSeconds };
    let refusal;
    const parcel = { kind: "impression", url, label: form.dataset.label, body, wantsPage: !drafts.isTouched };
    const answer = await send(parcel).catch((error) => void (refusal = error));
    if (refusal && !refusal.answer?.stale) {
      form.inert = false;
      return notify(refusal.message, "error");
    }
    withStorage(() => localStorage.removeItem(name));
    // Marks that were saved while the room was being built would be neither in it nor in the browser's store.
    await flush();
    if (answer?.next) return location.assign(answer.next);
    const html = !drafts.isTouched && answer?.html;
    await go(readOf(url), { html, isStillWanted: () => !signal.aborted }).catch(() => location.assign(readOf(url)));
    if (!refusal || !signal.aborted) return;
    discard(ownParcel(url));
    notify(refusal.message, "error");
  }

  form.addEventListener("input", () => withStorage(() => localStorage.setItem(name, JSON.stringify({ url, ...entered() }))));
  // Until now the browser has refused an empty one.
  form.noValidate = true;
  form.elements.none?.addEventListener("click", (event) => {
    if (unaided) unaided.value = "passes";
    // Only the button drops what is typed. Shift may still be down from a capital when Enter is pressed.
    else if (event.isTrusted) form.querySelector(".step [required]").value = "";
    give();
  });
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    if (unaided) {
      unaided.value = "yes";
      const typed = fields.map((field) => form.elements[field]).filter((field) => field !== unaided);
      const at = typed.indexOf(document.activeElement);
      const missing = typed.find((field) => field.required && !field.value.trim());
      // Enter goes from field to field, and locks only from the last.
      if (at >= 0 && typed[at + 1]) return typed[at + 1].focus();
      if (missing) {
        missing.focus();
        return notify("Fill this in, or press “I cannot judge the rest”.");
      }
    }
    // It is final, so an empty one has a button of its own, which a second Enter on the read before cannot press.
    const answer = form.elements[fields[0]];
    if (!unaided && !answer.value.trim()) notify(answer.dataset?.ifEmpty ?? (form.querySelector("[data-key=x]") ? "Choose an option first: press Shift and its letter, or x for no answer." : "Give an answer first."));
    else if (isUnchecked) notify("You entered this earlier. Check it, and then go on.");
    else give();
    isUnchecked = false;
  });

  const given = parcels().find((each) => each.url === url && !each.refusal && isOfThisPart(each.body))?.body;
  const typed = withStorage(() => JSON.parse(localStorage.getItem(name)));
  const earlier = given ?? (typed?.url === url && isOfThisPart(typed) ? typed : null);
  if (earlier) for (const field of fields) form.elements[field].value = earlier[field] ?? form.elements[field].value;
  let isUnchecked = isAfterSubmit && Boolean(earlier);
  form.addEventListener("input", () => (isUnchecked = false));
  if (given) give();
}

function withStorage(use) {
  try {
    return use();
  } catch {
    // Storage is full or forbidden. The form still has the words.
    return null;
  }
}
