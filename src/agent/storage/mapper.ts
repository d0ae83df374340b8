/** LVM and the device mapper, in a ramdisk that starts neither by itself. */
import { rm, rmdir } from 'node:fs/promises';
import { TARGET } from '../deploy/mounts.ts';
import { attribute, disksUnder, namesIn } from '../disks/sysfs.ts';
import type { System } from '../system.ts';

/** The ramdisk's udev has no rules for these devices, so the tools must make their nodes and not wait for it. */
export const NO_UDEV = 'DM_DISABLE_UDEV=1';

const SETTINGS = 'backup { backup = 0 archive = 0 } activation { monitoring = 0 } devices { hints = "none" }';

export const lvm = (system: System, command: string, ...args: string[]): Promise<string> =>
  system.run('env', [NO_UDEV, 'lvm', command, '--config', SETTINGS, ...args]);

/** The mapper joins the two names with a hyphen, and doubles those that they have. */
export const volumeDevice = (group: string, volume: string): string =>
  `/dev/mapper/${[group, volume].map((name) => name.replaceAll('-', '--')).join('-')}`;

/** Lets go of what a deploy holds on these disks, or left held when it was cut short. It destroys nothing. */
export async function releaseVolumes(system: System, disks: readonly string[]): Promise<void> {
  if ((await attribute(system.path('/proc/mounts')))?.includes(` ${TARGET} `))
    await system.run('umount', ['--recursive', TARGET]);

  const devices = (await namesIn(system.path('/sys/block'))).filter((name) => /^dm-\d+$/.test(name));
  for (const device of devices) {
    const under = await disksUnder(system.path('/'), device);
    const name = await attribute(system.path(`/sys/block/${device}/dm/name`));
    if (!name || !under.every((disk) => disks.includes(`/dev/${disk}`))) continue;
    await system.run('env', [NO_UDEV, 'dmsetup', 'remove', '--retry', name]);
    // vgcreate refuses a name that is taken in /dev.
    const [group, volume] = name.match(/(?:--|[^-])+/g)?.map((part) => part.replaceAll('--', '-')) ?? [];
    if (!volume) continue;
    await rm(system.path(`/dev/${group}/${volume}`), { force: true });
    await rmdir(system.path(`/dev/${group}`)).catch(() => {});
  }
}
