/** Pieces that parameters and content are made of. */
import * as z from 'zod';
import { printable } from '../json.ts';
import { numberAsText } from '../parse.ts';
import { probablyMeant } from '../spelling.ts';

export const text: z.ZodType<string> = numberAsText(z.string().min(1));

export const contentName: z.ZodType<string> = z
  .string()
  .regex(/^[A-Za-z0-9][\w.-]{0,127}$/, 'must be up to 128 letters, digits, dots, hyphens and underscores');

export const sha256Text: z.ZodType<string> = z
  .string()
  .regex(/^[0-9a-f]{64}$/i, 'must be a SHA-256 digest in hexadecimal')
  .toLowerCase();

export const isRemote = (file: string): boolean => /^https?:\/\//i.test(file);

/** The message never repeats it: a URL may hold a password. */
export const fileOrUrl: z.ZodType<string> = z
  .string()
  .refine(
    (file) => (isRemote(file) ? URL.canParse(file) : /^[^/]/.test(file) && !/(^|\/)\.|:\/\/|\p{Cc}/u.test(file)),
    "must be an http or https URL, or a path below the server's images folder",
  );

/** An object that refuses other keys, and names the one that was probably meant. */
export function closed<Shape extends z.ZodRawShape>(shape: Shape): z.ZodObject<Shape, z.core.$strict> {
  const describe = (key: string): string => {
    const meant = probablyMeant(key, Object.keys(shape));
    return `"${printable(key, 80)}"${meant ? ` (did you mean ${meant}?)` : ''}`;
  };
  return z.strictObject(shape, {
    error: (issue) =>
      issue.code === 'unrecognized_keys' ? `has no place for ${issue.keys.map(describe).join(', ')}` : undefined,
  });
}

/** As it stands in a profile's name: `PowerEdge R750` is `poweredge-r750`. */
export const slug = (words: string): string =>
  words
    .toLowerCase()
    .replace(/[^a-z0-9]+/g, '-')
    .replace(/^-|-$/g, '');

/** One word for a manufacturer, however its firmware spells that. */
export const vendorName = (manufacturer: string): string =>
  /^\s*(hpe?\b|hewlett)/i.test(manufacturer)
    ? 'hpe'
    : slug(manufacturer.replace(/^\s*super\s*micro/i, 'supermicro')).replace(/-.*/, '');
