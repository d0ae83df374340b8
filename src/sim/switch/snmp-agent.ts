/** As much of an SNMP v2c agent as a walk by GetBulk needs. */

export type Value = number | string | Buffer;
export type Row = readonly [oid: string, value: Value];

const TAG = { integer: 2, bytes: 4, oid: 6, sequence: 0x30, endOfView: 0x82, response: 0xa2, getBulk: 0xa5 };

function encode(tag: number, ...parts: Buffer[]): Buffer {
  const body = Buffer.concat(parts);
  const { length } = body;
  return Buffer.concat([Buffer.from([tag, ...(length < 128 ? [length] : [0x82, length >> 8, length & 0xff])]), body]);
}

/** The elements that follow one another in some bytes. */
function decode(bytes: Buffer = Buffer.alloc(0)): { tag: number; body: Buffer }[] {
  const elements = [];
  for (let at = 0; at < bytes.length; ) {
    const head = bytes.readUInt8(at + 1);
    const extra = head < 128 ? 0 : head - 128;
    const end = at + 2 + extra + (extra ? bytes.readUIntBE(at + 2, extra) : head);
    elements.push({ tag: bytes.readUInt8(at), body: bytes.subarray(at + 2 + extra, end) });
    at = end;
  }
  return elements;
}

function encodeValue(value: Value): Buffer {
  if (typeof value !== 'number') return encode(TAG.bytes, Buffer.from(value));
  const length = value < 0x80 ? 1 : value < 0x8000 ? 2 : 4;
  const bytes = Buffer.alloc(length);
  bytes.writeIntBE(value, 0, length);
  return encode(TAG.integer, bytes);
}

const base128 = (arc: number, more = 0): number[] => [
  ...(arc > 127 ? base128(arc >> 7, 0x80) : []),
  (arc & 0x7f) | more,
];

/** The first two arcs share a byte. */
const arcsOf = (oid: string): number[] => {
  const [first = 0, second = 0, ...rest] = oid.split('.').map(Number);
  return [40 * first + second, ...rest];
};

function arcsIn(bytes: Buffer): number[] {
  const arcs = [0];
  for (const byte of bytes) {
    arcs.push((arcs.pop() ?? 0) * 128 + (byte & 0x7f));
    if (byte < 128) arcs.push(0);
  }
  return arcs.slice(0, -1);
}

function compare(a: readonly number[], b: readonly number[]): number {
  const at = a.findIndex((arc, index) => arc !== b[index]);
  return at < 0 ? a.length - b.length : (a[at] ?? 0) - (b[at] ?? -1);
}

interface BulkRequest {
  readonly community: string;
  asksFor(oid: string): boolean;
  answer(rows: readonly Row[]): Buffer;
}

/** `undefined` for any other request. It throws on one that is malformed. */
export function readBulkRequest(bytes: Buffer): BulkRequest | undefined {
  const [, community, pdu] = decode(decode(bytes)[0]?.body);
  const [id, , repetitions, bindings] = decode(pdu?.body);
  const [name] = decode(decode(bindings?.body)[0]?.body);
  if (pdu?.tag !== TAG.getBulk || !community || !id || !repetitions || !name) return undefined;
  const after = arcsIn(name.body);
  const bind = (arcs: readonly number[], value: Buffer): Buffer =>
    encode(TAG.sequence, encode(TAG.oid, Buffer.from(arcs.flatMap((arc) => base128(arc)))), value);
  return {
    community: String(community.body),
    asksFor: (oid) => compare(arcsOf(oid), after) === 0,
    answer(rows): Buffer {
      const next = rows
        .map(([oid, value]) => ({ arcs: arcsOf(oid), value }))
        .filter(({ arcs }) => compare(arcs, after) > 0)
        .sort((a, b) => compare(a.arcs, b.arcs))
        .slice(0, repetitions.body.readUInt8(repetitions.body.length - 1))
        .map(({ arcs, value }) => bind(arcs, encodeValue(value)));
      const list = encode(TAG.sequence, ...(next.length > 0 ? next : [bind(after, encode(TAG.endOfView))]));
      const response = encode(TAG.response, encode(TAG.integer, id.body), encodeValue(0), encodeValue(0), list);
      return encode(TAG.sequence, encodeValue(1), encodeValue(community.body), response);
    },
  };
}
