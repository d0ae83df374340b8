import type { Statements } from '../columns.ts';

export const hardwareTables: Statements = ({ id, doc }) => [
  `create table hardware_content (${id}, name text not null unique, ${doc})`,
  `create table rollouts (${id}, uuid text not null unique, live integer not null, ${doc})`,
  'create index live_rollouts on rollouts (id) where live = 1',
];
