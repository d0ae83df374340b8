/** The programs that the agent runs. Their whole packages would bring Perl along, so only they and their libraries go in. */
import { existsSync } from 'node:fs';
import { cp, readdir, readFile } from 'node:fs/promises';
import { basename, join } from 'node:path';
import { neededLibraries } from '../../formats/elf.ts';
import { upstream } from '../../model/problem.ts';

/** By package: programs by name, and other files by path. */
export const TOOLS: Readonly<Record<string, readonly string[]>> = {
  dmidecode: ['dmidecode'],
  dmsetup: ['dmsetup'],
  dosfstools: ['mkfs.fat'],
  'dropbear-bin': ['dropbear', 'dropbearkey'],
  e2fsprogs: ['mke2fs', 'e2fsck', 'resize2fs', '/etc/mke2fs.conf'],
  efibootmgr: ['efibootmgr'],
  hdparm: ['hdparm'],
  ipmitool: ['ipmitool'],
  lvm2: ['lvm'],
  mdadm: ['mdadm'],
  mount: ['mount', 'umount'],
  'nvme-cli': ['nvme'],
  'squashfs-tools': ['unsquashfs'],
  tar: ['tar'],
  tcpdump: ['tcpdump'],
  'util-linux': ['blkdiscard', 'blkid', 'blockdev', 'fallocate', 'mkswap', 'partx', 'wipefs'],
  xfsprogs: ['mkfs.xfs'],
  'xz-utils': ['xz'],
  zstd: ['zstd'],
};

/** It comes first on the ramdisk's PATH, so BusyBox's programs of the same names are not used. */
const PROGRAMS = 'usr/local/sbin';

/** Whether a package file may hold a tool or a library of one. */
export function holdsTools(deb: string): boolean {
  const [name = ''] = basename(deb).split('_');
  return name in TOOLS || /^z?lib(?!perl)/.test(name);
}

/** Copies the tools from `unpacked` into `root`, with the libraries that it lacks. */
export async function copyTools(unpacked: string, root: string): Promise<void> {
  const libraries = (await readdir(join(unpacked, 'usr/lib')))
    .filter((name) => name.endsWith('-linux-gnu'))
    .map((name) => join('usr/lib', name));
  const find = (name: string, folders: readonly string[]): string => {
    const found = folders.map((folder) => join(folder, name)).find((path) => existsSync(join(unpacked, path)));
    if (!found) throw upstream(`The packages have no ${name}, which the agent needs.`);
    return found;
  };
  async function copy(from: string, to: string): Promise<void> {
    if (existsSync(join(root, to))) return;
    await cp(join(unpacked, from), join(root, to), { dereference: true });
    for (const name of neededLibraries(await readFile(join(root, to)))) {
      const library = find(name, libraries);
      await copy(library, library);
    }
  }
  for (const name of Object.values(TOOLS).flat()) {
    await (name.startsWith('/') ? copy(name, name) : copy(find(name, ['usr/sbin', 'usr/bin']), join(PROGRAMS, name)));
  }
}
