// A release never changes, so none is frozen while the card's text is typed but not saved.
const form = document.querySelector("#statement");
const notice = form?.querySelector("[data-unsaved]");
let isSaving = false;

const isUnsaved = () =>
  !isSaving &&
  ("refused" in form.dataset ||
    [...form.querySelectorAll("textarea, input[type=text]")].some((field) => field.value !== field.defaultValue));

if (form) {
  form.closest("main").addEventListener(
    "submit",
    (event) => {
      isSaving = event.target === form;
      if (!isUnsaved()) return;
      event.preventDefault();
      event.stopPropagation();
      notice.hidden = false;
      notice.scrollIntoView({ block: "center" });
      form.querySelector("button").focus({ preventScroll: true });
    },
    { capture: true },
  );
  addEventListener("beforeunload", (event) => isUnsaved() && event.preventDefault());
  // Back may bring the page as it was left.
  addEventListener("pageshow", () => (isSaving = false));
}
