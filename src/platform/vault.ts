import { createCipheriv, createDecipheriv, createHmac, randomBytes, timingSafeEqual } from 'node:crypto';
import type { JsonObject } from '../model/json.ts';
import type { Node, NodeInfo } from '../model/node.ts';
import { Problem } from '../model/problem.ts';
import type { Concealed, Sealed } from '../model/secrets.ts';
import { maskSecrets } from '../model/secrets.ts';
import { sha256 } from './hash.ts';

const CIPHER = 'aes-256-gcm';
const NONCE_BYTES = 12;
const TAG_BYTES = 16;
export const KEY_BYTES = 32;

/** Identifies a key without revealing it. Every sealed value starts with it. */
export const keyIdOf = (key: Buffer): string => createHmac('sha256', key).update('key id').digest('hex').slice(0, 12);

/** Keys by their ids. There are two while one replaces the other. */
export type Keyring = ReadonlyMap<string, Buffer>;

export const keyringOf = (keys: readonly Buffer[]): Keyring => new Map(keys.map((key) => [keyIdOf(key), key]));

/** Encrypts secrets under a key that lives outside the database. */
export class Vault {
  #keys: Keyring;
  #keyId: string;

  constructor(key: Buffer) {
    this.#keys = keyringOf([key]);
    this.#keyId = keyIdOf(key);
  }

  /** Of the key that it seals with. */
  get keyId(): string {
    return this.#keyId;
  }

  get keys(): Keyring {
    return this.#keys;
  }

  /** From now on it seals with one key, and opens with any of the ring. */
  use(keyId: string, keys: Keyring): this {
    this.#keyId = keyId;
    this.#keys = keys;
    return this;
  }

  #key(id: string): Buffer {
    const key = this.#keys.get(id);
    if (key) return key;
    throw new Problem('unavailable', `This process lacks the secrets key ${id}. Add that key to its key file.`);
  }

  seal(text: string): Sealed {
    const nonce = randomBytes(NONCE_BYTES);
    const cipher = createCipheriv(CIPHER, this.#key(this.#keyId), nonce);
    const body = Buffer.concat([nonce, cipher.update(text), cipher.final(), cipher.getAuthTag()]);
    return `${this.#keyId}:${body.toString('base64')}` as Sealed;
  }

  open(sealed: Sealed): string {
    const [id = '', encoded = ''] = sealed.split(':');
    const body = Buffer.from(encoded, 'base64');
    const decipher = createDecipheriv(CIPHER, this.#key(id), body.subarray(0, NONCE_BYTES), {
      authTagLength: TAG_BYTES,
    });
    decipher.setAuthTag(body.subarray(-TAG_BYTES));
    return Buffer.concat([decipher.update(body.subarray(NONCE_BYTES, -TAG_BYTES)), decipher.final()]).toString();
  }

  /** Seals anew each value of one of its keys, wherever it stands in a text. What only looks like one is left alone. */
  reseal(text: string, oldKeyId: string): string {
    return text.replace(new RegExp(`${oldKeyId}:[A-Za-z0-9+/]+=*`, 'g'), (found) => {
      let clear: string;
      try {
        clear = this.open(found as Sealed);
      } catch (error) {
        if (error instanceof Problem) throw error;
        return found;
      }
      return this.seal(clear);
    });
  }

  veil<T extends JsonObject>(clear: T): Concealed<T> {
    const masked = maskSecrets(clear) as T;
    const text = JSON.stringify(clear);
    return { masked, sealed: JSON.stringify(masked) === text ? null : this.seal(text) };
  }

  unveil<T extends JsonObject>({ masked, sealed }: Concealed<T>): T {
    return sealed ? JSON.parse(this.open(sealed)) : masked;
  }

  /** The fields under which a node keeps this information: masked, with the original sealed beside it. */
  conceal({ driver_info, instance_info }: NodeInfo): NodeInfo & Pick<Node, 'secrets'> {
    const { masked, sealed } = this.veil({ driver_info, instance_info });
    return { secrets: sealed, ...masked };
  }

  reveal({ driver_info, instance_info, secrets }: NodeInfo & Pick<Node, 'secrets'>): NodeInfo {
    return this.unveil({ masked: { driver_info, instance_info }, sealed: secrets });
  }
}

/** 256 random bits that are safe in a URL, a header and a shell. */
export const newToken = (): string => randomBytes(32).toString('hex');

/** Takes the same time wherever the two differ. */
export const sameSecret = (a: string, b: string): boolean =>
  timingSafeEqual(Buffer.from(sha256(a)), Buffer.from(sha256(b)));
