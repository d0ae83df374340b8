import { setMaxListeners } from 'node:events';
import type { Profile } from '../model/conductor.ts';
import type { Problem } from '../model/problem.ts';
import { unavailable } from '../model/problem.ts';
import { newUuid } from '../model/uuid.ts';
import type { Store } from '../store/engine.ts';
import { endLease, grantLease, renewLease } from '../store/leases.ts';
import type { Owner } from './progress.ts';

export const leaseLost = (): Problem => unavailable('This conductor no longer holds its lease.', 2);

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
  readonly #works = new Set<AbortController>();
  #expiresAt = 0;
  #timer: NodeJS.Timeout | undefined;

  private constructor(store: Store, hostname: string, ms: number) {
    this.#store = store;
    this.hostname = hostname;
    this.#ms = ms;
    this.#watch(this.#lost.signal);
  }

  static async take(store: Store, profile: Profile, ms: number): Promise<Lease> {
    const lease = new Lease(store, profile.hostname, ms);
    const asked = performance.now();
    await store.write((tx) => grantLease(tx, lease.uuid, profile, ms), 'urgent');
    lease.#extendFrom(asked);
    return lease;
  }

  /** Aborts when the lease is lost. */
  get signal(): AbortSignal {
    return this.#lost.signal;
  }

  /**
   * Runs `work` with the signal of `cancel`, and aborts that if the lease is lost meanwhile. AbortSignal.any would do,
   * but in Node 20 it keeps something of every signal that it makes for as long as its sources last.
   */
  async during<T>(cancel: AbortController, work: (signal: AbortSignal) => Promise<T>): Promise<T> {
    if (this.signal.aborted) cancel.abort(this.signal.reason);
    this.#works.add(cancel);
    try {
      return await work(this.#watch(cancel.signal));
    } finally {
      this.#works.delete(cancel);
    }
  }

  /** Looks at the clock, since a process that was frozen may get here before its timers fire. */
  get held(): boolean {
    if (performance.now() >= this.#expiresAt) this.#lose();
    return !this.signal.aborted;
  }

  async renew(): Promise<void> {
    const asked = performance.now();
    const renewed = await this.#store.write((tx) => renewLease(tx, this.uuid, this.#ms), 'urgent');
    if (renewed && this.held) this.#extendFrom(asked);
    else this.#lose();
  }

  /** Lets others take its runs at once. */
  async end(): Promise<void> {
    this.#lose();
    await this.#store.write((tx) => endLease(tx, this.uuid), 'urgent');
  }

  /** Protocols call `throwIfAborted` before each send. Having it look at the clock stops a process that was frozen. */
  #watch(signal: AbortSignal): AbortSignal {
    // Every call under way listens.
    setMaxListeners(0, signal);
    signal.throwIfAborted = () => {
      if (!this.held || signal.aborted) throw signal.reason;
    };
    return signal;
  }

  #extendFrom(asked: number): void {
    this.#expiresAt = asked + this.#ms;
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.#lose(), this.#expiresAt - performance.now()).unref();
  }

  #lose(): void {
    clearTimeout(this.#timer);
    if (this.signal.aborted) return;
    const reason = leaseLost();
    for (const each of [this.#lost, ...this.#works]) each.abort(reason);
  }
}
