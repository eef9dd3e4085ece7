// Routes key presses, and leaves alone those that belong to the browser or to a dialog.

export const isTyping = (target) => target.matches("select, textarea, input:not([type=radio], [type=checkbox])");

// Firefox opens its Quick Find at / or ', or at any character if it is set to, and that takes the keys that follow.
export function keepFromQuickFind(event) {
  if (/^\S$/u.test(event.key) && !(event.ctrlKey || event.metaKey || event.altKey || isTyping(event.target))) event.preventDefault();
}

// `handle` returns true for a key that it has used.
export function onKey(handle, signal) {
  const help = document.getElementById("keys");
  document.getElementById("show-keys").addEventListener("click", () => help.showModal(), { signal });
  addEventListener("keydown", keepFromQuickFind, { signal, capture: true });
  document.addEventListener("keydown", (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing || help.open) return;
    if (document.querySelector("dialog:popover-open")) return;
    const mayRepeat = isTyping(event.target) ? event.key !== "Enter" : /^(Arrow|Page|j$|k$)/.test(event.key);
    // A held key would answer, or submit, many questions unseen.
    if (event.repeat && !mayRepeat) return event.preventDefault();
    if (event.key === "?" && !isTyping(event.target)) help.showModal();
    // After a click on an option, the browser would take an arrow that was meant for the images as another answer.
    else if (!handle(event) && !(/^Arrow/.test(event.key) && event.target.matches(".step [type=radio]"))) return;
    event.preventDefault();
  }, { signal });
}

// The element inside `root` whose `data-key` was pressed.
export function controlFor(event, root) {
  // By position too, for layouts such as AZERTY whose digits need Shift.
  const key = event.code.match(/^Digit(\d)$/) && event.key !== "=" ? event.code.at(-1) : event.key.toLowerCase();
  const bound = (name) => [...root.querySelectorAll("[data-key]")].find((each) => each.dataset.key === name);
  // Where options are on Shift, a letter that names none must not give the answer that the plain letter has.
  if (event.shiftKey && /^[a-z]$/.test(key) && bound("⇧A")) return bound(`⇧${key.toUpperCase()}`);
  return (event.shiftKey && bound(`⇧${key.toUpperCase()}`)) || bound(key);
}
