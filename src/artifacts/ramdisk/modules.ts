/** Chooses the kernel modules and firmware that go into the ramdisk. */
import { existsSync } from 'node:fs';
import { cp, readdir, readFile } from 'node:fs/promises';
import { basename, dirname, join, relative } from 'node:path';
import { runProgram } from '../../platform/process.ts';
import { copyBetween } from './tree.ts';

/** Every wired network and storage driver, and what a console, a BMC and common file systems need. */
const FOR_SERVERS = [
  /^kernel\/drivers\/net\/(?!wireless|wwan|can|hamradio|ieee802154|wan|arcnet|fddi|ppp|slip|plip|appletalk)/,
  /^kernel\/drivers\/(scsi|nvme|ata|block|md|cdrom|message|mmc|nvdimm|virtio|hv|pci|char\/ipmi)\//,
  /^kernel\/drivers\/(usb\/(host|storage)\/|hid\/(usbhid\/|hid-generic))/,
  /^kernel\/(fs\/(ext4|xfs|fat|nls|isofs|efivarfs)\/|net\/8021q\/|crypto\/crc32c)/,
];

const FOR_VIRTUAL_MACHINES = [
  /\/(virtio_(pci|net|blk|scsi)|e1000e?|ahci|sd_mod|nvme|usb-storage|xhci-pci|ext4|efivarfs|crc32c_generic)\.ko/,
  /\/(bonding|8021q|raid(0|1|10|456)|dm-mod|xfs|vfat|isofs|nls_(cp437|ascii|utf8)|ipmi_(si|devintf))\.ko/,
];

/** Debian keeps most of these outside its main archive, in non-free-firmware. */
export const FIRMWARE_PACKAGES: readonly string[] = [
  'firmware-bnx2',
  'firmware-bnx2x',
  'firmware-cavium',
  'firmware-linux-free',
  'firmware-misc-nonfree',
  'firmware-myricom',
  'firmware-netronome',
  'firmware-netxen',
  'firmware-qlogic',
  'firmware-realtek',
];

const moduleName = (path: string): string => basename(path).replace(/\.ko.*/, '');

/** Copies the chosen modules with all that they need, and returns their files in `root`. */
export async function copyModules(kernelRoot: string, root: string, version: string, slim: boolean): Promise<string[]> {
  const folder = `lib/modules/${version}`;
  await runProgram('depmod', ['-b', kernelRoot, version]);
  const all = (await readFile(join(kernelRoot, folder, 'modules.dep'), 'utf8'))
    .split('\n')
    .map((line) => line.replace(/:.*/, ''));
  const chosen = all.filter((path) =>
    (slim ? FOR_VIRTUAL_MACHINES : FOR_SERVERS).some((pattern) => pattern.test(path)),
  );

  const plan = await runProgram('modprobe', [
    '-C',
    '/dev/null',
    '-d',
    kernelRoot,
    '-S',
    version,
    '--show-depends',
    '-a',
    ...chosen.map(moduleName),
  ]);
  const files = [
    ...new Set([...plan.matchAll(/^insmod (.+?\.ko\S*)/gm)].map(([, path = '']) => relative(kernelRoot, path))),
  ];
  const indexes = (await readdir(join(kernelRoot, folder))).filter((name) =>
    /^modules\.(order|builtin(\.modinfo)?)$/.test(name),
  );
  for (const path of [...files, ...indexes.map((name) => join(folder, name))])
    await copyBetween(kernelRoot, root, path);
  await runProgram('depmod', ['-b', root, version]);
  return files.map((path) => join(root, path));
}

/** Copies the firmware that the modules name, and returns the drivers that were left with none of theirs. */
export async function copyFirmware(firmwareRoot: string, root: string, modules: readonly string[]): Promise<string[]> {
  const lacking: string[] = [];
  const wanted = new Set<string>();
  for (const description of (await runProgram('modinfo', modules)).split(/^filename:\s+/m).slice(1)) {
    // A driver names one file but may fall back on its neighbours, so whole folders are taken.
    const paths = [...description.matchAll(/^firmware:\s+(.+)$/gm)].map(([, name = '']) =>
      join('lib/firmware', name.includes('/') ? dirname(name) : name),
    );
    const found = paths.filter((path) => existsSync(join(firmwareRoot, path)));
    if (paths.length > 0 && found.length === 0) lacking.push(moduleName(description.replace(/\n.*/s, '')));
    for (const path of found) wanted.add(path);
  }
  for (const path of wanted)
    await cp(join(firmwareRoot, path), join(root, path), { recursive: true, dereference: true });
  return lacking.sort();
}
