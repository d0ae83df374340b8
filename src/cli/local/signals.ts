import { constants } from 'node:os';

const STOP_SIGNALS = ['SIGINT', 'SIGTERM'] as const;

/** Has Ctrl-C, or a terminal that closes, end the process through its exit handlers, which a signal's default action would skip. */
export function exitOnSignal(): void {
  for (const signal of [...STOP_SIGNALS, 'SIGHUP'] as const)
    process.once(signal, () => process.exit(128 + constants.signals[signal]));
}

/** Resolves when the process is asked to stop. Asking twice stops it at once. */
export function stopRequested(): Promise<void> {
  return new Promise((resolve) => {
    for (const signal of STOP_SIGNALS) process.once(signal, () => resolve());
  });
}
