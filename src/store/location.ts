/** A database is named by a `postgres://` URL, or by the path of an SQLite file. */
import { invalid, messageOf, Problem } from '../model/problem.ts';
import { MASK, maskUrls } from '../model/secrets.ts';
import type { Dialect } from './engine.ts';

/** Such as `postgres://`, or that with a slash too few. */
const SCHEME = /^[\w+.-]*:\/\/|^postgres(ql)?:\/?/;

/** Safe to print. A password that was not escaped may hold anything, so all before the last `@` counts as the login. */
export function shownLocation(location: string): string {
  const [scheme] = SCHEME.exec(location) ?? [];
  if (!scheme) return maskUrls(location);
  const rest = location.slice(scheme.length);
  // Either side of that `@` may be a password: the login's, or one in the query.
  if (/^[^?]*\?.*@/s.test(rest)) return scheme + MASK;
  return scheme + rest.replace(/^([^:@]*:)?.*@/s, `$1${MASK}@`).replace(/\?.*/s, '');
}

/**
 * The login goes on past where the driver ends it, so a piece of the password would be looked up as a host. With no port
 * or name after it, a last `@` may as well be in the database's name, where the driver takes no escape for it.
 */
const hasBrokenLogin = (url: string): boolean =>
  /^\w+:\/\/[^/?#]*[/?#].*@[^@]*[/:]/s.test(url.replace(/\?\w+=.*/s, ''));

export function dialectAt(location: string): Dialect {
  if (!SCHEME.test(location) && !location.includes('://')) return 'sqlite';
  const unusable = (remedy: string): Problem =>
    invalid(`Cannot use the database ${shownLocation(location)}. ${remedy}.`);
  if (!/^postgres(ql)?:\/\//.test(location))
    throw unusable('Give a postgres:// URL, or none for the embedded database');
  if (hasBrokenLogin(location)) throw unusable('Write any / ? # in its password as %2F %3F %23');
  return 'postgres';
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
