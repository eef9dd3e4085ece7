// The editor's box that says which unit a request would get.
import { post } from "./posting.js";

export function mountRequestBox(box, autosave) {
  const input = box.querySelector("input");
  const result = box.querySelector("[role=status]");
  let latest = 0;

  async function ask() {
    const mine = ++latest;
    // The server tries it on the draft, so an alias typed a moment ago must be there first.
    if (autosave.isPending) await autosave.save();
    const body = new FormData();
    body.set("request", input.value);
    const answer = await post(box.dataset.url, body).catch(() => null);
    if (mine !== latest) return;
    if (answer) result.innerHTML = answer.html;
    else result.textContent = "The server did not answer. Try again.";
  }

  box.querySelector("button").addEventListener("click", ask);
  input.addEventListener("input", () => result.replaceChildren());
  input.addEventListener("keydown", (event) => {
    if (event.key !== "Enter") return;
    event.preventDefault();
    ask();
  });
}
