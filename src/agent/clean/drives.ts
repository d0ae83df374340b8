/** A drive is what one erase command can reach: a disk, or the namespaces of one NVMe device. */
import { realpath } from 'node:fs/promises';
import { basename, join } from 'node:path';
import type { Disk } from '../../model/disk.ts';
import { messageOf } from '../../model/problem.ts';
import { attribute } from '../disks/sysfs.ts';
import { hasBlockDevices } from '../raid/arrays.ts';
import type { System } from '../system.ts';
import type { Workshop } from '../workshop.ts';
import { ataSecurity, removePassword, speaksAta } from './ata.ts';
import type { Abilities } from './methods.ts';
import { nvmeAbilities, settleSanitize } from './nvme.ts';

export interface Drive {
  readonly disks: readonly [Disk, ...Disk[]];
  /** Its other namespaces, which must stay as they are. */
  readonly keptSiblings: readonly string[];
}

/** Over a fabric, one controller serves other machines' namespaces too. */
const isLocalNvme = ({ tran }: Disk): boolean => tran === 'nvme';

/** These claim to rotate, whatever is behind them. */
const isVirtual = ({ tran, model }: Disk): boolean => tran === 'virtio' || model === 'QEMU HARDDISK';

const inSysfs = (system: System, disk: Disk): string => join(system.path('/sys/block'), basename(disk.name));

export async function groupDrives(system: System, disks: readonly Disk[], kept: readonly Disk[]): Promise<Drive[]> {
  const parents = new Map<Disk, string>();
  for (const disk of [...disks, ...kept]) {
    const parent = isLocalNvme(disk) && (await realpath(join(inSysfs(system, disk), 'device')).catch(() => false));
    parents.set(disk, typeof parent === 'string' ? parent : disk.name);
  }
  const together = (a: Disk, b: Disk): boolean => parents.get(a) === parents.get(b);
  // A drive with two ports shows as two controllers, with one serial number.
  const related = (a: Disk, b: Disk): boolean =>
    together(a, b) || (isLocalNvme(a) && b.tran?.startsWith('nvme') === true && a.serial === b.serial);
  return disks
    .filter((disk) => disks.find((other) => together(disk, other)) === disk)
    .map((first) => ({
      disks: [first, ...disks.filter((other) => other !== first && together(first, other))],
      keptSiblings: kept.filter((other) => related(first, other)).map(({ name }) => name),
    }));
}

async function discardOf(system: System, disk: Disk): Promise<Abilities['discard']> {
  const has = async (limit: string): Promise<boolean> => Number(await attribute(inSysfs(system, disk), limit)) > 0;
  // A shingled hard disk takes discards too, and leaves the data on its platters.
  if (disk.rotational && !isVirtual(disk)) return undefined;
  if (!(await has('queue/discard_max_bytes'))) return undefined;
  return (await has('queue/write_zeroes_max_bytes')) ? 'zeroes' : 'advice';
}

/** Finds out what a drive can do, and brings it out of whatever state an interrupted erase has left it in. */
export async function prepareDrive(
  shop: Workshop,
  { disks: [disk], keptSiblings }: Drive,
  remark: (text: string) => void,
): Promise<Abilities> {
  const { system } = shop;
  // An ordinary file can always be emptied.
  if (!hasBlockDevices(system)) return { discard: 'zeroes', keptSiblings };
  const unknown = (error: unknown): undefined => {
    remark(`it does not say whether it has a secure erase: ${messageOf(error)}`);
  };

  const nvme = isLocalNvme(disk) ? await nvmeAbilities(system, disk).catch(unknown) : undefined;
  if (nvme?.sanitizeBlock || nvme?.sanitizeCrypto) {
    await settleSanitize(shop, disk).catch((error: unknown) => {
      shop.signal.throwIfAborted();
      remark(`the state of an earlier sanitize is unknown: ${messageOf(error)}`);
    });
  }

  let ata = speaksAta(disk) ? await ataSecurity(system, disk).catch(unknown) : undefined;
  // One that is frozen and open has a password that the machine's firmware gives it at every start.
  if (ata?.locked || (ata?.enabled && !ata.frozen)) {
    ata = await removePassword(system, disk, ata);
    remark('removed the ATA password that an interrupted erase had left');
  }
  return { nvme, ata, discard: await discardOf(system, disk), keptSiblings };
}
