/** RMCP and RMCP+ framing (IPMI 2.0, section 13.6). */
import { createCipheriv, createDecipheriv } from 'node:crypto';
import type { SessionKeys } from './rakp.ts';
import { hmac, nonce, proves } from './rakp.ts';

export const PAYLOAD = {
  ipmi: 0x00,
  serial: 0x01,
  openRequest: 0x10,
  openResponse: 0x11,
  rakp1: 0x12,
  rakp2: 0x13,
  rakp3: 0x14,
  rakp4: 0x15,
} as const;

export interface Packet {
  readonly type: number;
  /** The receiver's id for the session. 0 outside one. */
  readonly sessionId: number;
  readonly sequence: number;
  readonly payload: Buffer;
  /** In IPMI 1.5's framing, which is how a conversation starts. */
  readonly legacy?: boolean;
}

/** Version 1.0, no acknowledgement wanted, class IPMI. */
const RMCP_HEADER = Buffer.of(0x06, 0x00, 0xff, 0x07);
const FORMAT_LEGACY = 0x00;
const FORMAT_PLUS = 0x06;
const PROTECTED = 0xc0;
const NEXT_HEADER = 0x07;
const BLOCK = 16;
const HEADER_BYTES = 16;
const COUNTING = Buffer.from(Array.from({ length: BLOCK }, (_, at) => at + 1));

function encrypt(payload: Buffer, keys: SessionKeys): Buffer {
  const padding = (BLOCK - ((payload.length + 1) % BLOCK)) % BLOCK;
  const padded = Buffer.concat([payload, COUNTING], payload.length + padding + 1);
  padded[padded.length - 1] = padding;
  const iv = nonce();
  // Whole blocks go in, so nothing is left for `final`.
  return Buffer.concat([iv, createCipheriv('aes-128-cbc', keys.encryption, iv).update(padded)]);
}

function decrypt(payload: Buffer, keys: SessionKeys): Buffer | undefined {
  if (payload.length < 2 * BLOCK || payload.length % BLOCK !== 0) return undefined;
  const decipher = createDecipheriv('aes-128-cbc', keys.encryption, payload.subarray(0, BLOCK)).setAutoPadding(false);
  const padded = decipher.update(payload.subarray(BLOCK));
  return padded.subarray(0, Math.max(0, padded.length - 1 - padded.readUInt8(padded.length - 1)));
}

const sign = (signed: Buffer, keys: SessionKeys): Buffer =>
  hmac(keys.suite, keys.integrity, signed).subarray(0, keys.suite.macBytes);

export function encodePacket({ type, sessionId, sequence, payload, legacy }: Packet, keys?: SessionKeys): Buffer {
  if (legacy) return Buffer.concat([RMCP_HEADER, Buffer.alloc(9, FORMAT_LEGACY), Buffer.of(payload.length), payload]);
  const body = keys ? encrypt(payload, keys) : payload;
  const end = HEADER_BYTES + body.length;
  const padding = (4 - ((end + 2) % 4)) % 4;
  const bytes = Buffer.allocUnsafe(keys ? end + padding + 2 + keys.suite.macBytes : end).fill(0xff);
  bytes.set(RMCP_HEADER);
  bytes[4] = FORMAT_PLUS;
  bytes[5] = keys ? type | PROTECTED : type;
  bytes.writeUInt32LE(sessionId, 6);
  bytes.writeUInt32LE(sequence, 10);
  bytes.writeUInt16LE(body.length, 14);
  bytes.set(body, HEADER_BYTES);
  if (!keys) return bytes;
  const signedEnd = end + padding + 2;
  bytes.set([padding, NEXT_HEADER], signedEnd - 2);
  bytes.set(sign(bytes.subarray(RMCP_HEADER.length, signedEnd), keys), signedEnd);
  return bytes;
}

export const payloadTypeOf = (bytes: Buffer): number => (bytes[5] ?? 0) & ~PROTECTED;

/** The session that an RMCP+ packet claims to be in, and so whose keys open it. */
export const sessionIdOf = (bytes: Buffer): number =>
  bytes.length >= HEADER_BYTES && bytes[4] === FORMAT_PLUS ? bytes.readUInt32LE(6) : 0;

/** `undefined` for anything malformed. Given keys, also for anything that they did not sign and encrypt. */
export function decodePacket(bytes: Buffer, keys?: SessionKeys): Packet | undefined {
  if (bytes.length < HEADER_BYTES || bytes[0] !== RMCP_HEADER[0] || bytes[3] !== RMCP_HEADER[3]) return undefined;
  if (bytes[4] === FORMAT_LEGACY && !keys) {
    const payload = bytes.subarray(14, 14 + bytes.readUInt8(13));
    return { type: PAYLOAD.ipmi, sessionId: 0, sequence: 0, payload, legacy: true };
  }
  const flags = bytes.readUInt8(5);
  const end = HEADER_BYTES + bytes.readUInt16LE(14);
  if (bytes[4] !== FORMAT_PLUS || end > bytes.length || (flags & PROTECTED) !== (keys ? PROTECTED : 0))
    return undefined;

  let payload: Buffer | undefined = bytes.subarray(HEADER_BYTES, end);
  if (keys) {
    const signedEnd = bytes.length - keys.suite.macBytes;
    if (signedEnd < end || !proves(bytes.subarray(signedEnd), sign(bytes.subarray(4, signedEnd), keys)))
      return undefined;
    payload = decrypt(payload, keys);
  }
  return (
    payload && { type: payloadTypeOf(bytes), sessionId: sessionIdOf(bytes), sequence: bytes.readUInt32LE(10), payload }
  );
}
