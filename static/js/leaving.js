// Leaving a read: Finish later, Skip, Recuse and Discard. If the server cannot be told, the read stays on screen.
import { flush, parcels } from "./outbox.js";
import { Unreachable, post } from "./posting.js";
import { explain } from "./save_state.js";

const notice = Object.assign(document.createElement("p"), { className: "notice warning not-left", role: "alert" });
let isLeaving = false;

function whatNow() {
  if (parcels().some((each) => each.isVolatile)) return "Keep this tab open, or your latest answers are lost.";
  return "Your answers are kept, even if you close this tab.";
}

export function sayNotDone(form, error) {
  notice.replaceChildren(...(error instanceof Unreachable ? explain(error.message, whatNow()) : [error.message]));
  form.append(notice);
}

addEventListener("submit", async (event) => {
  const { target: form, submitter } = event;
  if (!form.matches("[data-leave]")) return;
  event.preventDefault();
  if (isLeaving) return;
  isLeaving = true;
  notice.remove();
  const body = new FormData(form, submitter);
  // The page's token ends with its login, and `post` sends the present one.
  body.delete("csrfmiddlewaretoken");
  try {
    // Flags are raised from the draft.
    await flush();
    location.assign((await post(form.action, body, { "X-Wants-Address": "yes" })).next);
  } catch (error) {
    sayNotDone(form, error);
    // Or the Enter that submits the read would press it again.
    submitter?.blur();
  }
  isLeaving = false;
});
// It lies over the question.
addEventListener("keydown", () => notice.remove(), { capture: true });
addEventListener("click", ({ target }) => notice.contains(target) || notice.remove(), { capture: true });
