import type pg from 'pg';
import { messageOf, Problem } from '../../model/problem.ts';
import { quoted, tableNames } from '../catalogue.ts';
import type { Param } from '../engine.ts';
import { Primary } from '../postgres-pool.ts';
import type { Watch } from '../postgres-watch.ts';
import type { Access, Link } from './link.ts';
import { noEffects, ROWS_PER_PAGE } from './link.ts';

const BEGIN: Record<Access, string> = {
  read: 'begin isolation level repeatable read read only',
  write: 'begin isolation level read committed',
};

/** Limits that suit a server's short transactions may be set on the role or the database. */
const NO_LIMITS = 'set local statement_timeout = 0; set local idle_in_transaction_session_timeout = 0';

const SEQUENCE = `select pg_get_serial_sequence(attrelid::regclass::text, attname) from pg_attribute
  where attrelid = quote_ident(?)::regclass and attidentity <> ''`;

const REFERENCES = `select conrelid::regclass::text, conname::text, pg_get_constraintdef(oid) from pg_constraint
  where contype = 'f' and connamespace = (select oid from pg_namespace where nspname = current_schema())`;

class PostgresLink implements Link {
  readonly dialect = 'postgres';
  readonly lock = '';
  readonly afterCommit = noEffects;
  readonly #pool: pg.Pool;
  readonly #client: pg.PoolClient;
  readonly #watch: Watch;

  constructor(pool: pg.Pool, client: pg.PoolClient, watch: Watch) {
    this.#watch = watch;
    this.#pool = pool;
    this.#client = client;
  }

  #query(sql: string, params: readonly Param[] = []): Promise<pg.QueryArrayResult> {
    let count = 0;
    const text = params.length > 0 ? sql.replaceAll('?', () => `$${++count}`) : sql;
    return this.#watch.ask(this.#client, text, params).catch((error: unknown) => {
      throw new Problem('unavailable', `PostgreSQL could not go on: ${messageOf(error)}.`);
    });
  }

  async all<Row extends Param[]>(sql: string, params?: readonly Param[]): Promise<Row[]> {
    return (await this.#query(sql, params)).rows as Row[];
  }

  async first<Row extends Param[]>(sql: string, params?: readonly Param[]): Promise<Row | undefined> {
    return (await this.all<Row>(sql, params))[0];
  }

  async run(sql: string, params?: readonly Param[]): Promise<number> {
    return (await this.#query(sql, params)).rowCount ?? 0;
  }

  async *pages(sql: string): AsyncGenerator<Param[][]> {
    await this.run(`declare pages no scroll cursor for ${sql}`);
    const next = (): Promise<Param[][]> => this.all(`fetch ${ROWS_PER_PAGE} from pages`);
    for (let page = await next(); page.length > 0; page = await next()) yield page;
    await this.run('close pages');
  }

  async lastId(table: string): Promise<number | undefined> {
    const [sequence] = (await this.first<[string]>(SEQUENCE, [table])) ?? [];
    return sequence
      ? (await this.first<[number]>(`select last_value from ${sequence} where is_called`))?.[0]
      : undefined;
  }

  async setLastId(table: string, id: number): Promise<void> {
    await this.all(`select setval((${SEQUENCE}), ?)`, [table, id]);
  }

  /** Owning the tables is enough for this. `session_replication_role` would take a superuser. */
  async withoutRules(load: () => Promise<void>): Promise<void> {
    const tables = (await tableNames(this)).map(quoted);
    const references = await this.all<[string, string, string]>(REFERENCES);
    for (const [table, name] of references) await this.run(`alter table ${table} drop constraint ${quoted(name)}`);
    for (const table of tables) await this.run(`alter table ${table} disable trigger user`);
    await load();
    for (const table of tables) await this.run(`alter table ${table} enable trigger user; analyze ${table}`);
    for (const [table, name, rule] of references)
      await this.run(`alter table ${table} add constraint ${quoted(name)} ${rule}`);
  }

  async commit(): Promise<void> {
    await this.run('commit');
  }

  close(): Promise<void> {
    this.#client.release(true);
    return this.#pool.end();
  }
}

export async function linkToPostgres(url: string, access: Access): Promise<Link> {
  const primary = new Primary(url);
  const pool = primary.pool(1);
  const link = new PostgresLink(pool, await primary.connect(pool), primary.watch);
  await link.run(`${BEGIN[access]}; ${NO_LIMITS}`).catch(async (error: unknown) => {
    await link.close();
    throw error;
  });
  return link;
}
