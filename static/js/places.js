// Takes the curator from a check to the field that it is about.
const FIELDS = "input:not([type=hidden], [type=file]), textarea, select";

// A quote may run over a line's end. `Passage.repeats_before` counts in the same way.
function spansOf(quote, text = "") {
  const words = quote.trim().replace(/[\\^$.*+?()[\]{}|]/g, "\\$&").replace(/\s+/g, "\\s+");
  return words ? [...text.matchAll(new RegExp(words, "g"))].map((match) => [match.index, match.index + match[0].length]) : [];
}

// A place is a field ("history", "u2.need"), a card ("u2"), or a part of the case that has several fields.
function fieldAt(form, place, quote) {
  const [part, name] = place.split(/[. ]/);
  const named = form.querySelector(`[name="${CSS.escape(name ? `${part}-${name}` : part)}"]:not([type=hidden])`);
  const card = form.querySelector(`[data-card="${CSS.escape(part)}"]`);
  const near = [named, ...(card ?? form.querySelector("#fields")).querySelectorAll(FIELDS)];
  return near.find((field) => spansOf(quote, field?.value).length) || named || card?.querySelector(FIELDS);
}

export function goTo(form, place, quote = "", skip = 0) {
  const field = fieldAt(form, place, quote) ?? [...form.querySelectorAll(`[data-item] :is(${FIELDS})`)].find((each) => !each.value);
  if (!field) return;
  field.closest("details")?.setAttribute("open", "");
  field.scrollIntoView({ block: "center" });
  field.focus();
  const spans = spansOf(quote, field.value);
  if (spans.length) field.setSelectionRange?.(...(spans[skip] ?? spans.at(-1)));
}
