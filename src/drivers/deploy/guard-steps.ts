/** What a deploy does before it touches the machine, and after it has failed. */

import { plan } from '../../conductor/step.ts';
import type { Layout } from '../../model/disk-layout.ts';
import type { Facts } from '../../model/facts.ts';
import { isArchive } from '../../model/image.ts';
import type { Node } from '../../model/node.ts';
import { invalid, Problem, problemsOf } from '../../model/problem.ts';
import type { NoArgs, Outcome, PlannedStep } from '../../model/step.ts';
import { DONE } from '../../model/step.ts';
import { readFacts, writeFacts } from '../../store/facts.ts';
import { instanceLayoutOf } from '../glance/resolved.ts';
import { judgeImage } from '../images/steps.ts';
import type { Call, DriverStep } from '../interfaces.ts';
import { POWER_OFF } from '../power/steps.ts';
import { previewStorage } from '../storage/preview.ts';
import { configDriveOf } from './config-drive.ts';

/** The agent checks the disk itself, but only after the OS has been stopped. */
function assertSameEphemeral({ ephemeral_mb }: Layout, last: Facts['layout'] = {}): void {
  if (last.ephemeral_mb === undefined || last.ephemeral_mb === ephemeral_mb) return;
  throw invalid(
    `The ephemeral partition cannot be preserved: ephemeral_gb was ${last.ephemeral_mb / 1024} at the last deploy, and is now ${ephemeral_mb / 1024}. Set it back, or remove preserve_ephemeral to start afresh.`,
  );
}

const driveProblems = (call: Call): Promise<string[]> =>
  configDriveOf(call).then(
    () => [],
    (error: unknown) => {
      if (!(error instanceof Problem) || call.signal?.aborted) throw error;
      return [error.message];
    },
  );

export const checkInstance: DriverStep<NoArgs> = {
  name: 'deploy.check',
  onCrash: 'repeat',
  async run({ node, signal, note, write }, kit): Promise<Outcome<never>> {
    const call = { kit, node, signal };
    const layout = instanceLayoutOf(node);
    const last = await readFacts(kit.store.read, node.uuid, 'layout');
    const storage = isArchive(node.instance_info) ? await previewStorage(call) : undefined;
    const problems = [
      ...(storage?.problems ?? []),
      ...(await driveProblems(call)),
      ...problemsOf(() => layout?.preserve_ephemeral && assertSameEphemeral(layout, last)),
    ];
    // The image's own step would not be reached, and its problems would cost another try.
    if (problems.length > 0)
      return { kind: 'failed', error: [...problems, ...(await judgeImage(call)).problems].join(' ') };
    const facts = storage?.order ? { storage: storage.order } : {};
    if (!layout?.preserve_ephemeral) write((tx) => writeFacts(tx, node.uuid, 'layout', facts).then(() => undefined));
    for (const message of storage?.warnings ?? []) note({ kind: 'step', severity: 'warning', message });
    // Nova sends its flavour's sizes whatever the image is, so they cannot be refused.
    const unused = layout ? [] : ['swap_mb', 'ephemeral_gb'].filter((key) => Number(node.instance_info[key]) > 0);
    if (unused.length > 0) {
      const message = `Ignoring ${unused.join(' and ')}: ${storage ? 'the layout decides the' : 'a whole-disk image brings its own'} partitions`;
      note({ kind: 'step', severity: 'warning', message });
    }
    return DONE;
  },
};

const isFlashing = ({ deploy_step }: Node): boolean =>
  deploy_step.interface === 'firmware' || deploy_step.step === 'update_firmware';

/**
 * Unless it was booting or running the agent or in a deploy step, the deploy failed its checks, and a running OS is left
 * running. So is a machine whose flash failed or timed out: the BMC may be writing still.
 */
export const haltDeploy: DriverStep<NoArgs> = {
  name: 'deploy.halt',
  onCrash: 'repeat',
  run: async ({ node }) =>
    (node.netboot || node.agent || node.deploy_step.step || node.attempt?.cutShort) && !isFlashing(node)
      ? { kind: 'done', insert: [POWER_OFF] }
      : DONE,
};

export const HALT: PlannedStep = plan(haltDeploy, {}, { title: 'Stop the machine if it was touched' });
