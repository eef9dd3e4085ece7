// Rewrites the times that the `moment` filter gave in UTC, in the viewer's own zone.
const two = (number) => String(number).padStart(2, "0");
// By the letters of Django's date formats.
const PARTS = {
  j: (at) => at.getDate(),
  M: (at) => at.toLocaleString("en-US", { month: "short" }),
  Y: (at) => at.getFullYear(),
  H: (at) => two(at.getHours()),
  i: (at) => two(at.getMinutes()),
  s: (at) => two(at.getSeconds()),
};

function localise() {
  for (const time of document.querySelectorAll("time[data-format]")) {
    const at = new Date(time.dateTime);
    time.title = time.textContent;
    time.textContent = time.dataset.format.replace(/[jMYHis]/g, (letter) => PARTS[letter](at));
    delete time.dataset.format;
  }
}

localise();
// Some pages fetch parts of themselves again.
new MutationObserver(localise).observe(document.body, { childList: true, subtree: true });
