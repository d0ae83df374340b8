import { expect, test } from 'vitest';
import { expand } from './settings-variables.ts';

/** `$v0`, where `valueAt` gives the value of each `$vN`. */
const first = (valueAt) => () => expand({ value: '$v0' }, 'a', (_, key) => ({ value: valueAt(+key.slice(1)) }), 'It');

test('a value may use a hundred variables', () => {
  expect(first((n) => (n < 99 ? `$v${n + 1}` : 'end'))()).toBe('end');
});

test.each([
  ['a long chain', (n) => (n < 50_000 ? `$v${n + 1}` : ''), 'more than 100 $variables'],
  ['doubling that adds no text', (n) => (n < 60 ? `$v${n + 1}$v${n + 1}` : ''), 'more than 100 $variables'],
  ['more text than a string holds', (n) => (n ? 'a'.repeat(60_000) : '$v1'.repeat(20_000)), 'more than 100 $variables'],
  ['too much text', (n) => (n ? 'a'.repeat(60_000) : '$v1$v1'), 'longer than 65536 characters'],
])('%s is refused', (_, valueAt, words) => {
  expect(first(valueAt)).toThrow(words);
});
