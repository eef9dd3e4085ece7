// Suggests terms for any input[data-terms][data-field], through a native datalist. Free text is always allowed.
// data-within names the input that holds the region, and data-code the one that receives the chosen term's code.
const SELECTOR = "input[data-terms][data-field]";
const PAUSE_MS = 120;
const states = new WeakMap();
let lists = 0;

const codeInput = (input) => document.getElementById(input.dataset.code ?? "");
const plain = (text) => text.trim().toLowerCase();

function stateOf(input) {
  if (!states.has(input)) {
    const list = Object.assign(document.createElement("datalist"), { id: `suggested-terms-${++lists}` });
    // A saved case's code belongs to its saved text.
    const saved = codeInput(input)?.value;
    states.set(input, { list, codes: new Map(saved ? [[plain(input.defaultValue), saved]] : []) });
    document.body.append(list);
    input.setAttribute("list", list.id);
    input.autocomplete = "off";
  }
  return states.get(input);
}

function updateCode(input) {
  const target = codeInput(input);
  const code = stateOf(input).codes.get(plain(input.value)) ?? "";
  if (!target || target.value === code) return;
  target.value = code;
  target.dispatchEvent(new Event("input", { bubbles: true }));
}

async function suggest(input) {
  const state = stateOf(input);
  const typed = input.value;
  const url = new URL(input.dataset.terms, location.href);
  url.searchParams.set("field", input.dataset.field);
  url.searchParams.set("q", typed.slice(0, 300));
  url.searchParams.set("within", document.getElementById(input.dataset.within ?? "")?.value.slice(0, 300) ?? "");
  state.request?.abort();
  state.request = new AbortController();
  let results;
  try {
    const response = await fetch(url, { signal: state.request.signal });
    if (!response.ok) return;
    ({ results } = await response.json());
  } catch {
    return; // Overtaken or offline: typing goes on without suggestions.
  }
  state.list.replaceChildren(...results.map((term) => optionFor(term, typed)));
  for (const { text, code } of results) if (!state.codes.has(plain(text))) state.codes.set(plain(text), code);
  if (state.edited) updateCode(input);
}

// Browsers hide an option that lacks the typed text, as a synonym or another spelling does.
// Firefox looks at the label alone, and shows nothing else.
function optionFor({ text, code, source }, typed) {
  const label = [text, code, source].filter(Boolean).join(" · ");
  const shown = label.toLowerCase().includes(typed.toLowerCase()) ? label : `${label} · for “${typed}”`;
  return Object.assign(document.createElement("option"), { value: text, label: shown });
}

document.addEventListener("focusin", ({ target }) => {
  if (target.matches?.(SELECTOR)) suggest(target);
});

// A page that loads this late has its focus, and perhaps some letters, already.
if (document.activeElement?.matches(SELECTOR)) suggest(document.activeElement);

// In the capture phase, so that the code is right before an autosave reads the form.
document.addEventListener("input", ({ target }) => {
  if (!target.matches?.(SELECTOR)) return;
  const state = stateOf(target);
  state.edited = true;
  updateCode(target);
  clearTimeout(state.timer);
  state.timer = setTimeout(suggest, PAUSE_MS, target);
}, true);
