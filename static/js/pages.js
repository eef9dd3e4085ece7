// Builds a page off screen, and puts it in the place of the present one without a page load.
import { decode, loadPictures } from "./pictures.js";

const NOTICES = ".bar > .notice[role=status]";
const addresses = (root, selector, name) => [...root.querySelectorAll(selector)].map((each) => each.getAttribute(name));
const scriptsOf = (root) => addresses(root, "script[src]", "src").join();

// Null for a page with other scripts, which only a page load can start.
export function build(url, html) {
  const parsed = new DOMParser().parseFromString(html, "text/html");
  if (scriptsOf(parsed) !== scriptsOf(document)) return null;
  const styles = [...parsed.querySelectorAll("link[rel=stylesheet]")].map(addStyle);
  const pictures = loadPictures(parsed, { isSameRead: new URL(url, location).pathname === location.pathname });
  const body = document.adoptNode(parsed.body);
  return { url, title: parsed.title, body, pictures, styled: Promise.all(styles) };
}

function addStyle(link) {
  link.remove();
  if (addresses(document.head, "link[rel=stylesheet]", "href").includes(link.getAttribute("href"))) return null;
  document.head.append(link);
  return new Promise((resolve) => Object.assign(link, { onload: resolve, onerror: resolve }));
}

// Decodes the first sheet's pictures, and gets the geometry of their stacks into the browser's cache.
export async function warm({ body, pictures }) {
  const first = body.querySelector(".pane") ?? body;
  const stacks = new Set(addresses(first, "[data-stack-url]", "data-stack-url"));
  await Promise.allSettled([
    ...[...first.querySelectorAll("img")].map((image) => pictures.then(() => decode(image))),
    ...[...stacks].map(async (url) => (await fetch(url)).blob()),
  ]);
}

// The server's messages are for now, and not for when the page is shown.
export function takeNotices({ body }) {
  document.querySelector(".bar > .spacer").before(...body.querySelectorAll(NOTICES));
}

export function notify(text, tone = "info") {
  const notice = Object.assign(document.createElement("p"), { className: `notice ${tone}`, role: "status", textContent: text });
  for (const earlier of document.querySelectorAll(NOTICES)) earlier.remove();
  document.querySelector(".bar > .spacer").before(notice);
}

// It replaces the entry in the history, so Back leaves the room and does not walk through submitted reads.
export function swapIn({ url, title, body }) {
  const outbox = document.getElementById("outbox");
  body.querySelector("#outbox")?.remove();
  for (const node of [...document.body.childNodes]) if (node !== outbox) node.remove();
  document.body.prepend(...body.childNodes);
  document.title = title;
  history.replaceState(null, "", url);
  document.querySelector("[autofocus]:not(dialog *)")?.focus();
}
