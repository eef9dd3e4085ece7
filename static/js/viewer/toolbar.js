// The row of controls above the images. Each names a command of the viewer, and a value for it.
import { PRESETS, sameWindow } from "./windowing.js";

export class Toolbar {
  #shown = "";

  constructor(element, run, signal) {
    this.element = element;
    this.presets = element.querySelector("select");
    this.presets.append(...[...PRESETS.keys()].map((name) => new Option(name)));
    this.presets.addEventListener("change", () => run("preset", this.presets.value), { signal });
    for (const button of element.querySelectorAll("button")) {
      button.addEventListener("click", () => run(button.dataset.command, button.value), { signal });
    }
  }

  update({ tool, inStack, hasStack, count, isLinked, inverted, isHounsfield, window }) {
    const preset = [...PRESETS].find(([, each]) => window && sameWindow(each, window))?.[0] ?? "";
    const pressed = { tool, stack: inStack, layout: inStack && String(count), link: isLinked, invert: inverted };
    const disabled = { stack: !hasStack, link: !inStack || count === 1 };
    const shown = JSON.stringify([pressed, disabled, preset, isHounsfield]);
    if (shown === this.#shown) return;
    this.#shown = shown;
    for (const button of this.element.querySelectorAll("button")) {
      const { command } = button.dataset;
      if (command in pressed) button.ariaPressed = pressed[command] === (button.value || true);
      button.disabled = Boolean(disabled[command]);
    }
    Object.assign(this.presets, { hidden: !isHounsfield, value: preset });
  }
}
