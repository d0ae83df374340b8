import * as z from 'zod';
import { authorize, nodeTarget } from '../../../auth/access.ts';
import { MAX_INLINE_DRIVE } from '../../../model/disk-layout.ts';
import { isObject, own, printable } from '../../../model/json.ts';
import type { Node } from '../../../model/node.ts';
import { flag, jsonObject } from '../../../model/parse.ts';
import { invalid } from '../../../model/problem.ts';
import type { RequestedStep } from '../../../model/recipes.ts';
import { deployStep, MAX_STEPS, stepFields } from '../../../model/recipes.ts';
import { uuidText } from '../../../model/uuid.ts';
import { childrenOf } from '../../../provisioning/family.ts';
import type { Wishes } from '../../../provisioning/orders.ts';
import type { Action } from '../../../provisioning/provision.ts';
import { assertPossible, provision } from '../../../provisioning/provision.ts';
import type { Job } from '../../../provisioning/services.ts';
import type { Request, Route, View } from '../../route.ts';
import { requireVersion, since } from '../../route.ts';
import { wishesOfRunbook } from '../recipes/use-runbook.ts';
import { writeRoute } from '../records.ts';
import { jobOf, NODE } from './resource.ts';

/** Each verb, and the microversion from which it takes each of the body's other keys. */
const VERBS: Readonly<Record<string, { action: Action; since?: number; takes?: Readonly<Record<string, number>> }>> = {
  active: { action: 'deploy', takes: { configdrive: 1, deploy_steps: 69 } },
  deploy: { action: 'deploy', since: 73, takes: { configdrive: 1, deploy_steps: 69 } },
  rebuild: { action: 'rebuild', takes: { configdrive: 35, deploy_steps: 69 } },
  deleted: { action: 'delete' },
  undeploy: { action: 'delete', since: 73 },
  manage: { action: 'manage', since: 4 },
  provide: { action: 'provide', since: 4 },
  inspect: { action: 'inspect', since: 6 },
  abort: { action: 'abort', since: 13 },
  clean: { action: 'clean', since: 15, takes: { clean_steps: 15, disable_ramdisk: 70, runbook: 92 } },
  adopt: { action: 'adopt', since: 17 },
  rescue: { action: 'rescue', since: 38, takes: { rescue_password: 38 } },
  unrescue: { action: 'unrescue', since: 38 },
  unhold: { action: 'unhold', since: 85 },
  service: { action: 'service', since: 87, takes: { service_steps: 87, runbook: 92, disable_ramdisk: 108 } },
};

const ABORT_SINCE: Partial<Record<Node['provision_state'], number>> = { 'inspect wait': 41, 'wait call-back': 110 };

const listedSteps = z
  .array(
    z.strictObject({
      ...stepFields,
      args: jsonObject.nullish().transform((args) => args ?? {}),
      execute_on_child_nodes: flag.optional(),
      limit_child_node_execution: z.array(uuidText).optional(),
    }),
  )
  .max(MAX_STEPS);

const configdrive = z.union(
  [
    z.string().regex(/:\/\/|^[A-Za-z0-9+/=\s]*$/, 'is neither an object, nor a URL, nor base64'),
    z.strictObject({
      meta_data: jsonObject.optional(),
      network_data: jsonObject.optional(),
      user_data: z.union([z.string(), z.array(z.json()), jsonObject]).nullish(),
      vendor_data: jsonObject.optional(),
    }),
  ],
  'must be a URL, base64, or an object with meta_data, network_data, user_data and vendor_data',
);

const body = z.strictObject({
  target: z.string(),
  configdrive: configdrive.nullish(),
  clean_steps: listedSteps.nullish(),
  deploy_steps: since(69, z.array(deployStep).max(MAX_STEPS).nullish()),
  service_steps: since(87, listedSteps.nullish()),
  rescue_password: z.string().max(1024).nullish(),
  disable_ramdisk: since(70, flag.nullish()),
  runbook: since(92, z.string().nullish()),
});
type Body = z.output<typeof body>;

