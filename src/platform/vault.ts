import { createCipheriv, createDecipheriv, createHash, createHmac, randomBytes, timingSafeEqual } from 'node:crypto';
import type { JsonObject } from '../model/json.ts';
import type { Node, NodeInfo } from '../model/node.ts';
import type { Concealed, Sealed } from '../model/secrets.ts';
import { maskSecrets } from '../model/secrets.ts';

const CIPHER = 'aes-256-gcm';
const NONCE_BYTES = 12;
const TAG_BYTES = 16;
export const KEY_BYTES = 32;

/** Encrypts secrets under a key that lives outside the database. */
export class Vault {
  readonly #key: Buffer;
  /** Identifies the key without revealing it. Every sealed value starts with it. */
  readonly keyId: string;

  constructor(key: Buffer) {
    this.#key = key;
    this.keyId = createHmac('sha256', key).update('key id').digest('hex').slice(0, 12);
  }

  seal(text: string): Sealed {
    const nonce = randomBytes(NONCE_BYTES);
    const cipher = createCipheriv(CIPHER, this.#key, nonce);
    const body = Buffer.concat([nonce, cipher.update(text), cipher.final(), cipher.getAuthTag()]);
    return `${this.keyId}:${body.toString('base64')}` as Sealed;
  }

  open(sealed: Sealed): string {
    const body = Buffer.from(sealed.slice(sealed.indexOf(':') + 1), 'base64');
    const decipher = createDecipheriv(CIPHER, this.#key, body.subarray(0, NONCE_BYTES), { authTagLength: TAG_BYTES });
    decipher.setAuthTag(body.subarray(-TAG_BYTES));
    return Buffer.concat([decipher.update(body.subarray(NONCE_BYTES, -TAG_BYTES)), decipher.final()]).toString();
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

export const sha256 = (data: string | Uint8Array): string => createHash('sha256').update(data).digest('hex');

/** Takes the same time wherever the two differ. */
export const sameSecret = (a: string, b: string): boolean =>
  timingSafeEqual(Buffer.from(sha256(a)), Buffer.from(sha256(b)));
