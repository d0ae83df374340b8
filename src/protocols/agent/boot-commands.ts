import * as z from 'zod';

/** The result of `standby.get_partition_uuids`. Only our agent says whether the root is on software RAID. */
export const partitionUuids = z.object({
  'root uuid': z.string().nullish(),
  'efi system partition uuid': z.string().nullish(),
  'PReP Boot partition uuid': z.string().nullish(),
  'software raid': z.boolean().optional(),
});
export type PartitionUuids = z.output<typeof partitionUuids>;
