import type { Logger } from 'pino';
import { destination, pino, stdTimeFunctions } from 'pino';
import { messageOf } from '../model/problem.ts';

export type Log = Logger;

/** One JSON object a line, on standard error. */
export function createLog(level: string): Log {
  const formatters = { level: (label: string): object => ({ level: label }) };
  return pino({ level, base: null, timestamp: stdTimeFunctions.isoTime, formatters }, destination(2));
}

const QUIET_MS = 30_000;

/** For work that repeats: while the database is away it fails many times a second, and once in a while says enough. */
export function reportOnce(log: Log, message: string): (error: unknown) => void {
  let last = { cause: '', at: 0 };
  return (err) => {
    const cause = messageOf(err);
    if (cause === last.cause && Date.now() - last.at < QUIET_MS) return;
    last = { cause, at: Date.now() };
    log.error({ err }, message);
  };
}
