// Draws the editor's fields again around the one that has the focus, so that its caret and undo stay.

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
  const [start, caret] = [placeAfter(typed.slice(0, field.selectionStart), stored), placeAfter(end, stored)];
  const gap = end.match(/[\s;]*$/)[0];
  const isGapKept = field.selectionEnd < typed.length && stored.startsWith(gap, caret);
  const isCollapsed = field.selectionStart === field.selectionEnd;
  field.value = stored.slice(0, caret) + (isGapKept ? "" : gap) + stored.slice(caret);
  field.setSelectionRange(isCollapsed ? caret + gap.length : start, caret + gap.length);
}

// The place in `text` that has the longest run of what came before the caret.
function placeAfter(before, text) {
  const wanted = before.replace(/[\s;]+$/, "");
  let [best, longest] = [Math.min(wanted.length, text.length), 0];
  for (let place = 0; place <= text.length; place++) {
    let run = 0;
    while (run < Math.min(place, wanted.length, 200) && text[place - run - 1] === wanted.at(-run - 1)) run++;
    if (run > longest) [best, longest] = [place, run];
  }
  return best;
}
