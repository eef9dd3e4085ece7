// Fetches and decodes pictures for pictures.js, while the page's own thread lays the page out.

const PATIENCE_MS = 60_000;

// Answers with a map from hash to { file, bitmap }. Only those `toDecode` have a bitmap, and what did not come is left out.
addEventListener("message", async ({ data: { url, toDecode }, ports: [port] }) => {
  const form = await fetch(url, { signal: AbortSignal.timeout(PATIENCE_MS) })
    .then((response) => response.formData())
    .catch(() => []);
  const decode = (hash, file) => (toDecode.includes(hash) ? createImageBitmap(file).catch(() => null) : null);
  const found = await Promise.all([...form].map(async ([hash, file]) => [hash, { file, bitmap: await decode(hash, file) }]));
  port.postMessage(new Map(found), found.map(([, { bitmap }]) => bitmap).filter(Boolean));
});
