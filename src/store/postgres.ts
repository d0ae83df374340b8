import { AsyncLocalStorage } from 'node:async_hooks';
import pg from 'pg';
import { codeOf, isOutage } from '../model/problem.ts';
import type { Param, Reader, Store, Tx, Unit } from './engine.ts';
import { Duplicate, nestedWrite } from './engine.ts';
import { explained, Primary } from './postgres-pool.ts';
import { PostgresSignals } from './postgres-signals.ts';

const UNIQUE_VIOLATION = '23505';
const DEADLOCK = '40P01';
const ATTEMPTS = 5;
const CONNECTIONS = { read: 4, write: 8, urgent: 1 } as const;

/** A process that freezes inside a unit must not keep its locks: others could not take over its nodes. */
const BEGIN = 'begin; set local idle_in_transaction_session_timeout = 4000';

async function query(client: pg.PoolClient, sql: string, params: readonly Param[] = []): Promise<pg.QueryArrayResult> {
  let count = 0;
  const text = sql.replaceAll('?', () => `$${++count}`);
  try {
    return await client.query({ text, values: [...params], rowMode: 'array' });
  } catch (error) {
    if (!(error instanceof pg.DatabaseError) || error.code !== UNIQUE_VIOLATION) throw explained(error);
    throw new Duplicate(/\((\w+)/.exec(error.detail ?? '')?.[1] ?? 'key');
  }
}

type Query = (sql: string, params?: readonly Param[]) => Promise<pg.QueryArrayResult>;

class Session implements Tx {
  readonly dialect = 'postgres';
  readonly lock: Reader['lock'];
  readonly effects: (() => void)[] = [];
  ended = false;
  readonly #send: Query;

  constructor(send: Query, lock: Reader['lock']) {
    this.#send = (sql, params) =>
      this.ended ? Promise.reject(new Error('This transaction has ended.')) : send(sql, params);
    this.lock = lock;
  }

  async all<Row extends Param[]>(sql: string, params?: readonly Param[]): Promise<Row[]> {
    return (await this.#send(sql, params)).rows as Row[];
  }

  async first<Row extends Param[]>(sql: string, params?: readonly Param[]): Promise<Row | undefined> {
    return (await this.all<Row>(sql, params))[0];
  }

  async run(sql: string, params?: readonly Param[]): Promise<number> {
    return (await this.#send(sql, params)).rowCount ?? 0;
  }

  afterCommit(effect: () => void): void {
    this.effects.push(effect);
  }
}

/** Units run side by side. Each locks the rows that it reads, so read-modify-write loses no update. */
class PostgresStore implements Store {
  readonly read: Reader;
  readonly signals: PostgresSignals;
  readonly #primary: Primary;
  readonly #pools: Record<keyof typeof CONNECTIONS, pg.Pool>;
  readonly #current = new AsyncLocalStorage<Session>();

  constructor(url: string) {
    const primary = new Primary(url);
    this.#primary = primary;
    this.#pools = {
      read: primary.pool(CONNECTIONS.read),
      write: primary.pool(CONNECTIONS.write),
      urgent: primary.pool(CONNECTIONS.urgent),
    };
    this.signals = new PostgresSignals(primary);
    this.read = new Session((sql, params) => this.#read(sql, params), '');
  }

  async write<T>(unit: Unit<T>, urgent?: 'urgent'): Promise<T> {
    if (this.#current.getStore()?.ended === false) throw nestedWrite();
    for (let attempt = 1; ; attempt++) {
      try {
        return await this.#attempt(unit, this.#pools[urgent ?? 'write']);
      } catch (error) {
        if (codeOf(error) !== DEADLOCK || attempt === ATTEMPTS) throw error;
      }
    }
  }

  async #read(sql: string, params?: readonly Param[]): Promise<pg.QueryArrayResult> {
    const client = await this.#primary.connect(this.#pools.read);
    let lost = false;
    try {
      return await query(client, sql, params);
    } catch (error) {
      lost = isOutage(error);
      throw error;
    } finally {
      client.release(lost);
    }
  }

  async #attempt<T>(unit: Unit<T>, pool: pg.Pool): Promise<T> {
    const client = await this.#primary.connect(pool);
    const tx = new Session((sql, params) => query(client, sql, params), ' for update');
    let broken = false;
    try {
      await query(client, BEGIN);
      const value = await this.#current.run(tx, unit, tx);
      // After a failed statement that the unit caught, PostgreSQL answers COMMIT by quietly rolling back.
      const { command } = await query(client, 'commit');
      if (command !== 'COMMIT') throw new Error('A write went on after one of its statements had failed.');
      for (const effect of tx.effects) setImmediate(effect);
      return value;
    } catch (error) {
      await client.query('rollback').catch(() => {
        broken = true;
      });
      throw error;
    } finally {
      tx.ended = true;
      client.release(broken);
    }
  }

  async close(): Promise<void> {
    await this.signals.close();
    await Promise.all(Object.values(this.#pools).map((pool) => pool.ending || pool.end()));
  }
}

export const openPostgres = (url: string): Store => new PostgresStore(url);
