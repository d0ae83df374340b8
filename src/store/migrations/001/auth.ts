import type { Statements } from '../columns.ts';

export const authTables: Statements = ({ id, doc }) => [
  `create table credentials (${id}, name text not null unique, ${doc})`,
];
