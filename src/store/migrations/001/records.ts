import type { Dialect } from '../../engine.ts';
import type { Statements } from '../columns.ts';
import { OF_NODE } from '../columns.ts';

const EVENT_COLUMNS = `at bigint not null, type text not null, kind text not null, node_uuid text, owner text,
  lessee text, severity text, message text, detail text not null`;

/** A trigger and not a second statement: it costs no round trip, and no writer can forget it. */
function feedEvents(dialect: Dialect, table: string, values: string): string[] {
  const holder = (column: string): string => `(select ${column} from nodes where uuid = new.node_uuid)`;
  const insert = `insert into ${dialect === 'sqlite' ? 'events' : 'event_outbox'}
    (at, kind, node_uuid, owner, lessee, type, severity, message, detail)
    values (new.at, new.kind, new.node_uuid, ${holder('owner')}, ${holder('lessee')}, ${values});`;
  const trigger = `create trigger ${table}_event after insert on ${table} for each row when (new.kind is not null)`;
  if (dialect === 'sqlite') return [`${trigger} begin ${insert} end`];
  return [
    `create function ${table}_event() returns trigger language plpgsql as $$ begin ${insert} return null; end $$`,
    `${trigger} execute function ${table}_event()`,
  ];
}

export const recordTables: Statements = ({ id }, dialect) => [
  `create table journal (${id}, ${OF_NODE}, at bigint not null, kind text not null, severity text not null,
     message text not null, detail text not null)`,
  'create index journal_by_node on journal (node_uuid, id)',

  // Neither of these refers to its node, because both outlive it.
  `create table audit (${id}, at bigint not null, kind text, node_uuid text,
     doc ${dialect === 'sqlite' ? 'text' : 'json'} not null)`,
  'create index audit_by_node on audit (node_uuid, id) where node_uuid is not null',
  `create table events (id ${dialect === 'sqlite' ? 'integer' : 'bigint'} primary key, ${EVENT_COLUMNS})`,

  ...(dialect === 'postgres' ? [`create table event_outbox (${id}, ${EVENT_COLUMNS})`] : []),
  ...feedEvents(dialect, 'journal', "'journal', new.severity, new.message, new.detail"),
  ...feedEvents(dialect, 'audit', "'change', null, null, cast(new.doc as text)"),
];
