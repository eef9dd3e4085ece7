// Fetches stacks: first the frames on screen, then their neighbours outward, within a budget of memory.
import { Geometry } from "./geometry.js";

const ARRAYS = { uint8: Uint8Array, uint16: Uint16Array, int16: Int16Array, float32: Float32Array, rgb: Uint8Array };
const BUDGET_BYTES = 512 * 2 ** 20;
// A browser opens six connections to a host, and a draft must always find one free.
const CONNECTIONS = { onScreen: 5, ahead: 3 };
const PATIENCE_MS = 60_000;

class Stack {
  manifest = null;
  geometry = null;
  failed = false;
  values = new Map();
  fetching = new Set();
  // For each frame that did not arrive, whether it was on screen when it was asked for.
  failures = new Map();

  constructor(url) {
    this.url = url;
  }

  get fitsInMemory() {
    return this.manifest.frames.length * this.frameBytes <= BUDGET_BYTES;
  }

  get channels() {
    return this.manifest.values === "rgb" ? 3 : 1;
  }

  get frameBytes() {
    const { rows, columns, values } = this.manifest;
    return rows * columns * this.channels * ARRAYS[values].BYTES_PER_ELEMENT;
  }
}

export class Loader {
  #stacks = new Map();
  #onScreen = [];

  constructor({ signal, onChange, budget = BUDGET_BYTES }) {
    Object.assign(this, { signal, onChange, budget });
  }

  stack(url) {
    if (!this.#stacks.has(url)) {
      this.#stacks.set(url, new Stack(url));
      this.#fetchManifest(this.#stacks.get(url));
    }
    return this.#stacks.get(url);
  }

  // Takes the { stack, frame } of every viewport on screen. One that `isWhole` needs all of its stack.
  want(places) {
    this.#onScreen = places.filter(({ stack }) => stack.manifest);
    this.#fetchMore();
  }

  retry() {
    for (const stack of this.#stacks.values()) {
      stack.failures.clear();
      if (stack.failed) this.#fetchManifest(stack);
    }
    this.#fetchMore();
    this.onChange();
  }

  async #get(url) {
    const response = await fetch(url, { signal: AbortSignal.any([this.signal, AbortSignal.timeout(PATIENCE_MS)]) });
    // A redirect leads to the sign-in page.
    if (!response.ok || response.redirected) throw new Error(`${url} answered ${response.status}`);
    return response;
  }

  async #fetchManifest(stack) {
    stack.failed = false;
    try {
      stack.manifest = await (await this.#get(stack.url)).json();
      stack.geometry = new Geometry(stack.manifest, stack.url);
    } catch {
      stack.failed = true;
    }
    this.onChange();
  }

  async #fetchFrame(stack, frame, isOnScreen) {
    stack.fetching.add(frame);
    try {
      const buffer = await (await this.#get(`${stack.url}${frame}/`)).arrayBuffer();
      if (buffer.byteLength !== stack.frameBytes) throw new Error(`Frame ${frame} has the wrong size`);
      stack.values.set(frame, new ARRAYS[stack.manifest.values](buffer));
      this.#evict();
    } catch {
      stack.failures.set(frame, isOnScreen);
    }
    stack.fetching.delete(frame);
    this.#fetchMore();
    this.onChange();
  }

  #fetchMore() {
    if (this.signal.aborted) return;
    const isNeeded = (stack, frame) => !stack.values.has(frame) && !stack.fetching.has(frame);
    const busy = () => this.#sum((stack) => stack.fetching.size);
    const missing = this.#onScreen.filter(({ stack, frame }) => !stack.values.has(frame) && !stack.failures.get(frame));
    for (const { stack, frame } of missing) {
      if (busy() < CONNECTIONS.onScreen && isNeeded(stack, frame)) this.#fetchFrame(stack, frame, true);
    }
    if (missing.length) return;
    for (const [stack, frame] of this.#outward()) {
      if (busy() >= CONNECTIONS.ahead) return;
      if (isNeeded(stack, frame) && !stack.failures.has(frame)) this.#fetchFrame(stack, frame, false);
    }
  }

  *#outward() {
    const reaches = this.#onScreen.map(({ stack }) => this.#reach(stack));
    for (let distance = 1; distance <= Math.max(...reaches); distance++) {
      for (const [index, { stack, frame }] of this.#onScreen.entries()) {
        if (distance > reaches[index]) continue;
        if (frame + distance < stack.manifest.frames.length) yield [stack, frame + distance];
        if (frame >= distance) yield [stack, frame - distance];
      }
    }
  }

  // How many frames on each side of the one on screen fit into a viewport's share of the budget.
  #reach(stack) {
    if (this.#onScreen.some((place) => place.stack === stack && place.isWhole)) return stack.manifest.frames.length;
    const frames = this.budget / this.#onScreen.length / stack.frameBytes;
    return Math.min(stack.manifest.frames.length, Math.max(0, Math.floor((frames - 1) / 2)));
  }

  #evict() {
    let bytes = this.#sum((stack) => stack.values.size && stack.values.size * stack.frameBytes);
    for (const stack of this.#stacks.values()) {
      for (const frame of stack.values.keys()) {
        if (bytes <= this.budget) return;
        const isNear = (place) => place.stack === stack && Math.abs(place.frame - frame) <= this.#reach(stack);
        if (this.#onScreen.some(isNear)) continue;
        stack.values.delete(frame);
        bytes -= stack.frameBytes;
      }
    }
  }

  #sum(count) {
    return [...this.#stacks.values()].reduce((total, stack) => total + count(stack), 0);
  }
}
