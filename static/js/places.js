// Takes the curator from a check to the field that it is about.
const FIELDS = "input:not([type=hidden], [type=file]), textarea, select";

// A place is a field ("history", "u2.need"), a card ("u2"), or a part of the case that has several fields.
function fieldAt(form, place, quote) {
  const [part, name] = place.split(/[. ]/);
  const named = form.querySelector(`[name="${CSS.escape(name ? `${part}-${name}` : part)}"]:not([type=hidden])`);
  const card = form.querySelector(`[data-card="${CSS.escape(part)}"]`);
  const near = [named, ...(card ?? form.querySelector("#fields")).querySelectorAll(FIELDS)];
  return (quote && near.find((field) => field?.value.includes(quote))) || named || card?.querySelector(FIELDS);
}

export function goTo(form, place, quote = "") {
  const field = fieldAt(form, place, quote) ?? [...form.querySelectorAll(`[data-item] :is(${FIELDS})`)].find((each) => !each.value);
  if (!field) return;
  field.closest("details")?.setAttribute("open", "");
  field.scrollIntoView({ block: "center" });
  field.focus();
  const start = quote ? field.value.indexOf(quote) : -1;
  if (start >= 0) field.setSelectionRange?.(start, start + quote.length);
}
