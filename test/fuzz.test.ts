/** A short run with one seed. `npm run test:lab -- fuzz` is the long one. */
import { gunzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { FOUND } from './support/fuzz/found.ts';
import { fuzz, TARGETS, verdictOn } from './support/fuzz/fuzz.ts';

test.each(Object.keys(TARGETS))(
  '%s: its samples are accepted, and no change to them breaks the parser',
  async (name) => {
    const target = TARGETS[name];
    for (const sample of target.samples) expect(await verdictOn(target, sample)).toBe('accepted');
    // Edits that never got past the first check would prove nothing.
    expect((await fuzz(target, { seed: 1, runs: 300 })).accepted).toBeGreaterThan(0);
  },
);

test.each(FOUND)('%s: %s is %s', async (name, _, verdict, packed) => {
  expect(await verdictOn(TARGETS[name], gunzipSync(Buffer.from(packed, 'base64')))).toBe(verdict);
});
