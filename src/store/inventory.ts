import type { Chassis } from '../model/chassis.ts';
import type { Port } from '../model/port.ts';
import { PORT_DEFAULTS } from '../model/port.ts';
import { Table } from './table.ts';

export const ports = new Table<Port>({
  name: 'ports',
  noun: 'Port',
  key: 'uuid',
  columns: ['address', 'node_uuid', 'portgroup_uuid'],
  defaults: PORT_DEFAULTS,
});

export const chassis = new Table<Chassis>({ name: 'chassis', noun: 'Chassis', key: 'uuid', columns: [] });
