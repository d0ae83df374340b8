import { expect, test } from 'vitest';
import { parseBody } from './body.ts';

test.each([
  ['is not valid JSON', '{"a":'],
  ['is nested too deeply', `${'['.repeat(600)}${']'.repeat(600)}`],
  ['has more than 2000000 objects and lists', `[${'[],'.repeat(2_000_000)}0]`],
])('a body that %s is told so', (cause, text) => {
  expect(() => parseBody(text)).toThrow(`The request body ${cause}.`);
});
