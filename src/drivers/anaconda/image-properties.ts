/** The seam for an image service: what an image says of itself, and what an image's id stands for. */
import { imageUrl } from '../../model/image.ts';
import type { Json, JsonObject } from '../../model/json.ts';
import { jsonObject, parse } from '../../model/parse.ts';
import { invalid } from '../../model/problem.ts';
import { parseUuid } from '../../model/uuid.ts';

/** Where Ironic keeps a copy of a Glance image's properties. An operator may write them there by hand. */
export const imagePropertiesOf = (instanceInfo: JsonObject): JsonObject =>
  parse(jsonObject, instanceInfo.image_properties ?? {}, 'instance_info.image_properties');

/** The URL of what a field refers to. `file://a/b` is taken for `/a/b`, since we fetch files from no other host. */
export function locate(reference: Json, field: string): string {
  const text = typeof reference === 'string' ? reference.trim() : undefined;
  if (text && (/^glance:/i.test(text) || parseUuid(text)))
    throw invalid(`${field} names an image in Glance, which this release cannot reach. Give the file's URL.`);
  return parse(imageUrl, text?.replace(/^file:\/\/(?!\/|localhost\/)/i, 'file:///') ?? reference, field);
}
