/** Makes the plan on this machine, and ties each of its disks to a device of this boot. */
import { totalmem } from 'node:os';
import { planKickstart } from '../../formats/kickstart/storage.ts';
import type { Disk } from '../../model/disk.ts';
import { describeDisk } from '../../model/disk.ts';
import type { BootMode } from '../../model/node.ts';
import { invalid } from '../../model/problem.ts';
import { MiB } from '../../model/size.ts';
import { recognise } from '../../model/storage/disk-names.ts';
import { inspectedDisks, memoryMibIn } from '../../model/storage/inventory.ts';
import type { StorageOrder, StoragePlan } from '../../model/storage/plan.ts';
import type { Targets } from '../clean/targets.ts';

export const refusal = (problems: readonly string[]): Error => invalid(`${problems.join(' ')} Nothing was written.`);

/** Whatever the plan says, a disk is written only if the guards that cleaning has allow it in this boot. */
function bind(plan: StoragePlan, targets: Targets, inspected: boolean): StoragePlan {
  const guarded = [...targets.spared, ...targets.entangled];
  const present = [...targets.usable, ...guarded.map(({ disk }) => disk)];
  const problems: string[] = [];
  const bound = new Set<Disk>();
  const disks = plan.disks.map((planned) => {
    const seen = planned.disk;
    const disk = inspected ? recognise(seen, present) : present.find(({ name }) => name === seen.name);
    // Of twins with one serial, the one that is left may be the one that was to be kept.
    const isTwin = inspected && plan.kept.some((kept) => recognise(kept.disk, present) === disk);
    if (!disk || bound.has(disk) || isTwin) {
      problems.push(
        `The disk that was inspected as ${describeDisk(seen)} is gone, or cannot be told from another. The machine has: ${present.map(describeDisk).join('; ') || 'no disks'}. Inspect the node again.`,
      );
      return planned;
    }
    const guard = guarded.find((each) => each.disk === disk);
    if (guard) problems.push(`${describeDisk(disk)} is left alone because ${guard.reason}.`);
    bound.add(disk);
    return { ...planned, disk };
  });
  if (problems.length > 0) throw refusal(problems);

  const reasonFor = (disk: Disk): string =>
    [...guarded, ...plan.kept].find((each) => each.disk === disk || recognise(each.disk, present) === disk)?.reason ??
    'the last inspection did not see it';
  const kept = present.filter((disk) => !bound.has(disk)).map((disk) => ({ disk, reason: reasonFor(disk) }));
  return { ...plan, disks, kept };
}

/** With an inventory the plan is made for its disks, so that it is the one that the operator was shown. */
export function planHere(
  { commands, inventory }: StorageOrder,
  targets: Targets,
  boot: { readonly mode: BootMode; readonly configDrive: boolean },
): StoragePlan {
  const { plan, problems } = planKickstart(commands, {
    ...boot,
    policy: targets.policy,
    inspected: inventory !== null,
    disks: inventory ? inspectedDisks(inventory) : [...targets.usable, ...targets.kept],
    memoryMib: memoryMibIn(inventory ?? {}) ?? Math.floor(totalmem() / MiB),
  });
  if (!plan) throw refusal(problems);
  return bind(plan, targets, inventory !== null);
}
