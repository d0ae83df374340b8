/** Takes the boot loaders out of Debian's packages. */
import { existsSync } from 'node:fs';
import { stat, truncate, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { Architecture } from '../model/architecture.ts';
import { MiB } from '../model/size.ts';
import { runProgram } from '../platform/process.ts';
import type { BootSources } from './boot-files.ts';
import { BOOT_FILES, FILES_FOR, MEDIA_FILES, PXELINUX, PXELINUX_MODULES, UEFI_NAMES } from './boot-files.ts';
import type { Reporter } from './ramdisk/build.ts';
import { Archive, DEBIAN_NAMES, HOST_ARCHITECTURE, unpack } from './ramdisk/debian.ts';
import { makeRoot } from './ramdisk/tree.ts';

/** Loaders that come from the same packages. `take` is given the root that those were unpacked in. */
interface Group {
  readonly packages: readonly string[];
  /** What a site does without if the packages are not to be had. With no such words, it cannot. */
  readonly neededFor?: string;
  take(root: string): BootSources | Promise<BootSources>;
}

/** Debian has an iPXE for arm64 only from release 13 on. */
const ipxe = (architecture: Architecture): Group => ({
  packages: ['ipxe'],
  take(root): BootSources {
    const at = (name: string): string => join(root, 'usr/lib/ipxe', name);
    const { ipxe: uefi } = FILES_FOR[architecture];
    const names =
      architecture === 'x86_64' ? [BOOT_FILES.biosLoader, uefi] : [uefi].filter((name) => existsSync(at(name)));
    return Object.fromEntries(names.map((name) => [name, at(name)]));
  },
});

const SYSLINUX: Group = {
  packages: ['pxelinux', 'isolinux', 'syslinux-common'],
  neededFor: 'virtual media, `http`, or `pxe` on BIOS',
  take: (root) => ({
    [PXELINUX]: join(root, 'usr/lib/PXELINUX', PXELINUX),
    [MEDIA_FILES.isolinux]: join(root, 'usr/lib/ISOLINUX', MEDIA_FILES.isolinux),
    ...Object.fromEntries(PXELINUX_MODULES.map((name) => [name, join(root, 'usr/lib/syslinux/modules/bios', name)])),
  }),
};

/** The FAT image that UEFI boots from a CD. mtools runs from its unpacked package, so the host need not have it. */
async function makeEsp(image: string, programs: Readonly<Record<string, string>>, work: string): Promise<string> {
  const [host, root] = [await Archive.open(HOST_ARCHITECTURE, work), await makeRoot(join(work, 'mtools'))];
  await unpack(await host.fetch(['mtools'], join(work, 'mtools-package')), root);
  const mtools = (command: string, ...args: string[]): Promise<string> =>
    runProgram(join(root, 'usr/bin', command), ['-i', image, ...args]);
  let bytes = 0;
  for (const path of Object.values(programs)) bytes += (await stat(path)).size;
  const mebibytes = Math.ceil(bytes / MiB + 0.25);
  await writeFile(image, '');
  await truncate(image, mebibytes * MiB);
  // With 64 heads and 32 sectors, each track is one MiB.
  await mtools('mformat', '-t', String(mebibytes), '-h', '64', '-s', '32', '::');
  await mtools('mmd', '::EFI', '::EFI/BOOT');
  for (const [name, path] of Object.entries(programs))
    await mtools('mcopy', path, `::EFI/BOOT/${name.toUpperCase()}.EFI`);
  return image;
}

/** Firmware trusts shim, which trusts Debian's GRUB and kernel. GRUB has one build for the network and one for CDs. */
const signedChain = (architecture: Architecture, work: string): Group => ({
  packages: ['shim-signed', `grub-efi-${DEBIAN_NAMES[architecture]}-signed`],
  neededFor: 'virtual media, `http`, or `pxe` on UEFI',
  async take(root): Promise<BootSources> {
    const [files, suffix] = [FILES_FOR[architecture], UEFI_NAMES[architecture]];
    const shim = join(root, `usr/lib/shim/shim${suffix}.efi.signed`);
    const grub = (build: string): string =>
      join(root, `usr/lib/grub/${architecture}-efi-signed/${build}${suffix}.efi.signed`);
    const onCd = { [`boot${suffix}`]: shim, [`grub${suffix}`]: grub('gcd') };
    return {
      [files.shim]: shim,
      [files.grub]: grub('grubnet'),
      [files.esp]: await makeEsp(join(work, files.esp), onCd, work),
    };
  },
});

/** SYSLINUX is fetched even for arm64, since every CD has both kinds of boot entry. */
export async function fetchLoaders(archive: Archive, work: string, report: Reporter): Promise<BootSources> {
  const { architecture } = archive;
  report.step(`Fetching the boot loaders for ${architecture}`);
  const root = await makeRoot(join(work, 'loaders'));
  const groups = [ipxe(architecture), SYSLINUX, signedChain(architecture, work)];
  const sources: BootSources = {};
  for (const { packages, neededFor, take } of groups) {
    if (!neededFor) await archive.require(packages);
    const absent = neededFor ? await archive.absent(packages) : [];
    if (absent.length > 0) {
      report.warn(`The package sources have no ${absent.join(', ')}, so no machine can boot by ${neededFor}.`);
      continue;
    }
    await unpack(await archive.fetch(packages, join(work, `${packages[0]}-packages`)), root);
    Object.assign(sources, await take(root));
  }
  return sources;
}
