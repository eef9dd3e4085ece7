// Talks to the server, and tells a refusal from a failure that may pass.

const TIMEOUT_MS = 40000;
const TRY_AGAIN = [408, 429];

export class Unreachable extends Error {}

// Read each time, since signing in again in another tab changes it.
export const csrfToken = () => document.cookie.match(/(?:^|; )csrftoken=([^;]+)/)?.[1] ?? "";

export async function post(url, body, moreHeaders) {
  const isForm = body instanceof FormData;
  const headers = { "X-CSRFToken": csrfToken(), ...moreHeaders, ...(isForm ? {} : { "Content-Type": "application/json" }) };
  const request = { method: "POST", headers, body: isForm ? body : JSON.stringify(body), redirect: "manual" };
  const response = await fetch(url, { ...request, signal: AbortSignal.timeout(TIMEOUT_MS) })
    .catch(() => Promise.reject(new Unreachable("offline")));
  if (response.type === "opaqueredirect") throw new Unreachable("signedOut");
  if (response.status === 507) throw new Unreachable("full");
  if (response.status >= 500 || TRY_AGAIN.includes(response.status)) throw new Unreachable("failing");
  const answer = await response.json().catch(() => null);
  // A page in place of JSON: the form's token has expired with the login, or a role has gone.
  if (!answer) throw new Unreachable(response.ok ? "offline" : "refused");
  if (!response.ok) throw Object.assign(new Error(answer.error), { answer });
  return answer;
}
