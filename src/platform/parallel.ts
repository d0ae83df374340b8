import { messageOf, upstream } from '../model/problem.ts';

interface Pace {
  /** How many calls may be under way, not counting slow ones. */
  readonly width: number;
  /** A call that takes longer gives its place to the next, and goes on. So a few that hang do not hold up the rest. */
  readonly slowMs: number;
}

/** Calls `work` for every item. It must not reject. */
export async function inParallel<T>(
  items: AsyncIterable<T>,
  { width, slowMs }: Pace,
  work: (item: T) => Promise<void>,
): Promise<void> {
  const queue = items[Symbol.asyncIterator]();
  const slow = new Set<Promise<void>>();
  const inTime = (call: Promise<void>): Promise<void> =>
    new Promise((resolve) => {
      const timer = setTimeout(() => {
        slow.add(call);
        resolve();
      }, slowMs);
      void call.then(() => {
        clearTimeout(timer);
        slow.delete(call);
        resolve();
      });
    });
  const worker = async (): Promise<void> => {
    for (let next = await queue.next(); !next.done; next = await queue.next()) await inTime(work(next.value));
  };
  try {
    await Promise.all(Array.from({ length: width }, worker));
  } finally {
    await Promise.all(slow);
  }
}

/** Like `Promise.all` of a map, with at most `width` calls under way. */
export async function mapBounded<T, R>(
  items: readonly T[],
  width: number,
  work: (item: T) => Promise<R>,
): Promise<R[]> {
  const results: R[] = [];
  const queue = items.entries();
  const worker = async (): Promise<void> => {
    for (const [index, item] of queue) results[index] = await work(item);
  };
  await Promise.all(Array.from({ length: Math.min(width, items.length) }, worker));
  return results;
}

/** Like `Promise.all`, but it lets every call end, and then fails with what each of the failed ones said. */
export async function allReported<T>(calls: readonly Promise<T>[]): Promise<T[]> {
  const results = await Promise.allSettled(calls);
  const failures = results.flatMap((result) => (result.status === 'rejected' ? messageOf(result.reason) : []));
  if (failures.length > 0) throw upstream(failures.join(' '));
  return Promise.all(calls);
}
