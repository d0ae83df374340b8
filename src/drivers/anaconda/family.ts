/** The `anaconda` deploy interface: a Red Hat system's own installer does the work. Cleaning still boots the agent. */

import { plan } from '../../conductor/step.ts';
import { diskPolicyOf } from '../../model/disk-choice.ts';
import { invalid, problemsOf } from '../../model/problem.ts';
import type { PlannedStep } from '../../model/step.ts';
import type { Agenda } from '../../model/task.ts';
import { nameOf } from '../../model/task.ts';
import { configDriveProblems } from '../deploy/config-drive.ts';
import { haltDeploy } from '../deploy/guard-steps.ts';
import { upkeepWithAgent } from '../deploy/with-agent.ts';
import type { Family } from '../family.ts';
import { fileProblems } from '../glance/resolved.ts';
import { fetchingOf } from '../images/request.ts';
import type { Call, DeployInterface, Work } from '../interfaces.ts';
import { POWER_OFF } from '../power/steps.ts';
import { planTask } from '../tasks.ts';
import { installOrderOf } from './order.ts';
import { awaitInstaller, awaitShutdown, prepareInstaller } from './steps.ts';

/** Those of `write_image` and of booting the instance, so that one deploy template suits `direct` too. */
const INSTALL = 80;
const BOOT_INSTANCE = 20;

const VIEW = { interface: 'deploy', step: 'deploy', priority: INSTALL };

function deploy({ kit, node }: Call, { tasks }: Agenda): Work {
  const inBand = tasks.filter(({ inBand, priority }) => inBand && priority > 0).map(nameOf);
  if (inBand.length > 0) throw invalid(`An Anaconda deploy starts no agent, so it cannot run ${inBand.join(', ')}.`);
  const between = (high: number, low: number): PlannedStep[] =>
    tasks.filter(({ priority }) => priority <= high && priority > low).map(planTask);
  const { toInstaller, toDisk } = kit.interfacesOf(node).boot;
  const shutdown = plan(awaitShutdown, {}, { title: 'Let the installer finish', view: VIEW });
  return {
    steps: [
      plan(prepareInstaller, {}, { title: 'Check the installer and the kickstart' }),
      ...between(Number.POSITIVE_INFINITY, INSTALL - 1),
      ...toInstaller,
      plan(awaitInstaller, {}, { title: 'Install with Anaconda', view: VIEW }),
      // With fake power nobody could see the machine go off.
      ...(node.power_interface === 'fake' ? [] : [shutdown]),
      ...between(INSTALL - 1, BOOT_INSTANCE),
      ...toDisk,
      ...between(BOOT_INSTANCE, 0),
    ],
    cleanup: [plan(haltDeploy, {}, { title: 'Stop the machine if it was touched' })],
  };
}

const anaconda: DeployInterface = {
  usesAgent: true,
  validate: (call) => [
    ...fileProblems(call, () => installOrderOf(call.kit.vault.reveal(call.node).instance_info)),
    ...problemsOf(() => fetchingOf(call, 'file:///')),
    ...problemsOf(() => diskPolicyOf(call.node)),
    ...configDriveProblems(call),
  ],
  work: (call, agenda) => (agenda.kind === 'deploy' ? deploy : upkeepWithAgent)(call, agenda),
  tearDown: () => [POWER_OFF],
};

export const ANACONDA: Family = {
  anyHardware: { deploy: ['anaconda', 'kickstart'] },
  implementations: { deploy: { anaconda, kickstart: anaconda } },
  steps: [prepareInstaller, awaitInstaller, awaitShutdown],
};
