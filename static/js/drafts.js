// Keeps replies in the browser until the server has them, and talks to the server.

const RETRY_MS = 3000;
const TIMEOUT_MS = 40000;
const WORDS = {
  saved: "Draft saved",
  saving: "Saving…",
  offline: "No connection. Kept in this browser",
  signedOut: "Signed out. Kept in this browser",
  failing: "The server has a fault. Kept in this browser",
  refused: "Refused: reload the page. Kept in this browser",
};

export class Unreachable extends Error {}

// Read each time, since signing in again in another tab changes it.
export const csrfToken = () => document.cookie.match(/(?:^|; )csrftoken=([^;]+)/)?.[1] ?? "";

export async function post(url, body) {
  const isForm = body instanceof FormData;
  const headers = { "X-CSRFToken": csrfToken(), ...(isForm ? {} : { "Content-Type": "application/json" }) };
  const request = { method: "POST", headers, body: isForm ? body : JSON.stringify(body), redirect: "manual" };
  const response = await fetch(url, { ...request, signal: AbortSignal.timeout(TIMEOUT_MS) })
    .catch(() => Promise.reject(new Unreachable("offline")));
  if (response.type === "opaqueredirect") throw new Unreachable("signedOut");
  if (response.status >= 500) throw new Unreachable("failing");
  const answer = await response.json().catch(() => null);
  // A page in place of JSON: the form's token has expired with the login, or a role has gone.
  if (!answer) throw new Unreachable(response.ok ? "offline" : "refused");
  if (!response.ok) throw new Error(answer.error);
  return answer;
}

export class Drafts {
  #unsent = {};
  #timer;

  constructor({ url, store, status }) {
    Object.assign(this, { url, store, status });
    addEventListener("online", () => this.flush());
  }

  // The later of what the server has and what this browser could not send.
  restore(id, basis, fromServer) {
    const local = this.#stored()[id];
    if (local?.basis !== basis || local.at <= (fromServer?.at ?? 0)) return fromServer;
    this.put(id, local);
    return local;
  }

  put(id, reply) {
    this.#unsent[id] = reply;
    this.#store({ ...this.#stored(), [id]: reply });
    this.#report("saving");
    this.#later(300);
  }

  async flush() {
    clearTimeout(this.#timer);
    const replies = { ...this.#unsent };
    if (!Object.keys(replies).length) return;
    try {
      await post(this.url, { replies });
      this.forget(Object.keys(replies).filter((id) => this.#unsent[id] === replies[id]));
      if (!Object.keys(this.#unsent).length) this.#report("saved");
    } catch (error) {
      this.#report(error.message);
      if (error instanceof Unreachable) this.#later(RETRY_MS);
    }
  }

  forget(ids) {
    const stored = this.#stored();
    for (const id of ids) {
      delete stored[id];
      delete this.#unsent[id];
    }
    this.#store(stored);
  }

  #later(delay) {
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.flush(), delay);
  }

  #report(state) {
    this.status.textContent = WORDS[state] ?? state;
    this.status.dataset.state = state === "saved" || state === "saving" ? state : "unsent";
  }

  #stored() {
    try {
      return JSON.parse(localStorage.getItem(this.store)) ?? {};
    } catch {
      return {};
    }
  }

  #store(replies) {
    try {
      localStorage.setItem(this.store, JSON.stringify(replies));
    } catch {
      // Storage is full or forbidden. The server's copy still works.
    }
  }
}
