// A reformat on screen as a key image: a PNG with square pixels, and the record of where it came from.

const LONGEST_SIDE = 4096;
const PROJECTIONS = { max: "maximum", min: "minimum" };

export async function pictureOf(reformat) {
  const { image, plane, slab, window, geometry } = reformat;
  const { origin, across, down, pixelSize: [wide, tall] } = geometry;
  const [width, height] = [geometry.columns * wide, geometry.rows * tall];
  const side = Math.max(Math.min(wide, tall), Math.max(width, height) / LONGEST_SIDE);
  const [columns, rows] = [width, height].map((length) => Math.max(1, Math.round(length / side)));
  const canvas = Object.assign(document.createElement("canvas"), { width: columns, height: rows });
  // Not stretched to the rounded size, or the pixels would not be quite square.
  canvas.getContext("2d", { alpha: false }).drawImage(reformat.canvas(), 0, 0, width / side, height / side);
  const png = await new Promise((resolve) => canvas.toBlob(resolve));
  const record = {
    stack: image,
    plane,
    ...(slab && { slab: slab.thickness, projection: PROJECTIONS[slab.mode] }),
    window,
    // The corner stays where it is, so the first pixel's centre moves.
    origin: origin.map((value, axis) => value + ((side - wide) * across[axis] + (side - tall) * down[axis]) / 2),
    across,
    down,
    pixel_size: side,
    columns,
    rows,
  };
  return { record, file: new File([png], "reformat.png", { type: "image/png" }) };
}
