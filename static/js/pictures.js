// Fetches a page's pictures several to a request, beginning with those that are seen first.

// Few enough that the first are drawn while the rest are on their way.
const AT_ONCE = 12;
// Time for the first to be painted.
const HEAD_START_MS = 60;
// By image: the file that it shows, named by its hash, and its pixels if they were decoded ahead.
const files = new WeakMap();
const decoded = new WeakMap();
let worker;
let hasWorkerFailed = false;

// Call it before `loadPictures`, and early, since a worker takes a while to start.
export function startWorker() {
  worker = new Worker(new URL("picture_worker.js", import.meta.url));
  worker.addEventListener("error", () => (hasWorkerFailed = true));
}

// Call it before `root` joins the document, which would ask for each. It returns two promises: `first`, that those in
// `pane` can be drawn, and `all`, that every image has loaded or failed. If somebody `isWaiting`, the rest are held back.
// Another page of the read on screen takes over its pictures. For any other, the server is asked again.
export function loadPictures(root, pane, { isSameRead, isWaiting }) {
  const address = root.querySelector("[data-pictures]")?.dataset.pictures;
  const onScreen = isSameRead ? [...document.images].filter((image) => image.naturalWidth) : [];
  const loaded = new Set(onScreen.map((image) => image.getAttribute("src")));
  const kept = new Map(onScreen.map((image) => [files.get(image)?.name, { file: files.get(image) }]));
  const byHash = new Map();
  for (const image of root.querySelectorAll(`img[src^="${address}"]`)) {
    if (loaded.has(image.getAttribute("src"))) continue;
    const hash = image.getAttribute("src").slice(address.length, -1);
    byHash.set(hash, [...(byHash.get(hash) ?? []), image]);
    image.removeAttribute("src");
  }
  const inPane = (hash) => byHash.get(hash).filter((image) => pane?.contains(image));
  const hashes = [...byHash.keys()];
  const soon = hashes.filter((hash) => inPane(hash).length);
  const asked = new Map(kept);

  function ask(some) {
    const wanted = some.filter((hash) => !asked.has(hash));
    for (let start = 0; start < wanted.length; start += AT_ONCE) {
      const batch = wanted.slice(start, start + AT_ONCE);
      const form = fetchSome(address, batch, soon);
      for (const hash of batch) asked.set(hash, form.then((parts) => parts.get(hash)));
    }
  }

  async function fill(hash) {
    const [images, file] = [byHash.get(hash), (await asked.get(hash))?.file];
    // One that did not come has its own address back, with which the viewer can try again.
    const src = file ? URL.createObjectURL(file) : `${address}${hash}/`;
    for (const image of images) files.set(image, file);
    // The others then find it in memory.
    await load(images[0], src);
    await Promise.all(images.slice(1).map((image) => load(image, src)));
    if (file) URL.revokeObjectURL(src);
  }

  ask(isWaiting ? soon : hashes);
  const first = Promise.allSettled(soon.map(async (hash) => decode(inPane(hash), await asked.get(hash))));
  const all = first.then(async () => {
    if (isWaiting) await pause(HEAD_START_MS);
    ask(hashes);
    await Promise.all(hashes.map(fill));
  });
  return { first, all };
}

export const pause = (milliseconds) => new Promise((done) => setTimeout(done, milliseconds));
const load = (image, src) => new Promise((done) => Object.assign(image, { onload: done, onerror: done, src }));

// If the worker's script did not load, nothing comes, and each image then asks for itself.
async function fetchSome(address, hashes, toDecode) {
  if (hasWorkerFailed) return new Map();
  const [{ port1, port2 }, asking] = [new MessageChannel(), new AbortController()];
  worker.postMessage({ url: `${address}?of=${hashes}`, toDecode }, [port2]);
  const { data } = await new Promise((done) => {
    port1.onmessage = done;
    worker.addEventListener("error", done, { signal: asking.signal });
  });
  asking.abort();
  port1.close();
  return data ?? new Map();
}

// Off the main thread, and sooner than an image element would load it.
async function decode(images, { file, bitmap }) {
  bitmap ??= await createImageBitmap(file);
  for (const image of images) {
    decoded.set(image, bitmap);
    image.dispatchEvent(new Event("decoded"));
  }
}

// What a canvas can draw of an image, with its size. Null until there is something.
export function drawable(image) {
  const bitmap = decoded.get(image);
  if (bitmap) return { picture: bitmap, columns: bitmap.width, rows: bitmap.height };
  return image.complete && image.naturalWidth ? { picture: image, columns: image.naturalWidth, rows: image.naturalHeight } : null;
}
