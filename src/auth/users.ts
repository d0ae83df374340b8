import { stat } from 'node:fs/promises';
import { parseHtpasswd } from '../formats/htpasswd.ts';
import type { Caller } from '../model/caller.ts';
import { callerOf } from '../model/caller.ts';
import { invalid, messageOf } from '../model/problem.ts';
import { sha256 } from '../platform/hash.ts';
import type { Log } from '../platform/log.ts';
import { readTextFile } from '../platform/reading.ts';
import type { Settings } from '../platform/settings.ts';
import { newToken } from '../platform/vault.ts';
import { Bcrypt } from './bcrypt.ts';
import { BoundedMap } from './bounded-map.ts';

/** `undefined` for a wrong name or password. */
type Users = (name: string, password: string) => Promise<Caller | undefined>;

const MAX_VERDICTS = 10_000;

const editionOf = (path: string): Promise<string> =>
  stat(path, { bigint: true }).then(
    ({ ino, size, ctimeNs }) => `${ino} ${size} ${ctimeNs}`,
    () => 'unreadable',
  );

/** Gives the hashes as the file has them now. A fault stops the start; later it shuts out only those it touches. */
async function followFile(path: string, log: Log): Promise<() => Promise<ReadonlyMap<string, string>>> {
  let edition = await editionOf(path);
  const first = parseHtpasswd(await readTextFile(path), path);
  if (first.problems.length > 0) throw invalid(first.problems.join('\n'));
  let current = Promise.resolve(first.hashes);

  async function reread(): Promise<ReadonlyMap<string, string>> {
    const { hashes, problems } = await readTextFile(path).then(
      (text) => parseHtpasswd(text, path),
      (error: unknown) => ({ hashes: new Map<string, string>(), problems: [messageOf(error)] }),
    );
    for (const problem of problems) log.warn(problem);
    return hashes;
  }

  return async () => {
    const seen = await editionOf(path);
    if (seen !== edition) [edition, current] = [seen, reread()];
    return current;
  };
}

/** The users of an htpasswd file. */
export async function loadUsers(path: string, roles: Settings['auth'], log: Log): Promise<Users> {
  const currentHashes = await followFile(path, log);
  const atStart = await currentHashes();
  // A misspelt name leaves the real user with the default role, which may be more than was meant.
  const absent = [...(roles.user_roles?.keys() ?? [])].filter((name) => !atStart.has(name));
  if (absent.length > 0) log.warn(`[auth] user_roles names users that ${path} does not have: ${absent.join(', ')}`);

  const bcrypt = new Bcrypt();
  const salt = newToken();
  const verdicts = new BoundedMap<string, Promise<boolean>>(MAX_VERDICTS);

  return async (name, password) => {
    const hashes = await currentHashes();
    // An unknown name costs as much as a known one, so that timing does not tell them apart.
    const hash = hashes.get(name) ?? hashes.values().next().value;
    if (hash === undefined) return undefined;
    const key = sha256(JSON.stringify([salt, hash, name, password]));
    const verdict = verdicts.get(key) ?? bcrypt.matches(password, hash);
    verdicts.set(key, verdict);
    const matches = await verdict.catch((error: unknown) => {
      verdicts.delete(key);
      throw error;
    });
    if (!matches || !hashes.has(name)) return undefined;
    return callerOf(name, roles.user_roles?.get(name) ?? roles.default_user_role);
  };
}
