// Enter pressed once too often at Submit must not act on the page that comes next.

export const BOUNCE_MS = 1500;
const NAME = "workup:submitted";
const ANY = "*";

export function loadAfterSubmit(url, { isRedirected = false } = {}) {
  try {
    sessionStorage.setItem(NAME, isRedirected ? ANY : new URL(url, location).pathname);
  } catch {
    // Storage is forbidden.
  }
  location.assign(url);
}

// True once, on the page that follows.
export function followsSubmit() {
  try {
    const path = sessionStorage.getItem(NAME);
    sessionStorage.removeItem(NAME);
    return path === ANY || path === location.pathname;
  } catch {
    return true;
  }
}

// A page's one button takes the focus, and with it Enter, once that key has been left alone for a moment.
const button = document.querySelector("button[data-takes-enter]");
if (button) {
  let timer;
  const wait = () => {
    clearTimeout(timer);
    timer = setTimeout(() => button.focus({ preventScroll: true }), BOUNCE_MS);
  };
  addEventListener("keydown", (event) => {
    if (event.key !== "Enter") return;
    if (event.repeat) event.preventDefault();
    if (event.target === document.body) wait();
  });
  if (followsSubmit()) wait();
  else button.focus();
}
