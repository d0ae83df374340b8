import type { Logger } from 'pino';
import { destination, pino, stdTimeFunctions } from 'pino';

export type Log = Logger;

/** One JSON object a line, on standard error. */
export function createLog(level: string): Log {
  const formatters = { level: (label: string): object => ({ level: label }) };
  return pino({ level, base: null, timestamp: stdTimeFunctions.isoTime, formatters }, destination(2));
}
