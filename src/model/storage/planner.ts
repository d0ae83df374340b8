/** From a layout and a machine's disks to a plan, or to all the reasons why there is none. Pure. */
import type { BootMode } from '../node.ts';
import { spaceOn, spellOut, swapMib } from './autopart.ts';
import { incoherences } from './coherence.ts';
import type { Logical, Sized, StorageLayout } from './layout.ts';
import { atLine } from './layout.ts';
import { place } from './placement.ts';
import type { Verdict } from './plan.ts';
import type { DiskSituation } from './scope.ts';
import { scopeOf } from './scope.ts';
import { sizeArray, sizeDisks, sizeGroup } from './sizing.ts';

export interface Machine extends DiskSituation {
  readonly mode: BootMode;
  readonly memoryMib: number | undefined;
  readonly configDrive: boolean;
}

export function planStorage(written: StorageLayout, machine: Machine): Verdict {
  const { mode, memoryMib, configDrive } = machine;
  const scope = scopeOf(written, machine);
  const { cleared, kept, first } = scope;
  const problems = [...incoherences(written), ...scope.problems];
  // Sizes worked out from a layout that makes no sense would only add noise.
  if (!first || problems.length > 0) return { plan: null, problems, warnings: scope.warnings };

  function leastOf(sized: Sized): number {
    if (typeof sized.size === 'number') return sized.size;
    if (!memoryMib)
      problems.push(atLine(sized, "The size of swap depends on the machine's memory, which is unknown. Inspect it."));
    return Math.max(1, swapMib(sized.size, memoryMib ?? 0, spaceOn(cleared)));
  }
  const [layout, meant] = spellOut(written, cleared, first);
  const allowed = new Map([...scope.allowed, ...meant]);
  const placement = place(layout, { cleared, first, allowed, mode, configDrive, leastOf });
  problems.push(...placement.problems);

  const disks = sizeDisks(cleared, layout.table, placement, problems);
  const partitions = disks.flatMap((disk) => disk.partitions);
  const arrays = placement.raids.map((raid) => sizeArray(raid, partitions, problems));
  const groups = layout.groups.map((group) => {
    const own = layout.logicals.filter((logical) => logical.group === group.name);
    const sized = own.map((logical): [Logical, number] => [logical, leastOf(logical)]);
    return sizeGroup(group, sized, [...partitions, ...arrays], problems);
  });
  return {
    plan: problems.length > 0 ? null : { boot_mode: mode, disks, kept, arrays, groups, loader: layout.loader },
    problems: [...new Set(problems)],
    warnings: [...scope.warnings, ...placement.warnings],
  };
}
