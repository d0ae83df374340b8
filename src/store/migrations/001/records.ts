import type { Statements } from '../columns.ts';
import { OF_NODE } from '../columns.ts';

export const recordTables: Statements = ({ id }) => [
  `create table journal (${id}, ${OF_NODE}, at bigint not null, kind text not null, severity text not null,
     message text not null, detail text not null)`,
  'create index journal_by_node on journal (node_uuid, id)',
];
