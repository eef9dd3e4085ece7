// One question in the room: its widget, flags, note, and "cannot judge".
import { controlFor } from "./keys.js";
import { WIDGETS } from "./widgets.js";

const SAME = "The wordings mean the same.";

export class Step {
  // The version of the readers' answers on which the ruling was made.
  #ruledOn;
  marks = [];
  rivals = [];
  // For a follow-up, the step whose answer decides whether it is asked, if that is in this read.
  parent;

  constructor(root, { viewer, isRuling, readersAnswers, onChange }) {
    Object.assign(this, root.dataset, { root, isRuling });
    this.cannot = root.querySelector("[data-cannot]");
    this.note = root.querySelector("[data-note]");
    this.flags = [...root.querySelectorAll("[data-flag]")];
    this.concernBox = root.querySelector("[data-concern]");
    [this.concern, this.aboutInstructions] = this.concernBox.querySelectorAll("input");

    this.#ruledOn = this.dispute;

    const sameMeanings = [...root.querySelectorAll("[data-same]")].map((button) => button.dataset.same);
    const report = (finished, continues) => onChange(this, finished, continues);
    const changed = ({ finished, continues }) => {
      this.cannot.checked = false;
      this.reaffirm();
      if (this.note.value === SAME && !sameMeanings.includes(this.widget.value)) this.note.value = "";
      report(finished, continues);
    };
    const context = { viewer, isRuling, changed, readersAnswers, mayLeaveUnranked: isRuling };
    this.widget = new WIDGETS[root.dataset.widget](root.querySelector(".widget"), context);

    this.cannot.addEventListener("change", () => {
      if (this.cannot.checked) this.widget.value = null;
      report(this.cannot.checked);
    });
    for (const input of [this.note, this.concern, this.aboutInstructions, ...this.flags]) {
      input.addEventListener("input", () => report(false));
    }
    root.querySelector("[data-raise]").addEventListener("click", () => {
      this.concernBox.hidden = false;
      this.concern.focus();
    });
    for (const button of root.querySelectorAll("[data-take], [data-same]")) {
      button.addEventListener("click", () => {
        const { take, same } = button.dataset;
        this.widget.value = same ?? readersAnswers[take].value;
        if (same) this.note.value = SAME;
        else for (const box of this.flags) box.checked = readersAnswers[take].flags.includes(box.dataset.flag);
        button.blur();
        changed({ finished: true });
      });
    }
  }

  get reply() {
    return {
      basis: this.basis,
      value: this.widget.value,
      cannot_judge: this.cannot.checked,
      flags: this.flags.filter((box) => box.checked).map((box) => box.dataset.flag),
      note: this.note.value,
      concern: this.concern.value,
      about_instructions: this.aboutInstructions.checked,
      marks: this.marks,
      dispute: this.#ruledOn,
    };
  }

  set reply({ value = null, cannot_judge: cannotJudge, flags = [], note = "", concern = "", about_instructions: aboutInstructions, marks = [], dispute }) {
    this.#ruledOn = this.dispute && (dispute ?? "");
    this.concern.value = concern;
    this.concernBox.hidden = !concern;
    this.aboutInstructions.checked = Boolean(aboutInstructions);
    this.marks = marks;
    this.widget.value = value;
    this.cannot.checked = cannotJudge;
    this.note.value = note;
    for (const box of this.flags) box.checked = flags.includes(box.dataset.flag);
  }

  get isAsked() {
    const { parent } = this;
    return !parent || (parent.isAsked && parent.widget.isComplete && [parent.widget.value].flat().map(String).includes(this.onlyValue));
  }

  get isAnswered() {
    return this.cannot.checked || this.widget.isComplete;
  }

  get endsRead() {
    return !this.isRuling && this.kind === "usable" && this.widget.value === "no";
  }

  get lacksReason() {
    if (this.note.value.trim() || !this.widget.isComplete) return false;
    return this.isRuling || (this.endsRead && !this.flags.some((box) => box.checked));
  }

  // Every ruling stops at its reason, even one that has a reason. Or the letters of a new one would rule on the next question.
  get takesReason() {
    return this.isRuling ? this.widget.isComplete : this.lacksReason;
  }

  askReason() {
    this.note.focus();
    this.note.select();
  }

  reaffirm() {
    this.#ruledOn = this.dispute;
  }

  // Why the reader must look at this answer again before it can be submitted, if they must.
  get doubt() {
    if (this.rivals.length) return `In another tab or on another device, you gave ${this.#describe(this.rivals[0])}.`;
    if (this.#ruledOn === this.dispute || this.widget.value === null) return "";
    return "You drafted this ruling earlier, and the answers may have changed since. Check them.";
  }

  #describe({ value, cannot_judge: cannotJudge, note, concern, marks }) {
    const option = [...this.root.querySelectorAll("[data-label]")].find((each) => each.value === String(value));
    const plain = typeof value === "object" ? value && "the answer that “Show the other” shows" : `“${option?.dataset.label ?? value}”`;
    const extras = [note && `the note “${note}”`, concern && `the flag “${concern}”`, marks?.length && "marks"].filter(Boolean);
    return [cannotJudge ? "“Cannot judge”" : (plain ?? "no answer"), ...extras].join(", with ");
  }

  get isDone() {
    if (this.doubt) return false;
    return this.cannot.checked || ((this.widget.isComplete || Boolean(this.widget.isOptional)) && !this.lacksReason);
  }

  get summary() {
    if (this.cannot.checked) return this.isRuling ? "Passed over" : "Cannot judge";
    return this.widget.isComplete ? this.widget.summary : "";
  }

  // What the list of questions shows beside the answer.
  get signs() {
    const isHarmful = this.flags.some((box) => box.checked && box.dataset.flag === "harmful");
    return [isHarmful && "⚠", this.concern.value.trim() && "⚑"].filter(Boolean).join(" ");
  }

  handleKey(event) {
    if (this.widget.handleKey?.(event)) return true;
    const control = controlFor(event, this.root);
    if (control && !control.closest("[hidden]")) control.click();
    else if (event.key.toLowerCase() === "n") this.note.focus();
    else return false;
    return true;
  }
}
