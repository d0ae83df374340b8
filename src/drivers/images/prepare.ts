import type { JsonObject } from '../../model/json.ts';
import { invalid } from '../../model/problem.ts';
import type { PlannedStep } from '../../model/step.ts';
import { writeImageInfo } from '../../protocols/agent/image-info.ts';
import type { Call } from '../interfaces.ts';
import { imageRequestOf } from './request.ts';

export { imageProblems } from './request.ts';

/** What a deploy does about its image before it touches the machine. */
export const PREPARE_IMAGE: readonly PlannedStep[] = [];

/** The part of `write_image`'s `image_info` that says what to fetch. */
export async function imageInfoFor(call: Call): Promise<JsonObject> {
  const { checksum, ...image } = imageRequestOf(call);
  if (!checksum) throw invalid('instance_info.image_checksum is required.');
  return { ...writeImageInfo({ ...image, checksum }), node_uuid: call.node.uuid };
}
