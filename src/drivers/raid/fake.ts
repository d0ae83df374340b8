import type * as z from 'zod';
import type { JsonObject } from '../../model/json.ts';
import type { Node } from '../../model/node.ts';
import { applicationArgs, creationArgs, wantedVolumes } from '../../model/raid/volumes.ts';
import type { LogicalDisk } from '../../model/raid.ts';
import { withVolumes } from '../../model/raid.ts';
import type { Outcome } from '../../model/step.ts';
import { timestamp } from '../../model/time.ts';
import type { Implementation } from '../interfaces.ts';
import { ALWAYS_VALID, ON_REQUEST, offered } from '../interfaces.ts';

function create(node: Node, config: JsonObject, args: z.output<typeof creationArgs>): Outcome<never> {
  const kept = args.delete_existing ? [] : ((node.raid_config.logical_disks ?? []) as LogicalDisk[]);
  const change = withVolumes(node.properties, [...kept, ...wantedVolumes(config, args)], timestamp(Date.now()));
  return { kind: 'done', change };
}

/** The node's `raid_config` stands in for the controller, which has room for anything. */
export const fakeRaid: Implementation = {
  ...ALWAYS_VALID,
  steps: {
    create_configuration: offered({
      priority: { clean: 0, service: 0 },
      onCrash: 'repeat',
      args: creationArgs,
      run: async ({ node, args }) => create(node, node.target_raid_config, args),
    }),
    apply_configuration: offered({
      priority: { deploy: 0, service: 0 },
      onCrash: 'repeat',
      args: applicationArgs,
      run: async ({ node, args }) => create(node, args.raid_config, args),
    }),
    delete_configuration: offered({
      priority: ON_REQUEST,
      onCrash: 'repeat',
      run: async () => ({ kind: 'done', change: { raid_config: {} } }),
    }),
  },
};
