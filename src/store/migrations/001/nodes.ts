import type { Statements } from '../columns.ts';
import { OF_NODE } from '../columns.ts';

export const nodeTables: Statements = ({ id, doc }) => [
  `create table nodes (${id}, uuid text not null unique, name text, instance_uuid text,
     driver text not null, provision_state text not null, resource_class text, conductor_group text not null,
     maintenance integer not null, retired integer not null, fault text, owner text, lessee text, shard text,
     chassis_uuid text, parent_node text, system_guid text, console_enabled integer not null default 0, ${doc})`,
  'create unique index nodes_by_name on nodes (name) where name is not null',
  'create unique index nodes_by_instance on nodes (instance_uuid) where instance_uuid is not null',
  'create index nodes_by_state on nodes (provision_state, id)',
  'create index nodes_by_resource_class on nodes (resource_class, id)',
  ...['owner', 'lessee', 'shard', 'fault'].map(
    (column) => `create index nodes_by_${column} on nodes (${column}, id) where ${column} is not null`,
  ),
  ...['maintenance', 'retired', 'console_enabled'].map(
    (flag) => `create index nodes_by_${flag} on nodes (id) where ${flag} = 1`,
  ),
  'create index nodes_by_guid on nodes (system_guid) where system_guid is not null',
  'create index nodes_by_parent on nodes (parent_node) where parent_node is not null',
  'create index nodes_by_chassis on nodes (chassis_uuid) where chassis_uuid is not null',

  `create table facts (${id}, ${OF_NODE}, kind text not null, ${doc}, unique (node_uuid, kind))`,

  `create table allocations (${id}, uuid text not null unique, name text unique, state text not null,
     node_uuid text unique references nodes (uuid) on delete cascade, owner text, ${doc})`,
  'create index allocations_by_state on allocations (state)',

  `create table runs (${id}, uuid text not null unique, ${OF_NODE}, lane text not null, owner text,
     wake_at bigint, ${doc}, unique (node_uuid, lane))`,
  'create index runs_by_wake_at on runs (wake_at) where wake_at is not null',

  `create table conductors (${id}, hostname text not null unique, ${doc})`,
  `create table leases (${id}, uuid text not null unique, expires_at bigint not null, profile text)`,
  `create table turns (${id}, run_uuid text not null unique references runs (uuid) on delete cascade,
     node_uuid text not null unique, kind text not null, admitted integer not null)`,
  'create index turns_in_order on turns (kind, admitted, id)',

  `create table addresses (${id}, address bigint not null unique, kind text not null, mac text, expires_at bigint,
     ${doc})`,
  'create index addresses_by_mac on addresses (mac)',
  `create table addresses6 (${id}, address text not null unique, kind text not null, mac text, expires_at bigint,
     ${doc})`,
  'create index addresses6_by_mac on addresses6 (mac)',
];
