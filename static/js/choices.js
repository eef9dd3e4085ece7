// A form that only chooses what is shown. A pointer's choice applies at once, while keys can step through a list first.
for (const form of document.querySelectorAll("form[data-on-change]")) {
  let byPointer = false;
  form.addEventListener("pointerdown", () => (byPointer = true));
  form.addEventListener("keydown", () => (byPointer = false));
  form.addEventListener("change", () => byPointer && form.requestSubmit());
}
