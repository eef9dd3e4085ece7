// The room without questions: the first impression, and a trajectory opened from the results.
import { Drafts } from "./drafts.js";
import { mountImpression } from "./impression.js";
import { impressionMarks } from "./impression_marks.js";
import { controlFor, isTyping, onKey } from "./keys.js";
import { keepMeasurements } from "./saved_measurements.js";

// `signal` aborts when it leaves the screen, and `go` shows the page that a request leads to.
export function mountLook({ viewer, folding, signal, go, isAfterSubmit }) {
  const form = document.getElementById("impression");
  const drafts = form && new Drafts({ url: form.dataset.draft, store: form.dataset.store, status: document.getElementById("save-state") });
  const marks = impressionMarks(viewer, drafts);
  if (drafts) keepMeasurements(viewer, drafts);
  const timeline = document.querySelector(".timeline");
  viewer.follow(timeline);
  if (timeline) viewer.show(viewer.sequence.at(-1));

  if (form) mountImpression(form, { drafts, go, signal, isAfterSubmit });

  onKey((event) => {
    const { key, target } = event;
    if (folding?.handleKey(event)) return true;
    const option = form?.elements.q && controlFor(event, form);
    if (option) option.click();
    else if (key === "Enter" && form && !target.matches("button, a")) {
      if (event.shiftKey && form.elements.none) form.elements.none.click();
      else form.requestSubmit();
    } else if (!isTyping(target) && marks?.handleKey(key.toLowerCase())) return true;
    else if (key === "Escape") target.blur();
    else if (/^Arrow(Up|Down)$/.test(key) && !target.matches("select")) viewer.step(key === "ArrowDown" ? 1 : -1);
    // A line of text has no use for the page keys, so they scroll the stack even while the reader types.
    else return (!isTyping(target) || /^Page/.test(key)) && viewer.handleKey(key);
    return true;
  }, signal);
  if (form) form.dataset.ready = "";
}
