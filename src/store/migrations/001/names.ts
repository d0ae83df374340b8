import type { Statements } from '../columns.ts';

export const nameTables: Statements = ({ id, doc }) => [
  `create table published_names (${id}, key text not null unique, ${doc})`,
];
