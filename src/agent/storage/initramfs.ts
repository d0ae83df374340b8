/** Has an unpacked OS build the initramfs of each of its kernels again, now that it knows its storage. */
import type { StoragePlan } from '../../model/storage/plan.ts';
import type { Guest } from '../deploy/guest.ts';
import { hasProgram } from '../deploy/guest.ts';
import type { Made } from './file-systems.ts';
import { editIn, namesInside } from './guest-files.ts';
import { mkinitcpioHooks } from './os-files.ts';

/** Programs, in the order of preference: a Debian with dracut installed beside its own tool boots by its own. */
export const GENERATORS = ['update-initramfs', 'dracut', 'mkinitcpio'] as const;
type Generator = (typeof GENERATORS)[number];

export const generatorOf = (guest: Guest): Generator | undefined => GENERATORS.find((name) => hasProgram(guest, name));

/** The versions that can boot. Arch names a kernel's file after its package. */
export async function kernelsOf(guest: Guest): Promise<string[]> {
  const versions = await namesInside(guest, '/lib/modules');
  return versions.filter((each) => guest.has(`/boot/vmlinuz-${each}`) || guest.has(`/lib/modules/${each}/pkgbase`));
}

export async function rebuildInitramfs(
  guest: Guest,
  generator: Generator,
  { arrays, groups }: StoragePlan,
  made: readonly Made[],
): Promise<void> {
  const needed = (raid: string, volumes: string): string[] => [
    ...(arrays.length > 0 ? [raid] : []),
    ...(groups.length > 0 ? [volumes] : []),
  ];
  const kernels = await kernelsOf(guest);

  if (generator === 'update-initramfs') {
    // Each boot would wait for the swap of the machine that made the image.
    const swap = made.find(({ type }) => type === 'swap');
    await editIn(guest, '/etc/initramfs-tools/conf.d/resume', () => `RESUME=${swap ? `UUID=${swap.uuid}` : 'none'}\n`);
    for (const version of kernels) await guest.run(generator, '-c', '-k', version);
  } else if (generator === 'dracut') {
    const isDebian = guest.has('/etc/debian_version');
    // What is loaded and mounted now is the ramdisk's, and says little of what the OS's kernel will need.
    const flags = [
      '--force',
      '--no-hostonly',
      '--mdadmconf',
      ...needed('mdraid', 'lvm').flatMap((name) => ['--add', name]),
    ];
    for (const version of kernels) {
      const names = [`initrd.img-${version}`, `initrd-${version}`, `initramfs-${version}.img`];
      const name = names.find((each) => guest.has(`/boot/${each}`)) ?? names.at(isDebian ? 0 : -1);
      await guest.run(generator, ...flags, `/boot/${name}`, version);
    }
  } else {
    // A drop-in is read after the main file, and may set the hooks anew.
    const dropIns = await namesInside(guest, '/etc/mkinitcpio.conf.d');
    const path = dropIns.length > 0 ? '/etc/mkinitcpio.conf.d/zz-storage.conf' : '/etc/mkinitcpio.conf';
    await editIn(guest, path, (old) => `${old}\n${mkinitcpioHooks(needed('mdadm_udev', 'lvm2'))}`);
    await guest.run(generator, '--allpresets');
  }
}
