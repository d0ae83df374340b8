/** The one way from a request to a plan, on either back end. */
import * as z from 'zod';
import { openTriton } from '../integrations/triton/backend.ts';
import type { Json } from '../model/json.ts';
import { tryParseJson } from '../model/json.ts';
import type { Backend } from '../model/networks/backend.ts';
import type { Fleet } from '../model/networks/fleet.ts';
import type { Topology } from '../model/networks/topology.ts';
import { NO_TOPOLOGY } from '../model/networks/topology.ts';
import { jsonValue } from '../model/parse.ts';
import type { Outcome, Plan } from '../model/plan.ts';
import { outcomeOf } from '../model/plan.ts';
import { invalid, upstream } from '../model/problem.ts';
import { sealPlan } from '../platform/seal-plan.ts';
import { Findings } from './findings.ts';
import { openInventory } from './inventory/backend.ts';
import type { Site } from './inventory/site.ts';
import { readMantaNet } from './manta-net.ts';
import { planDescription } from './plans/describe.ts';
import { planImport } from './plans/import.ts';
import { planLegacy } from './plans/legacy.ts';
import { planRegistry } from './plans/registry.ts';
import { planRole } from './plans/roles.ts';
import { planTags } from './plans/tags.ts';
import { assessAll, planVnics, removable } from './plans/vnics.ts';
import { readTopology } from './topology-input.ts';

const MAX_SERVERS = 100_000;

const name = z.string().min(1).max(255);
const servers = z.array(name).min(1).max(MAX_SERVERS);
const remove = z.boolean().default(false);
const taggings = z.array(z.strictObject({ server: name, nic: name, tag: name })).max(MAX_SERVERS);

export const taskShape = z.discriminatedUnion('kind', [
  z.strictObject({ kind: z.literal('vnics'), refresh: z.boolean().default(false) }),
  z.strictObject({ kind: z.literal('describe'), description: jsonValue }),
  z.strictObject({ kind: z.literal('import'), manta_net: jsonValue }),
  z.strictObject({ kind: z.literal('role'), role: name, servers, zone: name.optional(), remove }),
  z.strictObject({ kind: z.literal('tag'), tags: taggings.default([]), manta_net: jsonValue.optional(), remove }),
  z.strictObject({ kind: z.literal('remove-legacy'), servers }),
]);

type Task = z.output<typeof taskShape>;

function topologyOf(description: Json | undefined): Topology {
  if (description === undefined) return NO_TOPOLOGY;
  const found = new Findings();
  const topology = readTopology(typeof description === 'string' ? tryParseJson(description) : description, found);
  if (found.problems.length === 0) return topology;
  throw upstream(
    `The description in SAPI's application rackwake-networking is damaged: ${found.problems[0]?.message} Mend it there, or delete that key.`,
  );
}

/** `coming` names networks that are about to be described. */
export const openBackend = (site: Site, coming: readonly string[] = []): Promise<Backend> =>
  site.settings.networking.backend === 'triton'
    ? openTriton(site.settings, { coming, topologyOf })
    : openInventory(site);

/** As if nothing were known of the machines that can be reached. */
const doubting = (fleet: Fleet): Fleet => ({
  ...fleet,
  servers: fleet.servers.map((server) =>
    server.reachedBy === 'ssh'
      ? { ...server, vnics: server.vnics.map((vnic) => (vnic.retired ? vnic : { ...vnic, onMachine: 'outdated' })) }
      : server,
  ),
});

async function reconcile(backend: Backend, refresh: boolean, found: Findings): Promise<void> {
  const fleet = refresh ? doubting(backend.fleet) : backend.fleet;
  if (fleet.topology.zones.length === 0)
    throw invalid(
      'No networks are described yet. Start with `rackwake networking set` or `rackwake networking import`.',
    );
  const assessments = assessAll(fleet);
  planRegistry(fleet, found);
  planVnics(fleet, assessments, await backend.usesOf(removable(fleet, assessments)), found);
}

async function decide(site: Site, task: Task, found: Findings): Promise<Backend> {
  if (task.kind === 'describe') {
    const topology = readTopology(task.description, found);
    const backend = await openBackend(site, Object.keys(topology.networks));
    planDescription(backend.fleet, topology, found);
    return backend;
  }
  if (task.kind === 'import') {
    const file = readMantaNet(task.manta_net, found);
    const backend = await openBackend(
      site,
      Object.values(file.blocks).map((block) => block.name),
    );
    planImport(backend.fleet, file, found);
    return backend;
  }
  if (task.kind === 'remove-legacy' && site.settings.networking.backend !== 'triton')
    throw invalid('Only Triton servers have those services, and [networking] backend is not triton.');
  const backend = await openBackend(site);
  if (task.kind === 'vnics') await reconcile(backend, task.refresh, found);
  if (task.kind === 'role') planRole(backend.fleet, task, found);
  if (task.kind === 'remove-legacy') await planLegacy(backend, task.servers, site.settings.triton.concurrency, found);
  if (task.kind === 'tag') {
    const proposed = task.manta_net === undefined ? [] : readMantaNet(task.manta_net, found).taggings;
    planTags(backend.fleet, [...task.tags, ...proposed], task.remove, found);
  }
  return backend;
}

interface Prepared {
  readonly plan: Plan;
  apply(): Promise<Outcome>;
}

/** Reads the fleet, and changes nothing. */
export async function prepare(site: Site, task: Task): Promise<Prepared> {
  const found = new Findings();
  const backend = await decide(site, task, found);
  const { operations, problems, warnings } = found;
  const changes = operations.map(({ change }) => change);
  return {
    plan: sealPlan({ changes, problems, warnings }, backend.fleet.topology),
    async apply(): Promise<Outcome> {
      const failures = await backend.perform(operations);
      return outcomeOf(operations.length - failures.length, failures);
    },
  };
}
