// A reply's version counts the edits of each page that it has taken in. The server's side is reply_versions.py.

// Not crypto.randomUUID, which a site without HTTPS lacks.
export const newName = () => [...crypto.getRandomValues(new Uint32Array(2))].map((part) => part.toString(36)).join("");

export const hasSeen = (version, other) => Object.entries(other).every(([page, count]) => (version[page] ?? 0) >= count);

export const edited = (version, page) => ({ ...version, [page]: (version[page] ?? 0) + 1 });

export const joined = (versions) => Object.fromEntries(versions.flatMap(Object.entries).sort((a, b) => a[1] - b[1]));
