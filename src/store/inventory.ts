import type { Chassis } from '../model/chassis.ts';
import type { Port } from '../model/port.ts';
import { PORT_DEFAULTS } from '../model/port.ts';
import type { Portgroup } from '../model/portgroup.ts';
import { PORTGROUP_DEFAULTS } from '../model/portgroup.ts';
import type { Carriers } from '../model/vifs.ts';
import type { VolumeConnector, VolumeTarget } from '../model/volume.ts';
import type { Param, Reader } from './engine.ts';
import type { Clause, Where } from './table.ts';
import { Table } from './table.ts';

/**
 * Records that belong to a node. Locking one locks its node first: a unit that starts from the record and one that
 * starts from the node would otherwise each hold what the other needs next.
 */
class NodeParts<T extends { readonly node_uuid: string }> extends Table<T> {
  override async get(db: Reader, key: Param): Promise<T | undefined> {
    if (db.lock) await this.#lockNode(db, this.keyIs(key));
    return super.get(db, key);
  }

  override async find(db: Reader, where: Where<T>): Promise<T | undefined> {
    if (db.lock) await this.#lockNode(db, this.clause(where));
    return super.find(db, where);
  }

  #lockNode(db: Reader, { sql, params }: Clause): Promise<unknown> {
    const owner = `select node_uuid from ${this.name} where ${sql} limit 1`;
    return db.first(`select id from nodes where uuid = (${owner})${db.lock}`, params);
  }
}

export const ports: Table<Port> = new NodeParts<Port>({
  name: 'ports',
  noun: 'Port',
  key: 'uuid',
  columns: ['address', 'name', 'node_uuid', 'portgroup_uuid'],
  defaults: PORT_DEFAULTS,
});

/** For ports: those whose cable ends in a port of this name, on whatever switch. */
export const leadingTo = (name: string): Clause => ({
  sql: `doc -> 'local_link_connection' ->> 'port_id' = ?`,
  params: [name],
});

export const portgroups: Table<Portgroup> = new NodeParts<Portgroup>({
  name: 'portgroups',
  noun: 'Portgroup',
  key: 'uuid',
  columns: ['address', 'name', 'node_uuid'],
  defaults: PORTGROUP_DEFAULTS,
});

export const volumeConnectors: Table<VolumeConnector> = new NodeParts<VolumeConnector>({
  name: 'volume_connectors',
  noun: 'Volume connector',
  key: 'uuid',
  columns: ['node_uuid', 'type', 'connector_id'],
});

export const volumeTargets: Table<VolumeTarget> = new NodeParts<VolumeTarget>({
  name: 'volume_targets',
  noun: 'Volume target',
  key: 'uuid',
  columns: ['node_uuid', 'boot_index'],
});

export const chassis = new Table<Chassis>({ name: 'chassis', noun: 'Chassis', key: 'uuid', columns: [] });

export const carriersOf = async (db: Reader, { uuid: node_uuid }: { readonly uuid: string }): Promise<Carriers> => ({
  ports: await ports.list(db, { node_uuid }),
  portgroups: await portgroups.list(db, { node_uuid }),
});
