// Counts the time spent on a read, leaving out a hidden tab and a reader who has walked away.

// Long enough to study one image without touching anything.
const IDLE_MS = 60000;
const totals = new Map();
let current = null;
let countedTo = performance.now();
let lastInput = countedTo;
let wasVisible = !document.hidden;

function count() {
  const now = performance.now();
  const active = Math.min(now, lastInput + IDLE_MS) - countedTo;
  if (current && wasVisible && active > 0) totals.set(current, totals.get(current) + active);
  countedTo = now;
  wasVisible = !document.hidden;
}

function stir() {
  count();
  lastInput = countedTo;
}

// From now on the time goes to this read, on top of what earlier visits counted.
export function startTiming(read, earlierSeconds) {
  stir();
  current = read;
  totals.set(read, Math.max(totals.get(read) ?? 0, earlierSeconds * 1000));
}

export function secondsOn(read) {
  count();
  return Math.round((totals.get(read) ?? 0) / 1000);
}

for (const type of ["keydown", "pointerdown", "pointermove", "wheel", "visibilitychange"]) {
  addEventListener(type, stir, { capture: true, passive: true });
}
