import { imageOf } from '../../model/image.ts';
import type { JsonObject } from '../../model/json.ts';
import { problemsOf } from '../../model/problem.ts';
import type { PlannedStep } from '../../model/step.ts';
import type { Call } from '../interfaces.ts';

/** What can be seen to be wrong with the node's image without asking its server. */
export const imageProblems = ({ kit, node }: Call): string[] =>
  problemsOf(() => imageOf(kit.vault.reveal(node).instance_info));

/** What a deploy does about its image before it touches the machine. */
export const PREPARE_IMAGE: readonly PlannedStep[] = [];

/** The part of `write_image`'s `image_info` that says what to fetch. */
export async function imageInfoFor({ kit, node }: Call): Promise<JsonObject> {
  const { url, checksum } = imageOf(kit.vault.reveal(node).instance_info);
  return {
    id: new URL(url).pathname.split('/').at(-1) || 'image',
    urls: [url],
    node_uuid: node.uuid,
    os_hash_algo: checksum.algorithm,
    os_hash_value: checksum.digest,
    disk_format: 'raw',
    container_format: 'bare',
    stream_raw_images: true,
  };
}
