import { invalid } from '../../model/problem.ts';
import type { RaidStep, RaidWish } from '../../model/raid/in-band.ts';
import { raidWishOf } from '../../model/raid/in-band.ts';
import { isSoftware } from '../../model/raid/software.ts';
import type { AgentNode } from '../../protocols/agent/messages.ts';
import { findTargets } from '../clean/targets.ts';
import type { OfferedStep, Offers, Workshop } from '../workshop.ts';
import { configureControllers } from './hardware.ts';
import { recordedLogicalDisks } from './recorded.ts';
import type { RaidOutcome } from './software.ts';
import { createArrays, keptLogicalDisks } from './software.ts';
import { readControllers } from './storcli.ts';

async function configure(shop: Workshop, node: AgentNode, wish: RaidWish): Promise<RaidOutcome> {
  const targets = await findTargets(shop, node);
  if (wish.all.some(isSoftware)) return createArrays(shop, node.uuid, targets, wish);

  const controllers = await readControllers(shop.system);
  if (!controllers?.length && wish.wanted.length > 0) {
    const lack = controllers
      ? 'The RAID tool in the ramdisk sees no controller.'
      : 'The ramdisk has neither storcli nor perccli. Add one with `rackwake setup --add`.';
    throw invalid(`${lack} For software RAID, give each logical disk "controller": "software".`);
  }
  const { logical_disks, result } = await configureControllers(shop, controllers ?? [], targets, wish);
  const kept = keptLogicalDisks(node.uuid, recordedLogicalDisks(node, targets.keptArrays.length > 0), targets);
  const unchecked = controllers ? [] : ['Did not look for hardware RAID: the ramdisk has neither storcli nor perccli'];
  return { logical_disks: [...logical_disks, ...kept], result: [...result, ...unchecked] };
}

/** They take moments, and half a configuration is worse than either the old or the new. */
const raidStep = (name: RaidStep): OfferedStep => ({
  interface: 'raid',
  priority: 0,
  abortable: false,
  run: async (shop, node, args) => ({
    ...(await configure(shop, node, raidWishOf(name, args, node.target_raid_config))),
  }),
});

const create_configuration = raidStep('create_configuration');
const apply_configuration = raidStep('apply_configuration');
const delete_configuration = raidStep('delete_configuration');

export const RAID: Offers = {
  clean: { create_configuration, delete_configuration },
  deploy: { apply_configuration, delete_configuration },
  service: { create_configuration, apply_configuration, delete_configuration },
};
