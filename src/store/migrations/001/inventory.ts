import type { Statements } from '../columns.ts';
import { OF_NODE } from '../columns.ts';

export const inventoryTables: Statements = ({ id, doc }) => [
  `create table ports (${id}, uuid text not null unique, address text not null unique, ${OF_NODE},
     portgroup_uuid text, ${doc})`,
  'create index ports_by_node on ports (node_uuid)',

  `create table chassis (${id}, uuid text not null unique, ${doc})`,
];
