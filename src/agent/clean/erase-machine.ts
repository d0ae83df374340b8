/** Erases all of a machine's disks that may be, at once. */
import { basename } from 'node:path';
import { Readable } from 'node:stream';
import type { Disk } from '../../model/disk.ts';
import { describeDisk } from '../../model/disk.ts';
import { survey } from '../../model/disk-choice.ts';
import { invalid, messageOf, upstream } from '../../model/problem.ts';
import { inParallel } from '../../platform/parallel.ts';
import type { AgentNode } from '../../protocols/agent/messages.ts';
import { readOnlyDisks } from '../disk-guards.ts';
import { listUnreadableDisks } from '../disks/sysfs.ts';
import { stopArrays } from '../raid/arrays.ts';
import { unseenDrives } from '../raid/hardware.ts';
import { recordedLogicalDisks } from '../raid/recorded.ts';
import { createArrays } from '../raid/software.ts';
import { readControllers } from '../raid/storcli.ts';
import type { Workshop } from '../workshop.ts';
import type { Drive } from './drives.ts';
import { groupDrives } from './drives.ts';
import type { Erased } from './erase-drive.ts';
import { eraseDrive } from './erase-drive.ts';
import type { Depth } from './methods.ts';
import { eraseOrdersOf } from './orders.ts';
import type { Targets } from './targets.ts';
import { findTargets, leftAlone } from './targets.ts';

/** The longest that a timer can run. An erase keeps its place however slow it is. */
const NEVER_MS = 2 ** 31 - 1;

function assertCleanable({ usable, spared, entangled }: Targets, readOnly: readonly Disk[]): void {
  // A controller with no driver looks just like this, and its disks would reach the next tenant unwiped.
  if (usable.length + spared.length + entangled.length + readOnly.length === 0) {
    throw invalid(
      "The agent sees no disks. Check the storage controller or, for a machine that has none, turn off the node's automated_clean.",
    );
  }
  // Erasing such a disk could lose what was to be kept, and sparing it could pass a tenant's data on.
  if (entangled.length > 0) {
    const each = entangled.map(({ disk, reason }) => `${describeDisk(disk)} cannot be erased because ${reason}.`);
    throw invalid(`${each.join(' ')} Nothing was written. Put all of an array's disks in skip_block_devices, or none.`);
  }
}

interface Failure {
  readonly disks: readonly Disk[];
  readonly reason: string;
}

/** A long error is cut short where it is stored, so several failures start with a list of them all. */
function describeFailures(failures: readonly Failure[]): string[] {
  const names = failures.flatMap(({ disks }) => disks.map(({ name }) => basename(name)));
  return [
    ...(names.length > 1 ? [`${names.length} disks failed: ${names.join(', ')}.`] : []),
    ...failures.map(({ disks, reason }) => `Could not erase ${disks.map(describeDisk).join(' and ')}: ${reason}`),
  ];
}

/** Operators expect software RAID to outlast cleaning. Its disks are erased whole, so it is built anew. */
async function rebuildArrays(shop: Workshop, node: AgentNode, before: Targets, zeros: boolean): Promise<string[]> {
  try {
    const all = recordedLogicalDisks(node, before.arrays.length > 0);
    if (all.length === 0) return [];
    return (await createArrays(shop, node.uuid, { ...before, arrays: [] }, { all, wanted: all, clear: false }, zeros))
      .result;
  } catch (error) {
    throw upstream(
      `The disks are clean, but the node's software RAID could not be built again. ${messageOf(error)} raid.delete_configuration makes the node forget it.`,
    );
  }
}

async function unreached({ system }: Workshop, depth: Depth): Promise<string[]> {
  if (depth !== 'full') return [];
  const unreadable = await listUnreadableDisks(system.path('/'));
  const hidden = await readControllers(system).then(
    (controllers = []) =>
      unseenDrives(controllers).map((drive) => `Did not reach the drive ${drive}: it is in no volume`),
    (error: unknown) => [`Could not look for drives that are in no RAID volume: ${messageOf(error)}`],
  );
  return [...unreadable.map((name) => `Did not reach ${name}: it shows no size, and may have failed`), ...hidden];
}

/** Returns a sentence for each disk. One that fails does not stop the others, and the error names every failure. */
export async function eraseMachine(shop: Workshop, node: AgentNode, depth: Depth): Promise<string[]> {
  const { system } = shop;
  const orders = eraseOrdersOf(node.driver_internal_info);
  const targets = await findTargets(shop, node);
  const readOnly = await readOnlyDisks(system);
  assertCleanable(targets, readOnly);

  const locked = survey(readOnly, targets.policy);
  const stuck = locked.usable.map(([disk]) => disk);
  const excused = orders.skipReadOnly || depth !== 'full';
  const failures: Failure[] = (excused ? [] : stuck).map((disk) => ({
    disks: [disk],
    reason: 'it is read-only, and erase_skip_read_only is off.',
  }));
  const left = [...targets.spared, ...locked.spared, ...stuck.map((disk) => ({ disk, reason: 'it is read-only' }))];

  await stopArrays(system, targets.paths);
  const drives = await groupDrives(system, targets.usable, [...targets.kept, ...readOnly]);
  const outcomes = new Map<Drive, Erased[] | string>();
  const pace = { width: Math.min(orders.concurrency ?? drives.length, drives.length), slowMs: NEVER_MS };
  await inParallel<Drive>(Readable.from(drives), pace, async (drive) => {
    outcomes.set(drive, await eraseDrive(shop, drive, orders, depth).catch(messageOf));
  });
  shop.signal.throwIfAborted();

  const erased: Erased[] = [];
  for (const drive of drives) {
    const outcome = outcomes.get(drive) ?? 'it was not tried.';
    if (typeof outcome === 'string') failures.push({ disks: drive.disks, reason: outcome });
    else erased.push(...outcome);
  }
  const reports = erased.map(({ report }) => report);
  if (failures.length > 0)
    throw upstream([...describeFailures(failures), ...reports.map((done) => `${done}.`)].join(' '));
  const zeros = erased.every((each) => each.zeros);
  return [
    ...reports,
    ...left.map(leftAlone),
    ...(await unreached(shop, depth)),
    ...(await rebuildArrays(shop, node, targets, zeros)),
  ];
}
