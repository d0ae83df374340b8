export type Dialect = 'sqlite' | 'postgres';

/** No booleans or buffers: libsql aborts the process when it is handed one. */
export type Param = string | number | null;

/** Statements are written in the SQL that both databases share, with `?` for parameters. */
export interface Reader {
  readonly dialect: Dialect;
  /** Ends a `select` whose rows the unit may go on to change. Empty wherever nothing else can be writing. */
  readonly lock: '' | ' for update';
  /** Rows as arrays, in the order of the `select`. */
  all<Row extends Param[]>(sql: string, params?: readonly Param[]): Promise<Row[]>;
  first<Row extends Param[]>(sql: string, params?: readonly Param[]): Promise<Row | undefined>;
}

/** One unit of writing. It sees its own changes, and nobody else does until it has committed. */
export interface Tx extends Reader {
  /** Returns how many rows changed. */
  run(sql: string, params?: readonly Param[]): Promise<number>;
  /** For whatever must not happen unless the unit is durable. */
  afterCommit(effect: () => void): void;
}

/** A unit awaits nothing but its transaction. It may be run more than once, so it has no other effects. */
export type Unit<T> = (tx: Tx) => Promise<T>;

export type Topic = 'runs' | 'members';

/** Tells other processes to look at the database now. A signal may be lost, so they also poll. */
export interface Signals {
  on(topic: Topic, listener: () => void): void;
  send(topic: Topic): void;
}

export interface Store {
  /** Absent where only one process can use the database. */
  readonly signals?: Signals;
  /** Sees committed data only. */
  readonly read: Reader;
  /**
   * The one way to write. Resolves once the unit is durable; if the unit throws, it has changed nothing.
   * If the connection is lost during the commit it may have happened all the same. An urgent unit waits behind no other.
   */
  write<T>(unit: Unit<T>, urgent?: 'urgent'): Promise<T>;
  close(): Promise<void>;
}

/** A write would have repeated a value that must be unique. */
export class Duplicate extends Error {
  /** The first column of the constraint. */
  readonly column: string;

  constructor(column: string) {
    super(`Another row has the same ${column}.`);
    this.column = column;
  }
}

export const nestedWrite = (): Error => new Error('A write cannot start inside another: pass the transaction down.');

/** The database's own clock, in milliseconds. Leases are judged by it, since conductors' clocks differ. */
export const NOW: Record<Dialect, string> = {
  sqlite: "cast(unixepoch('subsec') * 1000 as integer)",
  postgres: '(extract(epoch from clock_timestamp()) * 1000)::bigint',
};
