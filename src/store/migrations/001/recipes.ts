import type { Statements } from '../columns.ts';

export const recipeTables: Statements = ({ id, doc }) => [
  `create table deploy_templates (${id}, uuid text not null unique, name text not null unique, ${doc})`,
  `create table runbooks (${id}, uuid text not null unique, name text not null unique, owner text,
     public integer not null, ${doc})`,
];
