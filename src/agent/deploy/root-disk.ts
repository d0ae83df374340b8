import { existsSync } from 'node:fs';
import type { Disk } from '../../model/disk.ts';
import { chooseRootDisk, diskPolicyOf, survey } from '../../model/disk-choice.ts';
import type { BootMode } from '../../model/node.ts';
import type { AgentNode } from '../../protocols/agent/messages.ts';
import { disksAndPolicy } from '../disk-guards.ts';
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
  return chooseRootDisk(...(await disksAndPolicy(shop, node)));
}

/** How this machine booted, and so how it will boot its disk. An agent that was handed files has no firmware. */
export function firmwareOf(system: System): BootMode | undefined {
  if (!existsSync(system.path('/sys/firmware'))) return undefined;
  return existsSync(system.path('/sys/firmware/efi')) ? 'uefi' : 'bios';
}
