/** Makes an unpacked OS at home on its storage, and able to boot from it. */
import { mkdir, rm } from 'node:fs/promises';
import { invalid, messageOf } from '../../model/problem.ts';
import { ESP_MOUNT } from '../../model/storage/layout.ts';
import type { StoragePlan } from '../../model/storage/plan.ts';
import { linkByUuid, placeLoaders, writeMenu } from '../deploy/grub.ts';
import type { Guest } from '../deploy/guest.ts';
import { guestOf, hasProgram } from '../deploy/guest.ts';
import { SYSTEM_FOLDERS, SYSTEM_MOUNTS, whileAllMounted } from '../deploy/mounts.ts';
import type { Workshop } from '../workshop.ts';
import type { Built } from './build.ts';
import type { Made } from './file-systems.ts';
import { editIn, namesInside, readIn } from './guest-files.ts';
import { GENERATORS, generatorOf, kernelsOf, rebuildInitramfs } from './initramfs.ts';
import { bootEntryFor, dracutParams, fstabFor, grubDefaults, mdadmConfFor, unpinned } from './os-files.ts';

const DEFAULTS = '/etc/default/grub';
const ENTRIES = '/boot/loader/entries';

async function assertComplete(guest: Guest, { arrays, groups, loader }: StoragePlan): Promise<void> {
  if (!['/etc', '/usr'].every(guest.has)) {
    const top = (await namesInside(guest, '/')).slice(0, 8).join(', ');
    throw invalid(
      `The archive must have a root's etc and usr at its top, and has: ${top}. Pack it with \`tar -C ROOT .\`.`,
    );
  }
  const lacking = [
    arrays.length > 0 && !hasProgram(guest, 'mdadm') && 'mdadm',
    groups.length > 0 && !hasProgram(guest, 'lvm') && 'lvm2',
    loader.install && (await kernelsOf(guest)).length === 0 && 'a kernel',
    loader.install && !generatorOf(guest) && `one of ${GENERATORS.join(', ')}`,
    loader.install && !['grub-mkconfig', 'grub2-mkconfig'].some((name) => hasProgram(guest, name)) && 'GRUB',
  ].filter(Boolean);
  if (lacking.length > 0)
    throw invalid(`To boot from this layout the image lacks: ${lacking.join('; ')}. Add them to it.`);
}

async function describeStorage(guest: Guest, built: Built, made: readonly Made[]): Promise<void> {
  for (const { mount } of made) if (mount) await mkdir(guest.path(mount), { recursive: true });
  await editIn(guest, '/etc/fstab', (old) => fstabFor(made, old));
  const isDebian = ['/etc/mdadm', '/etc/debian_version'].some(guest.has);
  if (built.plan.arrays.length > 0)
    await editIn(guest, isDebian ? '/etc/mdadm/mdadm.conf' : '/etc/mdadm.conf', (old) => mdadmConfFor(built, old));
  // It lists the only devices that LVM may look at, which are those of the machine that made the image.
  await rm(guest.path('/etc/lvm/devices/system.devices'), { force: true });
}

/** GRUB's defaults are a script, and only a shell can tell what they come to. */
const OWN_PARAMS =
  'for f in /etc/default/grub /etc/default/grub.d/*.cfg; do [ -f "$f" ] && . "$f" >&2; done; echo "$GRUB_CMDLINE_LINUX"';

