import type { DeployTemplate, Runbook } from '../model/recipes.ts';
import { Table } from './table.ts';

export const deployTemplates = new Table<DeployTemplate>({
  name: 'deploy_templates',
  noun: 'Deploy template',
  key: 'uuid',
  columns: ['name'],
});

export const runbooks = new Table<Runbook>({
  name: 'runbooks',
  noun: 'Runbook',
  key: 'uuid',
  columns: ['name', 'owner', 'public'],
});
