import type { StoredRule } from '../model/inspection/rule.ts';
import { Table } from './table.ts';

export const inspectionRules = new Table<StoredRule>({
  name: 'inspection_rules',
  noun: 'Inspection rule',
  key: 'uuid',
  columns: ['priority'],
});
