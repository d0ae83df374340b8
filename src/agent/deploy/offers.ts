import * as z from 'zod';
import { partitionFor } from '../../formats/partitions/table.ts';
import type { Json } from '../../model/json.ts';
import { parse } from '../../model/parse.ts';
import { invalid } from '../../model/problem.ts';
import type { PartitionUuids } from '../../protocols/agent/boot-commands.ts';
import type { Disks } from '../disks/disks.ts';
import { withDisk } from '../disks/disks.ts';
import type { Command, OfferedStep, Offers } from '../workshop.ts';
import { installBootloader } from './bootloader.ts';
import { firmwareOf } from './root-disk.ts';
import { tableOf, volumesOf } from './volumes.ts';
import type { Deployed } from './write.ts';
import { deploy } from './write.ts';

/** The commands that follow `write_image` are not told the node. By machine, since one process may simulate many. */
const lastDeployed = new WeakMap<Disks, Deployed>();

const write_image: OfferedStep = {
  priority: 0,
  async run(shop, node, args): Promise<string | string[]> {
    lastDeployed.delete(shop.disks);
    const [deployed, story] = await deploy(shop, node, args);
    lastDeployed.set(shop.disks, deployed);
    return story.length === 1 ? story.join() : story;
  },
};

const getPartitionUuids: Command = {
  background: false,
  async run({ disks }): Promise<PartitionUuids> {
    const { disk, rootUuid } = lastDeployed.get(disks) ?? {};
    if (!disk) return {};
    return withDisk(disks, disk, async (target) => {
      const table = await tableOf(target);
      const esp = (await volumesOf(target, table)).find(({ number }) => number === partitionFor(table, 'esp')?.number);
      return {
        // For a whole-disk image the stock agent gives the MBR's signature.
        'root uuid': rootUuid ?? `0x${table?.kind === 'msdos' ? table.id : '00000000'}`,
        'efi system partition uuid': esp?.content?.uuid ?? null,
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
