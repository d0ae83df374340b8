import { mkdir } from 'node:fs/promises';
import { messageOf } from '../../model/problem.ts';
import type { Workshop } from '../workshop.ts';

/** Where the agent mounts what it has deployed. */
export const TARGET = '/mnt/rackwake';

/** `source` is the arguments of `mount` that go before the folder. Work is not done until its unmount has flushed it. */
export async function whileMounted<T>(
  { system, log }: Workshop,
  source: readonly string[],
  folder: string,
  work: () => Promise<T>,
): Promise<T> {
  await mkdir(system.path(folder), { recursive: true });
  await system.run('mount', [...source, folder]);
  let result: T;
  try {
    result = await work();
  } catch (error) {
    await system.run('umount', [folder]).catch((other: unknown) => log(messageOf(other)));
    throw error;
  }
  await system.run('umount', [folder]);
  return result;
}

export type Mount = readonly [source: readonly string[], folder: string];

/** What an OS's own programs need of the running machine. */
export const SYSTEM_FOLDERS: readonly string[] = ['/dev', '/proc', '/sys', '/run'];
export const SYSTEM_MOUNTS: readonly Mount[] = SYSTEM_FOLDERS.map((folder) => [['--bind', folder], TARGET + folder]);

export function whileAllMounted<T>(shop: Workshop, mounts: readonly Mount[], work: () => Promise<T>): Promise<T> {
  const [first, ...rest] = mounts;
  return first ? whileMounted(shop, ...first, () => whileAllMounted(shop, rest, work)) : work();
}
