// Says, on every page, what has not reached the server and what it has refused.
import { discard, parcels, readOf, watch } from "./outbox.js";

const TROUBLES = {
  offline: "No connection",
  signedOut: "Signed out",
  failing: "The server has a fault",
  full: "The server's disk is full",
  refused: "Your login or roles have changed",
};
const NAMES = { impression: "Your first impression", draft: "Your draft", submission: "Your read", correction: "Your change of grade" };
const box = document.getElementById("outbox");
let drawn = "[]";

export function describe(trouble, unsent) {
  const isVolatile = unsent.some((each) => each.isVolatile);
  return `${TROUBLES[trouble]}. ${isVolatile ? "Keep this tab open" : "Kept in this browser"}`;
}

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

const signInLink = () => element("a", { href: box.dataset.signIn, target: "_blank" }, "Sign in again");
const needsSignIn = (trouble) => trouble === "signedOut" || trouble === "refused";

// For a button whose request did not arrive, and is not sent again by itself.
export function explain(trouble, more) {
  const next = needsSignIn(trouble) ? [signInLink(), ", and then press the button once more."] : ["Try again later."];
  return [`${TROUBLES[trouble]}, so that was not done. ${more} `, ...next];
}

function waitingNotice(unsent, trouble) {
  const count = new Set(unsent.map((each) => readOf(each.url))).size;
  const what = `Answers in ${count} ${count === 1 ? "read" : "reads"}`;
  if (!trouble) return element("p", { className: "notice" }, `${what} are being sent…`);
  const notice = element("p", { className: "notice warning" }, `${describe(trouble, unsent)}. ${what} will be sent when that is possible. `);
  if (needsSignIn(trouble)) notice.append(signInLink());
  // With the role gone, they would otherwise wait here for ever.
  const giveUp = () => confirm("Discard these answers for good?") && parcels().filter((each) => !each.refusal).forEach(discard);
  if (trouble === "refused") notice.append(" ", element("button", { type: "button", className: "quiet", onclick: giveUp }, "Discard"));
  return notice;
}

function refusalNotice(parcel) {
  return element(
    "p",
    { className: "notice error" },
    `${NAMES[parcel.kind]}${parcel.label ? ` (${parcel.label})` : ""} was not accepted. ${parcel.refusal} `,
    element("a", { href: `${readOf(parcel.url)}?resume` }, "Open that read"),
    " ",
    element("button", { type: "button", className: "quiet", onclick: () => discard(parcel) }, "Dismiss"),
  );
}

watch((all, trouble) => {
  if (!box) return;
  const refused = all.filter((each) => each.refusal);
  // The room has a line of its own for the usual moment of saving, and for its draft.
  const inRoom = document.querySelector("form[data-draft]");
  const unsent = all.filter((each) => !each.refusal);
  const isTold = inRoom && (!trouble || (trouble !== "signedOut" && unsent.every((each) => each.kind === "draft")));
  const notices = [...(unsent.length && !isTold ? [waitingNotice(unsent, trouble)] : []), ...refused.map(refusalNotice)];
  const summary = JSON.stringify([...notices.map((each) => each.textContent), ...refused.map((each) => each.stamp)]);
  if (summary !== drawn) box.replaceChildren(...notices);
  drawn = summary;
});
