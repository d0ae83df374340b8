/** The syntax of ISC's dhcpd.conf. */
import { withColons } from '../model/mac.ts';

export type Lines = readonly string[];
export type Branch = readonly [condition: string | undefined, body: Lines];

export const quoted = (text: string): string => `"${text.replace(/["\\]/g, '\\$&')}"`;
export const hex = (bytes: Buffer): string => withColons(bytes.toString('hex'));
const indented = (lines: Lines): string[] => lines.map((line) => `  ${line}`);
export const block = (head: string, body: Lines): string[] => [`${head} {`, ...indented(body), '}'];

/** A branch with no condition is the last. */
export function chain(branches: readonly Branch[]): string[] {
  if (branches[0]?.[0] === undefined) return [...(branches[0]?.[1] ?? [])];
  const lines = branches.flatMap(([condition, body], at) => [
    condition ? `${at > 0 ? '} else ' : ''}if ${condition} {` : '} else {',
    ...indented(body),
  ]);
  return [...lines, '}'];
}

/** dhcpd has no precedence among its operators, and ends a condition where the parenthesis that began it closes. */
export const joined = (tests: Lines, word: 'and' | 'or'): string =>
  tests.length === 1 ? tests.join() : `(${tests.map((test) => `(${test})`).join(` ${word} `)})`;
