/** The cache's files. Their names say all there is to know, so there is no index that a crash could leave wrong. */
import { readdir, stat } from 'node:fs/promises';
import { join } from 'node:path';
import type { Checksum } from '../../model/checksum.ts';
import type { CachedImage, ReachableImage } from '../../model/image.ts';
import { isLocalFile } from '../../model/image.ts';
import { sum } from '../../model/lists.ts';
import { ifExists } from '../../platform/files.ts';
import { sha256 } from '../../platform/hash.ts';
import { showUrl } from '../../protocols/http.ts';

/** Anyone could fetch it, and no other file can be made to have its checksum. */
export function isPublic({ url, access }: ReachableImage, { algorithm }: Checksum): boolean {
  const { username, password, search } = new URL(url);
  return !(isLocalFile(url) || username || password || search || access.login || access.service || algorithm === 'md5');
}

/** Mirrors of a public image share a copy. Any other is also tied to its place, or its checksum alone would fetch it. */
export const cacheKeyOf = (image: ReachableImage, checksum: Checksum): string =>
  sha256(`${checksum.algorithm} ${checksum.digest} ${isPublic(image, checksum) ? '' : showUrl(image.url)}`);

export const entryName = ({ key, asRaw }: Pick<CachedImage, 'key' | 'asRaw'>): string => (asRaw ? `${key}.raw` : key);

export const fileNameOf = (name: string, { algorithm, digest }: Checksum): string => `${name}_${algorithm}-${digest}`;

export interface Entry {
  readonly name: string;
  readonly path: string;
  /** Of the file. */
  readonly checksum: Checksum;
}

/** `undefined` for a file that was never finished. */
function entryIn(folder: string, file: string): Entry | undefined {
  const [, name, algorithm, digest] = /^([\w.]+)_(\w+)-(\w+)$/.exec(file) ?? [];
  return name && algorithm && digest ? { name, path: join(folder, file), checksum: { algorithm, digest } } : undefined;
}

const filesIn = async (folder: string): Promise<string[]> => (await ifExists(readdir(folder))) ?? [];

export const findEntry = async (folder: string, name: string): Promise<Entry | undefined> =>
  (await filesIn(folder)).map((file) => entryIn(folder, file)).find((entry) => entry?.name === name);

interface Occupant {
  readonly path: string;
  /** `undefined` for a file that was never finished. */
  readonly name: string | undefined;
  readonly bytes: number;
  readonly usedAt: number;
}

export async function occupantsOf(folder: string): Promise<Occupant[]> {
  const found = (await filesIn(folder)).map(async (file) => {
    const path = join(folder, file);
    const stats = await ifExists(stat(path));
    if (!stats?.isFile()) return [];
    // A raw disk is mostly holes.
    const bytes = Math.min(stats.size, 512 * stats.blocks);
    return [{ path, name: entryIn(folder, file)?.name, bytes, usedAt: Math.max(stats.atimeMs, stats.mtimeMs) }];
  });
  return (await Promise.all(found)).flat();
}

/** A file that has not grown for this long was left by a crash. */
const ABANDONED_MS = 10 * 60_000;

interface Limits {
  /** How many bytes may stay. */
  readonly room: number;
  readonly inUse: ReadonlySet<string>;
  readonly ttlMs: number;
  readonly now: number;
}

/** What has expired, and then as little as makes room: unfinished files, and what was used longest ago. */
export function chooseEvictions(
  occupants: readonly Occupant[],
  { room, inUse, ttlMs, now }: Limits,
): { evict: Occupant[]; fits: boolean } {
  const total = (some: readonly Occupant[]): number => sum(some.map(({ bytes }) => bytes));
  const spare = occupants
    .filter(({ name }) => !name || !inUse.has(name))
    .sort((a, b) => Number(Boolean(a.name)) - Number(Boolean(b.name)) || a.usedAt - b.usedAt);
  const evict = spare.filter(({ name, usedAt }) => now - usedAt > (name ? ttlMs : ABANDONED_MS));
  const fits = total(occupants) - total(spare) <= room;
  for (const occupant of fits ? spare : [])
    if (!evict.includes(occupant) && total(occupants) - total(evict) > room) evict.push(occupant);
  return { evict, fits };
}
