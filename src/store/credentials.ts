import type { Credential, Token } from '../model/credential.ts';
import { Table } from './table.ts';

export const credentials = new Table<Credential>({ name: 'credentials', noun: 'Credential', key: 'name', columns: [] });

export const tokens = new Table<Token>({ name: 'tokens', noun: 'Token', key: 'uuid', columns: ['name', 'sha256'] });
