export function markCurrent(element, isCurrent) {
  if (!isCurrent) return element.removeAttribute("aria-current");
  element.setAttribute("aria-current", "true");
  element.scrollIntoView({ block: "nearest", inline: "nearest" });
}
