import type * as z from 'zod';
import { textAs } from './parse.ts';

/** Lower case with colons. Only this file makes one, so two MACs are the same exactly when they are `===`. */
export type Mac = string & { readonly brand: 'Mac' };

const NOTATIONS = [
  /^[0-9a-f]{2}([:-])(?:[0-9a-f]{2}\1){4}[0-9a-f]{2}$/i,
  /^[0-9a-f]{4}([.-])[0-9a-f]{4}\1[0-9a-f]{4}$/i,
  /^[0-9a-f]{6}-?[0-9a-f]{6}$/i,
];

/** Hexadecimal digits in pairs, as MACs and fingerprints are written. */
export const withColons = (digits: string): string => digits.replace(/..(?!$)/g, '$&:');

export function parseMac(text: string): Mac | undefined {
  const trimmed = text.trim();
  if (!NOTATIONS.some((notation) => notation.test(trimmed))) return undefined;
  return withColons(trimmed.replace(/[:.-]/g, '').toLowerCase()) as Mac;
}

export const macFromBytes = (bytes: Uint8Array): Mac =>
  withColons(Buffer.from(bytes.subarray(0, 6)).toString('hex')) as Mac;

export const macToBytes = (mac: Mac): Buffer => Buffer.from(mac.replaceAll(':', ''), 'hex');

export const macText: z.ZodType<Mac, string> = textAs(parseMac, 'a MAC address such as 52:54:00:12:34:56');
