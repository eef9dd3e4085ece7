// Marks made with the first impression wait in the read's draft, where the room finds them.
import { Marks } from "./marks.js";

export function impressionMarks(viewer, drafts) {
  const root = document.getElementById("marks");
  if (!root || root.hidden) return null;
  const marks = new Marks(root, { viewer, onChange });
  let reply = { basis: marks.basis };
  drafts.follow(marks.question, marks.basis, marks.draft, (latest) => {
    reply = latest ?? reply;
    marks.revertTo(marks.restore(reply.marks));
  });

  function onChange(drawn) {
    reply = { ...reply, marks: drawn };
    drafts.put(marks.question, reply);
  }
  return marks;
}
