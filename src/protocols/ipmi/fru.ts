/** The serial numbers in a BMC's own FRU record (IPMI's Platform Management FRU Information Storage Definition). */
import type { Ask } from './client.ts';
import { COMMANDS } from './message.ts';

/** Some BMCs return no more at once. */
const CHUNK = 16;
const UNIT = 8;
const LAST_FIELD = 0xc1;
const PLAIN_TEXT = 3;

/** For each area: where the header has its offset, where its fields start, and which of them is the serial. */
const AREAS = [
  { pointer: 3, start: 6, field: 2 },
  { pointer: 4, start: 3, field: 4 },
];

async function read(ask: Ask, offset: number, length: number): Promise<Buffer> {
  let bytes = Buffer.alloc(0);
  while (bytes.length < length) {
    const at = offset + bytes.length;
    const answer = await ask(COMMANDS.readFru, 0, at & 0xff, at >> 8, Math.min(CHUNK, length - bytes.length));
    if (answer.length < 2) break;
    bytes = Buffer.concat([bytes, answer.subarray(1)]);
  }
  return bytes;
}

function fieldIn(area: Buffer, start: number, wanted: number): string | undefined {
  for (let at = start, field = 0; at < area.length && area[at] !== LAST_FIELD; field++) {
    const head = area[at] ?? 0;
    const end = at + 1 + (head & 0x3f);
    // The packed encodings are only ever compared with themselves.
    if (field === wanted) return area.toString(head >> 6 === PLAIN_TEXT ? 'latin1' : 'hex', at + 1, end);
    at = end;
  }
  return undefined;
}

/** The board's, then the product's. */
export async function readFruSerials(ask: Ask): Promise<(string | undefined)[]> {
  const header = await read(ask, 0, UNIT);
  const serials: (string | undefined)[] = [];
  for (const { pointer, start, field } of header[0] === 1 ? AREAS : []) {
    const offset = UNIT * (header[pointer] ?? 0);
    const length = offset && UNIT * ((await read(ask, offset, 2))[1] ?? 0);
    serials.push(fieldIn(await read(ask, offset, length), start, field));
  }
  return serials;
}
