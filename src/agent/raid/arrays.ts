/** Finding, starting and stopping a machine's software RAID arrays. */
import { existsSync } from 'node:fs';
import { basename } from 'node:path';
import type { Disk } from '../../model/disk.ts';
import { invalid, messageOf } from '../../model/problem.ts';
import { LAYOUT_ARRAY } from '../../model/storage/plan.ts';
import { disksUnder, listDisks, namesIn } from '../disks/sysfs.ts';
import { releaseVolumes } from '../storage/mapper.ts';
import type { System } from '../system.ts';

/** An array as the superblocks on its members describe it, whether it is running or not. */
export interface RecordedArray {
  readonly uuid: string;
  /** Without the host that made it. */
  readonly name: string;
  /** As mdadm writes it: `raid1`, `raid10`, ... */
  readonly level: string | undefined;
  /** Linux's own kind, rather than a firmware's such as Intel's. */
  readonly native: boolean;
  /** The partitions or disks that it is made of. */
  readonly devices: readonly string[];
  /** The whole disks under those. */
  readonly disks: readonly string[];
}

/** An agent that was handed files has no kernel devices, and so no arrays. */
export const hasBlockDevices = (system: System): boolean => existsSync(system.path('/sys/block'));

/** The ramdisk's udev has no rules for arrays, so mdadm must not wait for it to make their nodes. */
export const mdadm = (system: System, ...args: string[]): Promise<string> =>
  system.run('env', ['MDADM_NO_UDEV=1', 'mdadm', ...args]);

/** Reads `mdadm --examine --scan --verbose`. Whoever made an array chose its name, so that is read last. */
export function parseScan(text: string): Omit<RecordedArray, 'disks'>[] {
  return text
    .split(/^ARRAY\s/m)
    .slice(1)
    .flatMap((entry) => {
      const uuid = / UUID=((?:[0-9a-f]{8}:){3}[0-9a-f]{8})/.exec(entry)?.[1];
      const devices = /\sdevices=(\/dev\/\S+)\s*$/.exec(entry)?.[1]?.split(',');
      const name = / name="?(?:[^:\n]*:)?([^"\n]*)/.exec(entry)?.[1]?.trim();
      // A volume inside a firmware's container has no devices of its own. The container lists them.
      if (!uuid || !devices) return [];
      return [
        {
          uuid,
          name: name || uuid,
          level: /level=(\S+)/.exec(entry)?.[1],
          native: !/metadata=(imsm|ddf)/.test(entry),
          devices,
        },
      ];
    });
}

/** Writes nothing, and starts nothing. */
export async function findArrays(system: System): Promise<RecordedArray[]> {
  if (!hasBlockDevices(system)) return [];
  const under = (device: string): Promise<string[]> => disksUnder(system.path('/'), basename(device));
  return Promise.all(
    parseScan(await mdadm(system, '--examine', '--scan', '--verbose')).map(async (array) => {
      const names = (await Promise.all(array.devices.map(under))).flat();
      return { ...array, disks: [...new Set(names)].sort().map((name) => `/dev/${name}`) };
    }),
  );
}

/** The kernel's arrays, with those that are only half assembled, and the whole disks that each holds. */
async function heldDisks(system: System): Promise<Map<string, string[]>> {
  const held = new Map<string, string[]>();
  for (const name of await namesIn(system.path('/sys/block'))) {
    const disks = /^md\d+$/.test(name) ? await disksUnder(system.path('/'), name) : [name];
    if (!disks.includes(name))
      held.set(
        `/dev/${name}`,
        disks.map((disk) => `/dev/${disk}`),
      );
  }
  return held;
}

export async function freeArrayName(system: System, preferred = 0): Promise<string> {
  const taken = await heldDisks(system);
  let number = preferred;
  while (taken.has(`/dev/md${number}`)) number++;
  return `/dev/md${number}`;
}

/**
 * Starts the arrays that are not running, so that `listDisks` shows them. Pass the disks that a survey has spared:
 * starting an array writes to its members, so one that has any of those stays stopped.
 */
export async function assembleArrays(system: System, spared: readonly Disk[] = []): Promise<void> {
  // Those of a storage layout are the last instance's, and no place for the next one's image.
  const recorded = (await findArrays(system)).filter(({ uuid }) => !uuid.startsWith(LAYOUT_ARRAY));
  if (recorded.length === 0) return;
  const running = (await listDisks(system.path('/'))).map(({ serial }) => serial);
  // A disk that a survey spared only for being in one running array may well be in a second.
  const untouchable = spared.filter(({ array }) => !array).map(({ name }) => name);
  const wanted = recorded.filter(
    ({ native, uuid, disks }) => native && !running.includes(uuid) && !disks.some((disk) => untouchable.includes(disk)),
  );
  await system.run('modprobe', ['md_mod']);
  for (const { uuid, name, devices } of wanted.sort((a, b) => a.devices.join().localeCompare(b.devices.join()))) {
    const path = await freeArrayName(system, Number(/^(?:md)?(\d{1,2})$/.exec(name)?.[1] ?? 0));
    await mdadm(system, '--assemble', path, '--run', `--uuid=${uuid}`, ...devices).catch(async (error: unknown) => {
      await mdadm(system, '--stop', path).catch(() => {});
      // Going on would offer its members as blank disks.
      throw invalid(
        `The software RAID array "${name}" on ${devices.join(', ')} does not start: ${messageOf(error)} Repair it, protect its disks in skip_block_devices, or clean the machine.`,
      );
    });
  }
}

/** Stops every array that lies wholly on these disks, and every logical volume. */
export async function stopArrays(system: System, disks: readonly string[]): Promise<void> {
  await releaseVolumes(system, disks);
  const doomed = async (): Promise<string[]> =>
    [...(await heldDisks(system))].filter(([, under]) => under.every((disk) => disks.includes(disk))).map(([md]) => md);
  // An array under another cannot stop until that has, and udev opens each for a moment now and then.
  for (let round = 1, left = await doomed(); left.length > 0; round++, left = await doomed()) {
    await system.run('udevadm', ['settle']);
    for (const path of left) {
      await mdadm(system, '--stop', path).catch((error: unknown) => {
        if (round >= 5) throw error;
      });
    }
    if (round > 5) throw invalid(`The software RAID array ${left.join(', ')} does not stop.`);
  }
}
