import type { Credential } from '../model/credential.ts';
import { Table } from './table.ts';

export const credentials = new Table<Credential>({ name: 'credentials', noun: 'Credential', key: 'name', columns: [] });
