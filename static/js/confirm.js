// A button with data-confirm="A question?" acts only after a yes. Enter in a form's field counts as pressing it.
// It is not a module, so that it is in place before the page has any button.
document.addEventListener(
  "click",
  (event) => {
    const question = event.target.closest?.("button[data-confirm]")?.dataset.confirm;
    if (!question || confirm(question)) return;
    event.preventDefault();
    event.stopImmediatePropagation();
  },
  { capture: true },
);

// A double click on a button with data-once would drop the first reply, which alone shows the new secret.
document.addEventListener("click", (event) => {
  if (event.detail > 1 && event.target.closest?.("button[data-once]")) event.preventDefault();
});
