/** The `$6$` password hash of /etc/shadow. Every C library reads it, which is not true of bcrypt. */
import { createHash, randomBytes } from 'node:crypto';

const ALPHABET = './0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz';
const ROUNDS = 5000;
const NOTHING = Buffer.alloc(0);

const sha512 = (...parts: readonly Buffer[]): Buffer => createHash('sha512').update(Buffer.concat(parts)).digest();
const repeated = (bytes: Buffer, times: number): Buffer => Buffer.alloc(bytes.length * times, bytes);

/** Six bits at a time, lowest first. */
const digits = (value: number, count: number): string =>
  Array.from({ length: count }, (_, at) => ALPHABET[(value >> (6 * at)) & 63]).join('');

/** Bytes go in threes that lie 21 apart, and each three starts one further round than the last. */
function encode(digest: Buffer): string {
  const threes = Array.from({ length: 21 }, (_, at) =>
    [0, 1, 2].reduce((value, place) => (value << 8) | digest.readUInt8(at + 21 * ((at + place) % 3)), 0),
  );
  return threes.map((value) => digits(value, 4)).join('') + digits(digest.readUInt8(63), 2);
}

const newSalt = (): string => [...randomBytes(16)].map((byte) => digits(byte, 1)).join('');

export function shaCrypt(password: string, saltText: string = newSalt()): string {
  const [key, salt] = [Buffer.from(password), Buffer.from(saltText)];
  const alternate = sha512(key, salt, key);
  const byBit = [...key.length.toString(2)].reverse().map((bit) => (bit === '1' ? alternate : key));
  let digest = sha512(key, salt, Buffer.alloc(key.length, alternate), ...byBit);
  const p = Buffer.alloc(key.length, sha512(repeated(key, key.length)));
  const s = Buffer.alloc(salt.length, sha512(repeated(salt, 16 + digest.readUInt8(0))));
  for (let round = 0; round < ROUNDS; round++) {
    const [first, last] = round % 2 ? [p, digest] : [digest, p];
    digest = sha512(first, round % 3 ? s : NOTHING, round % 7 ? p : NOTHING, last);
  }
  return `$6$${saltText}$${encode(digest)}`;
}
