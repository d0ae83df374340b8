/** Takes a node through as many states as a wish needs, reporting its journal on the way. */

import { LAYOUT_KEYS } from '../model/disk-layout.ts';
import type { JsonObject } from '../model/json.ts';
import type { PowerTarget } from '../model/node.ts';
import { labelOf } from '../model/node.ts';
import { conflict, invalid, Problem, upstream } from '../model/problem.ts';
import { isBusy } from '../model/states.ts';
import type { Api, ApiJournalEntry, ApiNode } from './api.ts';
import { pause } from './api.ts';

export type Watcher = (entry: ApiJournalEntry) => void;

const POLL_MS = 250;
/** The work goes on across a restart of the server, so the wait does too. */
const OUTAGE_MS = 120_000;

const BEFORE_CLEANING = ['enroll', 'manageable', 'clean failed'];

const isWorking = (node: Pick<ApiNode, 'provision_state'>): boolean => isBusy(node.provision_state);

async function follow(
  client: Api,
  uuid: string,
  start: () => Promise<void>,
  pending: (node: ApiNode) => boolean,
  watch: Watcher,
): Promise<ApiNode> {
  let after = (await client.journal(uuid, { limit: 1 }))[0]?.id ?? 0;
  await start();
  for (let answeredAt = performance.now(); ; await pause(POLL_MS)) {
    try {
      const node = await client.node(uuid);
      for (const entry of await client.journal(uuid, { after })) {
        after = entry.id;
        watch(entry);
      }
      answeredAt = performance.now();
      if (pending(node)) continue;
      if (node.last_error) throw upstream(`${labelOf(node)}: ${node.last_error}`);
      return node;
    } catch (error) {
      if (!(error instanceof Problem && error.kind === 'unavailable') || performance.now() - answeredAt > OUTAGE_MS)
        throw error;
    }
  }
}

export const move = (
  client: Api,
  { uuid }: ApiNode,
  target: string,
  watch: Watcher,
  configdrive?: Deployment['configdrive'],
): Promise<ApiNode> => follow(client, uuid, () => client.provision(uuid, target, configdrive), isWorking, watch);

export const retryNode = (client: Api, { uuid }: ApiNode, fromStart: boolean, watch: Watcher): Promise<ApiNode> =>
  follow(client, uuid, () => client.retry(uuid, fromStart), isWorking, watch);

export const changePower = (client: Api, { uuid }: ApiNode, target: PowerTarget, watch: Watcher): Promise<ApiNode> =>
  follow(
    client,
    uuid,
    () => client.power(uuid, target),
    (node) => node.target_power_state !== null,
    watch,
  );

export const USE_FIELDS = [
  'instance_uuid',
  'provision_state',
  'target_provision_state',
  'provision_updated_at',
] as const;
type Use = Pick<ApiNode, (typeof USE_FIELDS)[number]>;

/** Consent to wipe or remove a node was given for what it was doing then. */
export function assertSameUse(seen: Use, now: ApiNode): void {
  // Work under way moves between its states all the time.
  const use = (node: Use): string =>
    `${node.instance_uuid} ${isWorking(node) ? node.target_provision_state : [node.provision_state, node.provision_updated_at]}`;
  if (use(seen) === use(now)) return;
  throw conflict(
    `${labelOf(now)}: It has changed since it was chosen, and is left alone. It is ${now.provision_state}${now.instance_uuid ? `, with the instance ${now.instance_uuid}` : ''}.`,
  );
}

/** The way on leads through automated cleaning, which repeats a failed erase only if that was its own. */
function assertCleaningRepeats(node: ApiNode): void {
  if (node.provision_state !== 'clean failed') return;
  if (node.target_provision_state === 'available' && node.automated_clean !== false) return;
  const name = labelOf(node);
  throw invalid(
    `A cleaning of ${name} has failed, and automated cleaning would not repeat it, so its disks may still hold data. Run \`baremetal node maintenance unset ${name}\` and \`baremetal node manage ${name}\`, and clean it again.`,
  );
}

/** From `enroll`, `manageable` or `clean failed`, by way of cleaning. In any other state it does nothing. */
export async function makeAvailable(client: Api, from: ApiNode, watch: Watcher): Promise<ApiNode> {
  assertCleaningRepeats(from);
  let node = from;
  if (node.fault === 'clean failure') await client.endMaintenance(node.uuid);
  if (['enroll', 'clean failed'].includes(node.provision_state)) node = await move(client, node, 'manage', watch);
  return node.provision_state === 'manageable' ? move(client, node, 'provide', watch) : node;
}

