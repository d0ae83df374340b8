import type { Statements } from '../columns.ts';
import { OF_NODE } from '../columns.ts';

// A refusal names the first column of a constraint, so the telling one goes first.
export const inventoryTables: Statements = ({ id, doc }) => [
  `create table ports (${id}, uuid text not null unique, address text not null unique, name text, ${OF_NODE},
     portgroup_uuid text, ${doc})`,
  'create index ports_by_node on ports (node_uuid)',
  'create unique index ports_by_name on ports (name) where name is not null',

  `create table portgroups (${id}, uuid text not null unique, address text unique, name text unique, ${OF_NODE},
     ${doc})`,
  'create index portgroups_by_node on portgroups (node_uuid)',

  `create table volume_connectors (${id}, uuid text not null unique, ${OF_NODE}, type text not null,
     connector_id text not null, ${doc}, unique (connector_id, type))`,
  'create index volume_connectors_by_node on volume_connectors (node_uuid)',

  `create table volume_targets (${id}, uuid text not null unique, ${OF_NODE}, boot_index integer not null, ${doc},
     unique (boot_index, node_uuid))`,
  'create index volume_targets_by_node on volume_targets (node_uuid)',

  `create table vnics (${id}, uuid text not null unique, ${OF_NODE}, network text not null, ${doc},
     unique (node_uuid, network))`,

  `create table chassis (${id}, uuid text not null unique, ${doc})`,
];
