// The statistics of an ellipse, and their words.

const figure = (value) => String(Number(Math.abs(value) >= 100 ? value.toFixed(1) : value.toPrecision(4)));

// Of the true values of the pixels whose centres lie in the ellipse that fills the box between two points.
// A colour counts as the mean of its channels. Null if there is no such pixel.
export function statisticsOf({ values, channels, slope, intercept, columns, rows }, [from, to]) {
  const [middleX, middleY] = [(from.x + to.x) / 2, (from.y + to.y) / 2];
  const [reachX, reachY] = [Math.abs(to.x - from.x) / 2, Math.abs(to.y - from.y) / 2];
  const [left, right] = [Math.max(0, Math.floor(middleX - reachX)), Math.min(columns, middleX + reachX)];
  let [count, mean, squares, min, max] = [0, 0, 0, Infinity, -Infinity];
  for (let y = Math.max(0, Math.floor(middleY - reachY)); y < Math.min(rows, middleY + reachY); y++) {
    for (let x = left; x < right; x++) {
      if (!(((x + 0.5 - middleX) / reachX) ** 2 + ((y + 0.5 - middleY) / reachY) ** 2 <= 1)) continue;
      const at = (y * columns + x) * channels;
      const value = (channels === 1 ? values[at] : (values[at] + values[at + 1] + values[at + 2]) / 3) * slope + intercept;
      // A reformat has corners that were never scanned.
      if (!Number.isFinite(value)) continue;
      // Welford's way, since a sum of squares loses a small spread beside a large mean.
      const away = value - mean;
      mean += away / ++count;
      squares += away * (value - mean);
      min = Math.min(min, value);
      max = Math.max(max, value);
    }
  }
  return count ? { count, mean, deviation: Math.sqrt(squares / count), min, max } : null;
}

export function describeArea({ calibrated, pixelSize: [width, height] }, [from, to]) {
  const pixels = (Math.PI / 4) * Math.abs((to.x - from.x) * (to.y - from.y));
  return calibrated ? `${(pixels * width * height).toFixed(1)} mm²` : `${pixels.toFixed(0)} pixels`;
}

export function describeValues(pixels, unit, ends) {
  const found = statisticsOf(pixels, ends);
  if (!found) return ["No pixel inside"];
  const { mean, deviation, min, max } = found;
  return [`Mean ${figure(mean)} ${unit}`.trim(), `SD ${figure(deviation)}`, `Min ${figure(min)}, max ${figure(max)}`];
}
