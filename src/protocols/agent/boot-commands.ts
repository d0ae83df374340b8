import * as z from 'zod';

/** The result of `standby.get_partition_uuids`. The last two keys are our agent's alone. */
export const partitionUuids = z.object({
  'root uuid': z.string().nullish(),
  'efi system partition uuid': z.string().nullish(),
  'PReP Boot partition uuid': z.string().nullish(),
  'software raid': z.boolean().optional(),
  /** It has rebooted since it wrote the image, and can find the disk again if it is asked with the `node`. */
  'wants node': z.boolean().optional(),
});
export type PartitionUuids = z.output<typeof partitionUuids>;
