// Uploads an examination, follows its job, and reports on each file. Only a picture's, volume's or zip's own name is sent.
import { csrfToken } from "./posting.js";

// Django's limit on the files in one form.
const MAX_PICTURES = 100;
const PNG_BIT_DEPTH_AT = 24;
// As many as a case can hold.
const MAX_NAMES = 500;
const DESCRIBED_BY_NAME = /\.(png|jpe?g|gif|tiff?|bmp|webp|hei[cf]|nii(\.gz)?|zip)$/i;
const POLL_MS = 250;

export const nameOf = (file) => file.path || file.webkitRelativePath || file.name;
const withNames = (text, names) => text.replace(/\bFile (\d+)(?: \(in (?:“[^”]*”|the upload[^)]*)\))?/g, (whole, number) => names[number - 1] ?? whole);
const byName = new Intl.Collator("en", { numeric: true }).compare;
const element = (tag, ...children) => {
  const made = document.createElement(tag);
  made.append(...children);
  return made;
};

// Those go straight on a card. Deeper pictures become stacks, so that they can be windowed.
export async function arePlainPictures(files) {
  if (files.length > MAX_PICTURES) return false;
  for (const file of files) {
    if (nameOf(file) !== file.name || !/^image\/(png|jpeg|webp|gif|bmp|heic|heif)$/.test(file.type)) return false;
    const head = new Uint8Array(await file.slice(0, PNG_BIT_DEPTH_AT + 1).arrayBuffer());
    if (file.type === "image/png" && head[PNG_BIT_DEPTH_AT] === 16) return false;
  }
  return true;
}

export async function droppedFiles({ items, files }) {
  const entries = [...items].map((item) => item.webkitGetAsEntry()).filter(Boolean);
  return entries.some((entry) => entry.isDirectory) ? (await Promise.all(entries.map(filesIn))).flat() : [...files];
}

async function filesIn(entry) {
  if (entry.isFile) return [Object.assign(await new Promise((...ends) => entry.file(...ends)), { path: entry.fullPath.slice(1) })];
  const reader = entry.createReader();
  const found = [];
  // A folder is listed a hundred entries at a time.
  for (let some; (some = await new Promise((...ends) => reader.readEntries(...ends))).length; ) {
    found.push(...(await Promise.all(some.map(filesIn))).flat());
  }
  return found;
}

export class Intake {
  #request;

  constructor(dialog) {
    this.dialog = dialog;
    for (const [name, selector] of Object.entries({ status: "[role=status]", bar: "progress", report: "[data-report]", button: "[data-close]", samePatient: "[data-same-patient]" })) {
      this[name] = dialog.querySelector(selector);
    }
    this.button.addEventListener("click", () => dialog.close());
    dialog.addEventListener("close", () => this.#request?.abort());
    addEventListener("beforeunload", (event) => this.#request && event.preventDefault());
  }

  // Resolves to whether the draft has changed.
  async run(given, isOnePerson = false) {
    const files = given.toSorted((a, b) => byName(nameOf(a), nameOf(b)));
    // Until the zips have been opened, a file is known by its place in the upload.
    let names = files.map(nameOf);
    this.report.replaceChildren();
    this.#show("running", "Uploading…", "Cancel");
    if (!this.dialog.open) this.dialog.showModal();
    try {
      const { job, places } = await this.#upload(files, isOnePerson);
      names = places.map(([place, entry]) => [nameOf(files[place]), entry].filter(Boolean).join("/"));
      const result = await this.#follow(job);
      this.#show("done", result.summary, "Done");
      this.#list(result, names);
      return true;
    } catch ({ message }) {
      // The rest of that message is for the command and the API.
      const [problem, wayOn] = withNames(message, names).split(" If they are one person");
      this.#show("failed", problem, "Close");
      return Boolean(wayOn) && (await this.#saysOnePerson()) && this.run(files, true);
    }
  }

  #saysOnePerson() {
    this.samePatient.hidden = false;
    return new Promise((resolve) => {
      this.samePatient.onclick = () => resolve(true);
      this.dialog.addEventListener("close", () => resolve(false), { once: true });
    });
  }

  #upload(files, isOnePerson) {
    const { upload, maxFiles, maxBytes } = this.dialog.dataset;
    const sizes = files.map((file) => file.size);
    if (files.length > maxFiles || sizes.reduce((a, b) => a + b) > maxBytes) {
      throw new Error(`One upload takes ${Number(maxFiles).toLocaleString("en")} files and ${Math.floor(maxBytes / 1e9)} GB at most. Send it in parts.`);
    }
    const named = new Set(files.filter((file) => DESCRIBED_BY_NAME.test(file.name)).slice(0, MAX_NAMES));
    const listed = files.map((file) => (named.has(file) ? [file.size, file.name] : file.size));
    return new Promise((resolve, reject) => {
      const request = (this.#request = Object.assign(new XMLHttpRequest(), { responseType: "json" }));
      request.upload.onprogress = ({ loaded, total }) => Object.assign(this.bar, { max: total, value: loaded });
      request.onloadend = () => {
        this.#request = null;
        if (request.response?.job) resolve(request.response);
        else reject(new Error(request.response?.error ?? "The upload did not arrive. Check the connection and that you are signed in, and send it again."));
      };
      request.open("POST", isOnePerson ? `${upload}?same_patient` : upload);
      request.setRequestHeader("X-CSRFToken", csrfToken());
      request.send(new Blob([`${JSON.stringify(listed)}\n`, ...files], { type: "application/octet-stream" }));
    });
  }

  async #follow(address) {
    for (;;) {
      const response = await fetch(address).catch(() => null);
      if (response?.status >= 400 && response.status < 500) throw new Error("You are signed out. The import goes on: sign in, and reload this page.");
      const job = response?.ok ? await response.json() : { stage: "Waiting for the server" };
      if (job.state === "done") return job.result;
      if (job.state === "failed") throw new Error(job.error);
      this.#show("running", `${job.stage || "Waiting for the worker"}…${job.total ? ` ${job.done} of ${job.total}` : ""}`, "Go on editing");
      if (job.total) Object.assign(this.bar, { max: job.total, value: job.done });
      await new Promise((resolve) => setTimeout(resolve, POLL_MS));
    }
  }

  #show(state, text, button) {
    this.dialog.dataset.state = state;
    this.samePatient.hidden = true;
    this.status.textContent = text;
    this.status.className = { done: "notice success", failed: "notice error" }[state] ?? "";
    this.bar.hidden = state !== "running";
    this.bar.removeAttribute("value");
    this.button.textContent = button;
    if (state !== "running" && !this.dialog.open && !document.querySelector("dialog[open]")) this.dialog.showModal();
  }

  #list({ evidence, skipped, warnings }, names) {
    const group = (title, lines) => element("details", element("summary", title), element("ul", ...lines.map((line) => element("li", line))));
    for (const unit of evidence) {
      const facts = [unit.modality, unit.acquisition, unit.view, `${unit.frames} frame${unit.frames === 1 ? "" : "s"}`, unit.files.length === 1 && names[unit.files[0] - 1], !unit.new && "already there"];
      this.report.append(group(`${unit.key}: ${facts.filter(Boolean).join(" · ")}`, unit.files.map((number) => names[number - 1])));
    }
    const lines = skipped.map(({ number, reason }) => `${names[number - 1]}: ${withNames(reason, names)}`);
    if (lines.length) this.report.append(Object.assign(group(`Skipped: ${lines.length}`, lines), { open: true }));
    this.report.append(...warnings.map((warning) => Object.assign(element("p", warning), { className: "notice" })));
  }
}
