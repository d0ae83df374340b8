/** Connections to whichever of several PostgreSQL servers is the primary. */
import pg from 'pg';
import { codeOf, messageOf, Problem, unavailable } from '../model/problem.ts';
import { Watch } from './postgres-watch.ts';

/** Our 64-bit columns hold ids, addresses and times, all of which fit a double. */
const types = new pg.TypeOverrides();
types.setTypeParser(pg.types.builtins.INT8, Number);
types.setTypeParser(pg.types.builtins.JSON, String);

const CONNECT_MS = 3000;
/** How long to wait for a free connection. Without a limit, requests would pile up for as long as the database is stuck. */
const QUEUE_MS = 10_000;
const QUEUE_TIMED_OUT = 'timeout exceeded when trying to connect';
/** For an idle connection whose server has vanished. */
const KEEP_ALIVE_MS = 5000;

/** `postgres://user@a,b:5433/name`, as libpq takes it, becomes one URL for each host. */
function splitHosts(url: string): string[] {
  const [, before = url, hosts = '', after = ''] = /^(\w+:\/\/(?:[^/]*@)?)([^/?]*)(.*)$/s.exec(url) ?? [];
  return hosts.split(',').map((host) => before + host + after);
}

const DISK_FULL = '53100';
/**
 * Lost connections, a transaction that lost to another, lack of resources, a lock or statement that was given up,
 * shutdowns and starts, a standby, and a transaction that stood idle too long.
 */
const PASSING = /^(08|40|53|55P03|57|58|25006|25P03)/;

/** What the driver threw, as a refusal if it means that the database cannot serve us just now. */
export function explained(error: unknown): unknown {
  if (error instanceof Problem || (error instanceof pg.DatabaseError && !PASSING.test(error.code ?? ''))) return error;
  const full = codeOf(error) === DISK_FULL;
  return unavailable(
    full ? "The database's disk is full. Make room on it." : `The database does not answer (${messageOf(error)}).`,
    full ? 30 : 2,
  );
}

/** A refused login is nothing to do with the work that wanted the connection, so it must fail no step. */
function notConnected(error: unknown): unknown {
  const refusal = explained(error);
  if (refusal instanceof Problem) return refusal;
  return unavailable(`The database refuses the connection: ${messageOf(error)}.`, 30);
}

export class Primary {
  readonly watch: Watch = new Watch();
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
        const { config } = primary;
        super(config);
        primary.watch.add(this, config);
      }
    }
    const verify = (client: pg.PoolClient, done: (error?: Error) => void): void =>
      void this.watch.greet(client).then(() => done(), done);
    const options = { Client, max, verify, connectionTimeoutMillis: QUEUE_MS };
    return new pg.Pool(options as pg.PoolConfig).on('error', () => {});
  }

  /** Tries each server once, starting with the one that last worked. */
  async connect(pool: pg.Pool): Promise<pg.PoolClient> {
    for (let tried = 1; ; tried++) {
      const at = this.#at;
      try {
        return await pool.connect();
      } catch (error) {
        if (messageOf(error) === QUEUE_TIMED_OUT)
          throw unavailable('The database is not keeping up: every connection to it is busy.', 5);
        if (this.#at === at) this.#at = (at + 1) % this.#urls.length;
        if (tried >= this.#urls.length) throw notConnected(error);
      }
    }
  }
}
