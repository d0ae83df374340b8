/** Installs an image's own GRUB, by running its programs inside it. */

import { appendFile, cp, mkdir, readdir, rm, symlink, writeFile } from 'node:fs/promises';
import { dirname } from 'node:path';
import { isLinuxRoot } from '../../formats/file-system.ts';
import type { Disk } from '../../model/disk.ts';
import { invalid, messageOf } from '../../model/problem.ts';
import { ifExists } from '../../platform/files.ts';
import { readIfThere } from '../../platform/reading.ts';
import type { Workshop } from '../workshop.ts';
import { mountedOn, withEsp } from './fstab.ts';
import type { Guest } from './guest.ts';
import { guestOf, hasProgram } from './guest.ts';
import type { Mount } from './mounts.ts';
import { SYSTEM_MOUNTS, TARGET, whileAllMounted, whileMounted } from './mounts.ts';
import { EFI_ARCH } from './uefi-loader.ts';
import type { Volume } from './volumes.ts';

interface GrubJob {
  readonly disk: Disk;
  readonly volumes: readonly Volume[];
  /** Without it, the root is looked for. */
  readonly root: Volume | undefined;
  /** Given on UEFI, and not on BIOS. */
  readonly esp: { readonly device: string; readonly uuid: string } | undefined;
}

const EFI_PLATFORM = EFI_ARCH === 'aa64' ? 'arm64-efi' : 'x86_64-efi';
const ESP = '/boot/efi';

const mountOf = ({ device, content }: Volume): string[] => [
  '-t',
  content?.type.replace('ext', 'ext4') ?? 'auto',
  device,
];

async function findRoot(shop: Workshop, { volumes, disk }: GrubJob): Promise<Volume> {
  const candidates = volumes.filter(({ content }) => isLinuxRoot(content)).sort((a, b) => b.length - a.length);
  for (const volume of candidates) {
    const isRoot = async (): Promise<boolean> => ['/etc', '/usr'].every(guestOf(shop).has);
    if (await whileMounted(shop, ['-o', 'ro', ...mountOf(volume)], TARGET, isRoot)) return volume;
  }
  throw invalid(
    `No partition of the image on ${disk.name} holds a root file system, so GRUB cannot be installed. A root on LVM or in a Btrfs subvolume is not supported here.`,
  );
}

/** Red Hat and SUSE call it grub2. */
function grubName(guest: Guest): string {
  const name = ['grub2', 'grub'].find((each) => hasProgram(guest, `${each}-mkconfig`));
  if (name) return name;
  throw invalid(
    "The image has no GRUB, which an archive, a partition image or a root on software RAID needs. Add GRUB's packages to it.",
  );
}

function assertPlatform(guest: Guest, platform: string): void {
  if (['/usr/lib/grub', '/usr/share/grub2'].some((folder) => guest.has(`${folder}/${platform}`))) return;
  throw invalid(`The image's GRUB lacks the modules for ${platform}, which is how this machine boots. Add them to it.`);
}

/** Without this link GRUB names the root by its device, which will be another one. udev makes none for an array. */
export async function linkByUuid({ system }: Workshop, device: string, uuid: string | undefined): Promise<void> {
  const link = system.path(`/dev/disk/by-uuid/${uuid}`);
  await mkdir(dirname(link), { recursive: true });
  await rm(link, { force: true });
  await symlink(device, link);
}

/** Debian's initramfs starts any array that it finds. Dracut's starts only those that it is told of. */
async function nameArrayToDracut(guest: Guest, { serial }: Disk): Promise<void> {
  if (!guest.has('/usr/bin/dracut')) return;
  const parameter = `rd.md.uuid=${serial}`;
  await appendFile(guest.path('/etc/default/grub'), `\nGRUB_CMDLINE_LINUX="$GRUB_CMDLINE_LINUX ${parameter}"\n`);
  if (guest.has('/usr/sbin/grubby')) await guest.run('grubby', '--update-kernel=ALL', `--args=${parameter}`);
}

