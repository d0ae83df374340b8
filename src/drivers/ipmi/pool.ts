import { isDeepStrictEqual } from 'node:util';
import { hostPort } from '../../platform/listening.ts';
import type { BmcTarget } from '../../protocols/ipmi/client.ts';
import { IpmiClient } from '../../protocols/ipmi/client.ts';

/** One client for each BMC, so that calls share a session and never overlap. */
export class IpmiPool {
  readonly #clients = new Map<string, { target: BmcTarget; client: IpmiClient }>();

  clientFor(target: BmcTarget): IpmiClient {
    const key = hostPort(target.host, target.port);
    const known = this.#clients.get(key);
    if (known && isDeepStrictEqual(known.target, target)) return known.client;
    // A session opened with the old credentials must not vouch for the new ones.
    void known?.client.close();
    const client = new IpmiClient(target);
    this.#clients.set(key, { target, client });
    return client;
  }

  async close(): Promise<void> {
    await Promise.all([...this.#clients.values()].map(({ client }) => client.close()));
  }
}
