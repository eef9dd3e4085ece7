// Packs files into one zip, without compressing them. A form takes only a hundred files, and a study has thousands.
const MAX_FILES = 50_000;
const MAX_BYTES = 4e9;
const UTF8_NAMES = 0x800;
const FIRST_DAY = 0x21;
const REMAINDERS = Int32Array.from({ length: 256 }, (_, byte) => {
  for (let bit = 0; bit < 8; bit++) byte = (byte >>> 1) ^ (byte & 1 ? 0xedb88320 : 0);
  return byte;
});

async function checksum(file) {
  let sum = -1;
  const reader = file.stream().getReader();
  for (let bytes; (bytes = (await reader.read()).value); ) {
    for (let at = 0; at < bytes.length; at++) sum = REMAINDERS[(sum ^ bytes[at]) & 255] ^ (sum >>> 8);
  }
  return ~sum;
}

const short = (number) => [number & 255, (number >>> 8) & 255];
const long = (number) => [...short(number), ...short(number >>> 16)];

export async function zipped(files, nameOf, onFile) {
  if (files.length > MAX_FILES || files.reduce((sum, file) => sum + file.size, 0) > MAX_BYTES) {
    throw new Error("One upload of a folder takes 50,000 files and 4 GB at most. Send it in parts.");
  }
  const parts = [];
  const listing = [];
  let offset = 0;
  for (const file of files) {
    const name = new TextEncoder().encode(nameOf(file));
    const sizes = [await checksum(file), file.size, file.size].flatMap(long);
    const facts = [...[20, UTF8_NAMES, 0, 0, FIRST_DAY].flatMap(short), ...sizes, ...short(name.length), ...short(0)];
    const header = Uint8Array.of(...long(0x04034b50), ...facts, ...name);
    listing.push(Uint8Array.of(...long(0x02014b50), ...short(20), ...facts, ...Array(10).fill(0), ...long(offset), ...name));
    parts.push(header, file);
    offset += header.length + file.size;
    onFile(listing.length);
  }
  const listed = new Blob(listing);
  const ending = Uint8Array.of(...long(0x06054b50), ...[0, 0, files.length, files.length].flatMap(short), ...long(listed.size), ...long(offset), 0, 0);
  const [folder, ...others] = new Set(files.map((file) => /([^/]+)\//.exec(nameOf(file))?.[1]));
  const title = folder && !others.length ? folder : `${files.length} files`;
  return new File([...parts, listed, ending], `${title}.zip`, { type: "application/zip" });
}
