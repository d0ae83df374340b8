/** What the conductor tells an agent about its node and its work. */
import type { Image } from '../../model/image.ts';
import type { Json, JsonObject } from '../../model/json.ts';
import type { Node } from '../../model/node.ts';
import type { Port } from '../../model/port.ts';
import type { AgentStep, StepKind } from '../../protocols/agent/messages.ts';

/** Secrets stay masked: this goes to whoever claims to be the machine. */
export function nodeForAgent(node: Node): JsonObject {
  const { uuid, properties, instance_info } = node;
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

/** Agents offer `write_image` at priority 0, and leave it to the conductor to place. */
const WRITE_IMAGE: AgentStep = {
  step: 'write_image',
  interface: 'deploy',
  priority: 80,
  reboot_requested: false,
  args: {},
};

/** The steps to run, in order, out of those that an agent offers. Of two with one name the higher priority wins. */
export function chooseAgentSteps(kind: StepKind, offered: readonly AgentStep[]): AgentStep[] {
  const wanted = [...offered, ...(kind === 'deploy' ? [WRITE_IMAGE] : [])]
    .filter(({ priority }) => priority > 0)
    .sort((a, b) => b.priority - a.priority);
  return wanted.filter((step, at) => wanted.findIndex((other) => other.step === step.step) === at);
}
