/** What each request to change a node's provision state sets in motion. */

import type { Order } from '../conductor/conductor.ts';
import { plan } from '../conductor/step.ts';
import { logSteps } from '../drivers/agent/logs.ts';
import { planConsole } from '../drivers/console/steps.ts';
import { lookUpSteps } from '../drivers/glance/look-up.ts';
import type { Work } from '../drivers/interfaces.ts';
import { serialCheck } from '../drivers/management/serials.ts';
import { beforeDeploy } from '../hardware/occasions.ts';
import { diskPolicyOf } from '../model/disk-choice.ts';
import type { Json, JsonObject } from '../model/json.ts';
import type { Node } from '../model/node.ts';
import { labelOf } from '../model/node.ts';
import { conflict, invalid, problemsOf } from '../model/problem.ts';
import type { RequestedStep } from '../model/recipes.ts';
import type { Workflow } from '../model/run.ts';
import type { Agenda } from '../model/task.ts';
import { assertDistinct, automaticAgenda, listedAgenda, templateSteps } from './agenda.ts';
import { inspectionOrder } from './inspection/order.ts';
import { withNetwork } from './network.ts';
import { assertUnprotected } from './nodes.ts';
import { awaitTurn, inTurn } from './queue.ts';
import type { Job } from './services.ts';
import { forgetInstance, verifyAccess } from './steps.ts';
import { assertValid } from './validation.ts';

/** What a request may say besides its verb. */
export interface Wishes {
  readonly steps?: readonly RequestedStep[] | undefined;
  readonly disableRamdisk?: boolean | undefined;
  readonly configdrive?: Json | undefined;
  readonly rescuePassword?: string | undefined;
}

function assertNotInMaintenance(node: Node, action: string): void {
  if (!node.maintenance) return;
  const reason = node.maintenance_reason ? ` (${node.maintenance_reason})` : '';
  throw invalid(
    `Cannot ${action} node ${labelOf(node)}: it is in maintenance mode${reason}. Take it out of maintenance first.`,
  );
}

function upkeep(job: Job, agenda: Agenda): Work {
  const { kit, node } = job;
  const { deploy } = kit.interfacesOf(node);
  if (deploy.usesAgent && !agenda.disableRamdisk) {
    const disks = problemsOf(() => diskPolicyOf({ ...node, instance_info: {} }));
    assertValid(kit, node, agenda.kind, ['power', 'management', 'boot'], disks);
  }
  const work = deploy.work(job, agenda);
  return agenda.kind === 'clean' ? inTurn(kit.settings, 'clean', work) : work;
}

async function automatedCleaning(job: Job): Promise<Workflow> {
  const { kit, node } = job;
  const wanted = node.automated_clean ?? kit.settings.conductor.automated_clean;
  const work = wanted ? upkeep(job, await automaticAgenda(job, 'clean')) : { steps: [] };
  return { finish: node.retired ? 'manage' : 'done', ...work };
}

async function listedSteps(
  job: Job,
  kind: 'clean' | 'service',
  { steps = [], disableRamdisk = false }: Wishes,
): Promise<Work> {
  assertNotInMaintenance(job.node, kind);
  assertValid(job.kit, job.node, kind, ['power', 'network']);
  return upkeep(job, await listedAgenda(job, kind, steps, disableRamdisk));
}

/** The change that sets keys of `instance_info`, or removes those that are `undefined`. */
function withInstanceInfo({ kit: { vault }, node }: Job, keys: Record<string, Json | undefined>): Partial<Node> {
  const info = vault.reveal(node);
  const kept = Object.entries({ ...info.instance_info, ...keys }).filter(([, value]) => value !== undefined);
  return vault.conceal({ ...info, instance_info: Object.fromEntries(kept) as JsonObject });
}

async function deploy(job: Job, { steps = [], configdrive }: Wishes): Promise<Order> {
  const { tx, kit, node } = job;
  assertNotInMaintenance(node, 'deploy');
  const change = { ...(configdrive ? withInstanceInfo(job, { configdrive }) : {}), unreachable_since: null };
  assertValid(kit, configdrive ? { ...node, ...change } : node, 'deploy', [
    'power',
    'management',
    'boot',
    'deploy',
    'network',
    'storage',
  ]);
  assertDistinct(steps, 'The deploy_steps');
  const { deploy } = kit.interfacesOf(node);
  const agenda = await automaticAgenda(job, 'deploy', [...steps, ...(await templateSteps(tx, job))]);
  const planned = await beforeDeploy(tx, job, deploy.work(job, agenda));
  const work = { ...planned, steps: [...lookUpSteps(job, job.actor), ...planned.steps] };
  return { change, workflow: { finish: 'done', ...inTurn(kit.settings, 'deploy', work) } };
}

