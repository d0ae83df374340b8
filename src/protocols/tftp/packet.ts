/** TFTP on the wire (RFC 1350), with the options of RFC 2348, 2349 and 7440. */

const OPCODE = { read: 1, write: 2, data: 3, ack: 4, error: 5, optionAck: 6 } as const;

export const TFTP_ERROR = { other: 0, notFound: 1, accessViolation: 2 } as const;

/** One Ethernet frame. RFC 2347 allows a third of that. */
const LONGEST_REQUEST = 1500;

export interface ReadRequest {
  readonly kind: 'read';
  readonly file: string;
  readonly mode: string;
  readonly options: ReadonlyMap<string, string>;
}

type ClientPacket =
  ReadRequest | { readonly kind: 'write' | 'error' } | { readonly kind: 'ack'; readonly block: number };

export function decodeTftp(bytes: Buffer): ClientPacket | undefined {
  const opcode = bytes.length >= 4 ? bytes.readUInt16BE() : undefined;
  if (opcode === OPCODE.ack) return { kind: 'ack', block: bytes.readUInt16BE(2) };
  if (opcode === OPCODE.error) return { kind: 'error' };
  if (opcode === OPCODE.write) return { kind: 'write' };
  if (opcode !== OPCODE.read || bytes.length > LONGEST_REQUEST) return undefined;

  const [file, mode, ...rest] = bytes.toString('latin1', 2).split('\0').slice(0, -1);
  if (!file || !mode) return undefined;
  const options = new Map<string, string>();
  for (let at = 0; at + 1 < rest.length; at += 2) options.set(rest[at]?.toLowerCase() ?? '', rest[at + 1] ?? '');
  return { kind: 'read', file, mode: mode.toLowerCase(), options };
}

const header = (opcode: number, value: number): Buffer => Buffer.of(0, opcode, (value >> 8) & 0xff, value & 0xff);

/** Block numbers roll over to 0, which lets files grow past 65,535 blocks. */
export const dataPacket = (block: number, data: Buffer): Buffer => Buffer.concat([header(OPCODE.data, block), data]);

export const errorPacket = (code: number, message: string): Buffer =>
  Buffer.concat([header(OPCODE.error, code), Buffer.from(`${message}\0`, 'latin1')]);

/** The most that fits an Ethernet frame. Boot ROMs do not reassemble fragments. */
const MAX_BLOCK_SIZE = 1468;
const MAX_WINDOW = 32;

interface Terms {
  readonly blockSize: number;
  readonly windowSize: number;
  readonly timeoutMs: number;
  /** The answer to the client's options, if we took any. */
  readonly optionAck: Buffer | undefined;
}

export function negotiate({ options }: ReadRequest, fileSize: number): Terms {
  const agreed = new Map<string, number>();
  const agree = (name: string, least: number, answer: (asked: number) => number | undefined): void => {
    const text = options.get(name) ?? '';
    const value = /^\d+$/.test(text) && Number(text) >= least ? answer(Number(text)) : undefined;
    if (value !== undefined) agreed.set(name, value);
  };
  agree('blksize', 8, (asked) => Math.min(asked, MAX_BLOCK_SIZE));
  agree('tsize', 0, () => fileSize);
  agree('windowsize', 1, (asked) => Math.min(asked, MAX_WINDOW));
  // A time-out is taken as asked or not at all.
  agree('timeout', 1, (asked) => (asked <= 10 ? asked : undefined));

  const pairs = [...agreed].map(([name, value]) => `${name}\0${value}\0`).join('');
  return {
    blockSize: agreed.get('blksize') ?? 512,
    windowSize: agreed.get('windowsize') ?? 1,
    timeoutMs: (agreed.get('timeout') ?? 1) * 1000,
    optionAck: pairs ? Buffer.concat([Buffer.of(0, OPCODE.optionAck), Buffer.from(pairs)]) : undefined,
  };
}
