// The reading room: moves through the questions, and submits them.
import { markCurrent } from "./current.js";
import { Drafts } from "./drafts.js";
import { gradeSheet } from "./grade_sheet.js";
import { isTyping, onKey } from "./keys.js";
import { Marks } from "./marks.js";
import { keepMeasurements } from "./saved_measurements.js";
import { BOUNCE_MS } from "./second_enter.js";
import { Step } from "./step.js";
import { Undo } from "./undo.js";

const MOST_NAMED = 4;

// Builds the room in `screen`, which another read may still be covering. Until `open`, it takes no key and touches no draft.
// `signal` aborts when this read leaves: pass it to every listener on the document or the window, and stop every timer with it.
// `finish` delivers it and shows the next. `showRefusal` shows why a submission of this read was refused.
export function buildRoom(screen, { viewer, folding, signal, finish, onAnswered }) {
  // The screen behind is without its ids.
  const named = new Map([...screen.querySelectorAll("[id]")].map((element) => [element.id, element]));
  const byId = (id) => named.get(id);
  const complain = (text) => Object.assign(byId("problem"), { textContent: text, hidden: !text });
  const form = byId("read");
  // Only an amendment has it.
  const why = byId("why");
  const state = JSON.parse(byId("state").textContent);
  const isRuling = "ruling" in form.dataset;
  // The later turns show what a request was given, so the server sends them only once it has locked the answer about it.
  const locks = "locks" in form.dataset;
  const timelines = [...screen.querySelectorAll("[data-letter]")];
  const steps = [...form.querySelectorAll(".step")].map(
    (root) => new Step(root, { viewer, isRuling, readersAnswers: state.answers[root.dataset.id], onChange }),
  );
  for (const step of steps.filter((each) => each.onlyIf)) step.parent = steps.find((each) => each.id === step.onlyIf);
  const marks = byId("marks") && new Marks(byId("marks"), { viewer, readers: state.marks, onChange: onMarksChange });
  const markedStep = steps.find((step) => step.id === String(marks?.question));
  const boxSteps = steps.filter((step) => step.root.dataset.widget === "boxes");
  let current = steps[0];
  let skippedGroups = false;
  let changes = new Undo(steps);
  let drafts;
  let isAfterSubmit;
  let isUntouched = true;
  let hasWarned = false;
  let lastTry;
  const drawSheet = gradeSheet(form, steps, (step, grade) => {
    step.widget.value = grade;
    step.cannot.checked = false;
    // Changing another line leaves the reader at their question, unless that line now needs a reason.
    if (step.lacksReason) show(step);
    onChange(step, step === current);
  });

  const asked = () => steps.filter((step) => step.isAsked);
  // "Not usable" ends the read, so nothing else is then needed.
  const needed = () => (steps.some((step) => step.endsRead) ? steps.filter((step) => step.endsRead) : asked());
  // A remark is never needed, but the reader comes by it once.
  const isToCome = (step) => !step.isDone || (step.widget.isOptional && !steps.slice(steps.indexOf(step)).some((each) => each.isAnswered));
  const following = () => needed().find((step) => steps.indexOf(step) > steps.indexOf(current) && isToCome(step)) ?? unanswered()[0];
  const unanswered = () => needed().filter((step) => !step.isDone);
  const items = new Map([...form.querySelectorAll("[data-step]")].map((item) => [item.dataset.step, item]));
  const itemOf = (step) => items.get(step.id);

  function show(step) {
    document.activeElement.blur();
    turnTo(step);
  }

  function turnTo(step) {
    current.widget.leave?.();
    current = step;
    for (const each of steps) {
      each.root.hidden = each !== step;
      markCurrent(itemOf(each), each === step);
    }
    for (const timeline of timelines) timeline.hidden = timeline.dataset.letter !== step.of;
    const timeline = timelines.find((each) => !each.hidden);
    viewer.follow(timeline);
    // A question on a whole trajectory leaves the reader at their turn, or else opens the first that is new to them.
    const start = step.about === "trajectory" && timeline?.querySelector("[data-start]")?.dataset.start;
    // An adjudicator is asked only how it ended.
    if (start && isRuling) viewer.show(viewer.sequence.at(-1));
    else if (start) viewer.show([viewer.current, state.reached[step.of], start].find((pane) => viewer.sequence.includes(pane)));
    // A question about the whole case leaves the reader on the images that they chose, unless it compares them all.
    else if (step.pane || step.root.dataset.widget === "groups" || !viewer.evidence.includes(viewer.current)) viewer.show(step.pane);
    step.widget.enter?.();
    // The readers' answers come first, wherever the widget or the last question has scrolled to.
    if (isRuling) queueMicrotask(() => (step.root.parentElement.scrollTop = 0));
    folding.fit(step.root);
  }

  function moveOn() {
    const next = following();
    if (next) show(next);
    else if (locks) submit();
    else document.activeElement.blur();
  }

  function undo() {
    const undone = changes.back();
    if (!undone) return true;
    if (undone.isMark) marks.revertTo(undone.step.marks);
    onChange(undone.step, false);
    if (undone.isMark) document.activeElement.blur();
    else show(undone.step);
    return true;
  }

  function showReply(step, reply, rivals) {
    const before = JSON.stringify([step.reply, step.doubt]);
    step.rivals = rivals;
    if (reply) step.reply = reply;
    if (reply && step === markedStep) marks.revertTo((step.marks = marks.restore(step.marks)));
    return JSON.stringify([step.reply, step.doubt]) !== before;
  }

  // Undoing past this point would bring back what the reader has replaced elsewhere.
  function startAfresh() {
    fitGroups();
    fitOrder(false);
    changes = new Undo(steps);
    refresh();
  }

  function onNews(ids) {
    if (signal.aborted) return;
    startAfresh();
    announce(ids);
  }

  function announce(ids) {
    const titles = steps.filter((step) => ids.includes(step.id)).map((step) => itemOf(step).querySelector(".text").textContent);
    const what = titles.length > MOST_NAMED ? `${titles.length} questions` : titles.join(", ");
    Object.assign(byId("news"), { textContent: `Changed in another tab or on another device: ${what}.`, hidden: false });
  }

  function onChange(step, finished, continues = false) {
    byId("news").hidden = true;
    changes.record(step, { finished, typing: continues || isTyping(document.activeElement) });
    // Answering under the other tab's answer is a choice. Its note, flag or marks would be lost, so those need the buttons.
    if (finished && step === current && step.rivals.length && !step.rivals.some((each) => each.note || each.concern || each.marks?.length)) {
      drafts.dropRivals(step.id);
    }
    drafts.put(step.id, step.reply);
    fitGroups();
    fitOrder(true);
    refresh();
    if (finished && step.takesReason) step.askReason();
    else if (finished) moveOn();
  }

  function onMarksChange(drawn) {
    markedStep.marks = drawn;
    onChange(markedStep, false);
  }

  // With fewer than two essential units there is nothing to group, so the reader is spared the question.
  function fitGroups() {
    const groups = steps.find((step) => step.widget.restrictTo);
    const needs = steps.filter((step) => step.root.dataset.widget !== "entries" && step.about === "evidence");
    if (isRuling || !groups || needs.length < viewer.evidence.length - 1) return;
    const essential = needs.filter((step) => step.widget.value === "essential").map((step) => step.pane);
    groups.widget.restrictTo(essential);
    const skip = essential.length < 2 && needs.every((step) => step.widget.isComplete);
    if (skip || skippedGroups) groups.widget.value = skip ? [] : null;
    skippedGroups = skip;
  }

  function fitOrder(justNow) {
    const order = steps.find((step) => step.widget.aside);
    if (!order) return;
    const before = JSON.stringify(order.reply);
    const unnecessary = steps.filter((step) => step.kind === "evidence_need" && step.widget.value === "unnecessary");
    order.widget.setAside(unnecessary.map((step) => step.pane), justNow);
    if (justNow && JSON.stringify(order.reply) !== before) drafts.put(order.id, order.reply);
  }

  // Whoever sees at once that a case is unusable need not go through it.
  function sendBack() {
    const usable = !isRuling && steps.find((step) => step.kind === "usable");
    // Beside lettered options, b is more likely option B without its Shift.
    if (!usable || current.root.querySelector("[data-key='⇧B']")?.value === "B") return false;
    show(usable);
    usable.root.querySelector("[value=no]").click();
    return true;
  }

  function refresh() {
    if (!current.isAsked) turnTo(following() ?? asked()[0]);
    for (const step of steps) {
      itemOf(step).parentElement.hidden = !step.isAsked;
      // That is how a follow-up that was not asked is stored, and an amendment may yet ask it.
      if (!step.isAsked) step.cannot.checked = false;
      itemOf(step).classList.toggle("done", step.isDone && step.isAnswered);
      itemOf(step).querySelector(".given").textContent = step.summary;
      itemOf(step).querySelector(".text").dataset.signs = step.signs;
      itemOf(step).classList.toggle("passed", step.cannot.checked);
      const doubt = step.root.querySelector("[data-doubt]");
      doubt.hidden = !step.doubt;
      if (doubt.firstElementChild.textContent !== step.doubt) doubt.firstElementChild.textContent = step.doubt;
      doubt.querySelector("[data-other]").hidden = !step.rivals.length;
    }
    drawSheet();
    byId("undo").disabled = !changes.isPossible;
    const side = steps.find((step) => step.kind === state.side.question);
    if (marks) marks.side = side ? side.widget.value : state.side.proposed;
    const left = unanswered().length;
    byId("count").textContent = locks ? `${left} to go, then the next turn` : left ? `${left} of ${needed().length} to go` : "Ready to submit";
    byId("submit").classList.toggle("primary", !left);
    // The last answer locks by itself, so only answers that came back in a draft need the button.
    byId("submit").hidden = locks && left > 0;
    for (const notice of form.querySelectorAll("[data-locking]")) {
      const [atOnce, later] = notice.children;
      atOnce.hidden = unanswered().some((step) => !step.root.contains(notice));
      later.hidden = !atOnce.hidden;
    }
    complain("");
    folding.fit(current.root);
    if (!left) onAnswered();
  }

  async function submit() {
    const [first] = unanswered();
    if (first) {
      show(first);
      if (first.lacksReason && isRuling) first.note.focus();
      if (first.doubt) return complain("Say first which answer stands.");
      return complain(first.lacksReason ? "Give a reason first." : "This question still needs an answer.");
    }
    if (form.inert) return;
    if (why && !why.value.trim()) {
      why.focus();
      return complain("Say why you are amending this read.");
    }
    if (mayBeSecondPress()) return complain("You gave these answers earlier. Check them, and then submit.");
    form.inert = true;
    byId("count").textContent = locks ? "Opening the next turn…" : "Submitting…";
    const replies = Object.fromEntries(asked().filter((step) => step.isDone).map((step) => [step.id, drafts.withVersion(step.id, step.reply)]));
    try {
      await finish({ url: form.dataset.submit, key: form.dataset.key, replies, locks, reason: why?.value, label: form.dataset.label });
    } catch (error) {
      if (error.answer?.stale) await drafts.catchUp();
      if (signal.aborted) return;
      form.inert = false;
      showRefusal(error, replies);
    }
  }

  // Goes to what now differs from the replies that were sent, so that the reader need not search for it.
  function showRefusal(error, sent) {
    const words = (reply) => JSON.stringify({ ...reply, version: null });
    const changed = steps.filter((step) => sent[step.id] && words(sent[step.id]) !== words(drafts.withVersion(step.id, step.reply)));
    refresh();
    const redrawn = steps.find((step) => step.id === String(error.answer?.redraw));
    show(redrawn ?? unanswered()[0] ?? changed[0] ?? current);
    if (changed.length) announce(changed.map((step) => step.id));
    complain(error.message);
    hasWarned = true;
  }

  // A read can come back with all its answers, and the Submit of the read before must not carry over to it.
  function mayBeSecondPress() {
    const isSoon = performance.now() - lastTry < BOUNCE_MS;
    const mayBe = isAfterSubmit && isUntouched && (isSoon || !hasWarned);
    [lastTry, hasWarned] = [performance.now(), true];
    return mayBe;
  }

  function handleTyping({ key, target, shiftKey }) {
    if (shiftKey && target.matches("textarea")) return false;
    if (key === "Escape") target.blur();
    else if (key !== "Enter") return false;
    else if (target === why) submit();
    else if (target === current.concern) target.blur();
    else if (target !== current.note && current.takesReason) current.askReason();
    else if (current.isDone) moveOn();
    else if (!current.lacksReason) target.blur();
    else complain("Give a reason first.");
    return true;
  }

  function handleKey(event) {
    const { key, target } = event;
    if (form.inert) return false;
    if (key !== "Enter") isUntouched = false;
    if (isTyping(target)) return handleTyping(event);
    if (folding.handleKey(event)) return true;
    // Before the question, or deleting a measurement would delete a lesion's box.
    if (/^(Delete|Backspace)$/.test(key) && viewer.handleKey(key)) return true;
    if (key === "Enter" && current.widget.movesOnAtEnter && current.isDone && following() && !target.matches("button, a")) return !moveOn();
    if (key === "Enter") return !target.matches("button, a") && Boolean(submit());
    if (key.toLowerCase() === "u") return (event.shiftKey && current.handleKey(event)) || undo();
    if (current.widget.holdsArrows && current.widget.handleKey(event)) return true;
    if (key.toLowerCase() === "m" && boxSteps.length) {
      show(boxSteps.includes(current) ? current : (boxSteps.find((step) => !step.isDone) ?? boxSteps[0]));
      return true;
    }
    if (key === "ArrowDown" || key === "ArrowUp") {
      show(asked()[asked().indexOf(current) + (key === "ArrowDown" ? 1 : -1)] ?? current);
      return true;
    }
    if (key.toLowerCase() === "b" && !event.shiftKey && sendBack()) return true;
    return current.handleKey(event) || marks?.handleKey(key.toLowerCase()) || viewer.handleKey(key.toLowerCase());
  }

  // It is one more reply in the draft. Its basis keeps it out of a later amendment.
  function keepReason() {
    const [{ id }, basis] = [why.dataset, form.dataset.key];
    drafts.follow(id, basis, state.draft[id], (reply) => void (reply && (why.value = reply.note)));
    why.addEventListener("input", () => {
      drafts.dropRivals(id);
      drafts.put(id, { basis, note: why.value });
    });
  }

  function open(followsSubmit) {
    [isAfterSubmit, lastTry] = [followsSubmit, performance.now()];
    drafts = new Drafts({ url: form.dataset.draft, store: form.dataset.store, status: byId("save-state"), onNews });
    for (const step of steps) drafts.follow(step.id, step.basis, state.draft[step.id], (reply, rivals) => showReply(step, reply, rivals));
    marks?.restore(markedStep?.marks);
    keepMeasurements(viewer, drafts);
    if (why) keepReason();
    startAfresh();
    const toAmend = why && (asked().find((step) => `#q${step.id}` === location.hash) ?? unanswered()[0] ?? asked()[0]);
    const first = toAmend ?? needed().find(isToCome) ?? needed().at(-1);
    if (first !== current) {
      viewer.show("");
      turnTo(first);
    }
    document.activeElement.blur();
    onKey(handleKey, signal);
    addEventListener("pointerdown", ({ target }) => target.closest("#submit") || (isUntouched = false), { signal, capture: true });
    form.dataset.ready = "";
  }

  byId("undo").addEventListener("click", undo);
  // A warning or a growing question takes its room from the list.
  new ResizeObserver(() => markCurrent(itemOf(current), true)).observe(form.querySelector(".checklist"));
  form.addEventListener("boxes", () => marks && (marks.boxes = boxSteps.map((step) => step.widget.marks)));
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    submit();
  });
  byId("leave").addEventListener("formdata", ({ formData }) => {
    const seen = JSON.stringify({ key: form.dataset.key, replies: drafts.seen });
    if (formData.has("discard")) formData.set("discard", seen);
  });

  for (const step of steps) {
    itemOf(step).addEventListener("click", () => show(step));
    step.root.querySelector("[data-other]").addEventListener("click", () => {
      drafts.showRival(step.id, step.reply);
      startAfresh();
    });
    step.root.querySelector("[data-keep]").addEventListener("click", () => {
      drafts.dropRivals(step.id);
      step.reaffirm();
      onChange(step, step.isDone);
      // Its reason is kept with it.
      if (step.isDone && step.takesReason) moveOn();
    });
  }
  refresh();
  turnTo(current);
  return { open, showRefusal };
}