const verification: Workflow = {
  steps: [plan(verifyAccess, {}, { title: 'Verify access to the BMC' })],
  finish: 'done',
};

type Maker = (job: Job, wishes: Wishes) => Order | Promise<Order>;

const MAKERS = {
  manage: ({ node }): Order => (node.provision_state === 'enroll' ? { workflow: verification } : {}),

  async provide(job): Promise<Order> {
    const { kit, node } = job;
    if (!kit.settings.conductor.allow_provisioning_in_maintenance) assertNotInMaintenance(node, 'provide');
    if (node.retired) throw conflict(`Node ${labelOf(node)} is retired, so it cannot be made available.`);
    return { workflow: await automatedCleaning(job) };
  },

  inspect: inspectionOrder,

  clean: async (job, wishes): Promise<Order> => ({
    heading: 'manageable',
    workflow: { finish: 'manage', ...(await listedSteps(job, 'clean', wishes)) },
  }),

  /** The machine is running something already, so nothing is asked of it but its power state. */
  adopt: (): Order => ({ workflow: verification }),

  deploy,

  rebuild(job, wishes): Promise<Order> {
    assertUnprotected(job.node);
    return deploy(job, wishes);
  },

  service: async (job, wishes): Promise<Order> => ({
    workflow: { finish: 'done', ...(await listedSteps(job, 'service', wishes)) },
  }),

  rescue(job, { rescuePassword }): Order {
    const { kit, node } = job;
    assertNotInMaintenance(node, 'rescue');
    assertValid(kit, node, 'rescue', ['power', 'rescue', 'network']);
    const change = withInstanceInfo(job, { rescue_password: rescuePassword });
    const work = kit.interfacesOf(node).rescue.rescue({ ...job, node: { ...node, ...change } });
    return { change, workflow: { finish: 'done', ...work } };
  },

  unrescue(job): Order {
    const { kit, node } = job;
    assertNotInMaintenance(node, 'unrescue');
    assertValid(kit, node, 'unrescue', ['power']);
    return {
      change: { ...withInstanceInfo(job, { rescue_password: undefined }), unreachable_since: null },
      workflow: { finish: 'done', ...kit.interfacesOf(node).rescue.unrescue(job) },
    };
  },

  async delete(job): Promise<Order> {
    const { kit, node } = job;
    assertUnprotected(node);
    assertValid(kit, node, 'undeploy', ['power']);
    const cleaning = await automatedCleaning(job);
    const steps = [
      // The next tenant's console must not be open to this one.
      ...(node.console_enabled ? [planConsole(false)] : []),
      ...kit.interfacesOf(node).deploy.tearDown(job),
      ...kit.interfacesOf(node).network.leave,
      plan(forgetInstance, {}, { title: 'Forget the instance', enter: 'clean' }),
      ...cleaning.steps,
    ];
    return { workflow: { ...cleaning, steps } };
  },
} satisfies Record<string, Maker>;

const DESTRUCTIVE: readonly string[] = ['provide', 'clean', 'deploy', 'rebuild', 'service', 'delete'];

/** Whatever the work, if it fails while an agent is running, that agent's logs are fetched. */
const completed =
  (verb: string, make: Maker): Maker =>
  async (job, wishes) => {
    const { workflow, ...order } = await make(job, wishes);
    if (!workflow) return order;
    const whole = await withNetwork(job, verb, workflow);
    // After any wait in the queue, which may be long.
    const at = whole.steps[0]?.name === awaitTurn.name ? 1 : 0;
    const check = DESTRUCTIVE.includes(verb) && whole.steps.length > 0 ? serialCheck(job) : [];
    const steps = whole.steps.toSpliced(at, 0, ...check);
    return { ...order, workflow: { ...whole, steps, inquest: logSteps(job.kit, 'failure') } };
  };

export const ORDERS = Object.fromEntries(
  Object.entries(MAKERS).map(([verb, make]) => [verb, completed(verb, make)]),
) as Record<keyof typeof MAKERS, Maker>;
