/**
 * Finds connections whose server has gone without closing them. TCP takes a quarter of an hour to give up on a
 * statement that was sent, and a limit on each statement would also end those that are only slow.
 */
import pg from 'pg';

/** How long a statement may go unanswered before a new connection asks whether anyone is still working on it. */
const SUSPECT_MS = 2000;

interface Watched {
  readonly config: pg.ClientConfig;
  /** The server's process for it, once that is known. */
  backend?: number;
}

/** Whether a backend is still there, as far as its server says now. */
async function rollCall(config: pg.ClientConfig): Promise<(backend: number | undefined) => boolean> {
  const caller = new pg.Client({ ...config, query_timeout: config.connectionTimeoutMillis }).on('error', () => {});
  try {
    await caller.connect();
    const { rows } = await caller.query<{ pid: number }>('select pid from pg_stat_activity');
    // The name may lead to another server by now, which has none of them.
    return (backend) => backend === undefined || rows.some(({ pid }) => pid === backend);
  } catch (error) {
    // A refusal, as for too many connections, is a sign of life.
    return () => error instanceof pg.DatabaseError;
  } finally {
    void caller.end();
  }
}

export class Watch {
  readonly #clients = new Map<pg.Client, Watched>();
  #calling = false;

  add(client: pg.Client, config: pg.ClientConfig): void {
    this.#clients.set(client, { config });
    // A dropped connection fails the next query on it. Unheard, the event would end the process.
    client.on('error', () => {}).once('end', () => this.#clients.delete(client));
  }

  /** The first statement on each connection. Rejects if its server is a standby. */
  async greet(client: pg.Client): Promise<void> {
    const { rows } = await this.ask(client, "select pg_backend_pid(), current_setting('transaction_read_only')");
    const [backend, readOnly] = rows[0] ?? [];
    if (readOnly === 'on') throw new Error('it is a standby');
    const watched = this.#clients.get(client);
    if (watched) watched.backend = backend;
  }

  async ask(client: pg.Client, text: string, values: readonly unknown[] = []): Promise<pg.QueryArrayResult> {
    const timer = setInterval(() => void this.#cutTheDead(client), SUSPECT_MS);
    try {
      return await client.query({ text, values: [...values], rowMode: 'array' });
    } finally {
      clearInterval(timer);
    }
  }

  /** Idle connections to the same server go too, or each would hold up one more statement. */
  async #cutTheDead(suspect: pg.Client): Promise<void> {
    const config = this.#clients.get(suspect)?.config;
    if (!config || this.#calling) return;
    this.#calling = true;
    const fellows = [...this.#clients]
      .filter(([, each]) => each.config.connectionString === config.connectionString)
      .map(([client, { backend }]) => ({ client, backend }));
    const isThere = await rollCall(config);
    this.#calling = false;
    for (const { client, backend } of fellows)
      if (!isThere(backend)) client.connection.stream.destroy(new Error('it has gone silent'));
  }
}
