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

// The page's other forms load it again, which would clear what is typed under Freeze.
const freeze = document.querySelector("#freeze");

if (freeze) {
  const key = `typed for ${freeze.getAttribute("action")}`;
  const fields = [...freeze.querySelectorAll("input:not([type=hidden])")];
  const held = (field) => (field.type === "checkbox" ? "checked" : "value");
  const typed = JSON.parse(sessionStorage.getItem(key)) ?? {};
  sessionStorage.removeItem(key);
  for (const field of fields) if (field.name in typed) field[held(field)] = typed[field.name];
  freeze.closest("main").addEventListener("submit", (event) => {
    if (event.target === freeze || event.defaultPrevented) return;
    const entries = fields.map((field) => [field.name, field[held(field)]]);
    sessionStorage.setItem(key, JSON.stringify(Object.fromEntries(entries)));
  });
}