async function installForUefi(guest: Guest, grub: string, bootUuid: string | undefined, prefix: string): Promise<void> {
  const vendors = (await ifExists(readdir(guest.path(`${ESP}/EFI`)))) ?? [];
  const vendor = vendors.find((name) => !/^boot$/i.test(name) && guest.has(`${ESP}/EFI/${name}/grub${EFI_ARCH}.efi`));
  // Red Hat's packages put signed loaders in place, and its grub2-install refuses to replace them.
  if (vendor && grub === 'grub2') {
    const lines = [`search --no-floppy --fs-uuid --set=dev ${bootUuid}`, `set prefix=($dev)${prefix}`];
    const script = [...lines, 'export prefix', 'configfile $prefix/grub.cfg', ''].join('\n');
    return writeFile(guest.path(`${ESP}/EFI/${vendor}/grub.cfg`), script);
  }
  assertPlatform(guest, EFI_PLATFORM);
  const flags = [`--target=${EFI_PLATFORM}`, `--efi-directory=${ESP}`, '--no-nvram'];
  await guest.run(`${grub}-install`, ...flags);
  // For firmware that forgets its entries.
  await guest.run(`${grub}-install`, ...flags, '--removable');
}

/** A partition image keeps the files of its ESP in the folder that the ESP is about to cover. */
async function copyLoaders(shop: Workshop, guest: Guest, device: string): Promise<void> {
  if (!guest.has(`${ESP}/EFI`)) return;
  const folder = `${TARGET}-esp`;
  await whileMounted(shop, ['-t', 'vfat', '-o', 'quiet', device], folder, () =>
    cp(guest.path(`${ESP}/EFI`), shop.system.path(`${folder}/EFI`), {
      recursive: true,
      force: false,
      dereference: true,
    }),
  );
}

interface Loaders {
  /** On BIOS each gets GRUB. */
  readonly disks: readonly Disk[];
  readonly esp: GrubJob['esp'];
  /** The file system that holds `/boot`, and whether it holds only that. */
  readonly boot: { readonly uuid: string | undefined; readonly separate: boolean };
}

/** Puts GRUB where the firmware looks for it. The OS must be mounted, all but its ESP. */
export async function placeLoaders(shop: Workshop, { disks, esp, boot }: Loaders): Promise<void> {
  const guest = guestOf(shop);
  const grub = grubName(guest);
  await mkdir(guest.path(`/boot/${grub}`), { recursive: true });
  if (esp) {
    await copyLoaders(shop, guest, esp.device);
    const prefix = boot.separate ? `/${grub}` : `/boot/${grub}`;
    await whileMounted(shop, ['-t', 'vfat', esp.device], TARGET + ESP, () =>
      installForUefi(guest, grub, boot.uuid, prefix),
    );
  } else {
    assertPlatform(guest, 'i386-pc');
    for (const { name } of disks) await guest.run(`${grub}-install`, '--target=i386-pc', name);
  }
}

export async function writeMenu(guest: Guest): Promise<void> {
  const grub = grubName(guest);
  await guest.run(`${grub}-mkconfig`, '-o', `/boot/${grub}/grub.cfg`);
}

async function install(shop: Workshop, { disk, esp }: GrubJob, root: Volume, boot: Volume): Promise<void> {
  const guest = guestOf(shop);
  const disks = disk.members ?? [disk];
  await placeLoaders(shop, { disks, esp, boot: { uuid: boot.content?.uuid, separate: boot !== root } });
  await linkByUuid(shop, root.device, root.content?.uuid);
  if (disk.members) await nameArrayToDracut(guest, disk);
  await writeMenu(guest);
}

export async function installGrub(shop: Workshop, job: GrubJob): Promise<string> {
  const { disk, volumes, esp } = job;
  const root = job.root ?? (await findRoot(shop, job));
  const guest = guestOf(shop);
  await whileMounted(shop, mountOf(root), TARGET, async () => {
    // An image is often cut to the size of its files, and GRUB needs a little room. Failing here is no reason not to try.
    if (root.content?.type === 'ext')
      await shop.system.run('resize2fs', [root.device]).catch((error: unknown) => shop.log(messageOf(error)));
    const fstab = String((await readIfThere(guest.path('/etc/fstab'))) ?? '');
    const boot = mountedOn(fstab, '/boot', volumes) ?? root;
    const mounts: Mount[] = [...SYSTEM_MOUNTS];
    if (boot !== root) mounts.push([mountOf(boot), `${TARGET}/boot`]);
    await whileAllMounted(shop, mounts, () => install(shop, job, root, boot));
    if (esp) await writeFile(guest.path('/etc/fstab'), withEsp(fstab, esp.uuid));
  });
  const names = (disk.members ?? [disk]).map(({ name }) => name);
  return `Installed the image's GRUB for ${esp ? 'UEFI' : 'BIOS'} on ${names.join(' and ')}`;
}
