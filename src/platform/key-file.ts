/** The file of the secrets key: a key to a line, in base64. The database says which of them seals. */
import { existsSync } from 'node:fs';
import { realpath, stat } from 'node:fs/promises';
import { invalid } from '../model/problem.ts';
import { createFile, giveToFolderOwner, ifExists, replaceFile } from './files.ts';
import { decodeText, readIfThere } from './reading.ts';
import type { Keyring } from './vault.ts';
import { KEY_BYTES, keyringOf } from './vault.ts';

/** `undefined` if there is no such file. */
export async function readKeyFile(path: string): Promise<Keyring | undefined> {
  const bytes = await readIfThere(path);
  if (!bytes) return undefined;
  const lines = decodeText(bytes).replace(/#.*/g, '').trim().split(/\s+/);
  const keys = lines.map((line) => Buffer.from(line, 'base64'));
  if (keys.some((key) => key.length !== KEY_BYTES))
    throw invalid(`${path} does not hold a key: each line must be ${KEY_BYTES} bytes in base64.`);
  return keyringOf(keys);
}

const textOf = (keys: Keyring): string => [...keys.values()].map((key) => `${key.toString('base64')}\n`).join('');

/** Leaves a file that is there already. Of several processes that start at once, the first one's key stands. */
export async function createKeyFile(path: string, keys: Keyring): Promise<void> {
  if (existsSync(path)) return;
  await createFile(path, (file) => file.writeFile(textOf(keys)));
  await giveToFolderOwner(path);
}

/** Whoever could read the file before still can, and a link to it stays a link. */
export async function writeKeyFile(path: string, keys: Keyring): Promise<void> {
  const target = (await ifExists(realpath(path))) ?? path;
  const before = await ifExists(stat(target));
  await replaceFile(target, async (file) => {
    await file.writeFile(textOf(keys));
    if (!before) return;
    await file.chown(before.uid, before.gid);
    await file.chmod(before.mode & 0o660);
  });
  if (!before) await giveToFolderOwner(target);
}

/** Those of the ring that have one of these ids. */
export const keysNamed = (ids: readonly string[], keys: Keyring | undefined): Keyring =>
  new Map([...(keys ?? [])].filter(([id]) => ids.includes(id)));
