// The reading page's life cycle: open a read, fetch the next one ahead, lay that out unseen, and swap it in at Submit.
import { Folding } from "./folding.js";
import "./leaving.js";
import { mountLook } from "./look.js";
import { deliver, discard, ownParcel, readOf } from "./outbox.js";
import { build, notify, onScreen, stage, swapIn, takeNotices, warm } from "./pages.js";
import { pause, startWorker } from "./pictures.js";
import { post } from "./posting.js";
import { prefer, preferences } from "./preferences.js";
import { buildRoom } from "./room.js";
import { followsSubmit, loadAfterSubmit } from "./second_enter.js";
import { Viewer } from "./viewer/viewer.js";

const READ = /\/reads\/[^/]+\/$/;
const TIMEOUT_MS = 40000;
// How long a page waits for its first pictures, so that it is painted once and whole.
const PICTURES_MS = 250;
// Time for the last answer to be painted.
const BEFORE_STAGING_MS = 40;
// The read on screen, with the page that was fetched to follow it.
let shown;

// A player's point, on the picture of the question about it.
function pointOn({ dataset: { evidence, picture, point } }) {
  const [x, y] = point.split(" ").map(Number);
  return { evidence, image: picture, frame: 0, x, y, width: 0, height: 0 };
}

// All that can be done before a page is shown.
function prepare(page) {
  if (page.life) return page;
  page.life = new AbortController();
  const { screen, life: { signal } } = page;
  const viewer = (page.viewer = new Viewer(screen.querySelector("#viewer")));
  signal.addEventListener("abort", () => viewer.destroy());
  const points = [...screen.querySelectorAll("[data-point]")].map(pointOn);
  if (points.length) viewer.showMarks(points);
  const onAnswered = () => {
    page.isAnswered = true;
    stageAhead(page);
  };
  const folding = (page.folding = new Folding(screen, viewer, signal));
  page.room = screen.querySelector("#read") && buildRoom(screen, { viewer, folding, signal, finish, onAnswered });
  return page;
}

function open(read, isAfterSubmit) {
  const { viewer, folding, room, life: { signal } } = (shown = read);
  const touch = ({ key }) => (read.isTouched ||= key !== "Enter");
  for (const type of ["keydown", "pointerdown"]) addEventListener(type, touch, { signal, capture: true });
  if (room) room.open(isAfterSubmit);
  else mountLook({ viewer, folding, signal, go, isAfterSubmit });
  folding.open();
  // That question compares all the evidence, which stacks would hide.
  const comparesAll = read.screen.querySelector(".step[data-widget=groups]:not([hidden])");
  viewer.adopt({ ...preferences, inStack: preferences.inStack && !comparesAll });
  viewer.addEventListener("layout", ({ detail }) => prefer(detail));
  viewer.catchUp();
  return read;
}

function drop(page) {
  page.life?.abort();
  page.screen.remove();
}

function show(page, isAfterSubmit) {
  if (shown.ahead && shown.ahead !== page) drop(shown.ahead);
  shown.life.abort();
  swapIn(prepare(page));
  return open(page, isAfterSubmit);
}

// The document holds a second read only once Submit is all that is left to do.
async function stageAhead(read) {
  await pause(BEFORE_STAGING_MS);
  if (read === shown && read.isAnswered && read.ahead) stage(prepare(read.ahead));
}

// Until the server has confirmed the read before, it may not count this one as open.
function settle(read) {
  read.screen.querySelector("main").dataset.settled = "";
  fetchAhead(read);
}

async function fetchAhead(read) {
  const address = document.getElementById("read")?.dataset.ahead;
  // The pictures of the read on screen come first.
  await read.pictures?.all;
  if (!address || read !== shown) return;
  const answer = await post(address, {}).catch(() => null);
  if (read !== shown) return;
  if (!answer) return addEventListener("online", () => fetchAhead(read), { once: true, signal: read.life.signal });
  const page = answer.url && build(answer.url, answer.html, { isWaiting: false });
  if (!page) return;
  takeNotices(page);
  await page.styled;
  read.ahead = Object.assign(page, { version: answer.version });
  await warm(page);
  read.screen.querySelector("main").dataset.ahead = "";
  stageAhead(read);
}

// Shows a page, and fetches it unless its `html` is given. It rejects if the server cannot be reached, and leaves the screen as it is.
async function go(url, { html, isStillWanted = () => true, isAfterSubmit = false }) {
  if (!html) {
    const response = await fetch(url, { signal: AbortSignal.timeout(TIMEOUT_MS) });
    url = response.url;
    html = response.ok && READ.test(url) && (await response.text());
  }
  const page = html && build(url, html, { isWaiting: true });
  if (page) {
    await page.styled;
    stage(prepare(page));
    await Promise.race([page.pictures.first, pause(PICTURES_MS)]);
  }
  if (!isStillWanted()) return page && drop(page);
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
  const { ahead } = shown;
  // A dispute may have ended since it was fetched, so it waits for the server to confirm its version.
  const heldPage = ahead?.version;
  const shownNext = heldPage ? undefined : ahead?.url.split("/").at(-2);
  const delivery = deliver({ ...submission, shownNext, heldPage });
  // The server keeps what was out of date as the read's draft, and the room then says why.
  const forget = () => discard(ownParcel(submission.url));
  if (!shownNext) {
    const answer = await delivery.catch(async (error) => {
      if (error.answer?.stale) forget();
      // The picture on screen is from before a blackout.
      if (error.answer?.redraw) await go(location.pathname, {}).then(() => shown.room?.showRefusal(error, submission.replies), () => null);
      throw error;
    });
    return heldPage && answer.version === heldPage ? settle(show(ahead, true)) : goOn(answer);
  }

  const { url } = ahead;
  const read = show(ahead, true);
  // The outbox shows a refusal. The server is then asked whether this read is open, since another tab may have done it.
  let refusal;
  const answer = await delivery.catch((error) => void (refusal = error));
  // Whoever has begun to answer keeps the read.
  const mayReplace = () => read === shown && !read.isTouched;
  const replaceWith = (other) => go(other, { isStillWanted: mayReplace, isAfterSubmit: true }).catch(() => null);
  if (refusal?.answer?.stale && mayReplace()) {
    await replaceWith(readOf(submission.url));
    if (location.pathname === readOf(submission.url)) {
      shown.room?.showRefusal(refusal, submission.replies);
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
startWorker();
settle(open(prepare({ screen: onScreen() }), followsSubmit()));
