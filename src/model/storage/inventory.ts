import type { Disk } from '../disk.ts';
import { amountOf, disksOf } from '../inspection/inventory.ts';
import type { JsonObject } from '../json.ts';
import { objectOf } from '../loose-json.ts';
import { MiB } from '../size.ts';

/** The whole disks that an agent saw. A BMC's inventory gives none: it lacks what tells disks apart in Linux. */
export function inspectedDisks(inventory: JsonObject): Disk[] {
  const disks = disksOf(inventory).map(({ reported: _, ...disk }) => disk);
  if (!disks.every(({ name }) => name.startsWith('/dev/'))) return [];
  return disks.filter(({ name }) => !/^\/dev\/(md|dm-|mapper\/)/.test(name));
}

export function memoryMibIn(inventory: JsonObject): number | undefined {
  const { physical_mb, total } = objectOf(inventory.memory);
  return amountOf(physical_mb) ?? (Math.floor((amountOf(total) ?? 0) / MiB) || undefined);
}
