// Keeps what the server does not have yet in the browser, so that it survives a reload or a crash.

export function keep(form) {
  const entries = [...new FormData(form)].filter(([, value]) => typeof value === "string");
  try {
    localStorage.setItem(form.dataset.store, JSON.stringify(entries));
  } catch {
    // Storage is full or forbidden. Leaving the page still asks first.
  }
}

export function forget(form) {
  try {
    localStorage.removeItem(form.dataset.store);
  } catch {
    // Then nothing was kept.
  }
}

// Puts it back with the draft that it was typed over, so that a colleague's later change is noticed.
export function restore(form) {
  let entries;
  try {
    entries = JSON.parse(localStorage.getItem(form.dataset.store));
  } catch {
    return false;
  }
  for (const name of new Set(entries?.map(([name]) => name))) {
    const values = entries.filter(([each]) => each === name).map(([, value]) => value);
    const fields = [...form.elements].filter((field) => field.name === name);
    while (fields.length && fields.length < values.length) fields.push(addRow(fields.at(-1)));
    fields.forEach((field, index) => (field.value = values[index] ?? ""));
  }
  return Boolean(entries);
}

export function addRow(last) {
  const blank = Object.assign(last.cloneNode(), { value: "" });
  blank.removeAttribute("list");
  last.after(blank);
  return blank;
}
