// The room without questions: the first impression, and a trajectory opened from the results.
import { impressionMarks } from "./impression_marks.js";
import { isTyping, onKey } from "./keys.js";
import { Viewer } from "./viewer/viewer.js";

const viewer = new Viewer(document.getElementById("viewer"));
const marks = impressionMarks(viewer);
const timeline = document.querySelector(".timeline");
viewer.follow(timeline);
if (timeline) viewer.show(viewer.sequence.at(-1));

onKey(({ key, target }) => {
  const form = document.getElementById("impression");
  if (key === "Enter" && form && !target.matches("button, a")) form.requestSubmit();
  else if (!isTyping(target) && marks?.handleKey(key.toLowerCase())) return true;
  else if (key === "Escape") target.blur();
  else if (/^Arrow(Up|Down)$/.test(key) && !target.matches("select")) viewer.step(key === "ArrowDown" ? 1 : -1);
  // A line of text has no use for the page keys, so they scroll the stack even while the reader types.
  else return (!isTyping(target) || /^Page/.test(key)) && viewer.handleKey(key);
  return true;
});
