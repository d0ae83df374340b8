import { existsSync } from 'node:fs';
import type { Disk } from '../../model/disk.ts';
import { describeDisk } from '../../model/disk.ts';
import { chooseRootDisk, diskPolicyOf, survey } from '../../model/disk-choice.ts';
import { findLastRoot, readLastRoot, stillApplies } from '../../model/last-root.ts';
import type { BootMode } from '../../model/node.ts';
import { conflict } from '../../model/problem.ts';
import type { AgentNode } from '../../protocols/agent/messages.ts';
import { disksAndPolicy } from '../disk-guards.ts';
import { withDisk } from '../disks/disks.ts';
import { isBlank } from '../erase.ts';
import { assembleArrays, hasBlockDevices } from '../raid/arrays.ts';
import type { System } from '../system.ts';
import type { Workshop } from '../workshop.ts';

/** Starts the machine's software RAID arrays, but none on a disk that must be left alone. */
export async function startArrays({ disks, system }: Workshop, node: AgentNode): Promise<void> {
  if (!hasBlockDevices(system)) return;
  const { spared } = survey(await disks.list(), diskPolicyOf(node));
  await assembleArrays(
    system,
    spared.map(({ disk }) => disk),
  );
}

export async function findRootDisk(shop: Workshop, node: AgentNode): Promise<Disk> {
  await startArrays(shop, node);
  const [disks, policy] = await disksAndPolicy(shop, node);
  const last = readLastRoot(node.driver_internal_info.root_disk);
  if (!last || !stillApplies(last, policy)) return chooseRootDisk(disks, policy);
  const again = findLastRoot(disks, policy, last);
  if (again) return again;

  // A replacement is blank, and so is a new array.
  const other = chooseRootDisk(disks, policy);
  if (policy.root?.namesOne || (await withDisk(shop.disks, other, isBlank))) return other;
  throw conflict(
    `The last deploy wrote ${describeDisk(last)}, which is gone or no longer usable, and ${describeDisk(other)} holds data. Nothing was written. Name a disk by serial or WWN in root_device.`,
  );
}

/** How this machine booted, and so how it will boot its disk. An agent that was handed files has no firmware. */
export function firmwareOf(system: System): BootMode | undefined {
  if (!existsSync(system.path('/sys/firmware'))) return undefined;
  return existsSync(system.path('/sys/firmware/efi')) ? 'uefi' : 'bios';
}
