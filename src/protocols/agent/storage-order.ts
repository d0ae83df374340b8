/** What `write_archive` is told, beside the image and the config drive. It is a step of our agent alone. */
import * as z from 'zod';
import { jsonObject } from '../../model/parse.ts';
import type { StorageOrder } from '../../model/storage/plan.ts';

export const storageOrder: z.ZodType<StorageOrder> = z.object({
  commands: z.string(),
  inventory: jsonObject.nullable(),
});
