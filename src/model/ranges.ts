/** Numbered names in short: `r1-n[01-40]`, `leaf[1,3,5-7]`, `r[1-2]-n[1-4]`. */
import { printable } from './json.ts';
import { invalid } from './problem.ts';

const RANGE = /\[(\d{1,9}(?:-\d{1,9})?(?:,\d{1,9}(?:-\d{1,9})?)*)\]/;
export const MAX_IN_RANGE = 100_000;

export const hasRange = (text: string): boolean => RANGE.test(text);

/** The last range counts fastest. A number keeps the width of its range's first, so `08-10` gives 08, 09 and 10. */
export function expandRanges(text: string): string[] {
  const refuse = (why: string): never => {
    throw invalid(`The range "${printable(text, 80)}" ${why}.`);
  };
  let texts = [''];
  for (const [at, part] of text.split(RANGE).entries()) {
    const spans = at % 2 === 0 ? [] : part.split(',').map((span) => span.split('-'));
    const lengthOf = ([first, last = first]: string[]): number => Number(last) - Number(first) + 1;
    if (spans.some((span) => lengthOf(span) < 1)) refuse('runs backwards');
    if (texts.length * spans.reduce((sum, span) => sum + lengthOf(span), 0) > MAX_IN_RANGE)
      refuse(`stands for more than ${MAX_IN_RANGE} names`);
    const numbers = spans.flatMap((span) => {
      const [first = ''] = span;
      return Array.from({ length: lengthOf(span) }, (_, step) =>
        String(Number(first) + step).padStart(first.length, '0'),
      );
    });
    texts = texts.flatMap((start) => (at % 2 === 0 ? start + part : numbers.map((number) => start + number)));
  }
  return texts;
}
