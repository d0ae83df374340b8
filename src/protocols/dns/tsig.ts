/** Messages signed with a shared key (RFC 8945). */

import { createHmac, timingSafeEqual } from 'node:crypto';
import { own } from '../../model/json.ts';
import { invalid } from '../../model/problem.ts';
import { formatSize, KiB } from '../../model/size.ts';
import { shorts, words } from '../numbers.ts';
import type { Message } from './message.ts';
import { CLASS, Cursor, encodeDns, encodeName, TYPE } from './message.ts';

export interface TsigKey {
  readonly name: string;
  /** As Node names it, such as `sha256`. */
  readonly hash: string;
  readonly secret: Buffer;
}

const ALGORITHMS: Readonly<Record<string, string>> = {
  md5: 'hmac-md5.sig-alg.reg.int',
  ...Object.fromEntries(['sha1', 'sha224', 'sha256', 'sha384', 'sha512'].map((hash) => [hash, `hmac-${hash}`])),
};
const FUDGE_SECONDS = 300;
const MAX_KEY_FILE = 16 * KiB;

/** Reads BIND's `key` statement. No refusal quotes the file, since it holds a secret. */
export function parseKeyFile(text: string, file: string): TsigKey {
  if (text.length > MAX_KEY_FILE)
    throw invalid(`${file} is larger than ${formatSize(MAX_KEY_FILE)}, so it is no key file.`);
  const bare = text.replace(/("[^"]*")|\/\*[\s\S]*?(?:\*\/|$)|(?:#|(?<![\w+/])\/\/).*/g, '$1');
  const keys = [...bare.matchAll(/(?<![\w-])key\s+"?([\w.-]{1,63})"?\s*\{([^{}]*)\}/gi)];
  const [, name, body = ''] = keys[0] ?? [];
  if (!name || keys.length > 1) throw invalid(`${file} must hold exactly one key statement, as tsig-keygen writes it.`);
  const hash = /algorithm\s+"?hmac-(\w+)(?:\.sig-alg\.reg\.int\.?)?"?\s*;/i.exec(body)?.[1]?.toLowerCase() ?? '';
  if (!own(ALGORITHMS, hash))
    throw invalid(`${file}: the algorithm must be one of hmac-${Object.keys(ALGORITHMS).join(', hmac-')}.`);
  const secret = /secret\s+(?!\s)"?([^";]{0,2048})(?:"\s*)?;/i.exec(body)?.[1]?.replace(/\s/g, '') ?? '';
  if (!/^[A-Za-z\d+/]{2,}={0,2}$/.test(secret)) throw invalid(`${file}: the secret must be in base64.`);
  return { name: name.toLowerCase().replace(/\.$/, ''), hash, secret: Buffer.from(secret, 'base64') };
}

const sized = (bytes: Buffer): Buffer => Buffer.concat([shorts(bytes.length), bytes]);
const algorithmOf = ({ hash }: TsigKey): Buffer => encodeName(ALGORITHMS[hash] ?? '');

/** `timers` are the time and the fudge, and `tail` the error and the other data. */
const macOf = (key: TsigKey, covered: readonly Buffer[], timers: Buffer, tail: Buffer): Buffer =>
  createHmac(key.hash, key.secret)
    .update(
      Buffer.concat([...covered, encodeName(key.name), shorts(CLASS.ANY), words(0), algorithmOf(key), timers, tail]),
    )
    .digest();

export function sign(message: Message, key: TsigKey, now: number): { bytes: Buffer; mac: Buffer } {
  const timers = Buffer.concat([Buffer.alloc(6), shorts(FUDGE_SECONDS)]);
  timers.writeUIntBE(Math.floor(now / 1000), 0, 6);
  const mac = macOf(key, [encodeDns(message)], timers, shorts(0, 0));
  const data = Buffer.concat([algorithmOf(key), timers, sized(mac), shorts(message.id, 0, 0)]);
  const signature = { name: key.name, type: TYPE.TSIG, class: CLASS.ANY, ttl: 0, data };
  return { bytes: encodeDns({ ...message, additionals: [signature] }), mac };
}

const COMPLAINTS: Readonly<Record<number, string>> = {
  16: 'has another secret for the key',
  17: 'knows no key of that name and algorithm',
  18: `has a clock that is more than ${FUDGE_SECONDS} s from ours`,
};

function signatureIn(data: Buffer): (Record<'timers' | 'mac' | 'id' | 'tail', Buffer> & { error: number }) | undefined {
  const cursor = new Cursor(data);
  try {
    cursor.name();
    const [timers, mac, id] = [cursor.take(8), cursor.take(cursor.number(2)), cursor.take(2)];
    return { timers, mac, id, tail: data.subarray(cursor.at), error: cursor.number(2) };
  } catch (error) {
    if (error instanceof RangeError) return undefined;
    throw error;
  }
}

/** What is wrong, as the end of a sentence about the server, with its answer to the request that had this MAC. */
export function signatureFault(bytes: Buffer, answer: Message, key: TsigKey, requestMac: Buffer): string | undefined {
  const { additionals = [] } = answer;
  const record = additionals.at(-1);
  if (record?.type !== TYPE.TSIG) return `answered ${answer.rcode} with no signature`;
  const signature = signatureIn(record.data);
  if (!signature) return 'sent a malformed signature';
  const { timers, mac, id, tail, error } = signature;
  if (error) return COMPLAINTS[error] ?? `refused the signature with error ${error}`;
  const unsigned = [id, bytes.subarray(2, 10), shorts(additionals.length - 1), bytes.subarray(12, record.offset)];
  const expected = macOf(key, [sized(requestMac), ...unsigned], timers, tail);
  if (mac.length !== expected.length || !timingSafeEqual(mac, expected)) return 'signed its answer wrongly';
  const [signedAt, fudge] = [timers.readUIntBE(0, 6), timers.readUInt16BE(6)];
  const isTimely = Math.abs(Math.floor(Date.now() / 1000) - signedAt) <= fudge;
  return isTimely ? undefined : `signed its answer at a time more than ${fudge} s from ours`;
}
