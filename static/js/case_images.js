// The case page: a picture of the gallery opens the viewer.
import { keepFromQuickFind } from "./keys.js";
import { Viewer } from "./viewer/viewer.js";

const dialog = document.getElementById("images");
let viewer;

for (const button of document.querySelectorAll("[data-view]")) {
  button.addEventListener("click", () => {
    dialog.showModal();
    viewer ??= new Viewer(dialog.querySelector(".viewer"));
    viewer.show(button.dataset.view);
    viewer.root.focus();
  });
}
dialog.addEventListener("keydown", keepFromQuickFind);
dialog.addEventListener("keydown", (event) => {
  const isOurs = !(event.ctrlKey || event.metaKey || event.altKey || event.target.matches("select"));
  if (isOurs && viewer?.handleKey(event.key)) event.preventDefault();
});
