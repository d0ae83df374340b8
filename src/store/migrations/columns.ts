import type { Dialect } from '../engine.ts';

export interface ColumnTypes {
  /** Grows with each insert and is never reused: the default order of lists. */
  readonly id: string;
  /** The whole record. Other columns repeat what must be unique, referenced or quick to find. */
  readonly doc: string;
}

export const COLUMN_TYPES: Record<Dialect, ColumnTypes> = {
  sqlite: { id: 'id integer primary key autoincrement', doc: 'doc text not null' },
  postgres: { id: 'id bigint generated always as identity primary key', doc: 'doc json not null' },
};

export const OF_NODE = 'node_uuid text not null references nodes (uuid) on delete cascade';

export type Statements = (types: ColumnTypes, dialect: Dialect) => string[];
