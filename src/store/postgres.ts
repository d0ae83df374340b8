import { AsyncLocalStorage } from 'node:async_hooks';
import pg from 'pg';
import { codeOf } from '../model/problem.ts';
import type { Param, Reader, Store, Tx, Unit } from './engine.ts';
import { Duplicate, nestedWrite } from './engine.ts';

const UNIQUE_VIOLATION = '23505';
const DEADLOCK = '40P01';
const ATTEMPTS = 5;

/** Our 64-bit columns hold ids, addresses and times, all of which fit a double. */
const types = new pg.TypeOverrides();
types.setTypeParser(pg.types.builtins.INT8, Number);
types.setTypeParser(pg.types.builtins.JSON, String);

class Session implements Tx {
  readonly dialect = 'postgres';
  readonly lock: Reader['lock'];
  readonly effects: (() => void)[] = [];
  #client: pg.Pool | pg.PoolClient | undefined;

  constructor(client: pg.Pool | pg.PoolClient, lock: Reader['lock']) {
    this.#client = client;
    this.lock = lock;
  }

  async #query(sql: string, params: readonly Param[] = []): Promise<pg.QueryArrayResult> {
    if (!this.#client) throw new Error('This transaction has ended.');
    let count = 0;
    const text = sql.replaceAll('?', () => `$${++count}`);
    try {
      return await this.#client.query({ text, values: [...params], rowMode: 'array' });
    } catch (error) {
      if (!(error instanceof pg.DatabaseError) || error.code !== UNIQUE_VIOLATION) throw error;
      throw new Duplicate(/\((\w+)/.exec(error.detail ?? '')?.[1] ?? 'key');
    }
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

  afterCommit(effect: () => void): void {
    this.effects.push(effect);
  }

  get ended(): boolean {
    return !this.#client;
  }

  end(): void {
    this.#client = undefined;
  }
}

/** Units run side by side. Each locks the rows that it reads, so read-modify-write loses no update. */
class PostgresStore implements Store {
  readonly read: Reader;
  readonly #pool: pg.Pool;
  readonly #current = new AsyncLocalStorage<Session>();

  constructor(url: string) {
    this.#pool = new pg.Pool({ connectionString: url, types, connectionTimeoutMillis: 10_000 });
    // A dropped connection fails the next query on it. Unheard, the event would end the process.
    this.#pool.on('error', () => {}).on('connect', (client) => client.on('error', () => {}));
    this.read = new Session(this.#pool, '');
  }

  async write<T>(unit: Unit<T>): Promise<T> {
    if (this.#current.getStore()?.ended === false) throw nestedWrite();
    for (let attempt = 1; ; attempt++) {
      try {
        return await this.#attempt(unit);
      } catch (error) {
        if (codeOf(error) !== DEADLOCK || attempt === ATTEMPTS) throw error;
      }
    }
  }

  async #attempt<T>(unit: Unit<T>): Promise<T> {
    const client = await this.#pool.connect();
    const tx = new Session(client, ' for update');
    let broken = false;
    try {
      await client.query('begin');
      const value = await this.#current.run(tx, unit, tx);
      // After a failed statement that the unit caught, PostgreSQL answers COMMIT by quietly rolling back.
      const { command } = await client.query('commit');
      if (command !== 'COMMIT') throw new Error('A write went on after one of its statements had failed.');
      for (const effect of tx.effects) setImmediate(effect);
      return value;
    } catch (error) {
      await client.query('rollback').catch(() => {
        broken = true;
      });
      throw error;
    } finally {
      tx.end();
      client.release(broken);
    }
  }

  async close(): Promise<void> {
    if (!this.#pool.ending) await this.#pool.end();
  }
}

export const openPostgres = (url: string): Store => new PostgresStore(url);
