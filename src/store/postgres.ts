import { AsyncLocalStorage } from 'node:async_hooks';
import pg from 'pg';
import { codeOf, isOutage } from '../model/problem.ts';
import type { Param, Reader, Store, Tx, Unit } from './engine.ts';
import { Duplicate, nestedWrite } from './engine.ts';
import { explained, Primary } from './postgres-pool.ts';
import { PostgresSignals } from './postgres-signals.ts';
import type { Watch } from './postgres-watch.ts';

const UNIQUE_VIOLATION = '23505';
const DEADLOCK = '40P01';
const ATTEMPTS = 5;
const CONNECTIONS = { read: 4, write: 8, urgent: 1 } as const;

/**
 * A statement that follows a lock must see what the last holder wrote, whatever isolation the database has by default.
 * A process that freezes inside a unit must not keep its locks: others could not take over its nodes.
 */
const BEGIN = 'begin isolation level read committed; set local idle_in_transaction_session_timeout = 4000';

type Query = (sql: string, params?: readonly Param[]) => Promise<pg.QueryArrayResult>;

/** One use of a pooled connection. */
class Loan {
  /** The first sign that the database could not serve this use. */
  outage: unknown;
  deadlocked = false;
  readonly #client: pg.PoolClient;
  readonly #watch: Watch;

  constructor(client: pg.PoolClient, watch: Watch) {
    this.#client = client;
    this.#watch = watch;
  }

  readonly query: Query = async (sql, params) => {
    let count = 0;
    const text = sql.replaceAll('?', () => `$${++count}`);
    try {
      return await this.#watch.ask(this.#client, text, params);
    } catch (error) {
      if (error instanceof pg.DatabaseError && error.code === UNIQUE_VIOLATION)
        throw new Duplicate(/\((\w+)/.exec(error.detail ?? '')?.[1] ?? 'key');
      const refusal = explained(error);
      this.deadlocked ||= codeOf(error) === DEADLOCK;
      if (isOutage(refusal)) this.outage ??= refusal;
      throw refusal;
    }
  };

  /** After an outage the connection is dropped: it may work still, and lead to a server that is no longer the primary. */
  end(): void {
    this.#client.release(this.outage !== undefined);
  }
}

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
      const loan = await this.#borrow(urgent ?? 'write');
      try {
        return await this.#attempt(unit, loan);
      } catch (error) {
        if (!loan.deadlocked || attempt === ATTEMPTS) throw error;
      } finally {
        loan.end();
      }
    }
  }

  async #borrow(pool: keyof typeof CONNECTIONS): Promise<Loan> {
    return new Loan(await this.#primary.connect(this.#pools[pool]), this.#primary.watch);
  }

  async #read(sql: string, params?: readonly Param[]): Promise<pg.QueryArrayResult> {
    const loan = await this.#borrow('read');
    return loan.query(sql, params).finally(() => loan.end());
  }

  async #attempt<T>(unit: Unit<T>, loan: Loan): Promise<T> {
    const tx = new Session(loan.query, ' for update');
    try {
      await loan.query(BEGIN);
      const value = await this.#current.run(tx, unit, tx);
      // After a failed statement that the unit caught, PostgreSQL answers COMMIT by quietly rolling back.
      const { command } = await loan.query('commit');
      if (command !== 'COMMIT') throw new Error('A write went on after one of its statements had failed.');
      for (const effect of tx.effects) setImmediate(effect);
      return value;
    } catch (error) {
      // The unit may have taken an outage for something else, such as a record that is missing.
      const cause = loan.outage ?? error;
      await loan.query('rollback').catch((failure: unknown) => {
        loan.outage ??= failure;
      });
      throw cause;
    } finally {
      tx.ended = true;
    }
  }

  async close(): Promise<void> {
    await this.signals.close();
    await Promise.all(Object.values(this.#pools).map((pool) => pool.ending || pool.end()));
  }
}

export const openPostgres = (url: string): Store => new PostgresStore(url);
