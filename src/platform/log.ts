import type { DestinationStream, Logger } from 'pino';
import { destination, pino, stdTimeFunctions } from 'pino';
import { codeOf, messageOf } from '../model/problem.ts';
import { maskUrls } from '../model/secrets.ts';

export type Log = Logger;

/** Only these parts. Libraries hang their input on an error, and that may be a password or a row of the database. */
function describeError(error: unknown): object {
  const causes: unknown[] = [];
  for (let each = error; each !== undefined && causes.length < 5; each = each instanceof Error ? each.cause : undefined)
    causes.push(each);
  const message = causes.map(messageOf).join(': ');
  if (!(error instanceof Error)) return { message };
  // A stack starts with the message as it was before anything was masked in it.
  const stack = error.stack?.match(/^ +at .*/gm)?.join('\n');
  return { type: error.constructor.name, message, code: codeOf(error), stack };
}

/** One JSON object a line, on standard error. No URL in it has its login or signature. */
export function createLog(level: string, stream: DestinationStream = destination(2)): Log {
  const masked = (_: string, value: unknown): unknown => (typeof value === 'string' ? maskUrls(value) : value);
  return pino(
    {
      level,
      base: null,
      timestamp: stdTimeFunctions.isoTime,
      formatters: { level: (label) => ({ level: label }) },
      serializers: { err: describeError },
      hooks: { streamWrite: (line) => (line.includes('://') ? `${JSON.stringify(JSON.parse(line), masked)}\n` : line) },
    },
    stream,
  );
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
