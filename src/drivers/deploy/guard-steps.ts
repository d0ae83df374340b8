/** What a deploy does before it touches the machine, and after it has failed. */
import { layoutOf } from '../../model/disk-layout.ts';
import type { NoArgs, Outcome } from '../../model/step.ts';
import { DONE } from '../../model/step.ts';
import type { DriverStep } from '../interfaces.ts';
import { POWER_OFF } from '../power/steps.ts';
import { configDriveOf } from './config-drive.ts';

export const checkInstance: DriverStep<NoArgs> = {
  name: 'deploy.check',
  onCrash: 'repeat',
  async run({ node, signal, note }, kit): Promise<Outcome<never>> {
    await configDriveOf({ kit, node, signal });
    // Nova sends its flavour's sizes whatever the image is, so they cannot be refused.
    const unused = layoutOf(node)
      ? []
      : ['swap_mb', 'ephemeral_gb'].filter((key) => Number(node.instance_info[key]) > 0);
    if (unused.length > 0) {
      const message = `Ignoring ${unused.join(' and ')}: a whole-disk image brings its own partitions`;
      note({ kind: 'step', severity: 'warning', message });
    }
    return DONE;
  },
};

/** A rebuild that fails its checks has not touched the machine, and leaves its OS running. */
export const haltDeploy: DriverStep<NoArgs> = {
  name: 'deploy.halt',
  onCrash: 'repeat',
  run: async ({ node }) => (node.netboot ? { kind: 'done', insert: [POWER_OFF] } : DONE),
};
