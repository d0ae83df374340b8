import { isDeepStrictEqual } from 'node:util';
import { hostPort } from '../../platform/hosts.ts';
import { IpmiClient } from '../../protocols/ipmi/client.ts';
import type { BmcTarget } from '../../protocols/ipmi/connect.ts';

interface Entry {
  readonly target: BmcTarget;
  readonly client: IpmiClient;
  used: boolean;
}

/** Longer than the usual pause between rounds of power sync or sensors, so that what was learnt of a BMC lasts. */
export const POOL_IDLE_MS = 15 * 60_000;

/** One client for each BMC in use, so that calls share a session and never overlap. */
export class IpmiPool {
  readonly #entries = new Map<string, Entry>();
  readonly #sweeper = setInterval(() => this.#dropUnused(), POOL_IDLE_MS).unref();

  clientFor(target: BmcTarget): IpmiClient {
    const key = hostPort(target.host, target.port);
    const known = this.#entries.get(key);
    if (known && isDeepStrictEqual(known.target, target)) {
      known.used = true;
      return known.client;
    }
    // A session opened with the old credentials must not vouch for the new ones.
    void known?.client.close();
    const client = new IpmiClient(target);
    this.#entries.set(key, { target, client, used: true });
    return client;
  }

  async close(): Promise<void> {
    clearInterval(this.#sweeper);
    await Promise.all([...this.#entries.values()].map(({ client }) => client.close()));
  }

  /** Their sessions ended long ago. */
  #dropUnused(): void {
    for (const [key, entry] of this.#entries) {
      if (!entry.used) this.#entries.delete(key);
      entry.used = false;
    }
  }
}