/** A node that is past `enroll` is managed already, and stays as it is. */
export const manageNode = async (client: Api, node: ApiNode, watch: Watcher): Promise<ApiNode> =>
  node.provision_state === 'enroll' ? move(client, node, 'manage', watch) : node;

export function assertInspectable(node: ApiNode, byAgent: boolean): void {
  const { provision_state: state, instance_uuid, inspect_interface } = node;
  if (!['enroll', 'manageable', 'available', 'inspect failed'].includes(state))
    throw invalid(`${labelOf(node)} is ${state}, so it cannot be inspected now.`);
  if (instance_uuid) throw invalid(`${labelOf(node)} has been claimed for the instance ${instance_uuid}.`);
  if (inspect_interface === 'no-inspect' && !byAgent)
    throw invalid(`${labelOf(node)} has the inspect interface no-inspect. Add --agent to boot the agent for it.`);
}

/** It ends in `manageable`. */
export async function inspectNode(client: Api, from: ApiNode, byAgent: boolean, watch: Watcher): Promise<ApiNode> {
  if (byAgent) await client.patchNode(from.uuid, [{ op: 'add', path: '/inspect_interface', value: 'agent' }]);
  const isManaged = ['manageable', 'inspect failed'].includes(from.provision_state);
  return move(client, isManaged ? from : await move(client, from, 'manage', watch), 'inspect', watch);
}

export interface Deployment {
  readonly url: string;
  readonly checksum: string | undefined;
  readonly rebuild?: boolean | undefined;
  /** If it is to change. */
  readonly deployInterface?: string | undefined;
  /** More keys of `instance_info`. `null` removes one. */
  readonly info?: JsonObject;
  /** Without it a rebuild keeps the last one. */
  readonly configdrive?: string | JsonObject | undefined;
}

export function assertDeployable(node: ApiNode, rebuild: boolean | undefined, preserve = false): void {
  // From any other state the way leads through cleaning, or has done.
  if (preserve && !['active', 'deploy failed'].includes(node.provision_state))
    throw invalid(`${labelOf(node)} is ${node.provision_state}, so it has no ephemeral partition to preserve.`);
  if (node.provision_state !== 'active' || rebuild) return;
  throw invalid(`${labelOf(node)} is already deployed. Add --rebuild to replace its OS, or undeploy it first.`);
}

export async function deployNode(
  client: Api,
  from: ApiNode,
  { url, checksum, rebuild, info = {}, configdrive, deployInterface }: Deployment,
  watch: Watcher,
): Promise<ApiNode> {
  assertDeployable(from, rebuild, info.preserve_ephemeral === true);
  // What described the last image must not outlive it. The choice of disk does.
  const stale = Object.keys(from.instance_info).filter(
    (key) => /^(image_\w+|kernel|ramdisk)$/.test(key) || LAYOUT_KEYS.includes(key) || info[key] === null,
  );
  const fresh = Object.entries({ ...info, image_source: url, ...(checksum && { image_checksum: checksum }) });
  await client.patchNode(from.uuid, [
    ...stale.map((key) => ({ op: 'remove', path: `/instance_info/${key}` }) as const),
    ...(deployInterface ? [{ op: 'add', path: '/deploy_interface', value: deployInterface } as const] : []),
    ...fresh
      .filter(([, value]) => value !== null)
      .map(([key, value]) => ({ op: 'add', path: `/instance_info/${key}`, value }) as const),
  ]);
  // Before cleaning: a deploy that is bound to be refused must not cost a wiped disk first.
  const verdicts = await client.validate(from.uuid);
  const reasons = new Set(
    ['power', 'management', 'boot', 'deploy'].flatMap((kind) =>
      verdicts[kind]?.result ? [] : (verdicts[kind]?.reason ?? []),
    ),
  );
  if (reasons.size === 0 && BEFORE_CLEANING.includes(from.provision_state))
    for (const problem of await client.imageProblems(from.uuid)) reasons.add(problem);
  if (reasons.size > 0) throw invalid(`Cannot deploy ${labelOf(from)}: ${[...reasons].join(' ')}`);

  const node = await makeAvailable(client, from, watch);
  // For a moment it was there for anyone to allocate.
  assertSameUse({ ...node, instance_uuid: from.instance_uuid }, node);
  return move(client, node, node.provision_state === 'active' ? 'rebuild' : 'deploy', watch, configdrive);
}

export function undeployNode(client: Api, node: ApiNode, watch: Watcher): Promise<ApiNode> {
  return node.provision_state === 'clean failed'
    ? makeAvailable(client, node, watch)
    : move(client, node, 'undeploy', watch);
}
