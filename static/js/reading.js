// The reading page's life cycle: mount a read, fetch the next one ahead, and swap that in at Submit.
import { mountLook } from "./look.js";
import { deliver, discard, ownParcel, readOf } from "./outbox.js";
import { build, notify, swapIn, takeNotices, warm } from "./pages.js";
import { post } from "./posting.js";
import { mountRoom } from "./room.js";
import { followsSubmit, loadAfterSubmit } from "./second_enter.js";

const READ = /\/reads\/[^/]+\/$/;
const TIMEOUT_MS = 40000;
// The read on screen, with the page that was fetched to follow it.
let shown;

function mount(isAfterSubmit) {
  const life = new AbortController();
  const { signal } = life;
  const read = (shown = { life, isTouched: false, ahead: null });
  const touch = ({ key }) => (read.isTouched ||= key !== "Enter");
  for (const type of ["keydown", "pointerdown"]) addEventListener(type, touch, { signal, capture: true });
  if (document.getElementById("read")) read.showRefusal = mountRoom({ signal, finish, isAfterSubmit });
  else mountLook({ signal, go, isAfterSubmit });
  return read;
}

function show(page, isAfterSubmit) {
  shown.life.abort();
  swapIn(page);
  return Object.assign(mount(isAfterSubmit), { pictures: page.pictures });
}

// Until the server has confirmed the read before, it may not count this one as open.
function settle(read) {
  document.querySelector("main").dataset.settled = "";
  fetchAhead(read);
}

async function fetchAhead(read) {
  const address = document.getElementById("read")?.dataset.ahead;
  // The pictures of the read on screen come first.
  await read.pictures;
  if (!address || read !== shown) return;
  const answer = await post(address, {}).catch(() => null);
  if (read !== shown) return;
  if (!answer) return addEventListener("online", () => fetchAhead(read), { once: true, signal: read.life.signal });
  const page = answer.url && build(answer.url, answer.html);
  if (!page) return;
  takeNotices(page);
  await page.styled;
  read.ahead = page;
  await warm(page);
  if (read === shown) document.querySelector("main").dataset.ahead = "";
}

// Shows a page, and fetches it unless its `html` is given. It rejects if the server cannot be reached, and leaves the screen as it is.
async function go(url, { html, isStillWanted = () => true, isAfterSubmit = false }) {
  if (!html) {
    const response = await fetch(url, { signal: AbortSignal.timeout(TIMEOUT_MS) });
    url = response.url;
    html = response.ok && READ.test(url) && (await response.text());
  }
  const page = html && build(url, html);
  await page?.styled;
  if (!isStillWanted()) return;
  if (page) settle(show(page, isAfterSubmit));
  else if (isAfterSubmit) loadAfterSubmit(url);
  else location.assign(url);
}

async function goOn({ next, html }) {
  if (READ.test(next)) await go(next, { html, isAfterSubmit: true }).catch(() => loadAfterSubmit(next));
  else loadAfterSubmit(next);
}

// It rejects if the server refuses a read that is still on screen.
async function finish(submission) {
  const before = shown;
  const delivery = deliver({ ...submission, shownNext: before.ahead?.url.split("/").at(-2) });
  // The server keeps what was out of date as the read's draft, and the room then says why.
  const forget = () => discard(ownParcel(submission.url));
  if (!before.ahead) {
    const answer = await delivery.catch((error) => {
      if (error.answer?.stale) forget();
      throw error;
    });
    return goOn(answer);
  }

  const { url } = before.ahead;
  const read = show(before.ahead, true);
  // The outbox shows a refusal. The server is then asked whether this read is open, since another tab may have done it.
  let refusal;
  const answer = await delivery.catch((error) => void (refusal = error));
  // Whoever has begun to answer keeps the read.
  const mayReplace = () => read === shown && !read.isTouched;
  const replaceWith = (other) => go(other, { isStillWanted: mayReplace, isAfterSubmit: true }).catch(() => null);
  if (refusal?.answer?.stale && mayReplace()) {
    await replaceWith(readOf(submission.url));
    if (location.pathname === readOf(submission.url)) {
      shown.showRefusal?.(refusal, submission.replies);
      return forget();
    }
  }
  if (answer?.next !== url && mayReplace()) {
    const next = answer?.next ?? url;
    if (!READ.test(next)) return loadAfterSubmit(next);
    await replaceWith(next);
    if (read !== shown && answer) notify("The queue has changed, so this read comes next.");
  }
  if (read === shown) settle(read);
}

// Styles that the first page brought in its body must outlive it.
for (const link of document.body.querySelectorAll("link[rel=stylesheet]")) document.head.append(link.cloneNode());
// A page that Back brings out of the browser's memory may show a read that is long submitted.
addEventListener("pageshow", ({ persisted }) => persisted && location.reload());
settle(mount(followsSubmit()));