async function setParams(
  guest: Guest,
  { loader }: StoragePlan,
  params: readonly string[],
  root: Made,
  boot: Made,
): Promise<void> {
  const own = await guest.run('sh', '-c', OWN_PARAMS);
  // Debian's GRUB reads that folder after the file.
  const dropIns = (await namesInside(guest, `${DEFAULTS}.d`)).filter((name) => name.endsWith('.cfg'));
  for (const each of [DEFAULTS, ...dropIns.map((name) => `${DEFAULTS}.d/${name}`)]) await editIn(guest, each, unpinned);
  const path = guest.has(`${DEFAULTS}.d`) ? `${DEFAULTS}.d/zz-storage.cfg` : DEFAULTS;
  await editIn(guest, path, (old) => `${old}\n${grubDefaults(own, params, loader.timeout)}`);

  const entryFor = (old: string): string =>
    bootEntryFor(old, `UUID=${root.uuid}`, params, boot === root ? '/boot' : '/');
  for (const name of await namesInside(guest, ENTRIES))
    if (name.endsWith('.conf')) await editIn(guest, `${ENTRIES}/${name}`, entryFor);
  // The entries of kernels that are installed later take their options from here.
  if (guest.has('/etc/kernel/cmdline'))
    await editIn(guest, '/etc/kernel/cmdline', (old) => entryFor(`options ${old}`).replace('options ', ''));
}

async function makeBootable(shop: Workshop, built: Built, made: readonly Made[]): Promise<string[]> {
  const { plan } = built;
  const guest = guestOf(shop);
  const on = (folder: string): Made | undefined => made.find(({ mount }) => mount === folder);
  const [root, generator] = [on('/'), generatorOf(guest)];
  if (!root || !generator) return [];
  for (const { device, uuid } of made) await linkByUuid(shop, device, uuid);
  shop.log(`Running the image's ${generator}`);
  await rebuildInitramfs(guest, generator, plan, made);
  const rebuilt = `Rebuilt the initramfs with the image's ${generator}`;
  if (!plan.loader.install) return [rebuilt];

  shop.log("Installing the image's GRUB");
  const boot = on('/boot') ?? root;
  const disks = plan.disks.filter(({ boots }) => boots).map(({ disk }) => disk);
  const params = [...(generator === 'dracut' ? dracutParams(built, made) : []), ...plan.loader.append];
  await setParams(guest, plan, params, root, boot);
  const esp = plan.boot_mode === 'uefi' ? on(ESP_MOUNT) : undefined;
  await placeLoaders(shop, { disks, esp, boot: { uuid: boot.uuid, separate: boot !== root } });
  await writeMenu(guest);
  const names = disks.map(({ name }) => name).join(' and ');
  return [rebuilt, `Installed the image's GRUB for ${plan.boot_mode.toUpperCase()} on ${names}`];
}

/** It comes last, since all that was written from the ramdisk has no label. */
async function relabel(guest: Guest, made: readonly Made[]): Promise<string[]> {
  const config = await readIn(guest, '/etc/selinux/config');
  if (!/^\s*SELINUX="?(enforcing|permissive)/im.test(config)) return [];
  const policy = /^\s*SELINUXTYPE="?([\w-]+)/m.exec(config)?.[1] ?? 'targeted';
  const contexts = `/etc/selinux/${policy}/contexts/files/file_contexts`;
  // Debian's tools bring the setting along, with no policy.
  if (!guest.has(contexts)) return [];
  const mounts = made.flatMap(({ mount, type }) => (mount && type !== 'vfat' ? mount : []));
  try {
    await guest.run('setfiles', '-F', ...SYSTEM_FOLDERS.flatMap((folder) => ['-e', folder]), contexts, ...mounts);
    return [`Labelled the files for SELinux's ${policy} policy`];
  } catch (error) {
    await editIn(guest, '/.autorelabel', () => '');
    return [`The OS will label its files for SELinux at its first boot, and restart: ${messageOf(error)}`];
  }
}

/** The OS must be mounted. Returns what it did. */
export async function settleIn(shop: Workshop, built: Built, made: readonly Made[]): Promise<string[]> {
  const guest = guestOf(shop);
  await assertComplete(guest, built.plan);
  await describeStorage(guest, built, made);
  return whileAllMounted(shop, SYSTEM_MOUNTS, async () => [
    ...(await makeBootable(shop, built, made)),
    ...(await relabel(guest, made)),
  ]);
}
