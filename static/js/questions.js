// The form for the lead's own questions. The server draws the previews and says what saving would do.
const TYPING_MS = 300;
const form = document.getElementById("questions");
let timer;
let request;

async function redraw() {
  request = new AbortController();
  const body = new FormData(form);
  body.delete("file");
  const html = await fetch(location.href, { method: "POST", body, signal: request.signal }).then((response) => response.text(), () => "");
  for (const part of new DOMParser().parseFromString(html, "text/html").querySelectorAll("[data-live]")) {
    const shown = document.getElementById(part.id);
    // Not what the lead is in the middle of.
    if (shown && !shown.contains(document.activeElement) && shown.innerHTML !== part.innerHTML) shown.replaceChildren(...part.childNodes);
  }
}

form.addEventListener("input", ({ target }) => {
  if (["reason", "file"].includes(target.name)) return;
  // The choice was made for other words.
  if (target.name.endsWith("-prompt")) for (const radio of target.closest("section").querySelectorAll("[name$=-wording]")) radio.checked = false;
  request?.abort();
  clearTimeout(timer);
  timer = setTimeout(redraw, TYPING_MS);
});
form.elements.reason.addEventListener("keydown", (event) => {
  if (event.key !== "Enter") return;
  event.preventDefault();
  form.requestSubmit(form.querySelector("[value=save]"));
});

const chosen = form.querySelector("[data-focus]");
chosen?.scrollIntoView();
chosen?.querySelector("[name$=-prompt]").focus({ preventScroll: true });
