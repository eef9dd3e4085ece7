// Draws the editor's fields again around the one that has the focus, so that its caret and undo stay.

const LONGEST_RUN = 200;

// Returns false, having changed nothing, if that would disturb the curator.
export function redraw(root, html, rejected) {
  const fresh = document.createElement("div");
  fresh.innerHTML = html;
  const field = root.contains(document.activeElement) && document.activeElement.name ? document.activeElement : null;
  const twin = field && twinOf(field, root, fresh);
  if ((field && !twin) || root.querySelector(":is(button, summary, select):active")) return false;

  for (const name of rejected) for (const each of named(fresh, name)) each.value = named(root, name)[0].value;
  for (const details of root.querySelectorAll("details[open]")) {
    named(fresh, details.querySelector("[name]").name)[0]?.closest("details")?.setAttribute("open", "");
  }
  const { action } = document.activeElement.dataset;
  if (!field) {
    root.replaceChildren(...fresh.childNodes);
    if (action) root.querySelector(`[data-action="${CSS.escape(action)}"]`)?.focus();
    return true;
  }
  const top = field.getBoundingClientRect().top;
  takeValue(field, twin);
  for (let [kept, drawn] = [field, twin]; kept !== root; [kept, drawn] = [kept.parentNode, drawn.parentNode]) {
    const siblings = [...drawn.parentNode.childNodes];
    for (const old of [...kept.parentNode.childNodes]) if (old !== kept) old.remove();
    kept.before(...siblings.slice(0, siblings.indexOf(drawn)));
    kept.after(...siblings.slice(siblings.indexOf(drawn) + 1));
    kept.ariaLabel = drawn.ariaLabel;
  }
  scrollBy(0, field.getBoundingClientRect().top - top);
  return true;
}

const named = (root, name) => [...root.querySelectorAll(`[name="${CSS.escape(name)}"]`)];
const plain = (text) => text.trim().replace(/\s+/g, " ");

function twinOf(field, root, fresh) {
  const twins = named(fresh, field.name);
  if (field.closest(".rows")) return twins.find((each) => plain(each.value) === plain(field.value));
  // A diagnosis's fields are named by its place, which another may have taken.
  const name = field.name.match(/^d\d+-/)?.[0].concat("diagnosis");
  if (name && plain(named(root, name)[0].value) !== plain(named(fresh, name)[0]?.value ?? "?")) return null;
  return twins[0];
}

function takeValue(field, twin) {
  if (field.matches("select")) return Object.assign(field, { innerHTML: twin.innerHTML, value: twin.value });
  const [typed, stored] = [field.value, twin.value];
  // The server tidies spaces and separators, which the next key may be about to follow.
  const bare = (text) => text.replace(/[\s;]+/g, "");
  if (bare(typed) === bare(stored) && stored.length <= typed.length) return;
  const end = typed.slice(0, field.selectionEnd);
  const [start, caret] = [field.selectionStart, field.selectionEnd].map((place) => placeIn(stored, typed, place));
  const gap = end.match(/[\s;]*$/)[0];
  const isGapKept = field.selectionEnd < typed.length && stored.startsWith(gap, caret);
  const isCollapsed = field.selectionStart === field.selectionEnd;
  field.value = stored.slice(0, caret) + (isGapKept ? "" : gap) + stored.slice(caret);
  field.setSelectionRange(isCollapsed ? caret + gap.length : start, caret + gap.length);
}

const sentenceFrom = (text, place) => text.slice(place).match(/[^.!?\n]*/)[0].trim();

// The place in `text` that has the longest run of what came before the caret. The caret's own sentence, found
// whole, comes first: one that has only got to "The" also matches the start of others.
function placeIn(text, typed, caret) {
  const wanted = typed.slice(0, caret).replace(/[\s;]+$/, "");
  const begun = wanted.slice(-LONGEST_RUN).split(/[.!?]\s|\n/).at(-1).trim();
  const rest = sentenceFrom(typed, wanted.length);
  let [best, longest] = [Math.min(wanted.length, text.length), 0];
  for (let place = 0; place <= text.length; place++) {
    let run = 0;
    while (run < Math.min(place, wanted.length, LONGEST_RUN) && text[place - run - 1] === wanted.at(-run - 1)) run++;
    if (begun && run >= begun.length && sentenceFrom(text, place) === rest) run += LONGEST_RUN;
    if (run > longest) [best, longest] = [place, run];
  }
  return best;
}
