// Fetches a page's pictures several to a request, in the order in which the page has them.

// Few enough that the first are drawn while the rest are on their way.
const AT_ONCE = 12;
const PATIENCE_MS = 60_000;
// By image: the file that it shows, named by its hash, and its pixels if they were decoded ahead.
const files = new WeakMap();
const decoded = new WeakMap();

// Call it before `root` joins the document, which would ask for each. It resolves when all have loaded or failed.
// Another page of the read on screen takes over its pictures. For any other, the server is asked again.
export function loadPictures(root, { isSameRead }) {
  const address = root.querySelector("[data-pictures]")?.dataset.pictures;
  const onScreen = isSameRead ? [...document.images].filter((image) => image.naturalWidth) : [];
  const loaded = new Set(onScreen.map((image) => image.getAttribute("src")));
  const kept = new Map(onScreen.map((image) => [files.get(image)?.name, files.get(image)]));
  const byHash = new Map();
  for (const image of root.querySelectorAll(`img[src^="${address}"]`)) {
    if (loaded.has(image.getAttribute("src"))) continue;
    const hash = image.getAttribute("src").slice(address.length, -1);
    byHash.set(hash, [...(byHash.get(hash) ?? []), image]);
    image.removeAttribute("src");
  }
  const wanted = [...byHash.keys()].filter((hash) => !kept.has(hash));
  const forms = [];
  for (let start = 0; start < wanted.length; start += AT_ONCE) forms.push(fetchSome(address, wanted.slice(start, start + AT_ONCE)));
  return Promise.all([...byHash].map(async ([hash, images]) => {
    const file = kept.get(hash) ?? (await forms[Math.floor(wanted.indexOf(hash) / AT_ONCE)]).get(hash);
    // One that did not come has its own address back, with which the viewer can try again.
    const src = file ? URL.createObjectURL(file) : `${address}${hash}/`;
    for (const image of images) files.set(image, file);
    // The first is the one that is soonest seen. The others then find it in memory.
    await load(images[0], src);
    await Promise.all(images.slice(1).map((image) => load(image, src)));
    if (file) URL.revokeObjectURL(src);
  }));
}

const load = (image, src) => new Promise((done) => Object.assign(image, { onload: done, onerror: done, src }));

function fetchSome(address, hashes) {
  return fetch(`${address}?of=${hashes}`, { signal: AbortSignal.timeout(PATIENCE_MS) })
    .then((response) => response.formData())
    .catch(() => new FormData());
}

// A canvas would otherwise decode it at the moment that it is first drawn.
export async function decode(image) {
  decoded.set(image, await createImageBitmap(image));
}

export const drawable = (image) => decoded.get(image) ?? image;
