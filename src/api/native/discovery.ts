import * as z from 'zod';
import { compareCabling } from '../../discovery/cabling.ts';
import { planReplacement, replace } from '../../discovery/replacement.ts';
import { takeDiscoveryTurn } from '../../discovery/sightings.ts';
import { defineSlots, planSlots } from '../../discovery/slots.ts';
import { actorOf } from '../../model/caller.ts';
import { macText } from '../../model/mac.ts';
import { expectedMachine, replacement } from '../../model/machine-sheet.ts';
import { jsonObject, parse } from '../../model/parse.ts';
import { outcomeOf, outcomeShape, planShape, requireApplicable } from '../../model/plan.ts';
import { showSighting } from '../../model/sighting.ts';
import { MiB } from '../../model/size.ts';
import { findNode } from '../../provisioning/nodes.ts';
import { sightings } from '../../store/discovery.ts';
import { nodes } from '../../store/tables.ts';
import type { Reply, Route } from '../route.ts';
import { route } from '../route.ts';

const sheet = z.strictObject({ machines: z.array(expectedMachine).max(10_000) });
const extraBytes = 3 * MiB;

export const DISCOVERY_ROUTES: readonly Route[] = [
  route({
    method: 'GET',
    path: '/api/discovery',
    summary: 'List the devices that are not matched, and why',
    rule: 'rackwake:discovery:get',
    answer: () => z.object({ devices: z.array(jsonObject) }),
    async handle({ services }): Promise<Reply> {
      const all = await sightings.list(services.store.read);
      return { body: { devices: all.filter(({ status }) => status !== 'matched').map(showSighting) } };
    },
  }),

  route({
    method: 'DELETE',
    path: '/api/discovery/:device',
    summary: 'Forget an unmatched device, by its MAC, until it shows up again',
    rule: 'rackwake:discovery:update',
    status: 204,
    async handle({ param, write }): Promise<Reply> {
      const mac = parse(macText, param('device'), 'The path');
      await write(
        async (tx) => {
          if ((await sightings.delete(tx, { mac })) === 0) throw sightings.missing(mac);
        },
        () => ({ kind: 'device', id: mac }),
      );
      return {};
    },
  }),

  route({
    method: 'GET',
    path: '/api/cabling',
    summary: 'Read the switches, and compare what they see with the plan',
    rule: 'rackwake:discovery:get',
    answer: () => z.object({ cables: z.array(jsonObject) }),
    handle: async ({ services }) => ({ body: { cables: await compareCabling(services) } }),
  }),

  route({
    method: 'POST',
    path: '/api/node-import/plan',
    summary: 'Work out what defining nodes by their cables and serial numbers would change',
    rule: 'rackwake:discovery:update',
    extraBytes,
    body: sheet,
    answer: planShape,
    handle: async ({ services, body }) => ({
      body: (await planSlots(services.store.read, services, body.machines)).plan,
    }),
  }),

  route({
    method: 'POST',
    path: '/api/node-import/apply',
    summary: 'Define those nodes, all or none, if the plan is still the same',
    rule: 'rackwake:discovery:update',
    extraBytes,
    body: sheet.extend({ digest: z.string() }),
    answer: outcomeShape,
    async handle({ services: kit, access, body: { machines, digest }, write }): Promise<Reply> {
      const actor = actorOf(access.caller);
      const applied = await write((tx) =>
        defineSlots({ tx, kit, actor }, machines, (plan) => requireApplicable(plan, digest)),
      );
      return { body: outcomeOf(applied, []) };
    },
  }),

  route({
    method: 'POST',
    path: '/api/nodes/:node/replacement/plan',
    summary: 'Work out what a node must take over from its new board',
    rule: 'rackwake:discovery:update',
    callsBmc: true,
    body: replacement,
    answer: planShape,
    async handle({ services, body, param }): Promise<Reply> {
      const node = await findNode(services.store.read, param('node'));
      return { body: (await planReplacement(services, node, body)).plan };
    },
  }),

  route({
    method: 'POST',
    path: '/api/nodes/:node/replacement/apply',
    summary: "Give a node its new board's MACs, serial numbers and BMC, if the plan is still the same",
    rule: 'rackwake:discovery:update',
    callsBmc: true,
    body: replacement.extend({ digest: z.string() }),
    answer: outcomeShape,
    async handle({ services: kit, access, body: { digest, ...given }, param, write }): Promise<Reply> {
      const swap = await planReplacement(kit, await findNode(kit.store.read, param('node')), given);
      const {
        plan,
        before: { uuid },
      } = swap;
      requireApplicable(plan, digest);
      await write(
        async (tx) => {
          await takeDiscoveryTurn(tx);
          await replace({ tx, kit, node: await nodes.require(tx, uuid), actor: actorOf(access.caller) }, swap);
        },
        () => ({ kind: 'node', id: uuid, node: uuid }),
      );
      return { body: outcomeOf(plan.changes.length, []) };
    },
  }),
];
