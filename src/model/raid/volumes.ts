import * as z from 'zod';
import type { JsonObject } from '../json.ts';
import { flag, parse } from '../parse.ts';
import { invalid } from '../problem.ts';
import type { LogicalDisk } from '../raid.ts';
import { raidConfig } from '../raid.ts';

/** The arguments of `raid.create_configuration`. */
export const creationArgs = z.strictObject({
  create_root_volume: flag.default(true),
  create_nonroot_volumes: flag.default(true),
  delete_existing: flag.default(false),
});

/** The arguments of `raid.apply_configuration`. */
export const applicationArgs = creationArgs.extend({ raid_config: raidConfig, delete_existing: flag.default(true) });

/** The volumes of a configuration that a step is to create. */
export function wantedVolumes(config: JsonObject, args: z.output<typeof creationArgs>): LogicalDisk[] {
  if (Object.keys(config).length === 0) throw invalid('The node has no target_raid_config. Set one first.');
  const wanted = parse(raidConfig, config, 'target_raid_config').logical_disks.filter((disk) =>
    disk.is_root_volume ? args.create_root_volume : args.create_nonroot_volumes,
  );
  if (wanted.length === 0) throw invalid('create_root_volume and create_nonroot_volumes leave no volume to create.');
  return wanted;
}
