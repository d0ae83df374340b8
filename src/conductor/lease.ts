import { setMaxListeners } from 'node:events';
import { newUuid } from '../model/uuid.ts';
import type { Store } from '../store/engine.ts';
import { endLease, grantLease, renewLease } from '../store/leases.ts';
import type { Owner } from './progress.ts';

/**
 * A conductor's right to execute the runs that it owns.
 *
 * The database's clock decides when others may take those runs. This process counts from before each request was
 * sent, so it always gives up first.
 */
export class Lease implements Owner {
  readonly uuid: string = newUuid();
  readonly hostname: string;
  readonly #store: Store;
  readonly #ms: number;
  readonly #lost = new AbortController();
  #expiresAt = 0;
  #timer: NodeJS.Timeout | undefined;

  private constructor(store: Store, hostname: string, ms: number) {
    this.#store = store;
    this.hostname = hostname;
    this.#ms = ms;
    // Every step under way listens.
    setMaxListeners(0, this.#lost.signal);
  }

  static async take(store: Store, hostname: string, ms: number): Promise<Lease> {
    const lease = new Lease(store, hostname, ms);
    const asked = performance.now();
    await store.write((tx) => grantLease(tx, lease.uuid, hostname, ms));
    lease.#extendFrom(asked);
    return lease;
  }

  get signal(): AbortSignal {
    return this.#lost.signal;
  }

  /** Looks at the clock, since a process that was frozen may get here before its timers fire. */
  get held(): boolean {
    if (performance.now() >= this.#expiresAt) this.#lose();
    return !this.signal.aborted;
  }

  async renew(): Promise<void> {
    const asked = performance.now();
    const renewed = await this.#store.write((tx) => renewLease(tx, this.uuid, this.#ms));
    if (renewed && this.held) this.#extendFrom(asked);
    else this.#lose();
  }

  /** Lets others take its runs at once. */
  async end(): Promise<void> {
    this.#lose();
    await this.#store.write((tx) => endLease(tx, this.uuid));
  }

  #extendFrom(asked: number): void {
    this.#expiresAt = asked + this.#ms;
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.#lose(), this.#expiresAt - performance.now()).unref();
  }

  #lose(): void {
    clearTimeout(this.#timer);
    this.#lost.abort(new Error('This conductor no longer holds its lease.'));
  }
}
