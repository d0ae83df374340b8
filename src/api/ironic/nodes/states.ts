import * as z from 'zod';
import { POWER_TARGETS } from '../../../model/node.ts';
import { flag, integer, jsonObject } from '../../../model/parse.ts';
import { changeBootMode, changeConsole, changeSecureBoot } from '../../../provisioning/management.ts';
import { setTargetRaid } from '../../../provisioning/nodes.ts';
import { changePower } from '../../../provisioning/power.ts';
import { assertValid } from '../../../provisioning/validation.ts';
import type { Route } from '../../route.ts';
import { requireVersion, since } from '../../route.ts';
import { readRoute, writeRoute } from '../records.ts';
import { answerSchema, renderer } from '../resource.ts';
import { PROVISION_ROUTE, statesLocation } from './provision.ts';
import { jobOf, NODE } from './resource.ts';

const STATE_FIELDS = [
  ...['power_state', 'target_power_state', 'provision_state', 'target_provision_state', 'provision_updated_at'],
  ...['console_enabled', 'last_error', 'raid_config', 'target_raid_config', 'boot_mode', 'secure_boot'],
];

const SOFT_POWER_SINCE = 27;
const CHANGE = { method: 'PUT', status: 202, location: statesLocation } as const;

export const NODE_STATE_ROUTES: readonly Route[] = [
  readRoute(NODE, {
    method: 'GET',
    path: '/states',
    summary: "Show a node's states",
    rule: 'baremetal:node:get_states',
    answer: () => z.object(Object.fromEntries(STATE_FIELDS.map((name) => [name, answerSchema(NODE).shape[name]]))),
    handle: (node, request) => ({ body: { ...renderer(NODE, request, STATE_FIELDS)(node), links: undefined } }),
  }),

  PROVISION_ROUTE,

  writeRoute(NODE, {
    ...CHANGE,
    path: '/states/power',
    summary: "Change a node's power state",
    rule: 'baremetal:node:set_power_state',
    body: z.strictObject({
      target: z.enum(POWER_TARGETS),
      timeout: since(SOFT_POWER_SINCE, integer(1, 86_400).nullish()),
    }),
    write(tx, node, request): Promise<void> {
      const { target, timeout } = request.body;
      if (target.startsWith('soft')) requireVersion(request, SOFT_POWER_SINCE, `the target "${target}"`);
      return changePower(jobOf(tx, node, request), target, timeout ?? undefined);
    },
  }),

  writeRoute(NODE, {
    ...CHANGE,
    path: '/states/boot_mode',
    summary: "Change a node's boot mode",
    since: 76,
    rule: 'baremetal:node:set_boot_mode',
    body: z.strictObject({ target: z.enum(['bios', 'uefi']) }),
    write: (tx, node, request) => changeBootMode(jobOf(tx, node, request), request.body.target),
  }),

  writeRoute(NODE, {
    ...CHANGE,
    path: '/states/secure_boot',
    summary: "Turn a node's Secure Boot on or off",
    since: 76,
    rule: 'baremetal:node:set_secure_boot',
    body: z.strictObject({ target: flag }),
    write: (tx, node, request) => changeSecureBoot(jobOf(tx, node, request), request.body.target),
  }),

  writeRoute(NODE, {
    method: 'PUT',
    path: '/states/raid',
    summary: "Set a node's target RAID configuration",
    since: 12,
    before: 'wrong-version',
    rule: 'baremetal:node:set_raid_state',
    body: jsonObject,
    write: (tx, node, request) => setTargetRaid(jobOf(tx, node, request), request.body),
  }),

  readRoute(NODE, {
    method: 'GET',
    path: '/states/console',
    summary: "Show how to reach a node's console",
    callsBmc: true,
    rule: 'baremetal:node:get_console',
    answer: () => z.object({ console_enabled: z.boolean(), console_info: jsonObject.nullable() }),
    async handle(node, { services: kit }) {
      if (!node.console_enabled) return { body: { console_enabled: false, console_info: null } };
      assertValid(kit, node, 'reach the console of', ['console']);
      return {
        body: { console_enabled: true, console_info: await kit.interfacesOf(node).console.describe({ kit, node }) },
      };
    },
  }),

  writeRoute(NODE, {
    ...CHANGE,
    path: '/states/console',
    summary: "Start or stop a node's console",
    rule: 'baremetal:node:set_console_state',
    body: z.strictObject({ enabled: flag }),
    location: (request) => `${statesLocation(request)}/console`,
    write: (tx, node, request) => changeConsole(jobOf(tx, node, request), request.body.enabled),
  }),
];