const isGiven = (value: unknown): boolean =>
  value !== null && value !== undefined && value !== '' && !(Array.isArray(value) && value.length === 0);

function assertTaken(view: View, { target, ...rest }: Body): void {
  for (const [key] of Object.entries(rest).filter(([, value]) => isGiven(value))) {
    const first = VERBS[target]?.takes?.[key];
    if (first === undefined) {
      const takers = Object.keys(VERBS).filter((verb) => VERBS[verb]?.takes?.[key]);
      throw invalid(`"${key}" is only valid when setting the target provision state to ${takers.join(' or ')}.`);
    }
    // Ironic answers 400, not 406, to each form of config drive that came later.
    if (key !== 'configdrive') requireVersion(view, first, `"${key}" with "${target}"`);
    else {
      const needed = Math.max(first, isObject(rest.configdrive) ? ('vendor_data' in rest.configdrive ? 59 : 56) : 0);
      if (view.version < needed)
        throw invalid(`This config drive needs API version 1.${needed} or later with "${target}".`);
    }
  }
}

export async function authorizeSteps(
  { access }: View,
  { tx, node }: Job,
  action: Action,
  steps: readonly RequestedStep[] = [],
): Promise<void> {
  // Runbooks are for those who may not write steps of their own.
  if (action === 'clean' || action === 'service')
    authorize(access, `baremetal:node:set_provision_state:${action}_steps`, nodeTarget(node));
  if (!steps.some((step) => step.execute_on_child_nodes)) return;
  for (const child of await childrenOf(tx, node))
    authorize(access, 'baremetal:node:set_provision_state', nodeTarget(child));
}

async function wishesOf(request: Request<unknown, Body>, job: Job, action: Action): Promise<Wishes> {
  const { clean_steps, deploy_steps, service_steps, runbook, rescue_password, disable_ramdisk, configdrive } =
    request.body;
  const steps = [clean_steps, deploy_steps, service_steps].find(isGiven) ?? undefined;
  if (runbook) {
    if (steps || isGiven(disable_ramdisk))
      throw invalid('A runbook has its own steps and disable_ramdisk: give one or the other.');
    return wishesOfRunbook(job.tx, job.node, request, runbook);
  }
  if ((action === 'clean' || action === 'service') && !steps)
    throw invalid(`"${action}_steps" is required when setting the target provision state to ${action}.`);
  await authorizeSteps(request, job, action, steps);
  if (action === 'rescue' && !rescue_password?.trim()) {
    throw invalid('A non-empty "rescue_password" is required when setting the target provision state to rescue.');
  }
  return {
    steps,
    disableRamdisk: disable_ramdisk ?? undefined,
    configdrive,
    rescuePassword: rescue_password ?? undefined,
  };
}

export const statesLocation = (request: Request): string => `/v1/nodes/${request.param('node')}/states`;

export const PROVISION_ROUTE: Route = writeRoute(NODE, {
  method: 'PUT',
  path: '/states/provision',
  summary: "Change a node's provision state",
  rule: 'baremetal:node:set_provision_state',
  status: 202,
  body,
  extraBytes: MAX_INLINE_DRIVE,
  location: statesLocation,
  async write(tx, node, request): Promise<void> {
    const { target } = request.body;
    const verb = own(VERBS, target);
    if (!verb)
      throw invalid(`The requested action "${printable(target, 80)}" is not one of: ${Object.keys(VERBS).join(', ')}.`);
    requireVersion(request, verb.since, `the target "${target}"`);
    assertPossible(node, verb.action, target);
    if (verb.action === 'abort')
      requireVersion(request, ABORT_SINCE[node.provision_state], `"abort" in "${node.provision_state}"`);
    assertTaken(request, request.body);
    const job = jobOf(tx, node, request);
    await provision(job, verb.action, await wishesOf(request, job, verb.action));
  },
});
