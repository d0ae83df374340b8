/** Numbered names in short: `r1-n[01-40]`, `leaf[1,3,5-7]`, `r[1-2]-n[1-4]`. */

import { printable } from './json.ts';
import { sum } from './lists.ts';
import { invalid } from './problem.ts';
import { formatSize, MiB } from './size.ts';

const RANGE = /\[(\d{1,9}(?:-\d{1,9})?(?:,\d{1,9}(?:-\d{1,9})?)*)\]/;
export const MAX_IN_RANGE = 100_000;

/** No name or address has so many, and each costs a pass over all the names. */
const MAX_RANGES = 16;
/** Of all the names together. */
const MAX_CHARACTERS = 32 * MiB;

export const hasRange = (text: string): boolean => RANGE.test(text);

/** The last range counts fastest. A number keeps the width of its range's first, so `08-10` gives 08, 09 and 10. */
export function expandRanges(text: string): string[] {
  const refuse = (why: string): never => {
    throw invalid(`The range "${printable(text, 80)}" ${why}.`);
  };
  const parts = text.split(RANGE);
  if (parts.length > 2 * MAX_RANGES + 1) refuse(`has more than ${MAX_RANGES} pairs of brackets`);
  let texts = [''];
  for (const [at, part] of parts.entries()) {
    const spans = at % 2 === 0 ? [] : part.split(',').map((span) => span.split('-'));
    const lengthOf = ([first, last = first]: string[]): number => Number(last) - Number(first) + 1;
    if (spans.some((span) => lengthOf(span) < 1)) refuse('runs backwards');
    if (texts.length * sum(spans.map(lengthOf)) > MAX_IN_RANGE) refuse(`stands for more than ${MAX_IN_RANGE} names`);
    const numbers = spans.flatMap((span) => {
      const [first = ''] = span;
      return Array.from({ length: lengthOf(span) }, (_, step) =>
        String(Number(first) + step).padStart(first.length, '0'),
      );
    });
    texts = texts.flatMap((start) => (at % 2 === 0 ? start + part : numbers.map((number) => start + number)));
  }
  if (texts.reduce((sum, { length }) => sum + length, 0) > MAX_CHARACTERS)
    refuse(`stands for more than ${formatSize(MAX_CHARACTERS)} of text`);
  return texts;
}
