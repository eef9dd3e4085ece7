// The row of measurements under the images. A click goes to one, and its cross deletes it.

const SLABS = { max: "MIP", min: "MinIP" };
const element = (name, properties) => Object.assign(document.createElement(name), properties);

export class MeasurementList {
  #shown = "[]";

  constructor(root, { measurements, goTo }) {
    Object.assign(this, { root, measurements, goTo });
    this.list = element("ol", { className: "measured", ariaLabel: "Measurements", hidden: true });
    root.querySelector(".strip").before(this.list);
  }

  update() {
    const { own, others, chosen } = this.measurements;
    const all = [...own, ...others];
    const shown = JSON.stringify(all.map((each) => [each, each === chosen]));
    if (shown === this.#shown) return;
    this.#shown = shown;
    this.list.replaceChildren(...all.map((each) => this.#item(each, each === chosen)));
    this.list.hidden = !all.length;
    this.list.querySelector("[aria-current]")?.scrollIntoView({ block: "nearest", inline: "nearest" });
  }

  #item(measurement, isChosen) {
    const { image, plane, slab, frame, text, reader } = measurement;
    const holder = this.root.querySelector(`[data-stack="${image}"], [data-picture="${image}"]`);
    const place = [
      holder?.dataset.title ?? "An image that is no longer shown",
      plane !== "acquired" && plane,
      slab && `${SLABS[slab.mode]} ${slab.thickness} mm`,
      holder?.dataset.stack === image && `slice ${frame + 1}`,
    ].filter(Boolean).join(", ");
    const button = (properties, action) => {
      const made = element("button", { type: "button", ...properties });
      // Left on a button, the focus would make Enter press it again, and not submit.
      made.addEventListener("click", () => [action(), this.root.focus({ preventScroll: true })]);
      return made;
    };
    const go = button({ title: text, disabled: !holder, ariaCurrent: isChosen || null }, () => this.goTo(this.#live(measurement)));
    const summary = text.split(" · ").slice(0, 2).join(" · ") || "Region";
    go.append(element("strong", { textContent: reader ? `Reader ${reader}: ${summary}` : summary }), ` ${place}`);
    const item = element("li");
    item.append(go);
    if (!reader) item.append(button({ textContent: "×", ariaLabel: `Delete ${summary}` }, () => this.measurements.remove(this.#live(measurement))));
    return item;
  }

  // A draft from the server may have replaced it with an equal one.
  #live(measurement) {
    return this.measurements.own.find(({ id }) => id === measurement.id) ?? measurement;
  }
}
