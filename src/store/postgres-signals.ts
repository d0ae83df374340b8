import { EventEmitter } from 'node:events';
import pg from 'pg';
import type { Signals, Topic } from './engine.ts';
import type { Primary } from './postgres-pool.ts';

const CHANNEL = 'rackwake';
const RECONNECT_MS = 1000;
/** Signals on one topic within this time go as one. */
const GATHER_MS = 5;

/** LISTEN and NOTIFY, on a connection of their own. They are sent outside transactions, whose commits NOTIFY would serialise. */
export class PostgresSignals implements Signals {
  readonly #primary: Primary;
  readonly #heard = new EventEmitter();
  readonly #unsent = new Set<Topic>();
  #client: pg.Client | undefined;
  #timer: NodeJS.Timeout | undefined;
  #started = false;
  #closed = false;

  constructor(primary: Primary) {
    this.#primary = primary;
  }

  on(topic: Topic, listener: () => void): void {
    this.#heard.on(topic, listener);
    if (!this.#started) void this.#listen();
    this.#started = true;
  }

  send(topic: Topic): void {
    if (this.#unsent.has(topic)) return;
    this.#unsent.add(topic);
    setTimeout(() => {
      this.#unsent.delete(topic);
      if (this.#client)
        this.#primary.watch.ask(this.#client, 'select pg_notify($1, $2)', [CHANNEL, topic]).catch(() => {});
    }, GATHER_MS).unref();
  }

  async close(): Promise<void> {
    this.#closed = true;
    clearTimeout(this.#timer);
    this.#heard.removeAllListeners();
    // A server that has gone silent would never answer the goodbye.
    void this.#client?.end();
    this.#client?.connection.stream.destroy();
  }

  async #listen(): Promise<void> {
    const { config, watch } = this.#primary;
    const client = new pg.Client(config);
    watch.add(client, config);
    this.#client = client;
    client.on('error', () => void client.end()).on('notification', ({ payload = '' }) => this.#heard.emit(payload));
    client.once('end', () => {
      if (!this.#closed) this.#timer = setTimeout(() => void this.#listen(), RECONNECT_MS).unref();
    });
    try {
      await client.connect();
      await watch.greet(client);
      await watch.ask(client, `listen ${CHANNEL}`);
    } catch {
      await client.end();
    }
  }
}
