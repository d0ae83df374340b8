import * as z from 'zod';
import { own, printable } from '../../model/json.ts';
import { POWER_TARGETS } from '../../model/node.ts';
import { flag, integer } from '../../model/parse.ts';
import { invalid } from '../../model/problem.ts';
import { changePower, getBootDevice, setBootDevice } from '../../provisioning/power.ts';
import type { Action } from '../../provisioning/provision.ts';
import { provision } from '../../provisioning/provision.ts';
import type { Reply, Request, Route } from '../route.ts';
import { requireVersion, route, since } from '../route.ts';
import { NODE, nodeOf, withNode } from './node-resource.ts';
import { renderer } from './resource.ts';

const VERBS: Readonly<Record<string, { action: Action; since?: number }>> = {
  active: { action: 'deploy' },
  deleted: { action: 'delete' },
  rebuild: { action: 'rebuild' },
  manage: { action: 'manage', since: 4 },
  provide: { action: 'provide', since: 4 },
  deploy: { action: 'deploy', since: 73 },
  undeploy: { action: 'delete', since: 73 },
};

const STATE_FIELDS = [
  ...['power_state', 'target_power_state', 'provision_state', 'target_provision_state', 'provision_updated_at'],
  ...['console_enabled', 'last_error', 'raid_config', 'target_raid_config', 'boot_mode', 'secure_boot'],
];

const SOFT_POWER_SINCE = 27;

const accepted = (request: Request): Reply => ({ status: 202, location: `/v1/nodes/${request.param('node')}/states` });

export const NODE_STATE_ROUTES: readonly Route[] = [
  route({
    method: 'GET',
    path: '/v1/nodes/:node/states',
    summary: "Show a node's states",
    async handle(request): Promise<Reply> {
      const { links: _, ...states } = renderer(
        NODE,
        request,
        STATE_FIELDS,
      )(await nodeOf(request.services.store.read, request));
      return { body: states };
    },
  }),

  route({
    method: 'PUT',
    path: '/v1/nodes/:node/states/provision',
    summary: "Change a node's provision state",
    body: z.strictObject({ target: z.string() }),
    async handle(request): Promise<Reply> {
      const { target } = request.body;
      await withNode(request, (tx, node) => {
        const verb = own(VERBS, target);
        if (!verb)
          throw invalid(
            `The requested action "${printable(target, 80)}" is not one of: ${Object.keys(VERBS).join(', ')}.`,
          );
        requireVersion(request, verb.since, `the target "${target}"`);
        return provision(tx, request.services, node, verb.action, target);
      });
      return accepted(request);
    },
  }),

  route({
    method: 'PUT',
    path: '/v1/nodes/:node/states/power',
    summary: "Change a node's power state",
    body: z.strictObject({
      target: z.enum(POWER_TARGETS),
      timeout: since(SOFT_POWER_SINCE, integer(1, 86_400).nullish()),
    }),
    async handle(request): Promise<Reply> {
      const { target, timeout } = request.body;
      if (target.startsWith('soft')) requireVersion(request, SOFT_POWER_SINCE, `the target "${target}"`);
      await withNode(request, (tx, node) => changePower(tx, request.services, node, target, timeout ?? undefined));
      return accepted(request);
    },
  }),

  route({
    method: 'GET',
    path: '/v1/nodes/:node/management/boot_device',
    summary: "Ask a node's BMC for its boot device",
    handle: async (request) => ({
      body: await getBootDevice(request.services, await nodeOf(request.services.store.read, request)),
    }),
  }),

  route({
    method: 'PUT',
    path: '/v1/nodes/:node/management/boot_device',
    summary: "Set a node's boot device",
    body: z.strictObject({ boot_device: z.string().max(255), persistent: flag.nullish() }),
    async handle(request): Promise<Reply> {
      const { services, body } = request;
      await setBootDevice(
        services,
        await nodeOf(services.store.read, request),
        body.boot_device,
        body.persistent ?? false,
      );
      return { status: 204 };
    },
  }),

  route({
    method: 'GET',
    path: '/v1/nodes/:node/management/boot_device/supported',
    summary: "List a node's boot devices",
    async handle(request): Promise<Reply> {
      const { services } = request;
      const { management } = services.interfacesOf(await nodeOf(services.store.read, request));
      return { body: { supported_boot_devices: management.bootDevices } };
    },
  }),
];
