import type { Deadline } from '../deadline.ts';
import { timeLeft } from '../deadline.ts';

/** The BMC did not answer in time. */
export class Silence extends Error {}

type Waiter = (reason: unknown) => void;
const waiters = new WeakMap<AbortSignal, Set<Waiter>>();

/**
 * Returns how to stop listening. A whole sweep shares one signal, and a signal's own list of listeners is searched
 * from the start each time that one comes or goes.
 */
export function onAbort(signal: AbortSignal | undefined, waiter: Waiter): () => void {
  if (!signal) return () => {};
  const all = waiters.get(signal) ?? new Set();
  if (!waiters.has(signal)) {
    waiters.set(signal, all);
    signal.addEventListener('abort', () => {
      for (const each of all) each(signal.reason);
    });
  }
  all.add(waiter);
  return () => void all.delete(waiter);
}

/** Rejects with Silence unless the work ends by the deadline. */
export function within<T>(deadline: Deadline, doing: string, work: Promise<T>): Promise<T> {
  let timer: NodeJS.Timeout;
  let stopListening: () => void;
  return new Promise<T>((resolve, reject) => {
    timer = setTimeout(() => reject(new Silence(doing)), timeLeft(deadline));
    stopListening = onAbort(deadline.signal, reject);
    work.then(resolve, reject);
    deadline.signal?.throwIfAborted();
  }).finally(() => {
    clearTimeout(timer);
    stopListening();
  });
}
