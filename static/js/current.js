// Scrolling needs a layout, so it waits until the script that marks them has made all its changes.
const toShow = new Set();

function showAll() {
  for (const element of toShow) element.scrollIntoView({ block: "nearest", inline: "nearest" });
  toShow.clear();
}

export function markCurrent(element, isCurrent) {
  toShow.delete(element);
  if (!isCurrent) return element.removeAttribute("aria-current");
  element.setAttribute("aria-current", "true");
  if (!toShow.size) queueMicrotask(showAll);
  toShow.add(element);
}
