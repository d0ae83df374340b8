/** What the agent's RAID steps are asked for. The conductor checks this before a reboot, and the agent once more. */
import * as z from 'zod';
import type { JsonObject } from '../json.ts';
import { printable } from '../json.ts';
import { parse } from '../parse.ts';
import { invalid } from '../problem.ts';
import type { LogicalDisk } from '../raid.ts';
import { raidConfig } from '../raid.ts';
import { countObjection, describeLogicalDisk } from './planner.ts';
import { isSoftware, softwareObjection } from './software.ts';
import { applicationArgs, creationArgs, wantedVolumes } from './volumes.ts';

export const MEGARAID_LEVELS: readonly string[] = ['0', '1', '5', '6', '1+0', '5+0', '6+0'];

export const RAID_STEPS = ['create_configuration', 'apply_configuration', 'delete_configuration'] as const;
export type RaidStep = (typeof RAID_STEPS)[number];

export interface RaidWish {
  /** The whole configuration. */
  readonly all: readonly LogicalDisk[];
  /** Those of `all` that this step is to create. */
  readonly wanted: readonly LogicalDisk[];
  /** Delete what is there first. */
  readonly clear: boolean;
}

function objection(disk: LogicalDisk): string | undefined {
  if (disk.size_gb === 0) return 'has no size.';
  const longest = isSoftware(disk) ? 28 : 15;
  // The name becomes a word on a command line, and then a file's.
  if (disk.volume_name !== undefined && (!/^\w[\w.-]*$/.test(disk.volume_name) || disk.volume_name.length > longest))
    return `needs a volume_name of at most ${longest} letters, digits, dots, dashes and underscores.`;
  if (isSoftware(disk)) return softwareObjection(disk);
  if (!MEGARAID_LEVELS.includes(disk.raid_level))
    return `needs a level that the agent cannot build. Use one of: ${MEGARAID_LEVELS.join(', ')}.`;
  if (disk.physical_disks?.some((entry) => typeof entry !== 'string'))
    return 'has hints for physical_disks, which need "controller": "software".';
  return countObjection(disk);
}

/** Throws all that is wrong with a configuration on any machine. */
export function checkedLogicalDisks(config: JsonObject, subject: string): LogicalDisk[] {
  const disks = parse(raidConfig, config, subject).logical_disks;
  const problems = disks.flatMap((disk, index) => {
    const twice = disk.volume_name && disks.findIndex(({ volume_name }) => volume_name === disk.volume_name) < index;
    const reason = twice ? 'has the volume_name of an earlier one.' : objection(disk);
    return reason ? [`${describeLogicalDisk({ ...disk, index })} ${reason}`] : [];
  });
  if (disks.some(isSoftware) && !disks.every(isSoftware))
    problems.push('Either every logical disk has "controller": "software", or none.');
  if (problems.length > 0) throw invalid(printable(problems.join(' ')));
  return disks;
}

export function raidWishOf(step: RaidStep, given: JsonObject, target: JsonObject): RaidWish {
  const subject = `raid.${step}: args`;
  if (step === 'delete_configuration') {
    parse(z.strictObject({}), given, subject);
    return { all: [], wanted: [], clear: true };
  }
  const args =
    step === 'apply_configuration'
      ? parse(applicationArgs, given, subject)
      : { ...parse(creationArgs, given, subject), raid_config: target };
  const roles = wantedVolumes(args.raid_config, args).map(({ is_root_volume = false }) => is_root_volume);
  const all = checkedLogicalDisks(args.raid_config, 'raid_config');
  const wanted = all.filter(({ is_root_volume = false }) => roles.includes(is_root_volume));
  return { all, wanted, clear: args.delete_existing };
}
