import { existsSync } from 'node:fs';
import { chmod, copyFile, mkdir, rename, rm, stat } from 'node:fs/promises';
import { join } from 'node:path';
import type { Architecture } from '../model/architecture.ts';
import type { Mac } from '../model/mac.ts';
import { invalid } from '../model/problem.ts';
import { ifExists } from '../platform/files.ts';

/** The files of each architecture, by their names in the boot folder. shim looks for GRUB under just that name. */
export const FILES_FOR = {
  x86_64: {
    kernel: 'agent.kernel',
    ramdisk: 'agent.ramdisk',
    ipxe: 'snponly.efi',
    shim: 'shimx64.efi',
    grub: 'grubx64.efi',
    esp: 'esp.img',
  },
  arm64: {
    kernel: 'agent-arm64.kernel',
    ramdisk: 'agent-arm64.ramdisk',
    ipxe: 'ipxe-arm64.efi',
    shim: 'shimaa64.efi',
    grub: 'grubaa64.efi',
    esp: 'esp-arm64.img',
  },
} as const satisfies Record<Architecture, object>;

/** How the names of UEFI programs end. */
export const UEFI_NAMES: Readonly<Record<Architecture, string>> = { x86_64: 'x64', arm64: 'aa64' };

/** The least that boots an x86-64 machine: iPXE and the agent. */
export const BOOT_FILES = {
  biosLoader: 'undionly.kpxe',
  uefiLoader: FILES_FOR.x86_64.ipxe,
  kernel: FILES_FOR.x86_64.kernel,
  ramdisk: FILES_FOR.x86_64.ramdisk,
} as const;

/** What starts an x86-64 machine from a CD. */
export const MEDIA_FILES = { isolinux: 'isolinux.bin', ldlinux: 'ldlinux.c32', esp: FILES_FOR.x86_64.esp } as const;

export const PXELINUX = 'pxelinux.0';
/** All but the first are for starting the disk. */
export const PXELINUX_MODULES = [MEDIA_FILES.ldlinux, 'chain.c32', 'libcom32.c32', 'libutil.c32'] as const;

type ValueOf<T> = T extends object ? T[keyof T] : never;

export type BootFile =
  | ValueOf<typeof BOOT_FILES | typeof MEDIA_FILES | ValueOf<typeof FILES_FOR>>
  | typeof PXELINUX
  | (typeof PXELINUX_MODULES)[number];

export const ALL_BOOT_FILES: readonly BootFile[] = Object.values(BOOT_FILES);
export const ALL_MEDIA_FILES: readonly BootFile[] = Object.values(MEDIA_FILES);

/** Every name that the boot folder has a use for. */
export const KNOWN_FILES: readonly BootFile[] = [
  ...new Set<BootFile>([
    ...ALL_BOOT_FILES,
    ...ALL_MEDIA_FILES,
    PXELINUX,
    ...PXELINUX_MODULES,
    ...Object.values(FILES_FOR).flatMap((files) => Object.values(files)),
  ]),
];

/** The loaders without which no machine of an architecture boots in the default way. */
export const BASIC_LOADERS: Readonly<Record<Architecture, readonly BootFile[]>> = {
  x86_64: [BOOT_FILES.biosLoader, BOOT_FILES.uefiLoader],
  arm64: [FILES_FOR.arm64.shim, FILES_FOR.arm64.grub],
};

export const agentFiles = (architecture: Architecture): BootFile[] => [
  FILES_FOR[architecture].kernel,
  FILES_FOR[architecture].ramdisk,
];

export const discLoaders = (architecture: Architecture): BootFile[] => [
  MEDIA_FILES.isolinux,
  MEDIA_FILES.ldlinux,
  FILES_FOR[architecture].esp,
];

export const hasBootFile = (folder: string, name: BootFile): boolean => existsSync(join(folder, name));

/** x86-64, unless the files are an agent for arm64 and for nothing else. */
export const mainArchitecture = (has: (name: BootFile) => boolean): Architecture =>
  has(FILES_FOR.arm64.kernel) && !has(FILES_FOR.x86_64.kernel) ? 'arm64' : 'x86_64';

export const basicFiles = (architecture: Architecture): BootFile[] => [
  ...BASIC_LOADERS[architecture],
  ...agentFiles(architecture),
];

/** Says which of the files are not in the folder, if any. */
export function missingBootFiles(
  folder: string,
  wanted: readonly BootFile[] = basicFiles(mainArchitecture((name) => hasBootFile(folder, name))),
): string[] {
  const missing = wanted.filter((name) => !hasBootFile(folder, name));
  const flag = Object.values(FILES_FOR.arm64).some((name) => missing.includes(name)) ? ' --arch arm64' : '';
  return missing.length > 0 ? [`${folder} lacks ${missing.join(', ')}. Run \`rackwake setup${flag}\`.`] : [];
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

/** The MAC in the path lets the journal say which machine fetched what. */
export const bootPath = (mac: Mac, name: string, architecture?: Architecture): string =>
  `/boot/${mac.replaceAll(':', '-')}/${architecture ? `${architecture}/` : ''}${name}`;
