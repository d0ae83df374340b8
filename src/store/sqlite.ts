import Database from 'libsql';
import type { Problem } from '../model/problem.ts';
import { codeOf, messageOf, unavailable } from '../model/problem.ts';
import { MiB } from '../model/size.ts';
import type { Param, Reader, Store, Tx, Unit } from './engine.ts';
import { Duplicate, nestedWrite } from './engine.ts';
import { InUse } from './location.ts';

/** Bounds how long one commit keeps the process from answering. */
const UNITS_PER_COMMIT = 256;
const CACHED_STATEMENTS = 500;
/** The write-ahead log grows for as long as a backup reads. Afterwards it gives back all but this. */
const KEPT_LOG_BYTES = 64 * MiB;
const RETRY_AFTER_SECONDS = 30;

/** The refusal for an error that is the disk's fault. A quota that is used up shows as a plain write error. */
export function diskProblem(error: unknown, path: string): Problem | undefined {
  const code = codeOf(error) ?? '';
  const isFull = code === 'SQLITE_FULL' || code === 'SQLITE_IOERR_SHMSIZE';
  if (!isFull && !code.startsWith('SQLITE_IOERR')) return undefined;
  const cause = isFull ? 'is full' : `is over its quota or failing (${code})`;
  return unavailable(`Nothing was saved: the disk that holds ${path} ${cause}. Make room there.`, RETRY_AFTER_SECONDS);
}

export class Connection implements Reader {
  readonly dialect = 'sqlite';
  readonly lock = '';
  readonly database: Database.Database;
  /** Set once the disk has failed a statement. SQLite may then have ended the transaction, so nothing more may run. */
  refusal: Problem | undefined;
  readonly #path: string;
  readonly #statements = new Map<string, Database.Statement<[readonly Param[]]>>();

  constructor(path: string, pragmas: string) {
    this.#path = path;
    this.database = new Database(path);
    this.database.exec(`pragma busy_timeout = 5000; ${pragmas}`);
  }

  #prepare(sql: string, returnsRows: boolean): Database.Statement<[readonly Param[]]> {
    if (this.refusal) throw this.refusal;
    let statement = this.#statements.get(sql);
    if (!statement) {
      if (this.#statements.size >= CACHED_STATEMENTS) this.#statements.clear();
      statement = this.database.prepare<[readonly Param[]]>(sql);
      if (returnsRows) statement.raw(true);
      this.#statements.set(sql, statement);
    }
    return statement;
  }

  async all<Row extends Param[]>(sql: string, params: readonly Param[] = []): Promise<Row[]> {
    return this.#prepare(sql, true).all(params) as Row[];
  }

  async first<Row extends Param[]>(sql: string, params: readonly Param[] = []): Promise<Row | undefined> {
    return this.#prepare(sql, true).get(params) as Row | undefined;
  }

  async run(sql: string, params?: readonly Param[]): Promise<number> {
    return this.execute(sql, params);
  }

  execute(sql: string, params: readonly Param[] = []): number {
    try {
      return this.#prepare(sql, false).run(params).changes;
    } catch (error) {
      const column = /^UNIQUE constraint failed: \w+\.(\w+)/.exec(messageOf(error))?.[1];
      this.refusal ??= diskProblem(error, this.#path);
      throw this.refusal ?? (column ? new Duplicate(column) : error);
    }
  }
}

/** A unit's use of the shared connection, which ends with the unit. */
class Savepoint implements Tx {
  readonly dialect = 'sqlite';
  readonly lock = '';
  readonly effects: (() => void)[] = [];
  #connection: Connection | undefined;

  constructor(connection: Connection) {
    this.#connection = connection;
  }

  get #open(): Connection {
    if (!this.#connection) throw new Error('This transaction has ended.');
    return this.#connection;
  }

  all<Row extends Param[]>(sql: string, params?: readonly Param[]): Promise<Row[]> {
    return this.#open.all(sql, params);
  }

  first<Row extends Param[]>(sql: string, params?: readonly Param[]): Promise<Row | undefined> {
    return this.#open.first(sql, params);
  }

  run(sql: string, params?: readonly Param[]): Promise<number> {
    return this.#open.run(sql, params);
  }

  afterCommit(effect: () => void): void {
    this.effects.push(effect);
  }

