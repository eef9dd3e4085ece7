// Marks made with the first impression wait in the read's draft, where the room finds them.
import { Marks } from "./marks.js";

export function impressionMarks(viewer, drafts) {
  const root = document.getElementById("marks");
  if (!root) return null;
  const marks = new Marks(root, { viewer, onChange });
  const unanswered = { basis: marks.basis, value: null, cannot_judge: false, flags: [], note: "", at: 0 };
  let reply = drafts.restore(marks.question, marks.basis, marks.draft) ?? unanswered;
  marks.restore(reply.marks);

  function onChange(drawn) {
    reply = { ...reply, marks: drawn, at: Math.max(Date.now(), reply.at + 1) };
    drafts.put(marks.question, reply);
  }
  return marks;
}
