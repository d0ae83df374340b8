import { distance } from 'fastest-levenshtein';

const SLIPS = 2;

/** The known word that `word` is probably a slip for. */
export function probablyMeant(word: string, known: readonly string[]): string | undefined {
  if (known.includes(word)) return undefined;
  return known
    .filter((candidate) => Math.abs(candidate.length - word.length) <= SLIPS)
    .map((candidate) => ({ candidate, slips: distance(word.toLowerCase(), candidate.toLowerCase()) }))
    .filter(({ slips }) => slips <= SLIPS)
    .sort((a, b) => a.slips - b.slips)[0]?.candidate;
}

/** A sentence that offers the probable word, or else all of them. */
export function offer(word: string, known: readonly string[]): string {
  const meant = probablyMeant(word, known);
  if (meant) return `Did you mean ${meant}?`;
  return known.length > 0 ? `Use one of: ${known.join(', ')}.` : 'There are none.';
}

function plural(noun: string): string {
  if (/[^aeiou]y$/.test(noun)) return `${noun.slice(0, -1)}ies`;
  return /(ch|sh|s|x)$/.test(noun) ? `${noun}es` : `${noun}s`;
}

export const counted = (count: number, noun: string): string => `${count} ${count === 1 ? noun : plural(noun)}`;

/** The first of a list, and how many more there are. */
export const few = (items: readonly string[], { most = 4, separator = ', ' } = {}): string =>
  items.slice(0, most).join(separator) + (items.length > most ? ` and ${items.length - most} more` : '');

export function didYouMean(word: string, known: readonly string[]): string {
  const meant = probablyMeant(word, known);
  return meant ? ` Did you mean ${meant}?` : '';
}
