// The toolbar's lists of planes, slabs and speeds.

const slabOf = (value) => (value ? { mode: value.split(" ")[0], thickness: Number(value.split(" ")[1]) } : null);

export class VolumeTools {
  constructor(toolbar, run, signal) {
    const list = (name, parse) => {
      const select = toolbar.querySelector(`[data-list=${name}]`);
      select.addEventListener("change", () => run(name, parse(select.value)), { signal });
      return select;
    };
    Object.assign(this, { plane: list("plane", String), slab: list("slab", slabOf), speed: list("speed", Number) });
    this.cine = toolbar.querySelector("[data-command=cine]");
  }

  update({ plane = "acquired", slab, isPlaying }) {
    const set = (element, name, value) => element[name] === value || (element[name] = value);
    set(this.plane, "value", plane);
    set(this.slab, "value", slab ? `${slab.mode} ${slab.thickness}` : "");
    set(this.speed, "hidden", !isPlaying);
    set(this.cine, "ariaPressed", String(isPlaying));
  }
}
