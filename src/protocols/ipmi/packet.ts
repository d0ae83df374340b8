/** RMCP and RMCP+ framing (IPMI 2.0, section 13.6). */
import { createCipheriv, createDecipheriv, randomBytes } from 'node:crypto';
import type { SessionKeys } from './rakp.ts';
import { hmac, proves, uint32 } from './rakp.ts';

export const PAYLOAD = {
  ipmi: 0x00,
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

function encrypt(payload: Buffer, keys: SessionKeys): Buffer {
  const padding = (BLOCK - ((payload.length + 1) % BLOCK)) % BLOCK;
  const trailer = Buffer.of(...Array.from({ length: padding }, (_, at) => at + 1), padding);
  const iv = randomBytes(BLOCK);
  const cipher = createCipheriv('aes-128-cbc', keys.encryption, iv).setAutoPadding(false);
  return Buffer.concat([iv, cipher.update(Buffer.concat([payload, trailer])), cipher.final()]);
}

function decrypt(payload: Buffer, keys: SessionKeys): Buffer | undefined {
  if (payload.length < 2 * BLOCK || payload.length % BLOCK !== 0) return undefined;
  const decipher = createDecipheriv('aes-128-cbc', keys.encryption, payload.subarray(0, BLOCK)).setAutoPadding(false);
  const padded = Buffer.concat([decipher.update(payload.subarray(BLOCK)), decipher.final()]);
  return padded.subarray(0, Math.max(0, padded.length - 1 - padded.readUInt8(padded.length - 1)));
}

const sign = (signed: Buffer, keys: SessionKeys): Buffer =>
  hmac(keys.suite, keys.integrity, signed).subarray(0, keys.suite.macBytes);

export function encodePacket({ type, sessionId, sequence, payload, legacy }: Packet, keys?: SessionKeys): Buffer {
  if (legacy) return Buffer.concat([RMCP_HEADER, Buffer.alloc(9, FORMAT_LEGACY), Buffer.of(payload.length), payload]);
  const body = keys ? encrypt(payload, keys) : payload;
  const framed = Buffer.concat([
    Buffer.of(FORMAT_PLUS, keys ? type | PROTECTED : type),
    uint32(sessionId),
    uint32(sequence),
    uint32(body.length).subarray(0, 2),
    body,
  ]);
  if (!keys) return Buffer.concat([RMCP_HEADER, framed]);
  const padding = (4 - ((framed.length + 2) % 4)) % 4;
  const signed = Buffer.concat([framed, Buffer.alloc(padding, 0xff), Buffer.of(padding, NEXT_HEADER)]);
  return Buffer.concat([RMCP_HEADER, signed, sign(signed, keys)]);
}

/** The session that an RMCP+ packet claims to be in, and so whose keys open it. */
export const sessionIdOf = (bytes: Buffer): number =>
  bytes.length >= 16 && bytes[4] === FORMAT_PLUS ? bytes.readUInt32LE(6) : 0;

/** `undefined` for anything malformed. Given keys, also for anything that they did not sign and encrypt. */
export function decodePacket(bytes: Buffer, keys?: SessionKeys): Packet | undefined {
  if (bytes.length < 16 || bytes[0] !== RMCP_HEADER[0] || bytes[3] !== RMCP_HEADER[3]) return undefined;
  if (bytes[4] === FORMAT_LEGACY && !keys) {
    const payload = bytes.subarray(14, 14 + bytes.readUInt8(13));
    return { type: PAYLOAD.ipmi, sessionId: 0, sequence: 0, payload, legacy: true };
  }
  const flags = bytes.readUInt8(5);
  const end = 16 + bytes.readUInt16LE(14);
  if (bytes[4] !== FORMAT_PLUS || end > bytes.length || (flags & PROTECTED) !== (keys ? PROTECTED : 0))
    return undefined;

  let payload: Buffer | undefined = bytes.subarray(16, end);
  if (keys) {
    const signedEnd = bytes.length - keys.suite.macBytes;
    if (signedEnd < end || !proves(bytes.subarray(signedEnd), sign(bytes.subarray(4, signedEnd), keys)))
      return undefined;
    payload = decrypt(payload, keys);
  }
  return (
    payload && { type: flags & ~PROTECTED, sessionId: sessionIdOf(bytes), sequence: bytes.readUInt32LE(10), payload }
  );
}
