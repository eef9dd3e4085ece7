// Fetches a page's pictures several to a request, in the order in which the page has them.

// Few enough that the first are drawn while the rest are on their way.
const AT_ONCE = 12;
const PATIENCE_MS = 60_000;

// Call it before `root` joins the document, which would ask for each. It resolves when all have loaded or failed.
export function loadPictures(root) {
  const address = root.querySelector("[data-pictures]")?.dataset.pictures;
  const byHash = new Map();
  for (const image of root.querySelectorAll(`img[src^="${address}"]`)) {
    const hash = image.getAttribute("src").slice(address.length, -1);
    byHash.set(hash, [...(byHash.get(hash) ?? []), image]);
    image.removeAttribute("src");
  }
  const hashes = [...byHash.keys()];
  const loads = [];
  while (hashes.length) loads.push(loadSome(address, hashes.splice(0, AT_ONCE), byHash));
  return Promise.all(loads);
}

async function loadSome(address, hashes, byHash) {
  const files = await fetch(`${address}?of=${hashes}`, { signal: AbortSignal.timeout(PATIENCE_MS) })
    .then((response) => response.formData())
    .catch(() => new FormData());
  await Promise.all(hashes.map(async (hash) => {
    // One that did not come has its own address back, with which the viewer can try again.
    const src = files.has(hash) ? URL.createObjectURL(files.get(hash)) : `${address}${hash}/`;
    await Promise.all(byHash.get(hash).map((image) => new Promise((done) => Object.assign(image, { onload: done, onerror: done, src }))));
    URL.revokeObjectURL(src);
  }));
}
