/** What the conductor tells an agent about its node and its work. */
import type { Image } from '../../model/image.ts';
import type { Json, JsonObject } from '../../model/json.ts';
import type { Node } from '../../model/node.ts';
import type { Port } from '../../model/port.ts';

/** It goes to whoever claims to be the machine, so it has nothing of the instance but its choice of disk. */
export function nodeForAgent(node: Node): JsonObject {
  const { uuid, properties } = node;
  const { root_device } = node.instance_info;
  const instance_info: JsonObject = root_device === undefined ? {} : { root_device };
  return { uuid, properties, instance_info, driver_internal_info: { is_whole_disk_image: true } };
}

export const portsForAgent = (ports: readonly Port[]): Json =>
  ports.map(({ uuid, address, pxe_enabled }) => ({ uuid, address, pxe_enabled }));

export function imageInfoFor(node: Node, { url, checksum }: Image): JsonObject {
  return {
    id: new URL(url).pathname.split('/').at(-1) || 'image',
    urls: [url],
    node_uuid: node.uuid,
    os_hash_algo: checksum.algorithm,
    os_hash_value: checksum.digest,
    disk_format: 'raw',
    container_format: 'bare',
    image_type: 'whole-disk',
    stream_raw_images: true,
  };
}
