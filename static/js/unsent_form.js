// Keeps what the server does not have yet in the browser, so that it survives a reload or a crash.

export class Unsent {
  #written;

  // `names` has the prefix of the storage keys, the draft's id, and those of the case's finished drafts.
  constructor(names) {
    this.names = names;
  }

  keep(kept) {
    this.#written = JSON.stringify(kept);
    this.#stored((storage) => storage.setItem(this.#key(), this.#written));
  }

  // Only what this page wrote: another tab may have typing of its own there.
  forget() {
    this.#stored((storage) => storage.getItem(this.#key()) === this.#written && storage.removeItem(this.#key()));
  }

  take() {
    return this.#stored((storage) => {
      const keys = [this.names.draft, ...(this.names.earlier?.split(" ") ?? [])].map((draft) => this.#key(draft));
      const key = keys.find((each) => storage.getItem(each));
      if (!key) return null;
      const kept = JSON.parse(storage.getItem(key));
      storage.removeItem(key);
      this.keep(kept);
      return Array.isArray(kept) ? { entries: kept } : kept;
    });
  }

  #key(draft = this.names.draft) {
    return this.names.store + draft;
  }

  #stored(use) {
    try {
      return use(localStorage);
    } catch {
      // Storage is full or forbidden. Leaving the page still asks first.
      return null;
    }
  }
}

export const entriesOf = (form) => [...new FormData(form)].filter(([, value]) => typeof value === "string");

export function fill(form, entries) {
  for (const name of new Set(entries.map(([name]) => name))) {
    const values = entries.filter(([each]) => each === name).map(([, value]) => value);
    const fields = [...form.elements].filter((field) => field.name === name);
    // A colleague has removed its card. What was typed there is still sent, and then shown as a clash.
    if (!fields.length) fields.push(form.querySelector("#fields").appendChild(Object.assign(document.createElement("input"), { type: "hidden", name })));
    while (fields.length < values.length) fields.push(addRow(fields.at(-1)));
    fields.forEach((field, index) => (field.value = values[index] ?? ""));
  }
}

export function addRow(last) {
  const blank = Object.assign(last.cloneNode(), { value: "" });
  blank.removeAttribute("list");
  last.after(blank);
  return blank;
}
