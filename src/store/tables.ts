import type { Assignment } from '../model/address.ts';
import type { Allocation } from '../model/allocation.ts';
import type { ConductorRecord } from '../model/conductor.ts';
import type { Entity } from '../model/entity.ts';
import type { Ip } from '../model/ip.ts';
import { isIpv4 } from '../model/ip.ts';
import type { Ipv4 } from '../model/ipv4.ts';
import type { Ipv6 } from '../model/ipv6.ts';
import type { Node } from '../model/node.ts';
import { NODE_DEFAULTS } from '../model/node.ts';
import type { Run } from '../model/run.ts';
import { timestamp } from '../model/time.ts';
import type { Reader, Tx } from './engine.ts';
import type { Clause, Where } from './table.ts';
import { Table } from './table.ts';

/** A unit that touches a node's ports or runs reads the node first: its row is the lock for all that belongs to it. */
export const nodes = new Table<Node>({
  name: 'nodes',
  noun: 'Node',
  key: 'uuid',
  columns: [
    'name',
    'instance_uuid',
    'driver',
    'provision_state',
    'resource_class',
    'conductor_group',
    'maintenance',
    'retired',
    'fault',
    'owner',
    'lessee',
    'shard',
    'chassis_uuid',
    'parent_node',
    'system_guid',
    'console_enabled',
  ],
  defaults: NODE_DEFAULTS,
});

export const allocations = new Table<Allocation>({
  name: 'allocations',
  noun: 'Allocation',
  key: 'uuid',
  columns: ['name', 'state', 'node_uuid', 'owner'],
});

export const conductors = new Table<ConductorRecord>({
  name: 'conductors',
  noun: 'Conductor',
  key: 'hostname',
  columns: [],
});

export const runs = new Table<Run>({
  name: 'runs',
  noun: 'Run',
  key: 'uuid',
  columns: ['node_uuid', 'lane', 'owner', 'wake_at'],
});

const ADDRESS_SHAPE = { noun: 'Address', key: 'address', columns: ['kind', 'mac', 'expires_at'] } as const;

export const addresses = new Table<Assignment<Ipv4>>({ ...ADDRESS_SHAPE, name: 'addresses' });
export const addresses6 = new Table<Assignment<Ipv6>>({ ...ADDRESS_SHAPE, name: 'addresses6' });

/** The table for an address's family. */
export const addressesLike = (address: Ip): Table<Assignment> =>
  (isIpv4(address) ? addresses : addresses6) as Table<Assignment>;

type Dated = Pick<Entity, 'updated_at'>;

/** Changes a record that has an `updated_at`, and returns it as stored. */
export const revise = <T extends Dated>(tx: Tx, table: Table<T>, before: T, change: Partial<T>): Promise<T> =>
  replace(tx, table, before, { ...before, ...change });

/** Likewise, for a caller that has the whole of the new record. */
export async function replace<T extends Dated>(tx: Tx, table: Table<T>, before: T, after: T): Promise<T> {
  const stamped = { ...after, updated_at: timestamp(Date.now()) };
  await table.update(tx, before, stamped);
  return stamped;
}

/** For a table with a `node_uuid`: the records whose node meets a condition. */
export function ofNodes(where: Where<Node>): Clause {
  const { sql, params } = nodes.clause(where);
  return { sql: `node_uuid in (select uuid from nodes where ${sql})`, params };
}

/** The nodes that a project owns or leases. */
export const heldBy = (project: string): Where<Node> => ({ anyOf: [{ owner: project }, { lessee: project }] });

export const countByShard = (db: Reader): Promise<[string | null, number][]> =>
  db.all('select shard, count(*) from nodes group by shard order by shard nulls first');
