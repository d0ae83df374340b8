/** Where the partitions around a partition image go. */
import { emptyTable, usableEnd, withPartition } from '../../formats/partitions/edit.ts';
import type { Geometry, Partition, Purpose, Table } from '../../formats/partitions/table.ts';
import type { Layout } from '../../model/disk-layout.ts';
import type { BootMode } from '../../model/node.ts';
import { invalid } from '../../model/problem.ts';
import { formatSize, GiB, MiB } from '../../model/size.ts';
import { withConfigDrive } from './config-drive.ts';

/** The stock agent's sizes and order, so that either agent finds the ephemeral partition where the other put it. */
export const ESP_MB = 550;
const BIOS_BOOT_MB = 1;
const MBR_REACH = 2048 * GiB;

type Role = 'ESP' | 'BIOS boot' | 'ephemeral' | 'swap' | 'root' | 'config drive';

export interface PartitionPlan {
  readonly layout: Layout;
  readonly table: Table;
  readonly parts: Readonly<Partial<Record<Role, Partition>>> & { readonly root: Partition };
}

interface Circumstances extends Geometry {
  readonly mode: BootMode;
  /** The firmware's partitions are elsewhere: on the members of the array that this is. */
  readonly isArray: boolean;
  readonly hasConfigDrive: boolean;
}

export function planPartitions(layout: Layout, given: Circumstances): PartitionPlan {
  const { mode, isArray, size, sectorSize } = given;
  const kind = layout.disk_label ?? (mode === 'uefi' || size > MBR_REACH ? 'gpt' : 'msdos');
  // The root comes last, so that it can grow, and so that a rebuild can change it without moving the ephemeral one.
  const wanted: [Role, Purpose, number][] = [
    ['ESP', 'esp', mode === 'uefi' && !isArray ? ESP_MB : 0],
    ['BIOS boot', 'bios', mode === 'bios' && kind === 'gpt' && !isArray ? BIOS_BOOT_MB : 0],
    ['ephemeral', 'linux', layout.ephemeral_mb],
    ['swap', 'swap', layout.swap_mb],
    ['root', 'linux', layout.root_mb],
  ];
  let table = emptyTable(kind, sectorSize);
  const parts: Partial<Record<Role, Partition>> = {};
  let start = MiB;
  for (const [name, purpose, mb] of wanted.filter(([, , mb]) => mb > 0)) {
    table = withPartition(table, { name, purpose, start, length: mb * MiB, active: name === 'root' });
    parts[name] = table.partitions.at(-1);
    start += mb * MiB;
  }
  if (start > usableEnd(table, given)) {
    const sizes = Object.entries(parts).map(([name, { length }]) => `${name} ${formatSize(length)}`);
    throw invalid(
      `The partitions (${sizes.join(', ')}) do not fit in the ${formatSize(usableEnd(table, given))} that the ${kind} table of this disk can use. Make them smaller, or choose a larger disk with root_device.`,
    );
  }
  if (given.hasConfigDrive) {
    table = withConfigDrive(table, given);
    parts['config drive'] = table.partitions.at(-1);
  }
  return { layout, table, parts: parts as PartitionPlan['parts'] };
}

/** Refuses unless the disk has a partition exactly where the plan has the ephemeral one. That one keeps its PARTUUID. */
export function keepingEphemeral(plan: PartitionPlan, present: Table | undefined, disk: string): PartitionPlan {
  const { ephemeral } = plan.parts;
  const old = present?.partitions.find(
    ({ start, length }) => start === ephemeral?.start && length === ephemeral.length,
  );
  if (!ephemeral || !old) {
    const describe = ({ start, length }: Partition): string => `${formatSize(length)} at ${formatSize(start)}`;
    throw invalid(
      `The ephemeral partition cannot be preserved: ${disk} has none of ${ephemeral && describe(ephemeral)}, but ${present?.partitions.map(describe).join(', ') || 'no partitions'}. Nothing was written. Keep ephemeral_gb, the disk label, the boot mode and the root disk as they were, or remove preserve_ephemeral to start afresh.`,
    );
  }
  if (present?.kind !== plan.table.kind) return plan;
  const partitions = plan.table.partitions.map((each) => (each === ephemeral ? { ...each, id: old.id } : each));
  return { ...plan, table: { ...plan.table, id: present.id, partitions } };
}
