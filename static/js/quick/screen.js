// Draws one answer beside its case, and the images when they are asked for.

const [LARGEST_PX, EASY_PX, SMALLEST_PX] = [16, 14, 11];
const between = document.getElementById("between");
let viewer;

// Returns the size at which it is whole. Past the smallest, the column scrolls.
function shrink(column) {
  let size = LARGEST_PX;
  do column.style.setProperty("--size", `${size}px`);
  while (column.scrollHeight > column.clientHeight && size-- > SMALLEST_PX);
  return size;
}

// A long history takes width from the rubric, if that leaves the smaller text larger.
function fit() {
  const main = document.querySelector(".sitting main");
  if (!main) return;
  const smallest = (isWide) => {
    main.classList.toggle("wide", isWide);
    return Math.min(...[...main.querySelectorAll("[data-fit]:not([hidden])")].map(shrink));
  };
  const usual = smallest(false);
  if (usual < EASY_PX && smallest(true) <= usual) smallest(false);
}

export function drawAnswer(answer) {
  const { root, reply, sitting } = answer;
  if (!sitting.root.isConnected) {
    clear();
    between.before(sitting.root);
  }
  between.hidden = true;
  for (const each of sitting.answers) each.root.hidden = each !== answer;
  for (const part of sitting.root.querySelectorAll("[data-while-open]")) part.hidden = sitting.isSent;
  const press = (selector, isPressed) => root.querySelectorAll(selector).forEach((each) => each.setAttribute("aria-pressed", isPressed(each.dataset)));
  press(".option", ({ key }) => Number(key) === reply.value);
  press("[data-flag]", ({ flag }) => reply.flags.includes(flag));
  press("[data-do=cannot]", () => reply.cannot_judge);
  root.querySelector("[data-do=cannot]").hidden = sitting.isSent && sitting.role === "ruling";
  for (const input of root.querySelectorAll("input")) {
    input.value = reply[input.name];
    input.hidden &&= !input.value;
  }
  const given = `You gave: ${answer.grade}. Press another grade to change it, or Enter to keep it.`;
  Object.assign(root.querySelector("[data-given]"), { hidden: !answer.isGraded, textContent: given });
  fit();
}

// In place of an answer: the wait for the next, or the end, with the address of what follows.
export function drawBetween(text, address) {
  clear();
  between.hidden = false;
  between.querySelector("h1").textContent = text;
  Object.assign(document.getElementById("onward"), { hidden: !address, href: address ?? "" });
}

export function drawPrevious(answer) {
  const grade = answer && Object.assign(document.createElement("strong"), { textContent: answer.grade });
  document.getElementById("previous").replaceChildren(...(answer ? [grade, answer.text] : []));
  document.getElementById("undo").disabled = !answer;
}

function clear() {
  closeImages();
  document.querySelector(".sitting")?.remove();
}

export function closeImages() {
  if (!viewer) return false;
  viewer.destroy();
  viewer.root.remove();
  viewer = null;
  document.querySelector("[data-do=images]").setAttribute("aria-pressed", false);
  fit();
  return true;
}

export async function toggleImages({ root }) {
  if (closeImages()) return;
  const { Viewer } = await import("../viewer/viewer.js");
  if (viewer || !root.isConnected) return;
  const template = root.querySelector(".case > template");
  template.after(document.importNode(template.content, true));
  viewer = new Viewer(root.querySelector(".viewer"));
  root.querySelector("[data-do=images]").setAttribute("aria-pressed", true);
  fit();
}

export const viewerTakes = (key) => Boolean(viewer?.handleKey(key.toLowerCase()));

addEventListener("resize", fit);
