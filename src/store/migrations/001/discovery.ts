import type { Statements } from '../columns.ts';
import { OF_NODE } from '../columns.ts';

export const discoveryTables: Statements = ({ id, doc }) => [
  `create table switches (${id}, name text not null unique, mac text unique, address bigint, secure_at bigint, ${doc})`,
  'create index switches_by_address on switches (address)',
  'create index switches_to_secure on switches (secure_at) where secure_at is not null',

  `create table sightings (${id}, mac text not null unique, kind text not null, due_at bigint,
     asked_at bigint not null, ${doc})`,
  'create index sightings_due on sightings (due_at) where due_at is not null',

  `create table slots (${id}, ${OF_NODE} unique, ${doc})`,
];
