/** Connections to whichever of several PostgreSQL servers is the primary. */
import pg from 'pg';
import { codeOf, messageOf, Problem, unavailable } from '../model/problem.ts';

/** Our 64-bit columns hold ids, addresses and times, all of which fit a double. */
const types = new pg.TypeOverrides();
types.setTypeParser(pg.types.builtins.INT8, Number);
types.setTypeParser(pg.types.builtins.JSON, String);

const CONNECT_MS = 3000;
/** For a server that has vanished without closing its connections. */
const KEEP_ALIVE_MS = 5000;

/** `postgres://user@a,b:5433/name`, as libpq takes it, becomes one URL for each host. */
export function splitHosts(url: string): string[] {
  const [, before = url, hosts = '', after = ''] = /^(\w+:\/\/(?:[^/]*@)?)([^/?]*)(.*)$/s.exec(url) ?? [];
  return hosts.split(',').map((host) => before + host + after);
}

const DISK_FULL = '53100';
/** Lost connections, shutdowns and starts, lack of resources, a standby, and a transaction that stood idle too long. */
const PASSING = /^(08|53|57P|58|25006|25P03)/;

/** What the driver threw, as a refusal if it means that the database cannot serve us just now. */
export function explained(error: unknown): unknown {
  if (error instanceof Problem || (error instanceof pg.DatabaseError && !PASSING.test(error.code ?? ''))) return error;
  const full = codeOf(error) === DISK_FULL;
  return unavailable(
    full ? "The database's disk is full. Make room on it." : `The database does not answer (${messageOf(error)}).`,
    full ? 30 : 2,
  );
}

export class Primary {
  readonly #urls: readonly string[];
  #at = 0;

  constructor(url: string) {
    this.#urls = splitHosts(url);
  }

  get config(): pg.ClientConfig {
    const connectionString = this.#urls[this.#at];
    return {
      connectionString,
      types,
      connectionTimeoutMillis: CONNECT_MS,
      keepAlive: true,
      keepAliveInitialDelayMillis: KEEP_ALIVE_MS,
    };
  }

  pool(max: number): pg.Pool {
    const primary = this;
    class Client extends pg.Client {
      constructor() {
        super(primary.config);
        // A dropped connection fails the next query on it. Unheard, the event would end the process.
        this.on('error', () => {});
      }
    }
    const verify = (client: pg.PoolClient, done: (error?: Error) => void): void =>
      void client
        .query('show transaction_read_only')
        .then(
          ({ rows }) => done(rows[0]?.transaction_read_only === 'on' ? new Error('it is a standby') : undefined),
          done,
        );
    return new pg.Pool({ Client, max, verify } as pg.PoolConfig).on('error', () => {});
  }

  /** Tries each server once, starting with the one that last worked. */
  async connect(pool: pg.Pool): Promise<pg.PoolClient> {
    for (let tried = 1; ; tried++) {
      const at = this.#at;
      try {
        return await pool.connect();
      } catch (error) {
        if (this.#at === at) this.#at = (at + 1) % this.#urls.length;
        if (tried >= this.#urls.length) throw explained(error);
      }
    }
  }
}
