/** What `write_archive` is told, beside the image and the config drive. It is a step of our agent alone. */
import * as z from 'zod';
import { jsonObject } from '../../model/parse.ts';

export type StorageOrder = {
  /** A kickstart's storage commands. As text, so that an older agent refuses an option that it does not know. */
  readonly commands: string;
  /** The `disks` and `memory` of the inventory that the layout was checked against. Its names for disks are the layout's. */
  readonly inventory: z.infer<typeof jsonObject> | null;
};

export const storageOrder: z.ZodType<StorageOrder> = z.object({
  commands: z.string(),
  inventory: jsonObject.nullable(),
});
