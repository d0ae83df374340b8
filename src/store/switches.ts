import type { Switch } from '../model/switch.ts';
import { SWITCH_DEFAULTS } from '../model/switch.ts';
import { Table } from './table.ts';

export const switches = new Table<Switch>({
  name: 'switches',
  noun: 'Switch',
  key: 'name',
  columns: ['mac', 'address', 'secure_at'],
  defaults: SWITCH_DEFAULTS,
});
