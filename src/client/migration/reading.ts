/** Reads the chosen part of Ironic's inventory, in consignments that each fit in one request. */
import type { JsonObject } from '../../model/json.ts';
import { groupBy } from '../../model/lists.ts';
import type { Consignment, Machine } from '../../model/migration.ts';
import { beforeHandover, familiesOf, labelOfMachine, leftOut } from '../../model/migration.ts';
import { labelOf } from '../../model/node.ts';
import type { Finding } from '../../model/plan.ts';
import { invalid, Problem } from '../../model/problem.ts';
import type { Selectable } from '../../model/selector.ts';
import { select } from '../../model/selector.ts';
import { formatSize, MiB } from '../../model/size.ts';
import { mapBounded } from '../../platform/parallel.ts';
import type { ApiNode } from '../api.ts';
import type { Ironic } from './ironic.ts';
import { unmasker } from './secrets.ts';

export interface Source {
  readonly ironic: Ironic;
  readonly database: string | undefined;
}

export type IronicNode = JsonObject &
  Selectable &
  Pick<ApiNode, 'parent_node' | 'maintenance_reason' | 'fault'> & {
    /** Rackwake has put it in maintenance there. Its other fields are as they were before that. */
    readonly handed_over: boolean;
  };

/** Ironic is in use meanwhile. */
export const AT_ONCE = 4;
const NODES_PER_REQUEST = 1000;
const BYTES_PER_REQUEST = 24 * MiB;
const HISTORY = 20;

export async function readNodes(ironic: Ironic): Promise<IronicNode[]> {
  const listed = await ironic.list(`/v1/nodes/detail${ironic.version >= 83 ? '?include_children=true' : ''}`, 'nodes');
  return (listed as IronicNode[]).map((node) => {
    const before = beforeHandover(node);
    return Object.assign(node, before, { handed_over: before !== undefined });
  });
}

/** Refuses a choice that would part a node from its parent. */
export function chooseFamilies<T extends Selectable & Pick<ApiNode, 'parent_node'>>(
  terms: readonly string[],
  nodes: readonly T[],
): T[][] {
  const chosen = new Set(select(terms, nodes));
  if (chosen.size === 0 && terms.length > 0) throw invalid('No node fits that, so nothing was done.');
  const families = familiesOf(nodes, (node) => node).filter((family) => family.some((node) => chosen.has(node)));
  const missing = families.flat().filter((node) => !chosen.has(node));
  if (missing.length > 0)
    throw invalid(`A parent and its children move together. Also choose ${missing.map(labelOf).join(', ')}.`);
  return families;
}

async function readDetails(ironic: Ironic, { uuid, bios_interface }: Machine['node']): Promise<Machine['details']> {
  // A 404 means that it has none, or no interface for them.
  async function ifAny<T>(since: number, read: (path: string) => Promise<T>): Promise<T | undefined> {
    if (ironic.version < since) return undefined;
    return read(`/v1/nodes/${uuid}`).catch((error: unknown) => {
      if (error instanceof Problem && error.kind === 'not-found') return undefined;
      throw error;
    });
  }
  const bios = (path: string): Promise<JsonObject[]> =>
    ironic.list(`${path}/bios${ironic.version >= 74 ? '?detail=true' : ''}`, 'bios');
  return {
    bios: (bios_interface === 'no-bios' ? [] : await ifAny(40, bios)) ?? [],
    firmware: (await ifAny(86, (path) => ironic.list(`${path}/firmware`, 'firmware'))) ?? [],
    history: ((await ifAny(78, (path) => ironic.list(`${path}/history?detail=true`, 'history'))) ?? []).slice(-HISTORY),
    inventory: await ifAny(81, (path) => ironic.request('GET', `${path}/inventory`)),
  };
}

export interface Reading {
  readonly consignments: readonly Partial<Consignment>[];
  readonly warnings: readonly Finding[];
}

