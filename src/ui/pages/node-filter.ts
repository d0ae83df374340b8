/** The filter above the table takes the command line's terms, and any other word as a part of a name. */
import { labelOf } from '../../model/node.ts';
import { hasRange } from '../../model/ranges.ts';
import { isNamed, isPattern, NODE_KEYS, selectorOf } from '../../model/selector.ts';
import type { Row } from '../data/fleet.ts';

/** Throws a Problem for a term that means nothing. */
export function filterOf(text: string): (row: Row) => boolean {
  const terms = text.toLowerCase().split(/\s+/).filter(Boolean);
  const isWord = (term: string): boolean => !term.includes('=') && !hasRange(term) && !isPattern(term);
  const words = terms.filter(isWord);
  const { names, holds } = selectorOf(
    terms.filter((term) => !isWord(term)),
    NODE_KEYS,
  );
  const [exact, patterns] = [new Set(names), names.filter(isPattern)];
  return (row) => {
    const name = labelOf(row).toLowerCase();
    if (!words.every((word) => name.includes(word) || word === row.uuid)) return false;
    return (
      (names.length === 0 ||
        exact.has(name) ||
        patterns.some((pattern) => isNamed(pattern, { name, uuid: row.uuid }))) &&
      holds({ node: row })
    );
  };
}
