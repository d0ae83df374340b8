import type { Statements } from '../columns.ts';

export const authTables: Statements = ({ id, doc }) => [
  `create table credentials (${id}, name text not null unique, ${doc})`,
  `create table tokens (${id}, uuid text not null unique, name text not null unique, sha256 text not null unique, ${doc})`,
];
