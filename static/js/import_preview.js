// Choosing a column draws the preview again, and then returns to that control.
const form = document.getElementById("import-preview");
const update = document.getElementById("update-preview");
let byKeyboard = false;
form.addEventListener("keydown", () => (byKeyboard = true));
form.addEventListener("pointerdown", () => (byKeyboard = false));
form.addEventListener("change", ({ target }) => {
  // Arrow keys change a select at every step, so the keyboard uses the button.
  if (!target.matches("select") || byKeyboard) return;
  sessionStorage.setItem("import-focus", target.id);
  form.requestSubmit(update);
});
const focused = document.getElementById(sessionStorage.getItem("import-focus"));
focused?.closest("details")?.setAttribute("open", "");
focused?.focus();
sessionStorage.removeItem("import-focus");
