/** A database is named by a `postgres://` URL, or by the path of an SQLite file. */
import { invalid, messageOf, Problem } from '../model/problem.ts';
import { maskUrls } from '../model/secrets.ts';
import type { Dialect } from './engine.ts';

/** Safe to print. */
export const shownLocation = (location: string): string => maskUrls(location).replace(/\?.*/, '');

export function dialectAt(location: string): Dialect {
  if (/^postgres(ql)?:\/\//.test(location)) return 'postgres';
  if (!location.includes('://')) return 'sqlite';
  throw invalid(
    `Cannot use the database ${shownLocation(location)}. Give a postgres:// URL, or none for the embedded database.`,
  );
}

export const cannotOpen = (location: string, error: unknown): Problem =>
  error instanceof Problem
    ? error
    : invalid(`Cannot open the database ${shownLocation(location)}: ${messageOf(error)}.`);

export const noDatabaseAt = (location: string): Problem =>
  invalid(
    `There is no Rackwake database at ${shownLocation(location)}. Name it as you do for the server, with --data, --database or --config.`,
  );

/** Only one process at a time may write to an SQLite file. */
export class InUse extends Problem {
  constructor(path: string) {
    super('conflict', `Another Rackwake process is using ${path}. Stop it, or choose another folder with --data.`);
  }
}
