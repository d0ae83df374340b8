import * as z from 'zod';

/** What `write_image` is told about the image. */
export const imageInfo = z.object({
  id: z.string(),
  urls: z.array(z.string()).min(1),
  os_hash_algo: z.string().nullish(),
  os_hash_value: z.string().nullish(),
  checksum: z.string().nullish(),
  disk_format: z.string().nullish(),
  image_type: z.string().nullish(),
});
