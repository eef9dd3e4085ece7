// How this person likes the room laid out. It is kept in the browser, so that a read costs the server nothing more.

const NAME = `workup:layout:${document.querySelector("meta[name=outbox-owner]")?.content}`;
const USUAL = { isFolded: false, inStack: false, count: 1, isLinked: true };
// Read once, so that two tabs can be laid out differently.
export const preferences = { ...USUAL, ...stored() };

function stored() {
  try {
    return JSON.parse(localStorage.getItem(NAME));
  } catch {
    return null;
  }
}

export function prefer(changes) {
  Object.assign(preferences, changes);
  try {
    localStorage.setItem(NAME, JSON.stringify(preferences));
  } catch {
    // Storage is full or forbidden. The choice then lasts until the next reload.
  }
}
