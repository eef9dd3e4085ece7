// Typing that this browser still holds for a draft that has ended goes on to the draft that carries it on.
import { post } from "./posting.js";
import { Unsent } from "./unsent_form.js";

const names = document.querySelector("[data-store]").dataset;
const unsent = new Unsent(names);
const kept = unsent.take();
if (kept) {
  const body = new FormData();
  for (const entry of kept.unanswered ?? kept.entries) body.append(...entry);
  body.set("action", "refresh");
  const { moved } = await post(names.save, body).catch(() => ({}));
  if (moved) {
    unsent.forget();
    names.draft = moved.draft;
    unsent.keep(kept);
    location.replace(moved.url);
  }
}
