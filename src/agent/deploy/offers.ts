import * as z from 'zod';
import { isLinuxRoot, probeFileSystem } from '../../formats/file-system.ts';
import { partitionFor } from '../../formats/partitions/table.ts';
import { diskPolicyOf } from '../../model/disk-choice.ts';
import type { Json, JsonObject } from '../../model/json.ts';
import { asLastRoot } from '../../model/last-root.ts';
import { parse } from '../../model/parse.ts';
import { invalid } from '../../model/problem.ts';
import type { PartitionUuids } from '../../protocols/agent/boot-commands.ts';
import type { AgentNode } from '../../protocols/agent/messages.ts';
import { agentNode } from '../../protocols/agent/messages.ts';
import type { Disks } from '../disks/disks.ts';
import { withDisk } from '../disks/disks.ts';
import type { Command, OfferedStep, Offers, Workshop } from '../workshop.ts';
import { installBootloader } from './bootloader.ts';
import { findRootDisk, firmwareOf } from './root-disk.ts';
import { readVolumes, tableOf } from './volumes.ts';
import type { Deployed } from './write.ts';
import { deploy } from './write.ts';

/** The commands that follow `write_image` are not told the node. By machine, since one process may simulate many. */
const lastDeployed = new WeakMap<Disks, Deployed>();

const write_image: OfferedStep = {
  priority: 0,
  async run(shop, node, args): Promise<JsonObject> {
    lastDeployed.delete(shop.disks);
    const [deployed, story] = await deploy(shop, node, args);
    lastDeployed.set(shop.disks, deployed);
    return { result: story, root_disk: asLastRoot(deployed.disk, diskPolicyOf(node)) };
  },
};

const uuidParams = z.object({ node: agentNode.optional(), partition_image: z.boolean().optional() });

/** What an earlier boot wrote. Of the Linux file systems around a partition image, the root is the last. */
async function rediscover(shop: Workshop, node: AgentNode, isPartitionImage: boolean): Promise<Deployed> {
  const disk = await findRootDisk(shop, node);
  const volumes = isPartitionImage ? await readVolumes(shop, disk) : [];
  return { disk, rootUuid: volumes.findLast(({ content }) => isLinuxRoot(content))?.content?.uuid };
}

const getPartitionUuids: Command = {
  background: false,
  async run(shop, params): Promise<PartitionUuids> {
    const { node, partition_image = false } = parse(uuidParams, params, 'params');
    if (node) lastDeployed.set(shop.disks, await rediscover(shop, node, partition_image));
    const { disk, rootUuid } = lastDeployed.get(shop.disks) ?? {};
    if (!disk) return { 'wants node': true };
    return withDisk(shop.disks, disk, async (target) => {
      const table = await tableOf(target);
      const esp = partitionFor(table, 'esp');
      return {
        // For a whole-disk image the stock agent gives the MBR's signature.
        'root uuid': rootUuid ?? `0x${table?.kind === 'msdos' ? table.id : '00000000'}`,
        'efi system partition uuid': (esp && (await probeFileSystem(target.read, esp.start)))?.uuid ?? null,
        'software raid': disk.members !== undefined,
      };
    });
  },
};

/** The boot mode and the ESP are sent too, but the agent can see both for itself. */
const bootloaderParams = z.object({ root_uuid: z.string().nullish() });

const install: Command = {
  background: true,
  async run(shop, params): Promise<Json> {
    const { root_uuid } = parse(bootloaderParams, params, 'params');
    const deployed = lastDeployed.get(shop.disks);
    if (!deployed && firmwareOf(shop.system)) {
      throw invalid(
        'The agent has written no image since it booted. Give steps that reboot a priority above 80 or below 60.',
      );
    }
    const result = deployed ? await installBootloader(shop, deployed.disk, root_uuid ?? undefined) : [];
    for (const line of result) shop.log(line);
    return { result };
  },
};

export const DEPLOYING: Offers = {
  deploy: { write_image },
  commands: { 'standby.get_partition_uuids': getPartitionUuids, 'image.install_bootloader': install },
};
