// A folder, or several files, chosen or dropped on the card of cases, goes up as one zip.
import { droppedFiles, nameOf } from "./intake.js";
import { zipped } from "./zipping.js";

const form = document.getElementById("import-cases");
const input = form.elements.file;
const folder = form.querySelector("[webkitdirectory]");
const status = form.querySelector("[role=status]");
const button = form.querySelector("button");

async function take(files) {
  const chosen = new DataTransfer();
  button.disabled = true;
  try {
    if (!files.length) throw new Error("That folder has no files.");
    const isAlone = files.length === 1 && nameOf(files[0]) === files[0].name;
    chosen.items.add(isAlone ? files[0] : await zipped(files, nameOf, (done) => (status.textContent = `Packing ${done} of ${files.length}…`)));
    status.textContent = isAlone ? "" : `${files.length.toLocaleString("en")} file${files.length === 1 ? " is" : "s are"} ready to import.`;
  } catch ({ message }) {
    status.textContent = message;
  }
  input.files = chosen.files;
  button.disabled = false;
  button.focus();
}

folder.addEventListener("change", async () => {
  await take([...folder.files]);
  folder.value = "";
});
input.multiple = true;
input.addEventListener("change", () => (input.files.length > 1 ? take([...input.files]) : (status.textContent = "")));
form.addEventListener("dragover", (event) => event.preventDefault());
form.addEventListener("drop", async (event) => {
  event.preventDefault();
  take(await droppedFiles(event.dataTransfer));
});
