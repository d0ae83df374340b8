/** Hints that are valid, and yet on this machine would put a disk at risk that their author meant to keep. */
import type { Disk } from '../model/disk.ts';
import { describeDisk, foreignReason } from '../model/disk.ts';
import type { DiskPolicy } from '../model/disk-choice.ts';
import { diskPolicyOf, survey } from '../model/disk-choice.ts';
import { invalid } from '../model/problem.ts';
import type { AgentNode } from '../protocols/agent/messages.ts';
import type { Disks } from './disks/disks.ts';

function identify(disk: Disk): string {
  const names = (['serial', 'wwn', 'wwn_with_extension', 'by_path'] as const).flatMap((key) =>
    disk[key] ? [`${key} ${disk[key]}`] : [],
  );
  return `${disk.name} (${names.join(', ') || 'no identity'})`;
}

function assertPolicyFits(disks: readonly Disk[], policy: DiskPolicy): void {
  // A slip, or another tool's spelling of a serial or WWN, would leave the disk that was meant with no protection.
  const astray = policy.protect.findIndex((hints) => hints.namesDisk && !disks.some((disk) => hints.matches(disk)));
  if (astray >= 0) {
    throw invalid(
      `Entry ${astray + 1} of skip_block_devices matches no disk, so it protects none. Nothing was written. Correct or remove it. The machine has: ${disks.map(identify).join('; ') || 'no disks'}.`,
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
export async function disksAndPolicy(disks: Disks, node: AgentNode): Promise<[Disk[], DiskPolicy]> {
  const present = await disks.list();
  const policy = diskPolicyOf(node);
  assertPolicyFits(present, policy);
  return [present, policy];
}
