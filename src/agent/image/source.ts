import type { Image } from '../../model/image.ts';
import { imageOf } from '../../model/image.ts';
import type { Json } from '../../model/json.ts';
import { parse } from '../../model/parse.ts';
import { imageInfo } from '../../protocols/agent/image-info.ts';

/** The image that `write_image` is told to fetch. */
export function imageFrom(image_info: Json | undefined): Image & { readonly name: string } {
  const info = parse(imageInfo, image_info, 'image_info');
  const image = imageOf({
    image_source: info.urls[0] ?? null,
    image_os_hash_algo: info.os_hash_algo ?? null,
    image_os_hash_value: info.os_hash_value ?? null,
    image_checksum: info.checksum ?? null,
    image_disk_format: info.disk_format ?? null,
    image_type: info.image_type ?? null,
  });
  return { ...image, name: info.id };
}
