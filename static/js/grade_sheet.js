// The grades in the list of questions: each is on show, and a click changes it.

// `give(step, grade)` enters one. Returns a function that redraws the sheet.
export function gradeSheet(form, steps, give) {
  const byId = new Map(steps.map((step) => [step.id, step]));
  const cells = [...form.querySelectorAll("[data-grades] button")].map(
    (button) => ({ step: byId.get(button.parentElement.dataset.grades), button, grade: Number(button.value) }),
  );
  for (const { step, button, grade } of cells) {
    button.addEventListener("click", () => {
      // Or Enter would press the button again, and not submit.
      button.blur();
      give(step, grade);
    });
  }
  return () => {
    for (const { step, button, grade } of cells) button.setAttribute("aria-pressed", step.widget.value === grade);
  };
}
