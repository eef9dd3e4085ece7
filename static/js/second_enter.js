// Enter pressed once too often at Submit must not act on the page that comes next.

export const BOUNCE_MS = 1500;
const NAME = "workup:submitted";
const LONGEST_LOAD_MS = 60000;

export function noteSubmit() {
  try {
    sessionStorage.setItem(NAME, Date.now());
  } catch {
    // Storage is forbidden.
  }
}

// True once, on the page that follows.
export function followsSubmit() {
  try {
    const at = sessionStorage.getItem(NAME);
    sessionStorage.removeItem(NAME);
    return Date.now() - at < LONGEST_LOAD_MS;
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
