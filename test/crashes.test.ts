import { describe, expect, test } from 'vitest';
import { crashed, MOMENTS, STEPS } from './support/crashes.ts';

// One file runs them all, so that the last test can tell what they have left out.
for (const [path, { scenarios }] of Object.entries(import.meta.glob('./support/crash-scenarios/*.ts', { eager: true })))
  describe(path.replace(/.*\/|\.ts/g, ''), scenarios);

test('the tests above have crashed every step in the code, at both moments', () => {
  const wanted = [...STEPS.values()].flatMap((name) => MOMENTS.map((moment) => `${name}: ${moment}`));
  expect(wanted.filter((each) => !crashed.has(each))).toEqual([]);
});
