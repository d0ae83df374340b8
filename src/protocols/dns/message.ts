/** DNS on the wire (RFC 1035). It is our own because updates and TSIG need the class NONE and the offsets of records. */
import { shorts, words } from '../numbers.ts';

export const TYPE = {
  A: 1,
  NS: 2,
  SOA: 6,
  PTR: 12,
  AAAA: 28,
  OPT: 41,
  TSIG: 250,
  IXFR: 251,
  AXFR: 252,
  ANY: 255,
} as const;
export const CLASS = { IN: 1, NONE: 254, ANY: 255 } as const;
export const OPCODE = { query: 0, update: 5 } as const;
export const FLAG = {
  response: 0x8000,
  authoritative: 0x400,
  truncated: 0x200,
  recurse: 0x100,
  recurses: 0x80,
} as const;

/** By number. */
const RCODES = [
  ...['NOERROR', 'FORMERR', 'SERVFAIL', 'NXDOMAIN', 'NOTIMP', 'REFUSED'],
  ...['YXDOMAIN', 'YXRRSET', 'NXRRSET', 'NOTAUTH', 'NOTZONE'],
] as const;
export type Rcode = (typeof RCODES)[number];

export interface Question {
  /** With no final dot, and in the sender's own case. */
  readonly name: string;
  readonly type: number;
  readonly class: number;
}

export interface DnsRecord extends Question {
  readonly ttl: number;
  readonly data: Buffer;
  /** Where it began in the message that it was read from. */
  readonly offset?: number;
}

/** In an update the four sections are the zone, the prerequisites, the changes and the signature. */
export interface Message {
  readonly id: number;
  readonly opcode: number;
  readonly flags: number;
  readonly rcode: Rcode;
  readonly questions: readonly Question[];
  readonly answers?: readonly DnsRecord[];
  readonly authorities?: readonly DnsRecord[];
  readonly additionals?: readonly DnsRecord[];
}

export const HEADER_LENGTH = 12;
const FLAG_BITS = 0x87f0;
const POINTER = 0xc0;
const LONGEST_NAME = 255;
/** A dot inside a label is kept as this, which no byte can be. */
const INNER_DOT = '\u2024';

export function encodeName(name: string): Buffer {
  const labels = name ? name.split('.') : [];
  const parts = labels.map((label) => String.fromCharCode(label.length) + label.replaceAll(INNER_DOT, '.'));
  return Buffer.from(`${parts.join('')}\0`, 'latin1');
}

/** Reading past the end throws a RangeError, and so does anything else that is malformed. */
export class Cursor {
  at: number;
  readonly #bytes: Buffer;

  constructor(bytes: Buffer, at = 0) {
    this.#bytes = bytes;
    this.at = at;
  }

  take(length: number): Buffer {
    if (this.at + length > this.#bytes.length) throw new RangeError('The message ends early.');
    this.at += length;
    return this.#bytes.subarray(this.at - length, this.at);
  }

  number(length: number): number {
    return this.take(length).readUIntBE(0, length);
  }

  name(): string {
    const labels: string[] = [];
    // Pointers count towards the limit too, which ends any loop of them.
    for (let from: Cursor = this, room = LONGEST_NAME; room > 0; room--) {
      const length = from.number(1);
      if (length === 0) return labels.join('.');
      if (length >= POINTER) from = new Cursor(this.#bytes, (length - POINTER) * 256 + from.number(1));
      else if (length > 63) break;
      else {
        labels.push(from.take(length).toString('latin1').replaceAll('.', INNER_DOT));
        room -= length;
      }
    }
    throw new RangeError('A name is malformed.');
  }
}

/** `undefined` for anything that is not well formed. */
export function decodeDns(bytes: Buffer): Required<Message> | undefined {
  const cursor = new Cursor(bytes);
  const question = (): Question => ({ name: cursor.name(), type: cursor.number(2), class: cursor.number(2) });
  const record = (): DnsRecord => ({
    offset: cursor.at,
    ...question(),
    ttl: cursor.number(4),
    data: cursor.take(cursor.number(2)),
  });
  const section = <T>(index: number, read: () => T): T[] =>
    Array.from({ length: bytes.readUInt16BE(4 + 2 * index) }, read);
  try {
    const header = cursor.take(HEADER_LENGTH);
    const bits = header.readUInt16BE(2);
    return {
      id: header.readUInt16BE(0),
      opcode: (bits >> 11) & 15,
      flags: bits & FLAG_BITS,
      rcode: RCODES[bits & 15] ?? 'SERVFAIL',
      questions: section(0, question),
      answers: section(1, record),
      authorities: section(2, record),
      additionals: section(3, record),
    };
  } catch (error) {
    if (error instanceof RangeError) return undefined;
    throw error;
  }
}

const encodeQuestion = (one: Question): Buffer => Buffer.concat([encodeName(one.name), shorts(one.type, one.class)]);

const encodeRecord = (one: DnsRecord): Buffer =>
  Buffer.concat([encodeQuestion(one), words(one.ttl), shorts(one.data.length), one.data]);

export function encodeDns(message: Message): Buffer {
  const { id, opcode, flags, rcode, questions, answers = [], authorities = [], additionals = [] } = message;
  const counts = [questions, answers, authorities, additionals].map(({ length }) => length);
  return Buffer.concat([
    shorts(id, flags | (opcode << 11) | RCODES.indexOf(rcode), ...counts),
    ...questions.map(encodeQuestion),
    ...[...answers, ...authorities, ...additionals].map(encodeRecord),
  ]);
}