  end(): void {
    this.#connection = undefined;
  }
}

interface Job {
  readonly unit: Unit<unknown>;
  resolve(value: unknown): void;
  reject(error: unknown): void;
}

/**
 * Our statements finish at once, so a unit that awaits only them ends within one drain of the microtask queue.
 * A tick queued from a microtask runs right after that drain: a unit still pending then is awaiting something else,
 * and would keep every other writer waiting.
 */
function withoutYielding<T>(unit: Unit<T>, tx: Tx): Promise<T> {
  return new Promise((resolve, reject) => {
    let pending = true;
    const check = (): unknown => pending && reject(new Error('A write may await nothing but its own transaction.'));
    queueMicrotask(() => process.nextTick(check));
    unit(tx)
      .finally(() => {
        pending = false;
      })
      .then(resolve, reject);
  });
}

/** Units run one at a time, each in a savepoint. Those that arrive together share one commit, and so one fsync. */
class SqliteStore implements Store {
  readonly read: Connection;
  readonly #path: string;
  readonly #writer: Connection;
  readonly #lock: Database.Database;
  readonly #queue: Job[] = [];
  #draining: Promise<void> | undefined;
  #inUnit = false;
  #closed = false;

  constructor(path: string) {
    this.#path = path;
    this.#lock = takeLock(path);
    try {
      this.#writer = new Connection(
        path,
        // Savepoints keep their undo pages in a temporary file, unless told otherwise.
        'pragma journal_mode = wal; pragma synchronous = full; pragma foreign_keys = on; pragma temp_store = memory; pragma wal_autocheckpoint = 4000',
      );
      this.#writer.database.exec(`pragma journal_size_limit = ${KEPT_LOG_BYTES}`);
      // Reading through the writer would show changes that may yet be rolled back.
      this.read = new Connection(path, 'pragma query_only = on');
    } catch (error) {
      this.#lock.close();
      throw error;
    }
  }

  write<T>(unit: Unit<T>): Promise<T> {
    // Nothing else runs while a unit does, so whoever calls now is inside it.
    if (this.#inUnit) return Promise.reject(nestedWrite());
    if (this.#closed) return Promise.reject(new Error('The database is closed.'));
    return new Promise<T>((resolve, reject) => {
      this.#queue.push({ unit, resolve, reject });
      this.#draining ??= this.#drain();
    });
  }

  async #drain(): Promise<void> {
    do {
      await new Promise(setImmediate);
      await this.#commit(this.#queue.splice(0, UNITS_PER_COMMIT));
    } while (this.#queue.length > 0);
    this.#draining = undefined;
  }

  async #commit(jobs: readonly Job[]): Promise<void> {
    const { database } = this.#writer;
    const replies: (() => void)[] = [];
    try {
      database.exec('begin immediate');
      for (const job of jobs) replies.push(await this.#attempt(job));
      database.exec('commit');
    } catch (error) {
      if (database.inTransaction) database.exec('rollback');
      this.#writer.refusal = undefined;
      for (const job of jobs) job.reject(diskProblem(error, this.#path) ?? error);
      return;
    }
    for (const reply of replies) reply();
  }

  /** Returns how to answer the job once the commit is done. Even a refusal waits: it may rest on an earlier unit. */
  async #attempt(job: Job): Promise<() => void> {
    const { database } = this.#writer;
    const tx = new Savepoint(this.#writer);
    this.#writer.execute('savepoint unit');
    this.#inUnit = true;
    try {
      const value = await withoutYielding(job.unit, tx);
      this.#writer.execute('release unit');
      return () => {
        for (const effect of tx.effects) queueMicrotask(effect);
        job.resolve(value);
      };
    } catch (error) {
      // A full disk makes SQLite roll back the whole transaction, and the earlier units with it.
      if (this.#writer.refusal || !database.inTransaction) throw this.#writer.refusal ?? error;
      database.exec('rollback to unit; release unit');
      return () => job.reject(error);
    } finally {
      tx.end();
      this.#inUnit = false;
    }
  }

  async close(): Promise<void> {
    if (this.#closed) return;
    this.#closed = true;
    await this.#draining;
    try {
      this.#writer.database.exec('pragma wal_checkpoint(truncate)');
    } catch (error) {
      // What there was no room for stays in the log, where the next start finds it.
      if (!diskProblem(error, this.#path)) throw error;
    } finally {
      for (const database of [this.read.database, this.#writer.database, this.#lock]) database.close();
    }
  }
}

/** An open transaction on a file beside the database: a lock that the kernel drops however the process ends. */
export function takeLock(path: string): Database.Database {
  const lock = new Database(`${path}-lock`);
  try {
    lock.exec('pragma journal_mode = off; begin exclusive');
    return lock;
  } catch (error) {
    lock.close();
    if (codeOf(error) !== 'SQLITE_BUSY') throw error;
    throw new InUse(path);
  }
}

export function openSqlite(path: string): Store {
  try {
    return new SqliteStore(path);
  } catch (error) {
    throw diskProblem(error, path) ?? error;
  }
}
