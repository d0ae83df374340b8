import * as z from 'zod';
import type { JsonObject } from './json.ts';
import { jsonObject } from './parse.ts';
import type { Timestamp } from './time.ts';

const logicalDiskFields = {
  raid_level: z
    .enum(['JBOD', '0', '1', '2', '5', '6', '1+0', '5+0', '6+0'])
    .describe('JBOD, 0, 1, 2, 5, 6, 1+0, 5+0 or 6+0. Required.'),
  size_gb: z
    .union([z.int().min(0), z.literal('MAX')], 'must be a whole number of GiB, or "MAX"')
    .describe('The size in GiB, or MAX for all the space that is left. Required.'),
  volume_name: z.string().optional().describe('A name for the volume. Optional.'),
  is_root_volume: z.boolean().optional().describe('Whether the OS goes here. At most one may say so. Optional.'),
  share_physical_disks: z.boolean().optional().describe('Whether other volumes may use its disks. Optional.'),
  disk_type: z.enum(['hdd', 'ssd']).optional().describe('Use only hdd, or only ssd. Optional.'),
  interface_type: z.enum(['sata', 'scsi', 'sas']).optional().describe('Use only sata, scsi or sas disks. Optional.'),
  number_of_physical_disks: z
    .int()
    .min(1)
    .optional()
    .describe('How many disks to use. Optional; by default the fewest that the level needs.'),
  controller: z.string().optional().describe('The controller to use, or "software". Optional.'),
  physical_disks: z
    .union([z.array(z.string()), z.array(jsonObject).min(2)], 'must be disk names, or at least two sets of hints')
    .optional()
    .describe('The disks to use, by name or by hints. It needs controller. Optional.'),
};

const logicalDisk = z
  .strictObject(logicalDiskFields)
  .refine((disk) => !disk.physical_disks || disk.controller !== undefined, 'needs controller with physical_disks');

/** Ironic's levels, and three that only a hardware profile can ask for. */
export type RaidLevel = z.output<typeof logicalDisk>['raid_level'] | '1E' | '00' | 'concat';

export type LogicalDisk = Omit<z.output<typeof logicalDisk>, 'raid_level'> & { raid_level: RaidLevel };

export const raidConfig = z.strictObject({
  logical_disks: z
    .array(logicalDisk)
    .min(1)
    .refine((disks) => disks.filter((disk) => disk.is_root_volume).length <= 1, 'has more than one root volume'),
});

export const LOGICAL_DISK_PROPERTIES: Readonly<Record<string, string | undefined>> = Object.fromEntries(
  Object.entries(logicalDiskFields).map(([name, schema]) => [name, schema.description]),
);

/** What a node shows once it has these volumes. The root volume's size becomes its `local_gb`. */
export function withVolumes(
  properties: JsonObject,
  disks: readonly LogicalDisk[],
  now: Timestamp,
): { raid_config: JsonObject; properties: JsonObject } {
  const size = disks.find((disk) => disk.is_root_volume)?.size_gb;
  return {
    raid_config: { logical_disks: [...disks], last_updated: now },
    properties: typeof size === 'number' ? { ...properties, local_gb: size } : properties,
  };
}

export interface Drive {
  /** Unique on its controller. */
  readonly id: string;
  readonly bytes: number;
  readonly type: 'hdd' | 'ssd' | null;
  /** In lower case: `sata`, `sas`, `nvme`, ... */
  readonly protocol: string | null;
  readonly model: string | null;
  readonly vendor: string | null;
  readonly serial: string | null;
  /** As Linux shows it, with any extension. */
  readonly wwn: string | null;
  /** Why no new volume may use it, such as "it has failed". */
  readonly unfit: string | null;
}

export interface Volume {
  readonly id: string;
  readonly name: string | null;
  /** A `RaidLevel`, or the BMC's word for another. `null` if it is no RAID volume, such as an NVMe namespace. */
  readonly level: string | null;
  readonly bytes: number;
  readonly drives: readonly string[];
  readonly wwn: string | null;
}

/** A storage controller as it is now. */
export interface Controller {
  readonly id: string;
  /** What else `controller` may call it. */
  readonly aliases: readonly string[];
  /** `null` if it does not say. */
  readonly levels: readonly string[] | null;
  readonly drives: readonly Drive[];
  readonly volumes: readonly Volume[];
}

export type PlannedVolume = {
  /** Its place in the list of logical disks. */
  readonly index: number;
  readonly controller: string;
  readonly level: RaidLevel;
  readonly drives: string[];
  /** `null` for all that is left on the drives. */
  readonly bytes: number | null;
  readonly name: string | null;
  /** Left to the controller unless given. */
  readonly stripeBytes?: number;
  readonly encrypted?: boolean;
};
