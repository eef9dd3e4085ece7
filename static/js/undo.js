// One history for everything entered in a read: answers, notes, flags and marks.

export class Undo {
  #entries = [];
  #known;

  constructor(steps) {
    this.#known = new Map(steps.map((step) => [step, step.reply]));
  }

  get isPossible() {
    return this.#entries.length > 0;
  }

  // Typing joins the change that led to it, so that one undo takes back a correction or a reasoned ruling.
  record(step, { finished, typing }) {
    const [before, now, last] = [this.#known.get(step), step.reply, this.#entries.at(-1)];
    if (JSON.stringify(before) === JSON.stringify(now)) return;
    this.#known.set(step, now);
    const isMark = before.marks !== now.marks;
    const isOpen = !isMark && !(finished && step.isDone);
    if (!(typing && !isMark && last?.isOpen && last.step === step)) this.#entries.push({ step, before, isMark, isOpen });
  }

  // Returns what was taken back, if anything was.
  back() {
    const entry = this.#entries.pop();
    if (!entry) return null;
    entry.step.reply = entry.before;
    this.#known.set(entry.step, entry.before);
    if (this.isPossible) this.#entries.at(-1).isOpen = false;
    return entry;
  }
}
