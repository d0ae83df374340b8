/** Firmware knows nothing of software RAID, so each member of a root array needs a partition of its own to boot from. */
import { probeFileSystem } from '../../formats/file-system.ts';
import { withPartition } from '../../formats/partitions/edit.ts';
import type { Table } from '../../formats/partitions/table.ts';
import { partitionFor } from '../../formats/partitions/table.ts';
import type { Disk } from '../../model/disk.ts';
import { describeDisk } from '../../model/disk.ts';
import type { BootMode } from '../../model/node.ts';
import { conflict, invalid } from '../../model/problem.ts';
import { formatSize, MiB } from '../../model/size.ts';
import type { AgentNode } from '../../protocols/agent/messages.ts';
import { withDisk } from '../disks/disks.ts';
import { zeroEdges } from '../erase.ts';
import { findArrays, freeArrayName, mdadm, stopArrays } from '../raid/arrays.ts';
import type { Workshop } from '../workshop.ts';
import { makeEsp } from './partition-image.ts';
import { ESP_MB } from './partition-plan.ts';
import { startArrays } from './root-disk.ts';
import { deviceOf, partOf, rescan, tableOf, writeTable } from './volumes.ts';

const MIRROR_NAME = 'esp';
const SMALLEST_ESP = 300 * MiB;

/** The member's table with the partition that the firmware needs, in the gap before its first. */
export function withBootPartition(table: Table | undefined, mode: BootMode, member: Disk): Table {
  const purpose = mode === 'uefi' ? 'esp' : 'bios';
  if (table && (partitionFor(table, purpose) || (mode === 'bios' && table.kind === 'msdos'))) return table;
  const gap = Math.min(...(table?.partitions ?? []).map(({ start }) => start)) - MiB;
  const [least, most] = mode === 'uefi' ? [SMALLEST_ESP, ESP_MB * MiB] : [MiB, MiB];
  if (!table || gap < least) {
    throw invalid(
      `${describeDisk(member)} has no ${formatSize(least)} free before its RAID partition, which it needs to boot on ${mode.toUpperCase()}. Create the array again with the agent RAID interface, in this boot mode.`,
    );
  }
  const length = Math.min(most, MiB * Math.floor(gap / MiB));
  return withPartition(table, { purpose, name: mode === 'uefi' ? 'ESP' : 'BIOS boot', start: MiB, length });
}

const namesOf = (disks: readonly Disk[] = []): string[] => disks.map(({ name }) => name);

async function arrayWith(shop: Workshop, uuid: string | null | undefined): Promise<Disk | undefined> {
  return (await shop.disks.list()).find(({ members, serial }) => members && serial === uuid);
}

/** The array that mirrors the members' EFI system partitions. */
export async function espMirrorOf(shop: Workshop, { members }: Disk): Promise<Disk | undefined> {
  const mirror = (await findArrays(shop.system)).find(
    ({ name, disks }) => name === MIRROR_NAME && disks.join() === namesOf(members).sort().join(),
  );
  return mirror && arrayWith(shop, mirror.uuid);
}

/** Returns the array, whose name may have changed: a disk's table cannot be written while an array holds it. */
export async function prepareMembers(shop: Workshop, node: AgentNode, array: Disk, mode: BootMode): Promise<Disk> {
  const { disks, system } = shop;
  const members = array.members ?? [];
  const sharing = (await disks.list()).filter((other) =>
    namesOf(other.members).some((name) => namesOf(members).includes(name)),
  );
  await stopArrays(
    system,
    sharing.flatMap((other) => namesOf(other.members)),
  );

  const esps: string[] = [];
  for (const member of members) {
    const esp = await withDisk(disks, member, async (target) => {
      const before = await tableOf(target);
      const table = withBootPartition(before, mode, member);
      if (table !== before) await writeTable(target, table);
      const found = mode === 'uefi' ? partitionFor(table, 'esp') : undefined;
      if (found) await zeroEdges(target, found);
      await target.sync();
      return found;
    });
    await rescan(shop, member);
    if (esp) esps.push(deviceOf(member, esp));
  }
  await startArrays(shop, node);
  if (esps.length > 0) {
    // Metadata 1.0 lies at the end, so that the firmware sees plain FAT on each, while the OS updates all at once.
    const shape = ['--level=1', '--metadata=1.0', `--raid-devices=${esps.length}`, '--homehost=any'];
    const path = await freeArrayName(system, 100);
    await mdadm(
      system,
      '--create',
      path,
      '--run',
      '--force',
      '--assume-clean',
      `--name=${MIRROR_NAME}`,
      ...shape,
      ...esps,
    );
  }
  const restarted = await arrayWith(shop, array.serial);
  if (!restarted) throw conflict(`${describeDisk(array)} did not start again after its members were partitioned.`);
  return restarted;
}

/** Moves the ESP of the image on an array to the mirror, or makes an empty one there. Moved, it keeps its UUID. */
export async function fillEspMirror(shop: Workshop, array: Disk): Promise<void> {
  const { disks, system } = shop;
  const mirror = await espMirrorOf(shop, array);
  if (!mirror) throw conflict(`The mirrored EFI system partition beside ${describeDisk(array)} is not running.`);
  const moved = await withDisk(disks, array, async (source) => {
    const esp = partitionFor(await tableOf(source), 'esp');
    if (!esp || (await probeFileSystem(source.read, esp.start))?.type !== 'vfat') return false;
    if (esp.length > mirror.size) {
      throw invalid(
        `The image's EFI system partition has ${formatSize(esp.length)}, and the array's members have room for ${formatSize(mirror.size)}.`,
      );
    }
    await withDisk(disks, mirror, async (target) => {
      const { read } = partOf(source, esp);
      for (let at = 0; at < esp.length; at += MiB) await target.write(at, await read(at, MiB));
      await target.sync();
    });
    // Two volumes with one UUID would leave it to chance which of them the OS mounts.
    await zeroEdges(source, esp);
    await source.sync();
    return true;
  });
  if (!moved) await makeEsp(system, mirror.name);
}
