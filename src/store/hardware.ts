import type { StoredItem } from '../model/hardware/content.ts';
import type { Rollout } from '../model/hardware/rollout.ts';
import type { Reader } from './engine.ts';
import { Table } from './table.ts';

export const hardwareContent = new Table<StoredItem>({
  name: 'hardware_content',
  noun: 'Item',
  key: 'name',
  columns: [],
});

/** A unit reads a rollout before any of its nodes. */
export const rollouts = new Table<Rollout>({ name: 'rollouts', noun: 'Rollout', key: 'uuid', columns: ['live'] });

export const countVerdicts = (db: Reader): Promise<[verdict: string, nodes: number][]> =>
  db.all(`select doc ->> 'verdict', count(*) from facts where kind = 'hardware_check' group by 1`);
