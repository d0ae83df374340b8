import * as z from 'zod';
import { defineSwitch, defineSwitches, deleteSwitch, planSwitches } from '../../discovery/definitions.ts';
import { approveSwitch } from '../../discovery/match-switches.ts';
import { applyConfiguration, planConfiguration } from '../../discovery/reconfigure.ts';
import { readSwitch } from '../../drivers/switches/read.ts';
import { macText } from '../../model/mac.ts';
import { jsonObject } from '../../model/parse.ts';
import { outcomeOf, outcomeShape, planShape, requireApplicable } from '../../model/plan.ts';
import { MiB } from '../../model/size.ts';
import { showSwitch, switchChange, switchDefinition, switchName } from '../../model/switch.ts';
import { switches } from '../../store/switches.ts';
import type { Reply, Route, Subject } from '../route.ts';
import { route } from '../route.ts';

const subjectOf = ({ name }: { readonly name: string }): Subject => ({ kind: 'switch', id: name });

const many = z.strictObject({ switches: z.array(switchDefinition).max(10_000) });
const named = z.strictObject({ switches: z.array(switchName).max(1000) });
const extraBytes = 7 * MiB;

export const SWITCH_ROUTES: readonly Route[] = [
  route({
    method: 'GET',
    path: '/api/switches',
    summary: 'List the switches by name, without their histories',
    rule: 'rackwake:switch:get',
    answer: () => z.object({ switches: z.array(jsonObject) }),
    async handle({ services }): Promise<Reply> {
      const all = await switches.list(services.store.read, {}, { sortBy: 'name' });
      return { body: { switches: all.map(showSwitch).map(({ history: _, ...rest }) => rest) } };
    },
  }),

  route({
    method: 'POST',
    path: '/api/switches',
    summary: 'Define a switch',
    rule: 'rackwake:switch:update',
    status: 201,
    body: switchDefinition,
    answer: () => jsonObject,
    handle: async ({ services, body, write }) => ({
      body: showSwitch(await write((tx) => defineSwitch(tx, services, body, 'new'), subjectOf)),
    }),
  }),

  route({
    method: 'GET',
    path: '/api/switches/:switch',
    summary: 'Show a switch and its history',
    rule: 'rackwake:switch:get',
    answer: () => jsonObject,
    handle: async ({ services, param }) => ({
      body: showSwitch(await switches.require(services.store.read, param('switch'))),
    }),
  }),

  route({
    method: 'PATCH',
    path: '/api/switches/:switch',
    summary: 'Change the fields of a switch that the body has',
    rule: 'rackwake:switch:update',
    body: switchChange,
    answer: () => jsonObject,
    async handle({ services, body, param, write }): Promise<Reply> {
      const wanted = { ...body, name: param('switch') };
      return { body: showSwitch(await write((tx) => defineSwitch(tx, services, wanted, 'known'), subjectOf)) };
    },
  }),

  route({
    method: 'DELETE',
    path: '/api/switches/:switch',
    summary: 'Forget a switch. Nothing is sent to it',
    rule: 'rackwake:switch:update',
    status: 204,
    async handle({ services, param, write }): Promise<Reply> {
      const name = param('switch');
      await write(
        (tx) => deleteSwitch(tx, services, name),
        () => subjectOf({ name }),
      );
      return {};
    },
  }),

  route({
    method: 'POST',
    path: '/api/switch-import/plan',
    summary: 'Work out what defining many switches would change',
    rule: 'rackwake:switch:update',
    extraBytes,
    body: many,
    answer: planShape,
    handle: async ({ services, body }) => ({
      body: (await planSwitches(services.store.read, services, body.switches)).plan,
    }),
  }),

  route({
    method: 'POST',
    path: '/api/switch-import/apply',
    summary: 'Define many switches, all or none, if the plan is still the same',
    rule: 'rackwake:switch:update',
    extraBytes,
    body: many.extend({ digest: z.string() }),
    answer: outcomeShape,
    async handle({ services, body: { switches, digest }, write }): Promise<Reply> {
      const applied = await write((tx) =>
        defineSwitches(tx, services, switches, (plan) => requireApplicable(plan, digest)),
      );
      return { body: outcomeOf(applied, []) };
    },
  }),

  route({
    method: 'GET',
    path: '/api/switches/:switch/ports',
    summary: "Read a switch's forwarding table and LLDP neighbours",
    rule: 'rackwake:switch:get',
    answer: () =>
      z.object({ ports: z.array(z.string()), learned: z.array(jsonObject), neighbours: z.array(jsonObject) }),
    handle: async ({ services, param }) => ({
      body: await readSwitch(services, await switches.require(services.store.read, param('switch'))),
    }),
  }),

  route({
    method: 'POST',
    path: '/api/switches/:switch/approve',
    summary: 'Let the device that waits in the place of a switch replace it',
    rule: 'rackwake:switch:update',
    body: z.strictObject({ mac: macText }),
    answer: () => jsonObject,
    handle: async ({ services, body, param, write }) => ({
      body: showSwitch(await write((tx) => approveSwitch(tx, services, param('switch'), body.mac), subjectOf)),
    }),
  }),

  route({
    method: 'POST',
    path: '/api/switch-configuration/plan',
    summary: 'Ask switches, over SSH, which stages of their script differ',
    rule: 'rackwake:switch:update',
    body: named,
    answer: planShape,
    handle: async ({ services, body }) => ({ body: (await planConfiguration(services, body.switches)).plan }),
  }),

  route({
    method: 'POST',
    path: '/api/switch-configuration/apply',
    summary: 'Run those stages, if the plan is still the same',
    rule: 'rackwake:switch:update',
    body: named.extend({ digest: z.string() }),
    answer: outcomeShape,
    async handle({ services, body, write }): Promise<Reply> {
      services.cluster.assertRunning();
      const { plan, pending } = await planConfiguration(services, body.switches);
      requireApplicable(plan, body.digest);
      // First, so that the audit trail also has a run that is cut off.
      await write(async () => {});
      return { body: await applyConfiguration(services, pending) };
    },
  }),
];