/** Keeps each family in one consignment. */
function packed(families: readonly Machine[][]): Reading {
  const loads: { machines: Machine[]; bytes: number }[] = [];
  const warnings: Finding[] = [];
  for (const family of families) {
    const bytes = Buffer.byteLength(JSON.stringify(family));
    const last = loads.at(-1);
    const tooLarge = `Its records, with any config drive, are larger than ${formatSize(BYTES_PER_REQUEST)}.`;
    if (bytes > BYTES_PER_REQUEST) warnings.push(...family.map((each) => leftOut(labelOfMachine(each), tooLarge)));
    else if (last && last.machines.length < NODES_PER_REQUEST && last.bytes + bytes <= BYTES_PER_REQUEST) {
      last.machines.push(...family);
      last.bytes += bytes;
    } else loads.push({ machines: [...family], bytes });
  }
  return { consignments: loads.map(({ machines }) => ({ machines })), warnings };
}

export async function readMachines(
  { ironic, database }: Source,
  families: readonly IronicNode[][],
  depth: 'records' | 'with details',
): Promise<Reading> {
  const byNode = async (path: string, key: string): Promise<Map<string, JsonObject[]>> =>
    groupBy(await ironic.list(`/v1/${path}`, key), ({ node_uuid }) => String(node_uuid));
  const [ports, portgroups, connectors, targets, allocations] = await Promise.all([
    byNode('ports/detail', 'ports'),
    byNode('portgroups/detail', 'portgroups'),
    byNode('volume/connectors?detail=true', 'connectors'),
    byNode('volume/targets?detail=true', 'targets'),
    byNode('allocations', 'allocations'),
  ]);
  const nodes = families.flat();
  const unmaskNode = await unmasker(database, 'nodes', nodes);
  const theirTargets = nodes.flatMap(({ uuid }) => targets.get(uuid) ?? []);
  const unmaskTarget = await unmasker(database, 'targets', theirTargets);

  function machineOf(shown: IronicNode): Machine | string {
    const { handed_over: _, ...record } = shown;
    const node = unmaskNode(record);
    const volumes = (targets.get(shown.uuid) ?? []).map(unmaskTarget);
    return (
      [node, ...volumes].find((each) => typeof each === 'string') ?? {
        node: node as Machine['node'],
        ports: ports.get(shown.uuid) ?? [],
        portgroups: portgroups.get(shown.uuid) ?? [],
        connectors: connectors.get(shown.uuid) ?? [],
        targets: volumes as JsonObject[],
        allocations: allocations.get(shown.uuid) ?? [],
      }
    );
  }

  const warnings: Finding[] = [];
  const whole = families.flatMap((family) => {
    const machines = family.map(machineOf);
    const reason = machines.find((each) => typeof each === 'string');
    if (reason) warnings.push(...family.map((node) => leftOut(labelOf(node), reason)));
    return reason ? [] : [machines as Machine[]];
  });
  if (depth === 'with details')
    await mapBounded(whole.flat(), AT_ONCE, async (machine) => {
      machine.details = await readDetails(ironic, machine.node);
    });
  const reading = packed(whole);
  return { ...reading, warnings: [...warnings, ...reading.warnings] };
}

/** What belongs to no node. */
export async function readCommon({ ironic, database }: Source): Promise<Reading> {
  const warnings: Finding[] = [];
  const list = async (key: string, since: number, query = '?detail=true'): Promise<JsonObject[]> =>
    ironic.version >= since ? ironic.list(`/v1/${key}${query}`, key) : [];
  async function recipes(kind: 'deploy_templates' | 'runbooks', since: number): Promise<JsonObject[]> {
    const records = await list(kind, since);
    const unmask = await unmasker(database, kind, records);
    return records.flatMap((record) => {
      const whole = unmask(record);
      if (typeof whole !== 'string') return [whole];
      warnings.push(leftOut(String(record.name), whole));
      return [];
    });
  }
  const common = {
    chassis: await list('chassis', 1, '/detail'),
    deploy_templates: await recipes('deploy_templates', 55),
    runbooks: await recipes('runbooks', 92),
    inspection_rules: await list('inspection_rules', 96),
    allocations: (await list('allocations', 52, '')).filter(({ node_uuid }) => !node_uuid),
  };
  return { consignments: [common], warnings };
}
