/** The arithmetic of the RMCP+ login (IPMI 2.0, sections 13.28 to 13.32). Both ends do the same sums. */
import { createHmac, randomFillSync, timingSafeEqual } from 'node:crypto';

export interface CipherSuite {
  readonly id: 3 | 17;
  readonly hash: 'sha1' | 'sha256';
  /** How much of an HMAC a packet carries. */
  readonly macBytes: number;
  /** The numbers of its authentication, integrity and confidentiality algorithms. */
  readonly algorithms: readonly [number, number, number];
}

/** Best first. Both encrypt with AES-128-CBC. */
export const CIPHER_SUITES: readonly CipherSuite[] = [
  { id: 17, hash: 'sha256', macBytes: 16, algorithms: [3, 4, 1] },
  { id: 3, hash: 'sha1', macBytes: 12, algorithms: [1, 1, 1] },
];

/** The three proposals in an Open Session request or response. */
export const encodeAlgorithms = (suite: CipherSuite): Buffer =>
  Buffer.from(suite.algorithms.flatMap((algorithm, kind) => [kind, 0, 0, 8, algorithm, 0, 0, 0]));

export const decodeAlgorithms = (bytes: Buffer): CipherSuite | undefined =>
  CIPHER_SUITES.find((suite) => suite.algorithms.every((algorithm, kind) => bytes[kind * 8 + 4] === algorithm));

export const PRIVILEGES = { CALLBACK: 1, USER: 2, OPERATOR: 3, ADMINISTRATOR: 4 } as const;
export type Privilege = keyof typeof PRIVILEGES;

export const RAKP_STATUS = {
  ok: 0x00,
  noResources: 0x01,
  invalidRole: 0x09,
  unauthorisedRole: 0x0a,
  noResourcesForRole: 0x0b,
  unauthorisedName: 0x0d,
  invalidIntegrityCheck: 0x0f,
  noCipherSuite: 0x11,
} as const;

/** What the two ends have told each other by RAKP message 2, and the keys that they share. */
export interface Handshake {
  readonly suite: CipherSuite;
  readonly consoleId: number;
  readonly bmcId: number;
  readonly consoleRandom: Buffer;
  readonly bmcRandom: Buffer;
  readonly guid: Buffer;
  readonly role: number;
  readonly username: Buffer;
  readonly password: Buffer;
  /** The BMC key, K_G, where one is set. */
  readonly bmcKey?: Buffer | undefined;
}

export interface SessionKeys {
  readonly suite: CipherSuite;
  readonly integrity: Buffer;
  readonly encryption: Buffer;
}

export function uint32(value: number): Buffer {
  const bytes = Buffer.allocUnsafe(4);
  bytes.writeUInt32LE(value);
  return bytes;
}

const NONCE_BYTES = 16;
let entropy = Buffer.alloc(0);

/** Sixteen random bytes. Every packet needs some, and one request for many costs no more than one for few. */
export function nonce(): Buffer {
  if (entropy.length === 0) entropy = randomFillSync(Buffer.allocUnsafe(256 * NONCE_BYTES));
  const bytes = entropy.subarray(0, NONCE_BYTES);
  entropy = entropy.subarray(NONCE_BYTES);
  return bytes;
}

export const hmac = (suite: CipherSuite, key: Buffer, ...parts: Buffer[]): Buffer =>
  createHmac(suite.hash, key).update(Buffer.concat(parts)).digest();

/** Whether `received` starts with the proof. Some BMCs pad what they send. */
export const proves = (received: Buffer, proof: Buffer): boolean =>
  received.length >= proof.length && timingSafeEqual(received.subarray(0, proof.length), proof);

const user = (h: Handshake): Buffer => Buffer.of(h.role, h.username.length, ...h.username);

const sessionKey = (h: Handshake): Buffer =>
  hmac(h.suite, h.bmcKey ?? h.password, h.consoleRandom, h.bmcRandom, user(h));

/** In RAKP 2: the BMC knows the password. */
export const bmcProof = (h: Handshake): Buffer =>
  hmac(h.suite, h.password, uint32(h.consoleId), uint32(h.bmcId), h.consoleRandom, h.bmcRandom, h.guid, user(h));

/** In RAKP 3: so does the console. */
export const consoleProof = (h: Handshake): Buffer =>
  hmac(h.suite, h.password, h.bmcRandom, uint32(h.consoleId), user(h));

/** In RAKP 4: both have derived the same session key. */
export const keyProof = (h: Handshake): Buffer =>
  hmac(h.suite, sessionKey(h), h.consoleRandom, uint32(h.bmcId), h.guid).subarray(0, h.suite.macBytes);

export function deriveKeys(h: Handshake): SessionKeys {
  // The constants are 20 bytes long even where the hash is longer.
  const key = sessionKey(h);
  const derive = (constant: number): Buffer => hmac(h.suite, key, Buffer.alloc(20, constant));
  return { suite: h.suite, integrity: derive(1), encryption: derive(2).subarray(0, 16) };
}
