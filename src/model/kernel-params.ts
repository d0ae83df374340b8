import * as z from 'zod';
import { singleQuoted } from './shell.ts';

/** Linux reads 2,048 bytes of command line on x86, and ours take some. */
const LIMIT = 1536;

/** In a boot loader's script each of these ends the command, or joins the next line to it. */
const BREAKS_OUT = /^(&&|\|\||;)$|^#|\\$/;

/** Extra kernel parameters, as words that cannot become commands in a boot script. */
export const kernelParams: z.ZodType<string[], string> = z
  .string()
  .max(LIMIT)
  .regex(/^[\x20-\x7e]*$/, 'must be printable ASCII on one line, with no control characters')
  // iPXE expands these before it splits a line, so one could become any of the words below. It has no escape.
  .refine((text) => !text.includes('${'), 'must not hold "${", which a boot loader would replace')
  .transform((text) => text.split(' ').filter(Boolean))
  .refine(
    (words) => !words.some((word) => BREAKS_OUT.test(word)),
    'must not hold "&&", "||" or ";" as a word, a word that starts with "#", or one that ends in a backslash',
  );

/** The same in GRUB's language. GRUB would escape a double quote, and puts its own round any argument that holds a space. */
export function grubWords(params: readonly string[]): string {
  const words = params.join(' ').match(/(?:"[^"]*"|\S)+/g) ?? [];
  return words.map((word) => singleQuoted(word.replaceAll('"', ''))).join(' ');
}
