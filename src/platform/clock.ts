export { setTimeout as sleep } from 'node:timers/promises';

export interface Ticker {
  /** Resolves once a round that is under way has finished. */
  stop(): Promise<void>;
}

/** Calls `work` with a pause between rounds, so that two never overlap. A round that fails does not end the rest. */
export function every(pauseMs: number, work: () => Promise<unknown>, onError: (error: unknown) => void): Ticker {
  let round: Promise<unknown> = Promise.resolve();
  let stopped = false;
  const timer = setTimeout(() => {
    round = work()
      .catch(onError)
      .finally(() => stopped || timer.refresh());
  }, pauseMs);
  return {
    async stop(): Promise<void> {
      stopped = true;
      clearTimeout(timer);
      await round;
    },
  };
}
