// The room without questions: the first impression, and a trajectory opened from the results.
import { impressionMarks } from "./impression_marks.js";
import { isTyping, onKey } from "./keys.js";
import { flush } from "./outbox.js";
import { notify } from "./pages.js";
import { csrfToken } from "./posting.js";
import { Viewer } from "./viewer/viewer.js";

// An impression is final, and Enter pressed twice on the read before would give an empty one.
const BOUNCE_MS = 500;

// `signal` aborts when it leaves the screen, and `go` shows the page that a request leads to.
export function mountLook({ signal, go }) {
  const viewer = new Viewer(document.getElementById("viewer"));
  signal.addEventListener("abort", () => viewer.destroy());
  const marks = impressionMarks(viewer);
  const form = document.getElementById("impression");
  const timeline = document.querySelector(".timeline");
  const shownAt = performance.now();
  let isSending = false;
  viewer.follow(timeline);
  if (timeline) viewer.show(viewer.sequence.at(-1));

  // The proposal comes only in the server's answer, so never before the impression is stored.
  form?.addEventListener("submit", async (event) => {
    event.preventDefault();
    if (isSending) return;
    isSending = true;
    const body = new FormData(form);
    body.set("csrfmiddlewaretoken", csrfToken());
    // Marks that were saved while the room was being built would be neither in it nor in the browser's store.
    await flush();
    await go(form.action, { method: "POST", body }).catch(() => notify("Your impression was not sent. Try again.", "error"));
    isSending = false;
  });

  onKey(({ key, target, timeStamp }) => {
    if (key === "Enter" && form && !target.matches("button, a")) {
      if (form.elements.diagnosis.value || timeStamp - shownAt > BOUNCE_MS) form.requestSubmit();
    } else if (!isTyping(target) && marks?.handleKey(key.toLowerCase())) return true;
    else if (key === "Escape") target.blur();
    else if (/^Arrow(Up|Down)$/.test(key) && !target.matches("select")) viewer.step(key === "ArrowDown" ? 1 : -1);
    // A line of text has no use for the page keys, so they scroll the stack even while the reader types.
    else return (!isTyping(target) || /^Page/.test(key)) && viewer.handleKey(key);
    return true;
  }, signal);
  if (form) form.dataset.ready = "";
}
