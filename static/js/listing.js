// The case list: filters that apply at once, and the bar of bulk actions.
for (const select of document.querySelectorAll("#filters select")) {
  select.addEventListener("change", () => select.form.requestSubmit());
}

const SENT = `bulk ${location.pathname}`;
const form = document.getElementById("bulk");
if (form) {
  const { all, action, value, who } = form.elements;
  const page = document.getElementById("tick-page");
  const boxes = [...document.querySelectorAll("input[name=case]")];
  const tick = (some, checked) => some.forEach((box) => { box.checked = checked; });
  const chosen = () => (all.checked ? Number(all.value) : boxes.filter((box) => box.checked).length);
  let previous;

  const show = () => {
    const { asksFor = "", reveals } = action.selectedOptions[0].dataset;
    page.checked = boxes.every((box) => box.checked);
    page.indeterminate = !page.checked && boxes.some((box) => box.checked);
    form.querySelector("output").value = chosen() ? `${chosen().toLocaleString("en-GB")} ticked` : "";
    form.querySelector("button").disabled = !chosen();
    Object.assign(value, { hidden: !asksFor, required: Boolean(asksFor), placeholder: asksFor });
    if (who) Object.assign(who, { hidden: action.value !== "assign", required: action.value === "assign" });
    document.getElementById("unblind")?.toggleAttribute("hidden", reveals === undefined);
    // A download leaves the page as it is, so the warning has to come first.
    const isHeldOut = all.checked || boxes.some((box) => box.checked && "heldOut" in box.dataset);
    document.getElementById("held-out")?.toggleAttribute("hidden", !(isHeldOut && ["csv", "xlsx"].includes(action.value)));
  };

  all.addEventListener("change", () => tick(boxes, all.checked));
  page.addEventListener("change", () => {
    tick(boxes, page.checked);
    all.checked = false;
  });
  boxes.forEach((box, index) => box.addEventListener("click", ({ shiftKey }) => {
    if (shiftKey && previous !== undefined) tick(boxes.slice(Math.min(previous, index), Math.max(previous, index) + 1), box.checked);
    previous = index;
    all.checked = false;
  }));
  // A refused action comes back as a fresh page, which gets the ticks and the typing again.
  const ticks = [all, ...boxes];
  const nameOf = (box) => `${box.name} ${box.value}`;
  const sent = JSON.parse(sessionStorage.getItem(SENT));
  sessionStorage.removeItem(SENT);
  if (sent && document.querySelector(".notice.error")) {
    tick(ticks.filter((box) => sent.ticked.includes(nameOf(box))), true);
    [action.value, value.value] = [sent.action, sent.value];
  }
  form.addEventListener("submit", () => {
    const ticked = ticks.filter((box) => box.checked).map(nameOf);
    sessionStorage.setItem(SENT, JSON.stringify({ ticked, action: action.value, value: value.value }));
  });
  document.addEventListener("change", show);
  // After Back, the browser restores the ticks without a change event.
  window.addEventListener("pageshow", show);
  show();
}
