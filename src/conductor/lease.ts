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

  /** Runs `work` with a signal that aborts with the lease or with `other`. */
  async during<T>(other: AbortSignal, work: (signal: AbortSignal) => Promise<T>): Promise<T> {
    // Not AbortSignal.any, which in Node 20 keeps something of every signal that it makes for as long as its sources last.
    const either = new AbortController();
    const sources = [this.signal, other];
    const abort = (): void => either.abort(sources.find(({ aborted }) => aborted)?.reason);
    for (const source of sources) source.addEventListener('abort', abort);
    if (sources.some(({ aborted }) => aborted)) abort();
    try {
      return await work(this.#watch(either.signal));
    } finally {
      for (const source of sources) source.removeEventListener('abort', abort);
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
    if (!this.signal.aborted) this.#lost.abort(leaseLost());
  }
}
