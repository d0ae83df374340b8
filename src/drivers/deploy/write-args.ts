import type { JsonObject } from '../../model/json.ts';
import { imageInfoFor } from '../images/prepare.ts';
import type { Call } from '../interfaces.ts';

/** The arguments of `write_image`. They may hold secrets, so they are made when it starts and never stored. */
export async function writeImageArgs(call: Call): Promise<JsonObject> {
  return { image_info: { ...(await imageInfoFor(call)), image_type: 'whole-disk' }, configdrive: null };
}
