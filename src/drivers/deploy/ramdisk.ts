/** The `ramdisk` deploy interface. Nothing is written: the boot interface supplies the instance at every start. */

import { sourceAt } from '../../artifacts/sources.ts';
import { plan } from '../../conductor/step.ts';
import { invalid, messageOf } from '../../model/problem.ts';
import type { NoArgs, Outcome, PlannedStep } from '../../model/step.ts';
import { DONE } from '../../model/step.ts';
import type { Agenda } from '../../model/task.ts';
import { nameOf } from '../../model/task.ts';
import { disklessOf } from '../boot/diskless.ts';
import type { Family } from '../family.ts';
import { fileProblems, isGlanceBootFile } from '../glance/resolved.ts';
import type { Call, DeployInterface, DriverStep, Work } from '../interfaces.ts';
import { lacks } from '../interfaces.ts';
import { EJECT } from '../media/steps.ts';
import { POWER_OFF } from '../power/steps.ts';
import { planTask } from '../tasks.ts';
import { HALT } from './guard-steps.ts';
import { upkeepWithAgent } from './with-agent.ts';

/** The priority of Ironic's own step, around which operators place theirs. */
const BOOT_INSTANCE = 100;

/** No agent reports back from such an instance, so a wrong URL would leave an active node that runs nothing. */
const checkSources: DriverStep<NoArgs> = {
  name: 'ramdisk.check',
  onCrash: 'repeat',
  async run({ node, signal, note }, kit): Promise<Outcome<never>> {
    const source = disklessOf({ ...node, ...kit.vault.reveal(node) }, kit.settings);
    const urls = 'iso' in source ? [source.iso] : [source.kernel, source.ramdisk];
    const looked = kit.settings.agent.image_precheck ? urls.filter((url) => !isGlanceBootFile(url)) : [];
    const results = await Promise.allSettled(looked.map((url) => sourceAt(url, signal)));
    signal.throwIfAborted();
    const errors = results.flatMap((result) => (result.status === 'rejected' ? [messageOf(result.reason)] : []));
    if (node.instance_info.configdrive)
      note({ kind: 'step', severity: 'warning', message: 'An instance that runs from memory gets no config drive' });
    return errors.length > 0 ? { kind: 'failed', error: errors.join(' ') } : DONE;
  },
};

function deploy({ kit, node }: Call, { tasks }: Agenda): Work {
  const wanted = tasks.filter(({ priority }) => priority > 0);
  const inBand = wanted.filter((task) => task.inBand).map(nameOf);
  if (inBand.length > 0) throw invalid(`A ramdisk deploy starts no agent, so it cannot run ${inBand.join(', ')}.`);
  const side = (before: boolean): PlannedStep[] =>
    wanted.filter(({ priority }) => priority > BOOT_INSTANCE === before).map(planTask);
  const check = plan(checkSources, {}, { title: 'Check what is to be booted' });
  return { steps: [check, ...side(true), ...kit.interfacesOf(node).boot.toDisk, ...side(false)], cleanup: [HALT] };
}

const ramdisk: DeployInterface = {
  usesAgent: true,
  diskless: true,
  validate(call): string[] {
    const { kit, node } = call;
    return [
      ...fileProblems(call, () => disklessOf(node, kit.settings)),
      ...(kit.interfacesOf(node).boot.diskless?.validate(call) ?? [lacks(node, 'booting a ramdisk')]),
    ];
  },
  work: (call, agenda) => (agenda.kind === 'deploy' ? deploy : upkeepWithAgent)(call, agenda),
  tearDown: ({ node }) => [POWER_OFF, ...(node.instance_media ? [EJECT] : [])],
};

export const RAMDISK: Family = {
  anyHardware: { deploy: ['ramdisk'] },
  implementations: { deploy: { ramdisk } },
  steps: [checkSources],
};
