// From stored values to greys, by the rule of cases/imaging/rendering.py.

// In Hounsfield units.
export const PRESETS = new Map([
  ["Brain", { level: 40, width: 80 }],
  ["Stroke", { level: 35, width: 30 }],
  ["Subdural", { level: 75, width: 215 }],
  ["Bone", { level: 600, width: 2800 }],
  ["Soft tissue", { level: 40, width: 400 }],
  ["Lung", { level: -600, width: 1500 }],
]);
// Leaves an 8-bit picture as it is.
export const WHOLE_BYTE = { level: 127.5, width: 255 };

const OPAQUE = 0xff000000;
const NARROWEST = 1e-9;

export const sameWindow = (a, b) => a.level === b?.level && a.width === b.width;
export const shortNumber = (value) => String(Number(value.toPrecision(6)));

// Right widens and down darkens, in proportion to the width, so that it feels alike on CT and on an ADC map.
export function draggedWindow({ level, width }, dx, dy) {
  const wider = Math.max(NARROWEST, width * Math.exp(dx / 200));
  const decimals = Math.max(0, 1 - Math.floor(Math.log10(wider)));
  const rounded = (value) => Number(value.toFixed(decimals));
  return { level: rounded(level + (dy * width) / 300), width: rounded(wider) };
}

// A stack's curve is "sigmoid", or greys at even steps across the window.
function bent(share, curve) {
  if (curve === "sigmoid") return (1 + Math.tanh(2 * share - 1)) / 2;
  const at = Math.min(Math.max(share, 0), 1) * (curve.length - 1);
  const below = Math.min(Math.floor(at), curve.length - 2);
  return (curve[below] + (curve[below + 1] - curve[below]) * (at - below)) / 255;
}

// `channels` is 1 for greys, 3 for RGB, and 4 for RGB with a byte to ignore.
export function paint(imageData, { values, channels, slope, intercept, curve }, { level, width }, inverted) {
  const pixels = new Uint32Array(imageData.data.buffer);
  const flip = inverted ? 255 : 0;
  const grey = (stored) => {
    const straight = (stored * slope + intercept - level) / width + 0.5;
    const share = curve ? bent(straight, curve) : straight;
    return (share >= 1 ? 255 : share > 0 ? (share * 255 + 0.5) | 0 : 0) ^ flip;
  };
  if (values instanceof Float32Array) {
    // NaN is where a reformat has nothing, and is black even when inverted.
    for (let i = 0; i < pixels.length; i++) pixels[i] = OPAQUE | (Number.isNaN(values[i]) ? 0 : Math.imul(grey(values[i]), 0x010101));
    return;
  }
  const lowest = values instanceof Int16Array ? -32768 : 0;
  const table = new Uint8Array(256 ** values.BYTES_PER_ELEMENT);
  for (let i = 0; i < table.length; i++) table[i] = grey(i + lowest);
  if (channels === 1) {
    for (let i = 0; i < pixels.length; i++) pixels[i] = OPAQUE | (table[values[i] - lowest] * 0x010101);
    return;
  }
  for (let i = 0, at = 0; i < pixels.length; i++, at += channels) {
    pixels[i] = OPAQUE | table[values[at]] | (table[values[at + 1]] << 8) | (table[values[at + 2]] << 16);
  }
}
