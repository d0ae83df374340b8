import { existsSync } from 'node:fs';
import { chmod, copyFile, mkdir, rename, rm, stat } from 'node:fs/promises';
import { join } from 'node:path';
import { invalid } from '../model/problem.ts';
import { ifExists } from '../platform/files.ts';

/** What a machine downloads on its way to the agent, by file name in the boot folder. */
export const BOOT_FILES = {
  biosLoader: 'undionly.kpxe',
  uefiLoader: 'snponly.efi',
  kernel: 'agent.kernel',
  ramdisk: 'agent.ramdisk',
} as const;

/** What starts the agent from a virtual CD. A site that boots from the network needs none of it. */
export const MEDIA_FILES = { isolinux: 'isolinux.bin', ldlinux: 'ldlinux.c32', esp: 'esp.img' } as const;

export type BootFile = (typeof BOOT_FILES)[keyof typeof BOOT_FILES] | (typeof MEDIA_FILES)[keyof typeof MEDIA_FILES];

export const ALL_BOOT_FILES: readonly BootFile[] = Object.values(BOOT_FILES);
export const ALL_MEDIA_FILES: readonly BootFile[] = Object.values(MEDIA_FILES);

/** Says which of the files are not in the folder, if any. */
export function missingBootFiles(folder: string, wanted: readonly BootFile[] = ALL_BOOT_FILES): string[] {
  const missing = wanted.filter((file) => !existsSync(join(folder, file)));
  return missing.length > 0 ? [`${folder} lacks ${missing.join(', ')}. Run \`rackwake setup\`.`] : [];
}

/** Where to take some of the boot files from. */
export type BootSources = Partial<Record<BootFile, string>>;

/** Copies first and renames afterwards, so that a running server never sends half a file, and a failure changes nothing. */
export async function installBootFiles(sources: BootSources, folder: string): Promise<void> {
  await mkdir(folder, { recursive: true });
  const copies = Object.entries(sources).map(([name, source]) => ({
    source,
    partial: join(folder, `.${name}`),
    target: join(folder, name),
  }));
  try {
    for (const { source, partial } of copies) {
      const found = await ifExists(stat(source));
      if (!found?.isFile() || found.size === 0)
        throw invalid(`${source} is ${found ? 'empty or not a file' : 'not there'}. No boot file was changed.`);
      await copyFile(source, partial);
      await chmod(partial, 0o644);
    }
    for (const { partial, target } of copies) await rename(partial, target);
  } finally {
    for (const { partial } of copies) await rm(partial, { force: true });
  }
}
