import { invalid } from '../model/problem.ts';
import type { Dialect, Store } from './engine.ts';
import { readMeta, takeTurn, writeMeta } from './meta.ts';

interface ColumnTypes {
  /** Grows with each insert and is never reused: the default order of lists. */
  readonly id: string;
  /** The whole record. Other columns repeat what must be unique, referenced or quick to find. */
  readonly doc: string;
}

const COLUMN_TYPES: Record<Dialect, ColumnTypes> = {
  sqlite: { id: 'id integer primary key autoincrement', doc: 'doc text not null' },
  postgres: { id: 'id bigint generated always as identity primary key', doc: 'doc json not null' },
};

const OF_NODE = 'node_uuid text not null references nodes (uuid) on delete cascade';

/** The format version is the number of these that a database has had. Add to the end; never edit a released one. */
const MIGRATIONS: readonly ((types: ColumnTypes) => string[])[] = [
  ({ id, doc }) => [
    `create table nodes (${id}, uuid text not null unique, name text unique, instance_uuid text unique,
       driver text not null, provision_state text not null, resource_class text, conductor_group text not null,
       maintenance integer not null, retired integer not null, fault text, owner text, lessee text, shard text,
       chassis_uuid text, system_guid text, ${doc})`,
    'create index nodes_by_state on nodes (provision_state, id)',
    'create index nodes_by_resource_class on nodes (resource_class, id)',
    'create index nodes_by_guid on nodes (system_guid) where system_guid is not null',

    `create table ports (${id}, uuid text not null unique, address text not null unique, ${OF_NODE},
       portgroup_uuid text, ${doc})`,
    'create index ports_by_node on ports (node_uuid)',

    `create table runs (${id}, uuid text not null unique, ${OF_NODE}, lane text not null, owner text,
       wake_at bigint, ${doc}, unique (node_uuid, lane))`,
    'create index runs_by_wake_at on runs (wake_at) where wake_at is not null',

    'create table conductors (uuid text primary key, hostname text not null, expires_at bigint not null)',

    `create table journal (${id}, ${OF_NODE}, at bigint not null, kind text not null, severity text not null,
       message text not null, detail text not null)`,
    'create index journal_by_node on journal (node_uuid, id)',

    `create table addresses (${id}, address bigint not null unique, kind text not null, mac text, expires_at bigint,
       ${doc})`,
    'create index addresses_by_mac on addresses (mac)',

    `create table credentials (${id}, name text not null unique, ${doc})`,
  ],
];

export const FORMAT_VERSION: number = MIGRATIONS.length;

/** Brings a database up to date in one transaction. One from a later release is refused untouched. */
export function migrate(store: Store): Promise<void> {
  return store.write(async (tx) => {
    await takeTurn(tx, 'migrations');
    await tx.run('create table if not exists meta (name text primary key, value text not null)');
    const found = Number((await readMeta(tx, 'format')) ?? 0);
    if (found > FORMAT_VERSION) {
      throw invalid(
        `The database has format ${found}, and this release reads up to ${FORMAT_VERSION}. Run the newer release that wrote it.`,
      );
    }
    if (found === FORMAT_VERSION) return;
    for (const migration of MIGRATIONS.slice(found)) {
      for (const statement of migration(COLUMN_TYPES[tx.dialect])) await tx.run(statement);
    }
    await writeMeta(tx, 'format', String(FORMAT_VERSION));
  });
}
