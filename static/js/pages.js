// Builds a page off screen, and puts it in the place of the present one without a page load.
import { loadPictures } from "./pictures.js";

const NOTICES = ".bar > .notice[role=status]";
// Without it, the page behind would be seen.
const CAN_STAGE = CSS.supports("content-visibility", "hidden");
const addresses = (root, selector, name) => [...root.querySelectorAll(selector)].map((each) => each.getAttribute(name));
const scriptsOf = (root) => addresses(root, "script[src]", "src").join();
export const onScreen = () => document.querySelector(".screen:not(.behind)");

// Null for a page with other scripts, which only a page load can start.
export function build(url, html, { isWaiting }) {
  const parsed = new DOMParser().parseFromString(html, "text/html");
  if (scriptsOf(parsed) !== scriptsOf(document)) return null;
  const styles = [...parsed.querySelectorAll("link[rel=stylesheet]")].map(addStyle);
  const screen = parsed.querySelector(".screen");
  const isSameRead = new URL(url, location).pathname === location.pathname;
  const pictures = loadPictures(screen, firstPane(screen), { isSameRead, isWaiting });
  return { url, title: parsed.title, screen: document.adoptNode(screen), pictures, styled: Promise.all(styles) };
}

function firstPane(screen) {
  const panes = [...screen.querySelectorAll(".pane")];
  const name = screen.querySelector(".step")?.dataset.pane;
  return panes.find((pane) => pane.dataset.pane === name) ?? panes[0];
}

function addStyle(link) {
  link.remove();
  if (addresses(document.head, "link[rel=stylesheet]", "href").includes(link.getAttribute("href"))) return null;
  document.head.append(link);
  return new Promise((resolve) => Object.assign(link, { onload: resolve, onerror: resolve }));
}

// Gets the geometry of the first sheet's stacks into the browser's cache.
export async function warm({ screen, pictures }) {
  const stacks = new Set(addresses(firstPane(screen) ?? screen, "[data-stack-url]", "data-stack-url"));
  await Promise.allSettled([pictures.all, ...[...stacks].map(async (url) => (await fetch(url)).blob())]);
}

// The server's messages are for now, and not for when the page is shown.
export function takeNotices({ screen }) {
  document.querySelector(".bar > .spacer").before(...screen.querySelectorAll(NOTICES));
}

export function notify(text, tone = "info") {
  const notice = Object.assign(document.createElement("p"), { className: `notice ${tone}`, role: "status", textContent: text });
  for (const earlier of onScreen().querySelectorAll(NOTICES)) earlier.remove();
  document.querySelector(".bar > .spacer").before(notice);
}

// Puts a page behind the present one, where it is laid out and its pictures are drawn. Its ids are still the present one's.
export function stage(page) {
  if (!CAN_STAGE || page.screen.isConnected) return;
  page.ids = [...page.screen.querySelectorAll("[id]")].map((element) => [element, element.id]);
  for (const [element] of page.ids) element.removeAttribute("id");
  page.screen.classList.add("behind");
  onScreen().after(page.screen);
}

// It replaces the entry in the history, so Back leaves the room and does not walk through submitted reads.
export function swapIn({ url, title, screen, ids = [] }) {
  if (screen.isConnected) onScreen().remove();
  else onScreen().replaceWith(screen);
  for (const [element, id] of ids) element.id = id;
  screen.classList.remove("behind");
  document.title = title;
  history.replaceState(null, "", url);
  screen.querySelector("[autofocus]:not(dialog *)")?.focus();
}
