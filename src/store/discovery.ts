import type { Sighting, Slot } from '../model/sighting.ts';
import type { Clause } from './table.ts';
import { Table } from './table.ts';

export const sightings = new Table<Sighting>({
  name: 'sightings',
  noun: 'Device',
  key: 'mac',
  columns: ['kind', 'due_at', 'asked_at'],
});

/** A unit that changes one reads its node first. */
export const slots = new Table<Slot>({ name: 'slots', noun: 'Slot', key: 'node_uuid', columns: [] });

/** For addresses: those whose MAC no port, switch or sighting has. */
export const OF_STRANGERS: Clause = {
  sql: [
    ['ports', 'address'],
    ['switches', 'mac'],
    ['sightings', 'mac'],
  ]
    .map(([table, column]) => `not exists (select 1 from ${table} where ${table}.${column} = addresses.mac)`)
    .join(' and '),
  params: [],
};

/** For sightings: those whose MAC a port has. */
export const OF_PORTS: Clause = { sql: 'exists (select 1 from ports where ports.address = sightings.mac)', params: [] };

/** For slots: those that have any of these fields. */
export const having = (...fields: (keyof Slot)[]): Clause => ({
  sql: fields.map((field) => `(doc ->> '${field}') is not null`).join(' or '),
  params: [],
});

/** For nodes: those that have a slot. */
export const IN_SLOTS: Clause = { sql: 'uuid in (select node_uuid from slots)', params: [] };
