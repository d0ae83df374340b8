import type { Statements } from '../columns.ts';

export const inspectionTables: Statements = ({ id, doc }) => [
  `create table inspection_rules (${id}, uuid text not null unique, priority integer not null, ${doc})`,
];
