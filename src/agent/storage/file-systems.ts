/** Makes a plan's file systems and swap. */

import { MiB } from '../../model/size.ts';
import type { Formatted } from '../../model/storage/layout.ts';
import type { Holder } from '../../model/storage/plan.ts';
import { withoutFinalSlashes } from '../../model/url.ts';
import type { Mount } from '../deploy/mounts.ts';
import { TARGET } from '../deploy/mounts.ts';
import type { System } from '../system.ts';
import type { Built } from './build.ts';

export interface Made extends Formatted {
  readonly holder: Holder;
  readonly device: string;
  readonly uuid: string;
}

/** On a disk with 4096-byte sectors, less is too few clusters for FAT32. */
const SMALLEST_FAT32 = 300 * MiB;

/** The device goes last. Features that only recent kernels, GRUBs and fscks can read are off unless they are asked for. */
export function mkfsFor({ type, label, mkfs_options }: Formatted, size: number): [program: string, ...args: string[]] {
  const own = [...(label ? [type === 'vfat' ? '-n' : '-L', label] : []), ...mkfs_options];
  if (type === 'swap') return ['mkswap', ...own];
  if (type === 'vfat') return ['mkfs.fat', '-I', ...(size >= SMALLEST_FAT32 ? ['-F', '32'] : []), ...own];
  if (type === 'xfs')
    return ['mkfs.xfs', '-q', '-f', ...(mkfs_options.join().includes('nrext64') ? [] : ['-i', 'nrext64=0']), ...own];
  return ['mke2fs', '-q', '-F', '-t', type ?? 'ext4', '-O', '^orphan_file,^metadata_csum_seed', ...own];
}

/** In the order in which they are mounted, with what has no mount point last. */
export async function makeFileSystems(system: System, { devices }: Built): Promise<Made[]> {
  const made: Made[] = [];
  for (const [holder, device] of devices) {
    const { content, size } = holder;
    if (content.kind !== 'format') continue;
    const [program, ...args] = mkfsFor(content, size);
    await system.run(program, [...args, device]);
    const uuid = await system.run('blkid', ['--probe', '--match-tag', 'UUID', '--output', 'value', device]);
    made.push({ ...content, holder, device, uuid: uuid.trim() });
  }
  const key = ({ mount }: Made): string => mount ?? '~';
  return made.sort((a, b) => Number(key(a) > key(b)) - Number(key(a) < key(b)));
}

/** Those that a root is unpacked into. FAT has no owners or links, and a file's `--fsoptions` could forbid running programs. */
export const linuxMounts = (made: readonly Made[]): Mount[] =>
  made.flatMap(({ type, mount, device }): Mount[] =>
    mount && type !== 'vfat'
      ? [[['-t', type === 'xfs' ? type : 'ext4', device], TARGET + withoutFinalSlashes(mount)]]
      : [],
  );
