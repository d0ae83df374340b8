/** What only the machine can tell, and that would harm a disk that is kept or stop the work half way. It writes to no disk. */
import { rm, truncate, writeFile } from 'node:fs/promises';
import { basename } from 'node:path';
import * as z from 'zod';
import { describeDisk } from '../../model/disk.ts';
import { parse } from '../../model/parse.ts';
import { messageOf } from '../../model/problem.ts';
import { nameOf } from '../../model/storage/layout.ts';
import type { StoragePlan } from '../../model/storage/plan.ts';
import { disksBelow, holdersOf } from '../../model/storage/plan.ts';
import type { Targets } from '../clean/targets.ts';
import { disksUnder, sectorSizeOf } from '../disks/sysfs.ts';
import type { System } from '../system.ts';
import { mkfsFor } from './file-systems.ts';
import { lvm } from './mapper.ts';

const TRIAL = '/tmp/rackwake-trial';
const DRY_RUN: Readonly<Record<string, string>> = { 'mkfs.xfs': '-N', mke2fs: '-n' };

interface Existing {
  readonly kind: 'array' | 'volume group';
  readonly name: string;
  readonly disks: readonly string[];
}

const volume = z.object({ pv_name: z.string(), vg_name: z.string(), vg_uuid: z.string() });
const report = z.object({ report: z.array(z.object({ pv: z.array(volume) })) });

async function findGroups(system: System): Promise<Existing[]> {
  const text = await lvm(system, 'pvs', '--readonly', '--reportformat=json', '--options=pv_name,vg_name,vg_uuid');
  const groups = new Map<string, Existing>();
  for (const { pv_name, vg_name, vg_uuid } of parse(report, JSON.parse(text), 'pvs').report.flatMap(({ pv }) => pv)) {
    if (!vg_name || !pv_name.startsWith('/dev/')) continue;
    const under = (await disksUnder(system.path('/'), basename(pv_name))).map((name) => `/dev/${name}`);
    groups.set(vg_uuid, {
      kind: 'volume group',
      name: vg_name,
      disks: [...(groups.get(vg_uuid)?.disks ?? []), ...under],
    });
  }
  return [...groups.values()];
}

function clashes(plan: StoragePlan, existing: readonly Existing[]): string[] {
  return existing.flatMap(({ kind, name, disks }) => {
    const [cleared = '', kept = ''] = [plan.disks, plan.kept].map((list) =>
      list.flatMap(({ disk }) => (disks.includes(disk.name) ? describeDisk(disk) : [])).join(', '),
    );
    if (cleared && kept)
      return `The ${kind} "${name}" lies on ${cleared}, which the layout clears, and on ${kept}, which it keeps. Clear all of its disks, or none.`;
    if (kept && kind === 'volume group' && plan.groups.some((group) => group.name === name))
      return `There is a volume group "${name}" on ${kept}, which is kept. Give the new one another name.`;
    return [];
  });
}

/** LVM refuses to join volumes whose sectors differ. */
async function mixedSectors(system: System, plan: StoragePlan): Promise<string[]> {
  const problems: string[] = [];
  for (const { name, members } of plan.groups) {
    const sizes = new Set<number>();
    for (const { id } of members) {
      const each = disksBelow(plan, id).map((disk) => sectorSizeOf(system.path('/'), disk));
      sizes.add(Math.max(...(await Promise.all(each))));
    }
    if (sizes.size > 1)
      problems.push(`The volume group ${name} would join disks with sectors of ${[...sizes].join(' and ')} bytes.`);
  }
  return problems;
}

/** mkfs alone knows its options, so it tries them on an empty file of the same size. */
async function badOptions(system: System, plan: StoragePlan): Promise<string[]> {
  const problems: string[] = [];
  for (const { content, size } of holdersOf(plan)) {
    if (content.kind !== 'format' || content.mkfs_options.length === 0) continue;
    const [program, ...args] = mkfsFor(content, size);
    try {
      await writeFile(system.path(TRIAL), '');
      await truncate(system.path(TRIAL), size);
      await system.run(program, [...[DRY_RUN[program] ?? []].flat(), ...args, TRIAL]);
    } catch (error) {
      problems.push(`The --mkfsoptions of ${nameOf(content)} do not work: ${messageOf(error).split('\n')[0]}`);
    } finally {
      await rm(system.path(TRIAL), { force: true });
    }
  }
  return problems;
}

export async function hazardsOf(system: System, plan: StoragePlan, targets: Targets): Promise<string[]> {
  const arrays = [...targets.arrays, ...targets.keptArrays].map((array): Existing => ({ ...array, kind: 'array' }));
  const groups = plan.kept.length > 0 ? await findGroups(system) : [];
  return [
    ...clashes(plan, [...arrays, ...groups]),
    ...(await mixedSectors(system, plan)),
    ...(await badOptions(system, plan)),
  ];
}
