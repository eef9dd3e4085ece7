// Gathers a report's pictures, and sends the form without leaving the page, so that a refusal loses nothing.
const form = document.querySelector("#report");
const list = form.querySelector("#pictures");
const refusal = form.querySelector("#refusal");
const files = new Map();
const made = (tag, properties) => Object.assign(document.createElement(tag), properties);
let by = "rules";

function add(chosen) {
  for (const file of chosen) {
    const item = made("li");
    const label = made("label", { textContent: "Figure " });
    const remove = made("button", { type: "button", textContent: "×", ariaLabel: "Remove this picture" });
    label.append(made("input", { name: "figure", placeholder: "auto", title: "Such as 2 or 2b. By default, from its file name or its order." }));
    item.append(made("img", { src: URL.createObjectURL(file), alt: file.name }), label, " ", remove);
    remove.onclick = () => item.remove();
    files.set(item, file);
    list.append(item);
  }
}

form.querySelector("#files").addEventListener("change", ({ target }) => {
  add(target.files);
  target.value = "";
});
document.addEventListener("paste", ({ clipboardData }) => {
  // Word also offers copied text as a picture of it, which no search for identifiers in text would cover.
  if (!clipboardData.types.includes("text/rtf")) add(clipboardData.files);
});
document.addEventListener("dragover", (event) => event.dataTransfer.types.includes("Files") && event.preventDefault());
document.addEventListener("drop", (event) => {
  if (!event.dataTransfer.files.length) return;
  event.preventDefault();
  add(event.dataTransfer.files);
});

const endpoint = form.elements.endpoint;
if (endpoint) (endpoint.onchange = () => (form.querySelector("#where").textContent = endpoint.value))();

form.addEventListener("submit", async (event) => {
  event.preventDefault();
  if (form.inert) return;
  const body = new FormData(form, event.submitter);
  body.set("by", (by = body.get("by") ?? by));
  for (const item of list.children) body.append("picture", files.get(item));
  form.inert = true;
  const response = await fetch(location.pathname, { method: "POST", body }).catch(() => null);
  if (response?.ok && !response.redirected) location.assign((await response.json()).next);
  else if (response?.status === 422) refusal.innerHTML = await response.text();
  else {
    const textContent = "The server did not take it. Check in another tab that you are signed in, and try again.";
    refusal.replaceChildren(made("p", { className: "notice error", textContent }));
  }
  form.inert = false;
  refusal.querySelector("button")?.focus();
});
refusal.addEventListener("change", () => {
  const button = refusal.querySelector("button");
  const left = refusal.querySelectorAll("[name=keep]:not(:checked)").length;
  if (button) button.textContent = left ? "Redact what is not ticked, and go on" : "Go on";
});
// What was found is no longer what would be redacted.
form.elements.text.addEventListener("input", () => refusal.querySelector("button")?.closest("p").remove());
