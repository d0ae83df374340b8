/** What an image says of itself, and where a file is. Images in Glance have been turned into URLs by now. */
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
    throw invalid(
      `${field} names an image in Glance, which has not been looked up. Set up [glance] in the settings, or give the file's URL.`,
    );
  return parse(imageUrl, text?.replace(/^file:\/\/(?!\/|localhost\/)/i, 'file:///') ?? reference, field);
}
