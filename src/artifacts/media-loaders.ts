/** What starts the agent from a CD: ISOLINUX on BIOS, and on UEFI Debian's signed shim and GRUB in a FAT image. */
import { stat, truncate, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { MiB } from '../model/size.ts';
import { runProgram } from '../platform/process.ts';
import type { BootSources } from './boot-files.ts';
import { MEDIA_FILES } from './boot-files.ts';
import type { Reporter } from './ramdisk/build.ts';
import { availablePackages, fetchPackages, unpack } from './ramdisk/debian.ts';
import { makeRoot } from './ramdisk/tree.ts';

const PACKAGES = ['isolinux', 'syslinux-common', 'shim-signed', 'grub-efi-amd64-signed', 'mtools'];

/** Firmware starts the first, which checks and starts the second. */
const UEFI_PROGRAMS = {
  'BOOTX64.EFI': 'usr/lib/shim/shimx64.efi.signed',
  'GRUBX64.EFI': 'usr/lib/grub/x86_64-efi-signed/gcdx64.efi.signed',
};

/** mtools runs from its unpacked package, so the host need not have it. */
async function makeEsp(root: string, image: string): Promise<void> {
  const mtools = (command: string, ...args: string[]): Promise<string> =>
    runProgram(join(root, 'usr/bin', command), ['-i', image, ...args]);
  let bytes = 0;
  for (const path of Object.values(UEFI_PROGRAMS)) bytes += (await stat(join(root, path))).size;
  const mebibytes = Math.ceil(bytes / MiB + 0.25);
  await writeFile(image, '');
  await truncate(image, mebibytes * MiB);
  // With 64 heads and 32 sectors, each track is one MiB.
  await mtools('mformat', '-t', String(mebibytes), '-h', '64', '-s', '32', '::');
  await mtools('mmd', '::EFI', '::EFI/BOOT');
  for (const [name, path] of Object.entries(UEFI_PROGRAMS))
    await mtools('mcopy', join(root, path), `::EFI/BOOT/${name}`);
}

/** A site that boots only from the network can do without them, so a package that is not there is only a warning. */
export async function fetchMediaLoaders(work: string, report: Reporter): Promise<BootSources> {
  const available = await availablePackages(PACKAGES);
  const absent = PACKAGES.filter((name) => !available.includes(name));
  if (absent.length > 0) {
    report.warn(`The package sources have no ${absent.join(', ')}, so no machine can boot from virtual media.`);
    return {};
  }
  report.step('Fetching the boot loaders for virtual media');
  const root = await makeRoot(join(work, 'media'));
  await unpack(await fetchPackages(PACKAGES, join(work, 'media-packages')), root);
  const esp = join(work, MEDIA_FILES.esp);
  await makeEsp(root, esp);
  return {
    [MEDIA_FILES.isolinux]: join(root, 'usr/lib/ISOLINUX/isolinux.bin'),
    [MEDIA_FILES.ldlinux]: join(root, 'usr/lib/syslinux/modules/bios/ldlinux.c32'),
    [MEDIA_FILES.esp]: esp,
  };
}
