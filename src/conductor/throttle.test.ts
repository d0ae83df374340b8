import { setImmediate as turn } from 'node:timers/promises';
import { expect, onTestFinished, test, vi } from 'vitest';
import { Throttle } from './throttle.ts';

test('a crowd starts in order, fewer at a time while turns are long, and more once they are short', async () => {
  let now = 0;
  const clock = vi.spyOn(performance, 'now').mockImplementation(() => now);
  onTestFinished(() => clock.mockRestore());
  const [throttle, started, counts] = [new Throttle(), [], []];
  const all = Array.from({ length: 60 }, (_, at) => throttle.admit().then(() => started.push(at)));
  await all[0];
  for (const turnMs of [1, 100, 100, 100, 100, 100, 1, 1]) {
    const before = started.length;
    now += turnMs;
    await turn();
    counts.push(started.length - before);
  }
  expect(counts).toEqual([16, 8, 4, 2, 1, 1, 2, 3]);
  await Promise.all(all);
  expect(started).toEqual([...all.keys()]);
});
