/** Backing up a site's database, and restoring it where there is none. */
import { existsSync } from 'node:fs';
import { rm, stat } from 'node:fs/promises';
import { dirname } from 'node:path';
import type { BackupHeader, BackupPiece } from '../formats/backup-file.ts';
import { readBackup, readBackupHeader, writeBackup } from '../formats/backup-file.ts';
import { codeOf, conflict, invalid, messageOf, Problem } from '../model/problem.ts';
import { timestamp } from '../model/time.ts';
import { ifExists, makePrivateFolder } from '../platform/files.ts';
import { VERSION } from '../platform/installation.ts';
import { createKeyFile, keysNamed, readKeyFile } from '../platform/key-file.ts';
import type { Keyring } from '../platform/vault.ts';
import { keyringOf } from '../platform/vault.ts';
import { claimEmpty, dump, load, withLink } from '../store/backup/transfer.ts';
import { neededKeys, readKeyState } from '../store/key-state.ts';
import { dialectAt } from '../store/location.ts';
import { readMeta, writeMeta } from '../store/meta.ts';
import { FORMAT_VERSION } from '../store/migrations.ts';

/** Where a site keeps what a backup is about. */
export interface Holdings {
  readonly database: string;
  readonly keyFile: string;
}

/** What is in a backup. */
export interface Contents extends Omit<BackupHeader, 'keys'> {
  readonly holds_key: boolean;
  /** By table. */
  readonly rows: Readonly<Record<string, number>>;
}

function contentsOf({ keys, ...header }: BackupHeader, rows: ReadonlyMap<string, number>): Contents {
  return { ...header, holds_key: keys !== undefined, rows: Object.fromEntries(rows) };
}

async function* counted(pieces: AsyncIterable<BackupPiece>, rows: Map<string, number>): AsyncGenerator<BackupPiece> {
  let table = '';
  for await (const piece of pieces) {
    if (!Array.isArray(piece)) table = piece.table;
    rows.set(table, (rows.get(table) ?? 0) + (Array.isArray(piece) ? piece.length : 0));
    yield piece;
  }
}

const opens = (keys: Keyring | undefined, ids: readonly string[]): boolean => ids.every((id) => keys?.has(id));

/** A slip of the hand must not put a backup in place of the database, or of its key. */
async function assertReplaceable(file: string): Promise<void> {
  const found = await ifExists(stat(file));
  if (!found || (found.isFile() && found.size === 0)) return;
  if (found.isDirectory()) throw invalid(`${file} is a folder. Name the file to make.`);
  if (!found.isFile() || !(await readBackupHeader(file).catch(() => false)))
    throw conflict(`${file} exists and is not a backup, so it was left alone. Choose another name.`);
}

const WRITE_FAILURES: Readonly<Record<string, string>> = {
  ENOENT: 'its folder does not exist',
  EACCES: 'this user may not write in its folder',
  ENOSPC: 'the disk is full',
};

export async function backUp({ database, keyFile }: Holdings, file: string, withKey: boolean): Promise<Contents> {
  await assertReplaceable(file);
  return withLink(database, 'read', async (link) => {
    const state = await readKeyState(link);
    const key_ids = state ? neededKeys(state) : [];
    const keys = withKey ? keysNamed(key_ids, await readKeyFile(keyFile)) : undefined;
    if (withKey && !opens(keys, key_ids))
      throw invalid(`The key that this database's secrets are encrypted with is not at ${keyFile}.`);
    const header = {
      created_at: timestamp(Date.now()),
      release: VERSION,
      format: Number(await readMeta(link, 'format')),
      key_ids,
      keys: keys && [...keys.values()].map((key) => key.toString('base64')),
    };
    const rows = new Map<string, number>();
    await writeBackup(file, header, counted(dump(link), rows)).catch((error: unknown) => {
      if (error instanceof Problem) throw error;
      throw invalid(`Cannot make the backup ${file}: ${WRITE_FAILURES[codeOf(error) ?? ''] ?? messageOf(error)}.`);
    });
    return contentsOf(header, rows);
  });
}

/** Reads a backup to its end, and refuses one that this release could not restore. */
export async function checkBackup(file: string): Promise<Contents> {
  const header = await readBackupHeader(file);
  if (header.format > FORMAT_VERSION) {
    throw invalid(
      `${file} holds a database of format ${header.format}, and this release knows up to ${FORMAT_VERSION}. Restore it with release ${header.release} or later.`,
    );
  }
  const rows = new Map<string, number>();
  for await (const _ of counted(readBackup(file), rows));
  return contentsOf(header, rows);
}

/** The keys to put in place, or `undefined` if they are there. A key file is never replaced: it may be another site's only one. */
async function keysToInstall(file: string, keyFile: string, given: string | undefined): Promise<Keyring | undefined> {
  const { key_ids, keys: own = [] } = await readBackupHeader(file);
  const wrong = (path: string, remedy: string): Problem =>
    invalid(`${path} is not the key of this backup, which needs ${key_ids.join(' and ')}. ${remedy}`);
  if (given && !existsSync(given)) throw invalid(`Cannot read ${given}: there is no such file.`);
  const offered = given ? await readKeyFile(given) : keyringOf(own.map((key) => Buffer.from(key, 'base64')));
  if (given && !opens(offered, key_ids)) throw wrong(given, 'Name the key that was in use when it was made.');

  const present = await readKeyFile(keyFile);
  if (opens(present, key_ids)) return undefined;
  if (present) throw wrong(keyFile, 'Move that file away, or restore into another folder.');
  if (opens(offered, key_ids)) return keysNamed(key_ids, offered);
  throw invalid(
    `${file} does not hold its secrets key, and there is none at ${keyFile}. Name the old host's secrets.key with --key.`,
  );
}

const minuteOf = (time: string): string => `${time.slice(0, 16).replace('T', ' ')} UTC`;

/** All of it happens or none. The database is paused in the same transaction, so no server ever sees it otherwise. */
export async function restore({ database, keyFile }: Holdings, file: string, givenKey?: string): Promise<Contents> {
  const contents = await checkBackup(file);
  const keys = await keysToInstall(file, keyFile, givenKey);
  if (dialectAt(database) === 'sqlite') await makePrivateFolder(dirname(database));
  await withLink(database, 'write', async (link) => {
    await claimEmpty(link, database);
    await load(link, contents.format, readBackup(file));
    const [now, made] = [timestamp(Date.now()), contents.created_at].map(minuteOf);
    await writeMeta(link, 'paused', `Paused since ${now}, when the database was restored from a backup of ${made}.`);
    // The key goes first. A crash in between then leaves an empty database, and the restore can be run again.
    if (keys) {
      await makePrivateFolder(dirname(keyFile));
      await createKeyFile(keyFile, keys);
    }
    await link.commit().catch(async (error: unknown) => {
      if (keys) await rm(keyFile);
      throw error;
    });
  });
  return contents;
}
