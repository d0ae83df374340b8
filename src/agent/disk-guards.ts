/** Hints that are valid, and yet on this machine would put a disk at risk that their author meant to keep. */
import type { Disk } from '../model/disk.ts';
import { describeDisk, foreignReason, identifyDisk } from '../model/disk.ts';
import type { DiskPolicy } from '../model/disk-choice.ts';
import { diskPolicyOf, survey } from '../model/disk-choice.ts';
import { isObject } from '../model/json.ts';
import { invalid } from '../model/problem.ts';
import type { AgentNode } from '../protocols/agent/messages.ts';
import { listReadOnlyDisks } from './disks/sysfs.ts';
import { hasBlockDevices } from './raid/arrays.ts';
import type { System } from './system.ts';
import type { Workshop } from './workshop.ts';

export const readOnlyDisks = async (system: System): Promise<Disk[]> =>
  hasBlockDevices(system) ? listReadOnlyDisks(system.path('/')) : [];

/** A stopped array has no name, and a started one takes the first that is free. */
function assertNoArrayNames({ properties: { skip_block_devices: entries } }: AgentNode): void {
  const at = [entries].flat().findIndex((entry) => isObject(entry) && /\bmd[\d/]/.test(String(entry.name)));
  if (at < 0) return;
  throw invalid(
    `Entry ${at + 1} of skip_block_devices names an array by its device, which changes from boot to boot. Nothing was written. Give the serial or WWN of each of its disks.`,
  );
}

function assertPolicyFits(disks: readonly Disk[], readOnly: readonly Disk[], policy: DiskPolicy): void {
  const all = [...disks, ...readOnly];
  // A slip, or another tool's spelling of a serial or WWN, would leave the disk that was meant with no protection.
  const astray = policy.protect.findIndex((hints) => hints.pointsAtDisk && !all.some((disk) => hints.matches(disk)));
  if (astray >= 0) {
    throw invalid(
      `Entry ${astray + 1} of skip_block_devices matches no disk, so it protects none. Nothing was written. Correct or remove it. The machine has: ${all.map(identifyDisk).join('; ') || 'no disks'}.`,
    );
  }
  // The LUNs of one array often share their short WWN or their serial, and a hint on that names them all.
  const named = survey(disks, policy).usable.filter(
    (paths) => paths.every(({ array }) => !array) && paths.some(foreignReason),
  );
  if (named.length > 1) {
    throw invalid(
      `root_device matches several SAN or BMC disks: ${named.map(([disk]) => describeDisk(disk)).join(', ')}. Nothing was written. Name one by wwn_with_extension: ${named.map(([disk]) => disk.wwn_with_extension ?? 'none').join(', ')}.`,
    );
  }
}

/** Where every step that writes to a disk starts. */
export async function disksAndPolicy({ disks, system }: Workshop, node: AgentNode): Promise<[Disk[], DiskPolicy]> {
  assertNoArrayNames(node);
  const present = await disks.list();
  const policy = diskPolicyOf(node);
  assertPolicyFits(present, await readOnlyDisks(system), policy);
  return [present, policy];
}
